import { existsSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { forge } from '../support/forge.js';
import {
  copyOf,
  ENGINES,
  editManifest,
  FAKE,
  label,
  manifestOf,
  newPath,
  QUICK,
  run,
  runJson,
} from '../support/index.js';
import { FLAGS, faultsOf, plan } from '../support/split-plan.js';

let original;

beforeAll(async () => {
  original = await label(plan, [...QUICK, ...FLAGS]);
});

const forgeRow = (edit) => forge(original, (rows) => edit(rows[1]));

it('passes a sound dataset, and reports a position in two splits', async () => {
  expect(await runJson(['verify', original])).toMatchObject({ ok: true, rows: 31, shared_positions: 1 });
});

it.each([
  [/legal moves/, (row) => row.legal_moves.pop()],
  [/policy does not follow/, (row) => (row.teacher_moves[0].policy_probability += 0.001)],
  [/sample_weight/, (row) => (row.sample_weight = 0)],
  [/rank order/, (row) => row.teacher_moves.push(...row.teacher_moves.splice(-2, 1))],
  [/exactly one/, (row) => (row.teacher_moves[0].mate_distance = 2)],
  [/principal_variation is illegal/, (row) => row.principal_variation.push('a1a1')],
  [/null/, (row) => (row.teacher_moves = null)],
  [/game is in two splits/, (row) => (row.source_game_id = 'g1')],
  [/occurs twice/, (row) => (row.plan_index = 1)],
  [/engine_id/, (row) => (row.engine_id = 'other')],
])('finds %s behind matching hashes', async (fault, edit) =>
  expect(await faultsOf(await forgeRow(edit))).toMatch(fault),
);

it('finds by replay a forgery that is consistent in itself', async () => {
  const folder = await forgeRow((row) => row.teacher_moves[0].seldepth++);
  expect(await faultsOf(folder)).toBe('');
  const result = await runJson(['verify', folder, '--replay', 99, '--stockfish', ENGINES[0]], { code: 1 });
  expect(result.replay).toMatchObject({ rows: 31, identical: 30, different: [3] });
  expect((await run(['verify', folder, '--replay', 1, ...FAKE], { code: 2 })).stderr).toMatch(/different engine/);
});

it('follows no path or link out of the folder', async () => {
  const named = copyOf(original);
  editManifest(named, (manifest) => (manifest.shards[0].file = 'data/../../x-00000-of-00001.parquet'));
  expect((await run(['verify', named], { code: 1 })).stdout).toMatch(/shards.0.file/);
  const [linked, outside] = [copyOf(original), newPath('outside.parquet')];
  const shard = join(linked, manifestOf(linked).shards[0].file);
  renameSync(shard, outside);
  symlinkSync(outside, shard);
  expect(await faultsOf(linked)).toMatch(/link to a file outside/);
});

it.each(['Debug Log File', 'EvalFile'])("does not set a manifest's %s", async (name) => {
  const [folder, value] = [copyOf(original), newPath('target')];
  editManifest(folder, (manifest) => manifest.recipe.engine_options.push({ name, value }));
  expect((await run(['verify', folder, '--replay', 1, '--stockfish', ENGINES[0]], { code: 2 })).stderr).toMatch(
    /refused/,
  );
  expect(existsSync(value)).toBe(false);
});
