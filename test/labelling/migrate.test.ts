import { mkdirSync, readdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { seal } from '../../src/io/hash.js';
import { loadRunRecord, runKey } from '../../src/labelling/record.js';
import { dying } from '../support/disturbed-run.js';
import {
  checkpointsIn,
  copyOf,
  FAKE,
  hashOf,
  label,
  linesOf,
  manifestText,
  newFile,
  newPath,
  positions,
  ROOT,
  rowsOf,
  run,
  runJson,
  start,
} from '../support/index.js';

const released = (path) => join(ROOT, 'test/fixtures', path);

/** The run, its plan, its flags, and the rows that it has saved. The plans of the last two are now read differently. */
const RUNS = [
  ['v1/half-finished', 'v1/plan.parquet', ['--splits', '2,1,1', '--shard-rows', 4], 10],
  ['0.2.0/half-finished', '0.2.0/plan.parquet', ['--config', released('0.2.0/config.json')], 16],
  ['v1/puzzles-half-finished', 'v1/puzzles.csv', [], 1],
  ['0.2.0/spelled/half-finished', '0.2.0/spelled/game-column.csv', ['--splits', '1,1,1', '--nodes', 300_000], 10],
];

function splitCheckpoint(path) {
  const bytes = readFileSync(path);
  const end = bytes.indexOf(10) + 1;
  return { header: JSON.parse(bytes.toString('utf8', 65, end)), body: bytes.subarray(end) };
}

function savedFens(folder) {
  return checkpointsIn(folder).flatMap((path) => {
    const { header, body } = splitCheckpoint(path);
    const rows = header.sections.flatMap(({ offset, bytes }) =>
      JSON.parse(gunzipSync(body.subarray(offset, offset + bytes))),
    );
    return rows.map(({ row }) => row.fen);
  });
}

/** A copy of a released run, and the command that goes on with it on an engine that lists its searches. */
function watched([name, plan, flags]) {
  const [folder, log] = [copyOf(released(name)), newPath('log')];
  const args = ['--input-plan', released(plan), '--output', folder, ...flags, ...FAKE, '--allow-engine-change'];
  const saved = savedFens(folder);
  async function finish() {
    const result = await run([...args, '--workers', 1], { fake: { log } });
    const fens = (await rowsOf(folder)).map(({ fen }) => fen);
    expect(linesOf(log)).toEqual(fens.filter((fen) => !saved.includes(fen)));
    expect(readdirSync(folder).sort()).toEqual(['README.md', 'data', 'manifest.json']);
    return result;
  }
  return { folder, args, saved, finish };
}

it.each(RUNS)('searches no position that %s has saved', async (...old) => {
  const { saved, finish } = watched(old);
  expect(saved).toHaveLength(old[3]);
  const { stderr } = await finish();
  expect(stderr).toContain(`Resuming: ${saved.length} row`);
  expect(stderr).not.toMatch(/misread|damaged/);
});

it.each(RUNS.slice(0, 3))('ends %s as the dataset of a fresh run, on its own engine', async (name, plan, flags) => {
  const folder = copyOf(released(name));
  await run(['--input-plan', released(plan), '--output', folder, ...flags, '--workers', 1]);
  expect(manifestText(folder)).toBe(manifestText(await label(released(plan), [...flags, '--stockfish', 'bundled'])));
});

it.each([
  ['rename', 'old-checkpoints'],
  ['rm', 'plan-check.json'],
  ['rename', '0000000000-0000000002.checkpoint'],
  ['rename', '0000000008-0000000010.checkpoint'],
  ['rename', 'run.json'],
  ['rename', 'plan-check.json'],
  ['rm', 'old-checkpoints'],
])('keeps every label after SIGKILL at the %s of %s', async (call, kill) => {
  const { folder, args, finish } = watched(RUNS[3]);
  const killed = await start([...args, '--checkpoint-rows', 2], { env: dying({ call, kill }) }).done;
  expect(killed.signal).toBe('SIGKILL');
  await finish();
  expect(new Set((await rowsOf(folder)).map((row) => row.source_game_id))).toEqual(new Set(['g0', 'g1', 'g2']));
});

it('changes nothing in a dry run, or under another recipe', async () => {
  const { folder, args } = watched(RUNS[0]);
  const hashes = () => [join(folder, '.work/run.json'), ...checkpointsIn(folder)].map(hashOf);
  const before = hashes();
  expect(await runJson([...args, '--dry-run', '--workers', 1])).toMatchObject({ remaining_rows: 14 });
  await run([...args, '--nodes', 5], { code: 2 });
  expect(hashes()).toEqual(before);
});

it('labels the rows of a damaged checkpoint again', async () => {
  const { folder, saved, finish } = watched(RUNS[0]);
  truncateSync(checkpointsIn(folder)[1], 900);
  saved.splice(5);
  expect((await finish()).stderr).toMatch(/0000000005-0000000010.checkpoint is damaged/);
});

/** A run of `plan` as an old release left it, which had read its first rows as `fens` and labelled them. */
async function oldRun(plan, fens) {
  const [source, folder] = [newPath(), newPath()];
  const args = [
    '--input-plan',
    newFile('read.csv', ['fen', ...fens]),
    '--output',
    source,
    ...FAKE,
    '--checkpoint-rows',
    4,
  ];
  await start([...args, '--workers', 1], { env: dying({ call: 'rename', kill: 'manifest.json' }) }).done;
  const record = { ...(await loadRunRecord(source)), version: 2 };
  record.input_plan.sha256 = hashOf(plan);
  mkdirSync(join(folder, '.work/checkpoints'), { recursive: true });
  writeFileSync(join(folder, '.work/run.json'), seal(record));
  for (const path of checkpointsIn(source)) {
    const { header, body } = splitCheckpoint(path);
    const sealed = Buffer.from(seal({ ...header, run: runKey(record) }));
    writeFileSync(path.replace(source, folder), Buffer.concat([sealed, body]));
  }
  return folder;
}

it('gives a label to every row of its position, and drops one of a misread position with a warning', async () => {
  const [a, b, c, d, e] = positions(5);
  const scored = c.replace(/ \d+ \d+$/, ' 350');
  const plan = newFile('plan.fen', [a, scored, b, 'no position', d, e, a]);
  const [folder, log] = [await oldRun(plan, [a, `${scored} 1`, d, b]), newPath('log')];
  const flags = [...FAKE, '--skip-invalid', '--workers', 1];
  const { stderr } = await run(['--input-plan', plan, '--output', folder, ...flags], { fake: { log } });
  expect(stderr).toMatch(/misread .*plan.fen, so 1 saved label cannot be used/);
  expect(linesOf(log)).toEqual([scored.replace(/350$/, '0 1'), e]);
  expect(manifestText(folder)).toBe(manifestText(await label(plan, flags)));
});
