import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { seal, unseal } from '../../src/io/hash.js';
import { shellWord } from '../../src/text.js';
import { cleanHashes, fens, job, QUICK_CLOCK } from '../support/disturbed-run.js';
import {
  commandOf,
  copyOf,
  FAKE,
  fixture,
  newFile,
  newPath,
  ROOT,
  run,
  runJson,
  shardHashes,
  start,
  until,
} from '../support/index.js';

const status = (folder) => runJson(['status', folder]);

it('follows a run from running to stopped to complete, and its command resumes the run from anywhere', async () => {
  const work = job();
  const running = await work.stuck();
  await until(async () => (await status(work.folder)).seconds_left);
  const watched = await status(work.folder);
  expect(watched).toMatchObject({ state: 'running', rows: 60, failures: 0, pid: running.child.pid, resume: null });
  expect(watched.rows_done).toBeGreaterThanOrEqual(55);
  expect(readdirSync(join(work.folder, '.work')).filter((name) => name.startsWith('lock'))).toEqual(['lock-1']);
  const others = [
    ['stats'],
    ['select', '--output', newPath()],
    ['plan', '--output', newPath('p.parquet')],
    ['plan', '--output', newPath('p.parquet'), '--keep'],
    ['--output', newPath(), '--input-plan'],
    ['retarget', fixture('dataset'), '--output'],
  ];
  for (const args of others)
    expect((await run([...args, work.folder], { code: 2 })).stderr).toContain(
      `gen-policy status ${shellWord(work.folder)}`,
    );
  expect((await run(work.args, { code: 1 })).stderr).toContain(`gen-policy status ${shellWord(work.folder)}`);
  running.child.kill('SIGKILL');
  await running.done;
  const stopped = await runJson(['status', work.folder], { cwd: dirname(work.folder) });
  expect(stopped).toMatchObject({
    state: 'stopped',
    rows_done: 55,
    resume: expect.stringContaining(`cd ${shellWord(ROOT.slice(0, -1))} &&`),
  });
  execFileSync('sh', ['-ec', stopped.resume.replace('&& gen-policy', `&& ${commandOf([]).map(shellWord).join(' ')}`)], {
    stdio: 'pipe',
  });
  expect(shardHashes(work.folder)).toEqual(await cleanHashes());
  expect(await status(work.folder)).toMatchObject({ state: 'complete', rows: 60, rows_done: 60, seconds_left: 0 });
});

it('tells a run on another host by its heartbeat', async () => {
  const work = job();
  const running = await work.stuck();
  running.child.kill('SIGKILL');
  await running.done;
  const lock = join(work.folder, '.work/lock-1');
  writeFileSync(lock, seal({ ...unseal(readFileSync(lock, 'utf8')), host: 'elsewhere' }));
  const beat = setInterval(() => utimesSync(lock, new Date(), new Date()), 200);
  expect(await status(work.folder).finally(() => clearInterval(beat))).toMatchObject({
    state: 'running',
    host: 'elsewhere',
  });
  utimesSync(lock, 0, 0);
  expect((await runJson(['status', work.folder], { env: QUICK_CLOCK })).state).toBe('stopped');
});

it('shows the failures, the error and the real part of a run that ended by itself', async () => {
  const [plan, folder] = [newFile('plan.fen', fens.slice(0, 8)), newPath()];
  const env = { JOB_COMPLETION_INDEX: '0' };
  const { done } = start(['--input-plan', plan, '--output', folder, ...FAKE, '--part', 'auto/2'], {
    fake: { fault: 'illegal', on: fens[1] },
    env,
  });
  expect((await done).code).toBe(1);
  const { stdout } = await run(['status', folder]);
  expect(stdout).toMatch(
    /stopped\nRows: +3 of 4 \(75.0%\)[\s\S]*Failures: +1\n.*row 1 [\s\S]*because: the engine could not[\s\S]*--part 1\/2\n$/,
  );
});

it('reads the runs and the outputs of 0.1.0, and refuses a folder without any', async () => {
  const stopped = copyOf(fixture('half-finished'));
  expect(await status(stopped)).toMatchObject({ state: 'stopped', rows: 24, rows_done: 10, resume: null });
  expect((await run(['status', stopped])).stdout).toMatch(/\nRun the command that began it again\.\n$/);
  for (const name of ['export', 'tokens', 'retargeted']) expect((await status(fixture(name))).state).toBe('complete');
  expect((await run(['status', newPath()], { code: 2 })).stderr).toContain('no run has begun');
});
