// Work survives a stop or a failure, and the same command goes on from it.

import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parsePgn } from 'chessops/pgn';
import { describe, expect, it } from 'vitest';
import {
  FAKE,
  label,
  linesOf,
  newFile,
  newPath,
  pgnOf,
  positions,
  randomGame,
  run,
  runJson,
  start,
  until,
} from '../support/index.js';
import { played } from '../support/played.js';

/** A cache folder that several runs share, and what they have saved in it. */
function cache() {
  const home = newPath();
  const folder = join(home, 'gen-policy/unfinished');
  const files = () => (existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : []);
  return { env: { XDG_CACHE_HOME: home }, files, saved: () => files().flatMap(linesOf).length };
}

async function stopped(args, options, isDue, signal) {
  const { child, done } = start(args, options);
  await until(() => child.exitCode !== null || isDue());
  child.kill(signal);
  return done;
}

const fens = positions(12);
const suite = newFile(
  'suite.epd',
  fens.map((fen) => `${fen} bm ${[...played([], fen).legalMoves.keys()][0]};`),
);
const dataset = await label(newFile('plan.fen', fens), [...FAKE, '--splits', '1,0,0']);
const figures = ({ estimated_seconds: _, ...rest }) => rest;

describe.each([
  ['evaluate', ['evaluate', suite, '--engine', FAKE[1], '--workers', 1, '--worst', 3, '--json']],
  ['audit', ['audit', dataset, ...FAKE, '--workers', 1, '--json']],
])('%s', (_, args) => {
  const stalling = { fault: 'stall', on: fens[8] };

  it('keeps its rows through an interruption, a kill and a failing position', async () => {
    const { env, saved, files } = cache();
    const whole = figures(JSON.parse((await run(args)).stdout));
    const interrupted = await stopped(args, { env, fake: { ...stalling, on: fens[4] } }, () => saved() === 4, 'SIGINT');
    expect(interrupted).toMatchObject({ code: 130, stderr: expect.stringContaining('run the same command') });
    expect(JSON.parse(interrupted.stdout)).toMatchObject({ partial: true, rows: 4, exit_code: 130 });

    await stopped(args, { env, fake: stalling }, () => saved() === 8, 'SIGKILL');
    appendFileSync(files()[0], '\n0123 ["cut sho');
    const failed = await run(args, { env, code: 1, fake: { ...stalling, fault: 'illegal' } });
    expect(JSON.parse(failed.stdout)).toMatchObject({
      partial: true,
      rows: 11,
      error: expect.stringContaining('failed on 1 row'),
    });

    const log = newPath();
    expect(figures(JSON.parse((await run(args, { env, fake: { log } })).stdout))).toEqual(whole);
    // `audit` first times the rows at the start of its sample.
    expect(linesOf(log).filter((fen) => fens.indexOf(fen) > 2)).toEqual([fens[8]]);
    expect(files()).toEqual([]);
  });
});

it('uses no saved result of another limit or of an edited row, and works without a cache folder', async () => {
  const [{ env }, log] = [cache(), newPath()];
  const own = newFile('suite.epd', linesOf(suite).slice(0, 3));
  const args = ['evaluate', own, '--engine', FAKE[1], '--workers', 1];
  const { stdout } = await run(args, { env, code: 1, fake: { fault: 'illegal', on: fens[2] } });
  expect(stdout).toMatch(/^These figures are partial.*\n.* 2 rows/);
  await run([...args, '--nodes', 5], { env, fake: { log } });
  writeFileSync(own, readFileSync(own, 'utf8').replace(/bm \w+/, 'bm a4'));
  await run(args, { env, fake: { log } });
  expect(linesOf(log)).toEqual([...fens.slice(0, 3), fens[0], fens[2]]);
  expect((await run(args, { env: { XDG_CACHE_HOME: own } })).stderr).toMatch(
    /results cannot be saved in .*XDG_CACHE_HOME/,
  );
});

