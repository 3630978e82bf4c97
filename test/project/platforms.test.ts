// What other systems do differently, as far as Linux can stand in for them.

import { mkdirSync, utimesSync, writeFileSync } from 'node:fs';
import { freemem, hostname, totalmem } from 'node:os';
import { join } from 'node:path';
import { afterEach, expect, it, vi } from 'vitest';
import { launchOf } from '../../src/engine/process.js';
import { seal } from '../../src/io/hash.js';
import { usableResources } from '../../src/io/resources.js';
import { FAKE, newFile, newPath, positions, ROOT, run } from '../support/index.js';

const preload = (...lines) => ({
  NODE_OPTIONS: `--require "${newFile('preload.cjs', ["const fs = require('node:fs');", ...lines, "require('node:module').syncBuiltinESMExports();"])}"`,
});
const missing = "throw Object.assign(new Error('missing'), { code: 'ENOENT', syscall: 'stat', path })";

afterEach(() => vi.restoreAllMocks());

it('runs a batch file through a shell on Windows, without putting its path into the command', () => {
  const path = 'C:\\engines & more\\100%run%.CMD';
  expect(launchOf(path, 'win32')).toMatchObject({
    program: '"%GEN_POLICY_ENGINE%"',
    shell: true,
    env: { GEN_POLICY_ENGINE: path },
  });
  expect([launchOf('a.exe', 'win32'), launchOf('a.cmd', 'linux')]).toEqual([
    { program: 'a.exe' },
    { program: 'a.cmd' },
  ]);
});

it('takes the available memory of macOS to be finite', async () => {
  vi.spyOn(process, 'platform', 'get').mockReturnValue('darwin');
  expect((await usableResources()).memoryMb).toBeLessThanOrEqual(Math.max(1.1 * freemem(), totalmem() / 2) / 2 ** 20);
});

it('stops at a root that is missing, as a drive can be', async () => {
  const env = preload(
    'let looks = 0;',
    "for (const name of ['statSync', 'accessSync']) { const real = fs[name]; fs[name] = (path, ...rest) => {",
    "if (path === '/' && ++looks > 99) process.exit(9);",
    `if (path === '/') ${missing}; return real(path, ...rest); }; }`,
  );
  const { stderr } = await run(['report', ROOT, '--output', '/no-such-drive/report.html'], { env, code: 1 });
  expect(stderr).toMatch(/there is no such file or folder/);
});

it('takes over a lock without /proc, if the process that has its id gives no heartbeat', async () => {
  const folder = newPath();
  const lock = join(folder, '.work/lock-1');
  mkdirSync(join(folder, '.work'), { recursive: true });
  writeFileSync(lock, seal({ host: hostname(), realm: 'undefined undefined', pid: process.pid }));
  utimesSync(lock, 0, 0);
  const env = preload(
    "for (const name of ['readFileSync', 'readlinkSync']) { const real = fs[name]; fs[name] = (path, ...rest) => {",
    `if (String(path).startsWith('/proc/')) ${missing}; return real(path, ...rest); }; }`,
  );
  const args = ['--input-plan', newFile('plan.fen', positions(1)), '--output', folder, ...FAKE];
  expect((await run(args, { env })).stdout).toMatch(/Labelled 1 row/);
});
