import { writeFileSync } from 'node:fs';
import { locateEngine } from '../../src/engine/locate.js';
import { shellWord } from '../../src/text.js';
import { newPath } from './index.js';

/** A script that runs a real engine, and edits what it prints with `sed`. */
export function wrapEngine(engine, edit, name = 'engine') {
  const [{ program, args }, path] = [locateEngine(engine, 1), newPath(name)];
  const line = `${[program, ...args].map(shellWord).join(' ')} | sed -u ${shellWord(edit)}`;
  writeFileSync(path, `#!/bin/sh\n${line}\n`, { mode: 0o755 });
  return path;
}
