import { execFileSync } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import * as library from '../../src/index.js';
import { collect, ENGINES, label, manifestOf, newFile, positions, QUICK, ROOT } from '../support/index.js';

const { labelPositions, policyFromScores, readDataset } = library;
const options = { stockfish: ENGINES[0], nodes: 300, workers: 1 };

it('exports three functions and nothing else', () => {
  expect(Object.keys(library).sort()).toEqual(['labelPositions', 'policyFromScores', 'readDataset']);
});

it('labels as the command does, and reads what the command wrote', async () => {
  const fens = positions(40);
  const folder = await label(
    newFile('p.csv', ['fen,split,own', ...fens.map((fen, n) => `${fen},${n < 38 ? 'train' : 'test'},${n}`)]),
    QUICK,
  );
  const stored = await collect(readDataset(folder));
  expect(stored).toMatchObject(await collect(labelPositions(fens, options)));
  expect((await collect(readDataset(folder, { split: 'test' }))).map((row) => row.own)).toEqual([38, 39]);
  const { teacher_moves: moves } = stored[0];
  const scores = moves.map((move) => (move.mate_distance ? { mate: move.mate_distance } : { cp: move.score_cp }));
  expect(policyFromScores(scores)).toEqual(moves.map((move) => move.policy_probability));
  await expect(collect(readDataset(folder, { split: 'valid' }))).rejects.toThrow(/Choose among train, test/);
  appendFileSync(join(folder, manifestOf(folder).shards[0].file), 'x');
  await expect(collect(readDataset(folder))).rejects.toThrow(/is damaged/);
});

it('names bad input, after giving all that came before it', async () => {
  const before = [];
  await expect(collect(labelPositions([...positions(2), 'nonsense'], options), before)).rejects.toMatchObject({
    name: 'InputError',
    message: expect.stringMatching(/position 2, "nonsense"/),
  });
  expect(before).toHaveLength(2);
  await expect(collect(labelPositions([], { multipv: 0 }))).rejects.toThrow(/multipv/);
  expect(() => policyFromScores([{ mate: 0 }])).toThrow(/score 0/);
  expect(() => policyFromScores([{ cp: 0 }], { temperature: 0 })).toThrow(/temperature/);
});

it('stops on a signal', async () => {
  const controller = new AbortController();
  const labels = labelPositions(positions(5), { ...options, signal: controller.signal });
  await labels.next();
  controller.abort(new Error('enough'));
  await expect(labels.next()).rejects.toThrow('enough');
});

it('imports by its name, and lets a program end after it leaves an endless input', () => {
  const script = `import { labelPositions } from 'gen-policy';
    function* endless() { for (;;) yield '6k1/5ppp/8/8/8/8/8/R3K3 w Q - 0 1'; }
    for await (const row of labelPositions(endless(), ${JSON.stringify(options)})) { console.log(row.best_move); break; }`;
  const settings = { cwd: ROOT, encoding: 'utf8', timeout: 120_000 };
  expect(execFileSync(process.execPath, ['--input-type=module', '-e', script], settings)).toBe('a1a8\n');
});
