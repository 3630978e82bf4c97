import { cpSync, existsSync, readFileSync, renameSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { shardDigest } from '../src/dataset/markdown.js';
import { encodeRows } from '../src/dataset/shard.js';
import { writeDurably } from '../src/io/durable.js';
import { verifyDataset } from '../src/jobs/verify.js';
import { readManifest } from '../src/store/manifest.js';
import {
  ENGINES,
  editManifest,
  FAKE,
  label,
  linesOf,
  manifestOf,
  newFile,
  newPath,
  positions,
  QUICK,
  QUIET,
  rowsOf,
  run,
  runJson,
  shardHashes,
} from './support/index.js';

const fens = positions(30);
const plan = newFile('plan.csv', [
  'fen,split,source_game_id',
  ...[...fens, 'bad', fens[0]].map((fen, n) => `${fen},${n % 3 ? 'test' : 'train'},g${n}`),
]);
const FLAGS = ['--shard-rows', 10, '--skip-invalid'];
let original;

beforeAll(async () => {
  original = await label(plan, [...QUICK, ...FLAGS]);
});

function copy(source = original) {
  const folder = newPath();
  cpSync(source, folder, { recursive: true });
  return folder;
}

/** Changes a row and every hash that would give the change away. */
async function forge(edit) {
  const folder = copy();
  const manifest = manifestOf(folder);
  const [shard] = manifest.shards;
  const rows = (await rowsOf(folder)).filter((row) => row.split === 'train');
  edit(rows[1]);
  Object.assign(
    shard,
    await writeDurably(join(folder, shard.file), encodeRows({ recipe: manifest.recipe, extraColumns: [] }, [rows])),
  );
  writeFileSync(join(folder, 'manifest.json'), JSON.stringify(manifest));
  writeFileSync(join(folder, 'README.md'), shardDigest(manifest.shards));
  return folder;
}

const faultsOf = async (folder) =>
  (await verifyDataset(folder, await readManifest(folder), QUIET)).faults.map(({ fault }) => fault).join();

describe('verify', () => {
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
    expect(await faultsOf(await forge(edit))).toMatch(fault),
  );

  it('finds by replay a forgery that is consistent in itself', async () => {
    const folder = await forge((row) => row.teacher_moves[0].seldepth++);
    expect(await faultsOf(folder)).toBe('');
    const result = await runJson(['verify', folder, '--replay', 99, '--stockfish', ENGINES[0]], { code: 1 });
    expect(result.replay).toMatchObject({ rows: 31, identical: 30, different: [3] });
    expect((await run(['verify', folder, '--replay', 1, ...FAKE], { code: 2 })).stderr).toMatch(/different engine/);
  });

  it('follows no path or link out of the folder', async () => {
    const named = copy();
    editManifest(named, (manifest) => (manifest.shards[0].file = 'data/../../x-00000-of-00001.parquet'));
    expect((await run(['verify', named], { code: 1 })).stdout).toMatch(/shards.0.file/);
    const [linked, outside] = [copy(), newPath('outside.parquet')];
    const shard = join(linked, manifestOf(linked).shards[0].file);
    renameSync(shard, outside);
    symlinkSync(outside, shard);
    expect(await faultsOf(linked)).toMatch(/link to a file outside/);
  });

  it.each(['Debug Log File', 'EvalFile'])("does not set a manifest's %s", async (name) => {
    const [folder, value] = [copy(), newPath('target')];
    editManifest(folder, (manifest) => manifest.recipe.engine_options.push({ name, value }));
    expect((await run(['verify', folder, '--replay', 1, '--stockfish', ENGINES[0]], { code: 2 })).stderr).toMatch(
      /refused/,
    );
    expect(existsSync(value)).toBe(false);
  });
});

describe('repair', () => {
  let scripted;
  beforeAll(async () => {
    scripted = await label(plan, [...FAKE, ...FLAGS]);
  });

  it('labels only the rows of the lost shards, and gives the same bytes', async () => {
    const [folder, log] = [copy(scripted), newPath('log')];
    const [train, kept, damaged] = manifestOf(folder).shards.map(({ file }) => join(folder, file));
    for (const path of [train, join(folder, 'rejected.jsonl')]) rmSync(path);
    writeFileSync(damaged, readFileSync(damaged).fill(0, 100, 110));
    const keptAt = statSync(kept).mtimeMs;
    expect((await run(['verify', folder], { code: 1 })).stdout).toMatch(
      /is missing[\s\S]*is damaged[\s\S]*gen-policy repair/,
    );
    expect((await run(['--input-plan', plan, '--output', folder, ...FAKE], { code: 1 })).stderr).toMatch(
      /gen-policy repair/,
    );
    await run(['repair', folder, '--input-plan', newFile('other.fen', fens), ...FAKE], { code: 2 });
    await run(['repair', folder, '--input-plan', plan, ...FAKE], { fake: { log } });
    expect([linesOf(log).length, statSync(kept).mtimeMs]).toEqual([20, keptAt]);
    expect([shardHashes(folder), manifestOf(folder)]).toEqual([shardHashes(scripted), manifestOf(scripted)]);
  });

  it('deletes nothing through a linked .work', async () => {
    const [folder, precious] = [copy(scripted), newFile('precious', 'mine')];
    symlinkSync(join(precious, '..'), join(folder, '.work'));
    expect((await run(['repair', folder, '--input-plan', plan], { code: 2 })).stderr).toMatch(/is a link/);
    expect(existsSync(precious)).toBe(true);
  });

  it('records another engine truthfully', async () => {
    const folder = copy(scripted);
    rmSync(join(folder, manifestOf(folder).shards[1].file));
    const args = ['repair', folder, '--input-plan', plan, ...FAKE];
    await run(args, { code: 2, fake: { salt: 1 } });
    await run([...args, '--allow-engine-change'], { fake: { salt: 1 } });
    expect(manifestOf(folder).engine_builds.map((build) => build.rows)).toEqual([21, 10]);
    expect(await faultsOf(folder)).toBe('');
  });
});
