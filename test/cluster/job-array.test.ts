import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parsePart } from '../../src/cluster/part.js';
import { linesOf, newPath, ROOT } from '../support/index.js';

it("reads Slurm's array, whatever its first index and step", () => {
  const slurm = (...values) =>
    Object.fromEntries(
      ['ID', 'MIN', 'MAX', 'COUNT', 'STEP'].map((name, at) => [`SLURM_ARRAY_TASK_${name}`, String(values[at])]),
    );
  expect(parsePart('auto', slurm(0, 0, 3, 4, 1))).toEqual({ index: 1, count: 4 });
  expect(parsePart('auto', slurm(15, 5, 15, 3, 5))).toEqual({ index: 3, count: 3 });
  expect(() => parsePart('auto', slurm(2, 1, 9, 3, 1))).toThrow(/evenly spaced/);
  for (const text of ['auto', 'auto/2', '0/2', '3/2', '2', 'x']) expect(() => parsePart(text, {})).toThrow(/--part/);
});

it("gives the example's merge job the array's account, QOS and time limit", () => {
  const cwd = newPath();
  mkdirSync(cwd);
  const programs = { sbatch: 'printf "%s\\n" "$@" > submitted', squeue: 'echo 1-04:00:00' };
  for (const [name, line] of Object.entries(programs))
    writeFileSync(join(cwd, name), `#!/bin/sh\n${line}\n`, { mode: 0o755 });
  const slurm = {
    ARRAY_TASK_ID: 1,
    ARRAY_TASK_MIN: 1,
    ARRAY_JOB_ID: 7,
    JOB_PARTITION: 'cpu',
    JOB_ACCOUNT: 'lab',
    JOB_QOS: 'long',
  };
  const env = Object.fromEntries(Object.entries(slurm).map(([name, value]) => [`SLURM_${name}`, value]));
  execFileSync('bash', [join(ROOT, 'examples/label.sbatch'), 'plan', 'out'], {
    cwd,
    env: { ...env, GEN_POLICY: 'true', PATH: `${cwd}:${process.env.PATH}` },
  });
  expect(linesOf(join(cwd, 'submitted')).slice(-4)).toEqual([
    '--partition=cpu',
    '--time=1-04:00:00',
    '--account=lab',
    '--qos=long',
  ]);
});
