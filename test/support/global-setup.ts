import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Flags that spare V8 from optimising parquet-wasm for a few rows, which is a quarter of such a run's time. */
export const QUICK_START = ['--wasm-tiering-budget=100000000'];

export default function setup(project) {
  // Where this is set, every start of Node takes three times as long, and no test needs an outside certificate.
  delete process.env.NODE_EXTRA_CA_CERTS;
  // One folder for the files of all tests. Its name has spaces, as users' paths do.
  const scratch = mkdtempSync(join(tmpdir(), 'gen policy test '));
  project.provide('scratch', scratch);
  return () => rmSync(scratch, { recursive: true, force: true });
}
