import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Ajv from 'ajv/dist/2020.js';
import { Engine } from 'node-uci';
import { beforeAll, describe, expect, it } from 'vitest';
import { locateEngine } from '../../src/engine/locate.js';
import { shellWord } from '../../src/text.js';
import {
  ENGINES,
  label,
  manifestOf,
  newFile,
  newPath,
  positions,
  ROOT,
  rowsOf,
  run,
  runJson,
  shardHashes,
} from '../support/index.js';

const SPECIAL = {
  mated: 'R5k1/5ppp/8/8/8/8/8/4K3 b - - 0 1',
  stalemated: 'k7/2Q5/1K6/8/8/8/8/8 b - - 0 1',
  forced: 'k7/8/8/8/8/8/1q6/7K w - - 0 1',
  dead: '8/8/4k3/8/8/2KB4/8/8 w - - 0 1',
  fifty: '8/8/4k3/8/8/2KR4/8/8 w - - 104 90',
  canStalemate: 'k7/8/1K1Q4/8/8/8/8/8 w - - 0 1',
  crowded: 'R6R/3Q4/1Q4Q1/4Q3/2Q4Q/Q4Q2/pp1Q4/kBNN1KB1 w - - 0 1',
  promotes: 'r3k3/1P6/8/8/8/8/8/R3K2R w KQq - 0 1',
};

/** A second client, which shares no code with ours. */
async function searchWithNodeUci(stockfish, fens) {
  const { program, args } = locateEngine(stockfish, 1);
  const launcher = newFile('engine.sh', `#!/bin/sh\nexec ${[program, ...args.slice(-1)].map(shellWord).join(' ')}\n`);
  chmodSync(launcher, 0o755);
  const engine = await new Engine(launcher).init();
  await engine.setoption('Hash', '1');
  await engine.setoption('MultiPV', '8');
  const results = [];
  for (const fen of fens) {
    await engine.ucinewgame();
    await engine.position(fen);
    results.push((await engine.go({ nodes: 10_000 })).info.filter((line) => line.pv).slice(-8));
  }
  engine.proc.kill();
  return results;
}

