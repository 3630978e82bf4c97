import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { seal, unseal } from '../../src/io/hash.js';
import { cleanHashes, job, QUICK_CLOCK } from '../support/disturbed-run.js';
import { checkpointsIn, run, shardHashes, start, until } from '../support/index.js';

function moveLockToAnotherHost(folder) {
  const path = join(folder, '.work/lock-1');
  writeFileSync(path, seal({ ...unseal(readFileSync(path, 'utf8')), host: 'elsewhere' }));
  return path;
}

function takeOver(work) {
  // Only the wait for the lock is meant to run out.
  work.args.push('--engine-timeout', 999);
  return work.finish({ env: QUICK_CLOCK });
}

it('refuses a second run', async () => {
  const work = job();
  const first = await work.stuck();
  expect((await run(work.args, { code: 1 })).stderr).toContain(`another run (process ${first.child.pid}`);
  first.child.kill('SIGKILL');
  await first.done;
  expect((await work.finish()).stderr).not.toMatch(/waiting/);
});

it('is respected while another host beats, and taken over once it stops', async () => {
  const work = job();
  const first = await work.stuck();
  first.child.kill('SIGKILL');
  await first.done;
  const path = moveLockToAnotherHost(work.folder);
  const beat = setInterval(() => utimesSync(path, new Date(), new Date()), 200);
  expect((await run(work.args, { code: 1 }).finally(() => clearInterval(beat))).stderr).toContain('on elsewhere');
  utimesSync(path, 0, 0);
  await takeOver(work);
});

it('once lost, stops the old run from writing', async () => {
  const work = job();
  const first = start(work.args, { fake: { slowMs: 60 } });
  await until(() => checkpointsIn(work.folder).length);
  first.child.kill('SIGSTOP');
  utimesSync(moveLockToAnotherHost(work.folder), 0, 0);
  await takeOver(work);
  first.child.kill('SIGCONT');
  expect(await first.done).toMatchObject({ code: 1, stderr: expect.stringContaining('lost its lock') });
  expect(existsSync(join(work.folder, '.work'))).toBe(false);
  expect(shardHashes(work.folder)).toEqual(await cleanHashes());
});

it.each([
  ['completes the dataset', /already complete/, (folder, complete) => cpSync(complete, folder, { recursive: true })],
  ['gives up and removes its folder', /Labelled 60 rows/, (folder) => rmSync(folder, { recursive: true })],
])('is waited for while its holder on another host %s', async (_, outcome, leave) => {
  const [work, other] = [job(), job()];
  await other.finish();
  mkdirSync(join(work.folder, '.work'), { recursive: true });
  writeFileSync(join(work.folder, '.work/lock-1'), seal({ host: 'elsewhere', pid: 1 }));
  const waiting = start(work.args);
  await until(() => waiting.output.stderr.includes('The folder is locked'));
  leave(work.folder, other.folder);
  rmSync(join(work.folder, '.work'), { recursive: true, force: true });
  expect(await waiting.done).toMatchObject({ code: 0, stdout: expect.stringMatching(outcome) });
  expect(shardHashes(work.folder)).toEqual(await cleanHashes());
  expect(existsSync(join(work.folder, '.work'))).toBe(false);
});
