import { execFileSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { dying, job } from '../support/disturbed-run.js';
import { linesOf, newPath, start, until } from '../support/index.js';

function isRunning(pid) {
  try {
    return !execFileSync('ps', ['-o', 'stat=', '-p', pid], { encoding: 'utf8' }).includes('Z');
  } catch (error) {
    if (error.status === 1) return false;
    throw error;
  }
}

it.each([
  ['SIGINT', 130],
  ['SIGTERM', 143],
  ['SIGKILL', null],
])('%s leaves no engine, and loses no finished row', async (signal, code) => {
  const [work, pids, log] = [job(), newPath('pids'), newPath('log')];
  const running = await work.stuck({ pids });
  running.child.kill(signal);
  const result = await running.done;
  expect(result.code).toBe(code);
  if (code) expect(result.stderr).toMatch(/run the same command:\n {2}gen-policy --input-plan/);
  await until(() => !linesOf(pids).some(isRunning));
  await work.finish({ fake: { log } });
  expect(linesOf(log)).toHaveLength(code ? 1 : 5);
});

it('quits at once on a second signal, even when saving hangs', async () => {
  const running = start(job().args, { env: dying({ hang: 'checkpoint' }) });
  await until(() => running.output.stderr.includes('hanging'));
  running.child.kill('SIGINT');
  await until(() => running.output.stderr.includes('Stopping'));
  running.child.kill('SIGINT');
  expect((await running.done).code).toBe(130);
});
