import { appendFileSync, cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { cardOf } from '../support/card.js';
import { hashOf, label, manifestOf, newFile, newPath, QUICK, rowsOf, run, tableOf } from '../support/index.js';
import { AWKWARD, moveOf } from '../support/vocabulary.js';

const MATED = 'R5k1/5ppp/8/8/8/8/8/4K3 b - - 1 1';
const plan = newFile('plan.csv', [
  'fen,split,player_elo,weight',
  ...[...AWKWARD, MATED].map((fen, n) => `${fen},${n % 3 ? 'train' : 'test'},${1500 + n},7`),
]);
const exporting = (folder, output, options) => run(['export', folder, '--vocab', 'lc0', '--output', output], options);
let folder;

beforeAll(async () => {
  folder = await label(plan, [...QUICK, '--shard-rows', 3, '--license', 'cc0-1.0']);
});

it("keeps every row's policy, under a manifest that verify checks", async () => {
  const output = newPath();
  expect((await exporting(folder, output)).stderr).toMatch(/column "weight" is replaced/);
  const manifest = manifestOf(output);
  const tokens = JSON.parse(readFileSync(join(output, 'vocab.json'), 'utf8'));
  const exported = (await Promise.all(manifest.shards.map(({ file }) => tableOf(join(output, file))))).flat();
  expect(exported).toHaveLength(6);
  for (const { plan_index, fen, teacher_moves, ...source } of await rowsOf(folder)) {
    const row = exported.find((row) => row.plan_index === plan_index);
    const move = (id) => (id === null ? null : moveOf('lc0', tokens[id], fen));
    expect(Object.fromEntries(row.legal_move_ids.map((id, at) => [move(id), row.probabilities[at]]))).toEqual(
      Object.fromEntries(teacher_moves.map((move) => [move.move_uci, move.policy_probability])),
    );
    expect(row.legal_move_ids).toEqual(row.legal_move_ids.toSorted((a, b) => a - b));
    expect([move(row.best_move_id), row.value, row.weight, row.split, row.player_elo]).toEqual([
      source.best_move,
      source.root_value,
      source.sample_weight,
      source.split,
      1500 + plan_index,
    ]);
  }
  expect(manifest).toMatchObject({
    license: 'cc0-1.0',
    parent: { manifest_sha256: hashOf(join(folder, 'manifest.json')) },
  });
  expect(cardOf(output)).toContain('path: "data/test-*.parquet"');
  await run(['verify', output]);
  await run(['verify', output, '--replay', 1], { code: 2 });
  expect((await run(['stats', output], { code: 2 })).stderr).toMatch(/holds an export/);
  await exporting(folder, output, { code: 2 });
  appendFileSync(join(output, 'vocab.json'), ' ');
  expect((await run(['verify', output], { code: 1 })).stdout).toMatch(/vocab.json is damaged/);
});

it('refuses a damaged dataset, and leaves nothing', async () => {
  const [copy, output] = [newPath(), newPath()];
  cpSync(folder, copy, { recursive: true });
  appendFileSync(join(copy, manifestOf(copy).shards[1].file), 'x');
  expect((await exporting(copy, output, { code: 2 })).stderr).toMatch(/is damaged/);
  expect(existsSync(output)).toBe(false);
});
