import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** One folder for the files of all tests. Its name has spaces, as users' paths do. */
export default function setup(project) {
  const scratch = mkdtempSync(join(tmpdir(), 'gen policy test '));
  project.provide('scratch', scratch);
  return () => rmSync(scratch, { recursive: true, force: true });
}
