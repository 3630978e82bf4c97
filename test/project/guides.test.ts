// Each page's `sh` blocks are run from top to bottom, on small inputs.

import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it, onTestFinished } from 'vitest';
import { StandInHub, TOKEN } from '../support/hub.js';
import { ENGINES, newPath, pgnOf, ROOT, randomGame, run } from '../support/index.js';
import { startPlay } from '../support/play.js';
import { played } from '../support/played.js';
import { canTrain, PYTHON, PYTHON_ENV } from '../support/python.js';

const read = (name) => readFileSync(join(ROOT, name), 'utf8');
const execute = promisify(execFile);

/** Only amounts of work are changed. */
const SMALLER = [
  [/(audit \S+) --rows \d+/, '$1 --rows 2 --nodes-per-move 500'],
  [/^(gen-policy match .*?)( --games \d+|$)/, '$1 --games 2 --workers 1'],
  [/:50 /, ':4 '],
  ['--per-game 60', '--per-game 5'],
  ['--rating-bands', '--rating-bands --per-game 6'],
  ['--preset deep', '--multipv all --nodes 500'],
  [/^(python .*?)( --(epochs|minutes) \d+|$)/, '$1 --size tiny --steps 2'],
  [/^gen-policy (--input-plan|evaluate|rate|audit|calibrate) .*/, '$& --workers 1'],
];

async function runLine(line, cwd, env) {
  // The shell only splits the words, since `run` is far quicker than a process.
  const { stdout: words } = await execute('sh', ['-c', `printf '%s\\0' ${line}`], { cwd });
  const [program, ...args] = words.split('\0').slice(0, -1);
  if (program === 'python')
    return canTrain ? (await execute(PYTHON, args, { cwd, env: { ...process.env, ...PYTHON_ENV } })).stdout : '';
  expect(program).toBe('gen-policy');
  if (args[0] === 'play') return (await (await startPlay(args.slice(1), { cwd })).stop()).stdout;
  const input = args[0] === 'uci' ? 'position startpos\ngo\n' : undefined;
  return (await run(args, { cwd, input, env: { STOCKFISH_PATH: ENGINES[0], ...env } })).stdout;
}

/** Gives what the page's commands print. */
async function follow(page, cwd, env = {}) {
  const blocks = Array.from(read(page).matchAll(/```sh\n([^`]*)```/g), ([, block]) => block);
  let output = '';
  for (const line of blocks.join('').replaceAll('\\\n', '').trim().split('\n')) {
    const small = SMALLER.reduce((text, [from, to]) => text.replace(from, to), line.replace(/ +#.*/, ''));
    output += await runLine(small, cwd, env);
  }
  return output;
}

/** These give each of the default splits a game. */
const SEEDS = [1, 2, 3, 4, 156];

function userFolder() {
  const cwd = newPath();
  mkdirSync(cwd);
  const games = SEEDS.map((seed) => pgnOf(randomGame(seed, 30).sans, { Result: '1-0' }));
  writeFileSync(join(cwd, 'games.pgn'), [...games, pgnOf(['e4', 'e5', 'Nf3'], { White: 'Ada' })].join(''));
  writeFileSync(join(cwd, 'puzzles.csv'), 'PuzzleId,FEN,Moves\n1,7k/5ppp/8/8/8/8/8/R3K3 b Q - 0 1,h8g8 a1a8\n');
  return cwd;
}

it.runIf(canTrain)('follows the README', async () => {
  expect(await follow('README.md', userFolder())).toMatch(
    /Labelled \d+ rows.*model.onnx: 2 steps.*Uniform.*Elo difference.*127.0.0.1.*Ada: /s,
  );
});

it('makes a dataset, and goes on to its parts and the library', async () => {
  const [cwd, hub] = [userFolder(), await new StandInHub().start()];
  onTestFinished(() => hub.stop());
  const env = { HF_ENDPOINT: hub.url, HF_TOKEN: TOKEN, NO_PROXY: '*', no_proxy: '*' };
  expect(await follow('docs/make-a-dataset.md', cwd, env)).toMatch(
    /all identical.*input_train.*needed no new search.*lab\/policy/s,
  );
  expect(await follow('docs/long-runs.md', cwd)).toContain('Merged 2 parts');

  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/gen-policy'));
  writeFileSync(join(cwd, 'example.mjs'), /```js\n([^`]*)```/.exec(read('docs/libraries.md'))[1]);
  expect((await execute(process.execPath, ['example.mjs'], { cwd })).stdout).toMatch(/^a1a8\n/);
});

it.runIf(canTrain)('trains and measures a student', async () => {
  expect(await follow('docs/train-a-student.md', userFolder())).toMatch(
    /student\/model.onnx: 2 steps.*against stockfish@1400.*second\/model.onnx: 2 steps.*moves\/model.onnx: 2 steps/s,
  );
});

it('rates and plays people, also on the scale of a club', async () => {
  const cwd = userFolder();
  // Two bands of players, whose games have few positions among them, and so need few searches.
  const games = ['h4 a5 Rh3 Ra6 Rb3 Rg6 a3 h5', 'e4 c5 Nf3 d6 d4 cxd4 Nxd4 Nf6'].flatMap((line, band) => {
    const start = played(line);
    const tails = [...start.legalMoves.keys()]
      .slice(0, 8)
      .flatMap((first) => [...start.after(first).legalMoves.keys()].map((second) => [first, second]));
    return tails.slice(0, 130).map((tail, n) => {
      const [name, rating] = [`p${band}-${n}`, 1210 + 200 * band + n];
      const tags = { White: name, Black: name, WhiteElo: rating, BlackElo: rating, TimeControl: '600+0' };
      return pgnOf([...start.history, ...tail], tags);
    });
  });
  writeFileSync(join(cwd, 'club.pgn'), games.join(''));
  expect(await follow('docs/rate-and-play.md', cwd)).toMatch(
    /Ada: .*lichess-rapid.*127.0.0.1.*human@1500 against.*bestmove.*Ada: .*club-rapid.*[Tt]emperature/s,
  );
});
