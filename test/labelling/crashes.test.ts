import { appendFileSync, chmodSync, mkdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, it } from 'vitest';
import { dying, fens, job, plan } from '../support/disturbed-run.js';
import { checkpointsIn, newFile, ROOT, run, start, until } from '../support/index.js';

it.each([
  ['rename', 'run.json'],
  ['rename', '30.checkpoint'],
  ['rename', 'train-1.shard'],
  ['rename', 'train-0.shard.receipt'],
  ['rename', 'train-00001-of'],
  ['rename', 'manifest.json'],
  ['rm', '.work/run.json'],
  ['rm', 'lock-1'],
])('survives SIGKILL at the %s of %s', async (call, kill) => {
  const work = job();
  expect((await start(work.args, { env: dying({ call, kill }) }).done).signal).toBe('SIGKILL');
  await work.finish();
});

it.each(['20.checkpoint', 'train-0.shard', 'manifest.json'])(
  'says that the disk filled at %s, and resumes',
  async (full) => {
    const work = job();
    expect((await run(work.args, { code: 1, env: dying({ full }) })).stderr).toMatch(
      new RegExp(`${full}: the disk is full`),
    );
    await work.finish();
  },
);

it('resumes after a write that the system cut short', async () => {
  const work = job();
  expect((await run(work.args, { code: 1, shell: 'ulimit -f 8' })).stderr).toMatch(/larger than this system allows/);
  await work.finish();
});

it.skipIf(process.getuid?.() === 0)('names an unwritable folder', async () => {
  const work = job();
  mkdirSync(work.folder, 0o555);
  expect((await run(work.args, { code: 1 })).stderr).toMatch(/permission denied/);
  chmodSync(work.folder, 0o755);
  await work.finish();
});

it('reports damaged checkpoints and labels their rows again', async () => {
  const work = job();
  await work.interrupted();
  const [early, , cut] = checkpointsIn(work.folder);
  truncateSync(cut, 500);
  const bytes = readFileSync(early);
  bytes[bytes.length - 30] ^= 1;
  writeFileSync(early, bytes);
  const { stderr } = await work.finish();
  for (const path of [early, cut]) expect(stderr).toContain(`${path} is damaged`);
});

it('refuses to resume with another recipe, and detects a plan that changes during the run', async () => {
  const own = newFile('plan.fen', fens);
  const work = job(own);
  const running = start(work.args, { fake: { slowMs: 60 } });
  await until(() => checkpointsIn(work.folder).length);
  appendFileSync(own, `${fens[0]}\n`);
  expect(await running.done).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('the plan changed during the run'),
  });
  writeFileSync(own, readFileSync(plan));
  expect((await run([...work.args, '--nodes', 5], { code: 2 })).stderr).toContain('--nodes was 10000, now 5');
  await work.finish();
});

it('ends a short soak in the same bytes', async () => {
  const { soak } = await import(pathToFileURL(join(ROOT, 'bench/soak.js')).href);
  expect(await soak({ kills: 6, rows: 120 })).toMatchObject({ kills: 6, identical: true });
});