describe('match', () => {
  const roundsIn = (pgn) =>
    existsSync(pgn) ? parsePgn(readFileSync(pgn, 'utf8')).map(({ headers }) => Number(headers.get('Round'))) : [];
  const RANDOM = ['match', 'random', 'random', '--games'];

  it('scores and keeps the games that wait behind a slow one, and then ends as if it had not stopped', async () => {
    const [pgn, whole] = [newPath('games.pgn'), newPath('whole.pgn')];
    const args = ['match', FAKE[1], 'random', '--games', 4, '--workers', 2, '--engine-timeout', 600, '--pgn'];
    const fake = { fault: 'stall', once: newPath() };
    const first = await stopped([...args, pgn], { fake }, () => roundsIn(pgn).length === 3, 'SIGINT');
    expect(first).toMatchObject({ code: 130, stdout: expect.stringMatching(/partial.*\n.* 3 games: .*\nScore/) });
    expect(await runJson([...args, pgn])).toEqual(await runJson([...args, whole]));
    expect([readFileSync(pgn, 'utf8'), roundsIn(pgn)]).toEqual([readFileSync(whole, 'utf8'), [1, 2, 3, 4]]);
  });

  it('keeps its games through a failed write and a torn one, and can be made longer but not shorter', async () => {
    const [pgn, whole] = [newPath('games.pgn'), newPath('whole.pgn')];
    const failed = await run([...RANDOM, 30, '--pgn', pgn], { code: 1, shell: "trap '' XFSZ; ulimit -f 20" });
    expect(failed.stderr).toMatch(/cannot use .*games.pgn: the file is larger/);
    expect(failed.stdout).toContain(`, ${roundsIn(pgn).length} games: `);
    appendFileSync(pgn, '[Event "gen-policy match"]\n[Si');
    expect(await runJson([...RANDOM, 40, '--pgn', pgn])).toEqual(await runJson([...RANDOM, 40, '--pgn', whole]));
    expect((await runJson([...RANDOM, 2, '--pgn', pgn])).games).toBe(2);
    expect(readFileSync(pgn, 'utf8')).toBe(readFileSync(whole, 'utf8'));
    expect(Math.max(...linesOf(pgn).map(({ length }) => length))).toBe(79);
  });

  it("refuses another match's games", async () => {
    const pgn = newPath('games.pgn');
    await run([...RANDOM, 2, '--pgn', pgn]);
    const before = readFileSync(pgn, 'utf8');
    expect((await run([...RANDOM, 2, '--seed', 1, '--pgn', pgn], { code: 2 })).stderr).toMatch(
      /not from a match of these/,
    );
    expect(readFileSync(pgn, 'utf8')).toBe(before);
  });

  it('keeps its games without --pgn too, forfeits included', async () => {
    const { env, saved, files } = cache();
    const args = ['match', FAKE[1], 'random', '--workers', 1, '--games'];
    await stopped([...args, 1000], { env, fake: { fault: 'illegal', once: newPath() } }, () => saved() >= 2, 'SIGKILL');
    const log = newPath();
    expect(await runJson([...args, 2], { env, fake: { log } })).toMatchObject({ games: 2, forfeits: [{ game: 1 }] });
    expect([linesOf(log), files()]).toEqual([[], []]);
  });
});

describe('rate', () => {
  const games = [1, 2, 3].map((seed) => randomGame(seed, 8));
  const source = newFile(
    'games.pgn',
    games.map(({ sans }) => pgnOf(sans, { White: 'Ada', Black: 'Bo' })),
  );

  /** Makes the bundled engine crash on these positions. */
  function crashingOn(...positions) {
    const hook = `{
      const { emit } = process.stdin;
      process.stdin.emit = (name, text) =>
        ${JSON.stringify(positions)}.some((fen) => String(text).includes(fen)) ? process.exit(3) : emit.call(process.stdin, name, text);
    }`;
    return `--require "${newFile('crash.cjs', `if (process.argv[1]?.includes('wasm-host')) ${hook};`)}"`;
  }

  it('rates the other games if the engine fails on one, and then searches only that one', async () => {
    const [{ env }, output] = [cache(), newPath('rating.html')];
    const args = ['rate', source, '--workers', 1, '--output', output];
    const failed = await runJson(args, { code: 1, env: { ...env, NODE_OPTIONS: crashingOn(games[1].fens[7]) } });
    expect(failed).toMatchObject({ partial: true, players: [{ games: 2 }, { games: 2 }] });
    expect(readFileSync(output, 'utf8')).toContain('these figures are partial');
    const resumed = await runJson(args, {
      env: { ...env, NODE_OPTIONS: crashingOn(games[0].fens[7], games[2].fens[7]) },
    });
    expect(resumed).toEqual(await runJson(args));
    expect(resumed.players).toMatchObject([{ games: 3 }, { games: 3 }]);
  });

  it('keeps its games if the page cannot be written', async () => {
    const [{ env, files }, output] = [cache(), newPath('rating.html')];
    const args = ['rate', source, '--max-games', 1, '--workers', 1, '--output', output];
    const { stderr } = await run(args, { env, code: 1, shell: "trap '' XFSZ; ulimit -f 32" });
    const sides = files()
      .flatMap(linesOf)
      .filter((line) => line.includes('curve'));
    expect([stderr, sides.length]).toEqual([expect.stringMatching(/cannot use .*rating.html/), 2]);
  });

  it.each([
    ['rate', source],
    ['report', dataset],
  ])('%s refuses a folder and a page of any other kind, before any work', async (command, input) => {
    const folder = newPath('folder.html');
    mkdirSync(folder);
    const other = `<title>gen-policy ${command === 'rate' ? 'report' : 'rate'}</title>`;
    for (const output of [folder, newFile('mine.html', '<p>mine'), newFile('other.html', other)])
      expect((await run([command, input, '--output', output], { code: 2 })).stderr).toMatch(
        /^Error: .* is not replaced/,
      );
  });
});

it('goes on with self-play after a kill', async () => {
  const [{ env, saved }, log] = [cache(), newPath()];
  const args = ['plan', '--self-play', 4, ...FAKE, '--workers', 1, '--output'];
  const [resumed, whole] = [newPath('a.parquet'), newPath('b.parquet')];
  await stopped([...args, resumed], { env, fake: { slowMs: 2 } }, () => saved() >= 1, 'SIGKILL');
  await run([...args, resumed], { env, fake: { log } });
  const searched = linesOf(log).length;
  await run([...args, whole], { fake: { log } });
  expect([readFileSync(resumed), 2 * searched < linesOf(log).length]).toEqual([readFileSync(whole), true]);
});
