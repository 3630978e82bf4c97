import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { shellWord } from '../../src/text.js';
import { commandOf, copyOf, ENGINES } from './index.js';

export const cardOf = (folder) => readFileSync(join(folder, 'README.md'), 'utf8');

/** Runs the card's commands in a copy of the folder, and gives the dataset that they make. */
export function regenerate(folder) {
  const cwd = copyOf(folder);
  const script = /```sh\n([^`]*)```/
    .exec(cardOf(cwd))[1]
    .replace(/^gen-policy/gm, commandOf([]).map(shellWord).join(' '))
    .replace('--stockfish stockfish', `--stockfish ${shellWord(ENGINES[0])}`);
  execFileSync('sh', ['-ec', script], { cwd, stdio: 'pipe' });
  return join(cwd, 'dataset');
}
