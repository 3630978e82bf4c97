import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { shellWord } from '../../src/text.js';
import { copyOf, ENGINES } from './index.js';
import { runScript } from './script.js';

export const cardOf = (folder) => readFileSync(join(folder, 'README.md'), 'utf8');

/** Runs the card's commands in a copy of the folder, and gives the dataset that they make. */
export async function regenerate(folder) {
  const cwd = copyOf(folder);
  const [, script] = /```sh\n([^`]*)```/.exec(cardOf(cwd));
  await runScript(script.replace('--stockfish stockfish', `--stockfish ${shellWord(ENGINES[0])}`), cwd);
  return join(cwd, 'dataset');
}