describe.each(ENGINES)('labelling with %s', (stockfish) => {
  const fens = [...Object.values(SPECIAL), ...positions(24)];
  const plan = newFile('plan.fen', fens);
  const flags = ['--stockfish', stockfish, '--shard-rows', 9, '--splits', '2,1,1'];
  let folder;
  let rows;
  const special = (name) => rows.find((row) => row.fen === SPECIAL[name]);

  beforeAll(async () => {
    folder = await label(plan, [...flags, '--workers', 2]);
    rows = await rowsOf(folder);
  });

  it('writes a dataset that verifies, replays and matches the published schema', async () => {
    expect(readdirSync(folder).sort()).toEqual(['README.md', 'data', 'manifest.json']);
    expect(rows.map((row) => row.fen)).toEqual(fens);
    expect(await runJson(['verify', folder, '--replay', 6, '--stockfish', stockfish, '--workers', 1])).toMatchObject({
      ok: true,
      replay: { rows: 6, identical: 6 },
    });
    const validate = new Ajv().compile(JSON.parse(readFileSync(join(ROOT, 'manifest.schema.json'), 'utf8')));
    expect(validate(manifestOf(folder)), JSON.stringify(validate.errors)).toBe(true);
    expect(JSON.stringify(manifestOf(folder))).not.toContain(dirname(plan));
  });

  it('weights rows without a signal 0, and lets the rules outrank the engine', () => {
    const reasons = ['mated', 'stalemated', 'forced', 'dead', 'fifty', 'promotes'].map(
      (name) => special(name).zero_weight_reason,
    );
    expect(reasons).toEqual([
      'no_legal_moves',
      'no_legal_moves',
      'forced_move',
      'insufficient_material',
      'fifty_move_rule',
      null,
    ]);
    expect(special('mated')).toMatchObject({
      legal_moves: [],
      teacher_moves: [],
      best_move: null,
      root_value: null,
      sample_weight: 0,
    });
    expect(special('canStalemate').teacher_moves.find((move) => move.move_uci === 'd6c7').score_cp).toBe(0);
    expect(special('crowded').teacher_moves).toHaveLength(218);
    expect(special('promotes').legal_moves).toEqual(expect.arrayContaining(['b7a8n', 'b7b8q', 'e1g1', 'e1c1']));
  });

  it('has the searched scores that node-uci reads from the same engine', async () => {
    const sample = rows.slice(-4);
    const theirs = await searchWithNodeUci(
      stockfish,
      sample.map((row) => row.fen),
    );
    expect(
      sample.map((row) =>
        row.teacher_moves.slice(0, 8).map((move) => [move.move_uci, move.score_cp ?? move.mate_distance, move.depth]),
      ),
    ).toEqual(theirs.map((lines) => lines.map((line) => [line.pv.split(' ')[0], line.score.value, line.depth])));
  });

  it('gives the same bytes for other workers and checkpoints', async () => {
    expect(shardHashes(await label(plan, [...flags, '--workers', 1, '--checkpoint-rows', 5]))).toEqual(
      shardHashes(folder),
    );
  });

  it("scores children statically from the mover's side, and a check by quiescence", async () => {
    const hanging = newFile('plan.fen', [
      '4k3/pp6/8/8/8/8/PP1q4/R3K3 w - - 0 1',
      'r3k3/pp1Q4/8/8/8/8/PP6/4K3 b - - 0 1',
      '4k3/1p6/p7/8/8/8/PP6/Q3K2R w - - 0 1',
      'q3k2r/pp6/8/8/8/P7/1P6/4K3 b - - 0 1',
    ]);
    const flags = ['--stockfish', stockfish, '--multipv', 1, '--nodes', 500, '--workers', 1];
    const [statics, quiet] = await Promise.all([
      label(hanging, [...flags, '--child-eval', 'static']).then(rowsOf),
      label(hanging, flags).then(rowsOf),
    ]);
    const scores = (row) => Object.fromEntries(row.teacher_moves.map((move) => [move.move_uci, move.score_cp]));
    expect(scores(statics[0]).e1f1).toBeLessThan(0);
    expect(scores(statics[2]).e1d2).toBeGreaterThan(300);
    expect(scores(statics[3]).e8d7).toBeGreaterThan(300);
    expect(scores(statics[2]).h1h8).toBe(scores(quiet[2]).h1h8);
    expect(scores(statics[2])).not.toEqual(scores(quiet[2]));
  });

  it('searches every move of a Chess960 position', async () => {
    const made = await label(newFile('p.fen', ['1rk4r/pppppppp/8/8/8/8/PPPPPPPP/1RK4R w HBhb - 0 1']), [
      '--stockfish',
      stockfish,
      '--chess960',
      '--multipv',
      'all',
    ]);
    const [row] = await rowsOf(made);
    expect(row.legal_moves).toEqual(expect.arrayContaining(['c1b1', 'c1h1']));
    expect(row.teacher_moves.every((move) => move.searched)).toBe(true);
  });

  it('takes the published flags, says that they are not reproducible, and replays to an agreement', async () => {
    const out = newPath();
    const published =
      '--nodes 10000 --multipv 8 --temperature 0.12 --pv-plies 12 --threads 4 --hash-mb 256 --checkpoint-rows 250 --shard-rows 25000';
    const { stderr } = await run([
      '--input-plan',
      newFile('p.fen', positions(2)),
      '--output',
      out,
      '--stockfish',
      stockfish,
      ...published.split(' '),
    ]);
    expect(stderr).toMatch(/not reproducible/);
    expect(manifestOf(out)).toMatchObject({ deterministic: false, engine_builds: [{ engine_id: rows[0].engine_id }] });
    expect((await run(['verify', out, '--replay', 2, '--stockfish', stockfish])).stdout).toMatch(
      /differences are expected/,
    );
  });
});
