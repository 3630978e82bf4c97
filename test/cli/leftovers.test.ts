// What earlier commands leave behind, finished or killed, must not pass for something else.
import { copyFileSync, cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { dying } from '../support/disturbed-run.js';
import { copyOf, FAKE, fixture, manifestOf, newPath, run, runJson, start } from '../support/index.js';
import { foreignFolder, ownFolder } from '../support/scored-folders.js';

const [games, plan, dataset] = ['games.pgn', 'plan.parquet', 'dataset'].map(fixture);
const parts = ['part-1-of-2', 'part-2-of-2'].map(fixture);

async function killAt(args, kill, call = 'rename') {
  expect((await start(args, { env: dying({ call, kill }) }).done).signal).toBe('SIGKILL');
}

function folderWith(file) {
  const folder = newPath();
  mkdirSync(folder);
  copyFileSync(file, join(folder, basename(file)));
  return folder;
}

it.each([
  ['a lost shard', (shard) => rmSync(shard), /now data\/\S+ is missing/],
  ['a changed byte', (shard) => writeFileSync(shard, readFileSync(shard).fill(7, 100, 101)), /SHA-256 differs/],
  ['a lost card', (shard) => rmSync(join(shard, '../../README.md')), /README.md is missing/],
])('calls no folder with %s complete', async (_, damage, fault) => {
  const output = copyOf(dataset);
  damage(join(output, manifestOf(output).shards[0].file));
  const labelling = ['--input-plan', plan, '--splits', '2,1,1'];
  for (const args of [['merge', ...parts], labelling, [...labelling, '--dry-run']])
    expect((await run([...args, '--output', output], { code: 1 })).stderr).toMatch(fault);
});

it('reads no output inside a plan folder as part of the plan', async () => {
  const cwd = folderWith(plan);
  const args = ['--input-plan', '.', ...FAKE];
  await killAt(['--input-plan', cwd, '--output', join(cwd, 'killed'), ...FAKE], 'manifest.json');
  expect(await runJson(args, { cwd })).toMatchObject({ rows: 24 });
  expect(await runJson(args, { cwd })).toMatchObject({ already_complete: true });
  await run(['export', dataset, '--vocab', 'lc0', '--output', join(cwd, 'ids')]);
  const { stdout, stderr } = await run([...args, '--output', 'data', '--json'], { cwd });
  expect(JSON.parse(stdout).rows).toBe(24);
  expect(stderr).toMatch(/ids is an output of gen-policy[\s\S]*killed is an output[\s\S]*output\/out is an output/);
});

it('still reads a folder of nothing but parts as one plan', async () => {
  const cwd = newPath();
  for (const [at, part] of parts.entries()) cpSync(part, join(cwd, `p${at}`), { recursive: true });
  for (const output of ['a', 'b'])
    expect(await runJson(['--input-plan', '.', '--output', output, ...FAKE], { cwd })).toMatchObject({ rows: 24 });
});

it("reads no output among games, or among another tool's shards", async () => {
  const [source, foreign] = [folderWith(games), copyOf(await foreignFolder())];
  cpSync(dataset, join(source, 'output/plan'), { recursive: true });
  expect(await runJson(['plan', source, '--output', newPath('p.parquet')])).toMatchObject({ positions_read: 0 });
  await run(['retarget', foreign, '--output', join(foreign, 'sharp')]);
  expect(await runJson(['stats', foreign])).toMatchObject({ rows: 2 });
});

it.each([
  ['plan', games, 'plan.parquet'],
  ['report', dataset, 'report.html'],
])('removes the temporary file of a killed %s', async (command, source, name) => {
  const output = newPath(name);
  await killAt([command, source, '--output', output], name);
  expect(readdirSync(dirname(output))).toEqual([expect.stringMatching(/\.tmp$/)]);
  await run([command, source, '--output', output]);
  expect(readdirSync(dirname(output))).toEqual([name]);
});

it('leaves nothing of a killed command in the folder that another then fills', async () => {
  const output = newPath();
  const filled = async (args) => {
    await run([...args, '--output', output]);
    const names = readdirSync(output).sort();
    rmSync(output, { recursive: true });
    return names.join(' ');
  };
  await killAt(['retarget', await ownFolder(), '--output', output], 'manifest.json');
  expect(existsSync(join(output, 'rejected.jsonl'))).toBe(true);
  writeFileSync(join(output, 'mine.txt'), 'mine');
  expect(await filled(['tokenize', games, '--splits', '1,0,0'])).toBe(
    'manifest.json mine.txt train.bin train.ids.txt train.offsets.bin vocab.json',
  );
  await killAt(['tokenize', games, '--output', output], 'manifest.json');
  expect(await filled(['retarget', dataset])).toBe('README.md data manifest.json');
});

it('finishes the clean-up of a command that was killed after its manifest', async () => {
  const output = newPath();
  const args = ['retarget', await foreignFolder(), '--output', output];
  await killAt(args, '.work/derived', 'rm');
  expect(await runJson(['stats', output])).toMatchObject({ rows: 2 });
  expect((await run(args, { code: 2 })).stderr).toMatch(/already holds/);
  expect(readdirSync(output)).not.toContain('.work');
});
