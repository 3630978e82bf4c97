import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const known = execFileSync(process.execPath, ['--v8-options'], { encoding: 'utf8', stdio: 'pipe' });

/** Flags that spare V8 from optimising code for a few rows, which is a third of such a run's time. Some come and go. */
export const QUICK_START = [
  '--wasm-tiering-budget=100000000',
  '--wasm-lazy-validation',
  '--interrupt-budget=1500000',
  '--sparkplug',
  '--single-threaded-gc',
].filter((flag) => known.includes(`  ${flag.split('=')[0]} (`));

export default function setup(project) {
  // Where this is set, every start of Node takes three times as long, and no test needs an outside certificate.
  delete process.env.NODE_EXTRA_CA_CERTS;
  // Large pages spare each short process many page faults.
  process.env.GLIBC_TUNABLES ??= 'glibc.malloc.hugetlb=1';
  // One folder for the files of all tests. Its name has spaces, as users' paths do.
  const scratch = mkdtempSync(join(tmpdir(), 'gen policy test '));
  project.provide('scratch', scratch);
  return () => rmSync(scratch, { recursive: true, force: true });
}
