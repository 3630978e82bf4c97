import { appendFileSync, closeSync, copyFileSync, mkdirSync, openSync, symlinkSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { legalMoves } from '../../src/chess/moves.js';
import { START_FEN, trustedPosition } from '../../src/chess/position.js';
import { Engine } from '../../src/engine/engine.js';
import { bundledEngine, locateEngine } from '../../src/engine/locate.js';
import { DEFAULT_RECIPE } from '../../src/recipe/recipe.js';
import { TeacherPool } from '../../src/teacher/pool.js';
import { ENGINES, fixture, manifestOf, newPath, positions, QUIET, ROOT } from '../support/index.js';

describe.each(ENGINES)('playing with %s', (stockfish) => {
  let engine;

  beforeAll(async () => {
    engine = new Engine(locateEngine(stockfish, 1));
    await engine.greet();
    await engine.configure({ threads: 1, hashMb: 1, chess960: false });
  });
  afterAll(() => engine.stop());

  it('sees a repetition in the moves that led to a position', async () => {
    const fen = '6k1/8/8/8/8/8/q7/6NK w - - 0 1';
    const shuffle = ['g1f3', 'g8h8', 'f3g1', 'h8g8'];
    const scoreAfter = async (moves) => {
      const search = { newGame: true, position: { fen, moves }, limit: { depth: 6 }, searchMoves: ['g1f3'] };
      return (await engine.analyse(search))[0].score;
    };
    const fresh = await scoreAfter([]);
    expect(fresh.cp ?? 1000 * fresh.mate).toBeLessThan(-100);
    expect(Math.abs((await scoreAfter([...shuffle, ...shuffle])).cp)).toBeLessThan(5);
  });

  it.each([{ moveTimeMs: 20 }])('ends a search by itself under %j', async (limit) => {
    const { move } = await engine.play({ newGame: true, position: { fen: START_FEN }, limit });
    expect([...legalMoves(trustedPosition(START_FEN, false)).keys()]).toContain(move);
  });

  it('plays other moves at a lower strength, and refuses one that it lacks', async () => {
    async function moves() {
      const played = [];
      for (const fen of positions(30))
        played.push((await engine.play({ newGame: true, position: { fen }, limit: { depth: 5 } })).move);
      return played;
    }
    const strong = await moves();
    expect(await moves()).toEqual(strong);
    await engine.setOptions([
      { name: 'UCI_LimitStrength', value: 'true' },
      { name: 'uci_elo', value: '1400' },
    ]);
    expect(await moves()).not.toEqual(strong);
    await expect(engine.setOptions([{ name: 'UCI_Elo', value: '100' }])).rejects.toThrow(/whole number from 13\d\d/);
  });
});

describe('the bundled engine', () => {
  const [LAUNCHER, WASM] = ['stockfish-19-single.js', 'stockfish-19-single.wasm'];
  const isHosted = ({ args }) => args[0].endsWith('wasm-host.js');

  function installWith(changed, change) {
    const folder = newPath();
    mkdirSync(folder);
    for (const name of [LAUNCHER, WASM]) {
      (name === WASM && changed !== WASM ? symlinkSync : copyFileSync)(
        join(ROOT, 'node_modules/stockfish/bin', name),
        join(folder, name),
      );
    }
    change?.(join(folder, changed));
    return bundledEngine(1, folder);
  }

  it('runs in our host only if its launcher and its code are the known ones', () => {
    const changeCode = (path) => {
      const descriptor = openSync(path, 'r+');
      writeSync(descriptor, 'changed', 5000);
      closeSync(descriptor);
    };
    const commands = [
      installWith(),
      installWith(WASM, changeCode),
      installWith(WASM, (path) => appendFileSync(path, '\0\x02\x01x')),
    ];
    expect(commands.map(isHosted)).toEqual([true, false, false]);
  });

  it("gives the same engine_id in the package's own launcher, and warns", async () => {
    const command = installWith(LAUNCHER, (path) => appendFileSync(path, '\n// patched'));
    expect([isHosted(command), command.warning]).toEqual([false, expect.stringContaining('its own launcher')]);
    const pool = await TeacherPool.start({ command, engineOptions: [], recipe: DEFAULT_RECIPE }, 1, QUIET);
    await pool.close();
    expect(pool.build.engine_id).toBe(manifestOf(fixture('dataset')).engine_builds[0].engine_id);
  });
});
