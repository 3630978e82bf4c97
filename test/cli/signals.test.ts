import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readFileSync, writeSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { shellWord } from '../../src/text.js';
import { cleanHashes, dying, fens, job } from '../support/disturbed-run.js';
import {
  checkpointsIn,
  commandOf,
  IDLE,
  linesOf,
  newPath,
  pgnOf,
  shardHashes,
  start,
  until,
} from '../support/index.js';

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
  ['SIGHUP', 129],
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

/** Runs a shell line in a terminal of its own, and closes that terminal once the run has saved `units`. */
async function closeTerminalOn(line, { folder }, units, fake) {
  const env = { ...process.env, SHELL: '/bin/sh', FAKE: JSON.stringify(fake) };
  const terminal = spawn('script', ['-qec', line, '/dev/null'], {
    cwd: dirname(folder),
    env,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  await until(() => checkpointsIn(folder).length >= units);
  terminal.kill('SIGKILL');
  await once(terminal, 'close');
}

const lineOf = (args) => commandOf(args).map(shellWord).join(' ');

it.runIf(process.platform === 'linux')('saves every finished row when its terminal closes', async () => {
  const [work, log, code] = [job(), newPath('log'), newPath('code')];
  // As an interactive shell does, this one sends a SIGHUP of its own.
  const line = `${lineOf([...work.args, '--engine-timeout', 999])} & trap 'kill -HUP $!; sleep 0.1; kill -HUP $!' HUP; wait; wait $!; echo $? > ${shellWord(code)}`;
  await closeTerminalOn(line, work, 11, { fault: 'stall', on: fens[42] });
  await until(() => linesOf(code).length);
  expect(linesOf(code)).toEqual(['129']);
  await work.finish({ fake: { log } });
  expect(linesOf(log)).toHaveLength(1);
});

it.runIf(process.platform === 'linux')('goes on under nohup when its terminal closes', async () => {
  const work = job();
  const output = join(dirname(work.folder), 'nohup.out');
  await closeTerminalOn(`exec nohup ${lineOf(work.args)}`, work, 1, { slowMs: 60 });
  await until(() => /Load it|Interrupted/.test(readFileSync(output, 'utf8')));
  expect(readFileSync(output, 'utf8')).toContain('Going on after a hang-up');
  expect(shardHashes(work.folder)).toEqual(await cleanHashes());
});

it.each([
  ['bash', (line) => ['bash', ['-c', `nohup ${line} & echo $!; wait $!`]]],
  ['a script', (line) => ['nohup', ['sh', '-c', `${line} & echo $!; wait $!`]]],
])('goes on under nohup from %s, though its output is piped', async (_, launch) => {
  const work = job();
  const shell = spawn(...launch(lineOf(work.args)), { env: { ...process.env, _: undefined, FAKE: '{"slowMs":40}' } });
  const [pid] = await once(shell.stdout, 'data');
  await until(() => checkpointsIn(work.folder).length);
  process.kill(Number(String(pid)), 'SIGHUP');
  expect(await once(shell, 'exit')).toEqual([0, null]);
});

it.each([
  ['plan', 'standard input'],
  ['tokenize', 'standard input'],
  ['plan', 'a named pipe'],
])('stops %s at the first SIGTERM while %s is idle', async (command, source) => {
  const [output, pipe] = [newPath('out.parquet'), newPath('pipe')];
  execFileSync('mkfifo', [pipe]);
  const isNamed = source === 'a named pipe';
  const running = start([command, isNamed ? pipe : '-', '--output', output], { input: IDLE });
  // More than a pipe holds, so the write ends only once the command reads.
  const games = pgnOf(['e4', 'e5']).repeat(20_000);
  const descriptor = isNamed ? openSync(pipe, 'w') : undefined;
  if (isNamed) writeSync(descriptor, games);
  else await new Promise((resolve) => running.child.stdin.write(games, resolve));
  running.child.kill('SIGTERM');
  expect((await running.done).code).toBe(143);
  if (isNamed) closeSync(descriptor);
  expect(existsSync(output)).toBe(false);
});

it('says nothing when the reader of its help has gone', async () => {
  const running = start(['--help']);
  running.child.stdout.destroy();
  expect(await running.done).toMatchObject({ code: 0, stderr: '' });
});

it.each([undefined, 'SIGTERM'])('tells every engine to quit, when ended by %s', async (signal) => {
  const [work, pids, quits] = [job(), newPath('pids'), newPath('quits')];
  const running = start(work.args, { fake: { pids, quits, slowMs: signal ? 60 : 0 } });
  if (signal) {
    await until(() => checkpointsIn(work.folder).length);
    running.child.kill(signal);
  }
  expect((await running.done).code).toBe(signal ? 143 : 0);
  expect(linesOf(pids)).toHaveLength(2);
  expect(linesOf(quits).sort()).toEqual(linesOf(pids).sort());
});
