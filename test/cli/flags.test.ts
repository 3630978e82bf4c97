// No flag is ignored in silence.

import { expect, it } from 'vitest';
import { isRepeatable } from '../../src/cli/given-flags.js';
import { defineCommand, makeProgram } from '../../src/cli/main.js';
import { Session } from '../../src/cli/session.js';
import { cardOf } from '../support/card.js';
import { ENGINES, FAKE, fixture, label, manifestOf, newFile, newPath, positions, run } from '../support/index.js';

const fens = positions(4);
const list = newFile('list.fen', fens);
const splitPlan = (...splits) =>
  newFile('plan.csv', ['fen,split,source_game_id', ...splits.map((split, n) => `${fens[n]},${split},g${n}`)]);
const [games, dataset] = [fixture('games.pgn'), fixture('dataset')];

const labelling = (plan, ...flags) => ['--input-plan', plan, '--output', newPath(), ...FAKE, ...flags];
const planning = (...args) => ['plan', ...args, '--output', newPath('plan.parquet')];
const warningsOf = async (args) => (await run([...args, '--quiet'])).stderr;

it.each(
  [
    [
      ['--input-plan', 'first.fen', ...labelling(list)],
      /only the last --input-plan .*list.fen'? counts; --input-plan first.fen .*gen-policy plan A B/,
    ],
    [labelling(list, '--nodes', 5, '--nodes=6'), /only the last --nodes 6 counts; --nodes 5/],
    [
      ['retarget', dataset, '--output', newPath(), '--prefer-mates', '--no-prefer-mates'],
      /last --no-prefer-mates counts/,
    ],
    [
      labelling(list, '--dry-run', '--queue', 'redis://:secret@a', '--queue', 'redis://b'),
      /redis:\/\/:\*\*\*@a[\s\S]*--queue has no effect on the estimate/,
    ],
    [
      labelling(splitPlan('train', 'test'), '--splits', '1,1,1', '--split-seed', 3),
      /--splits, --split-seed have no effect/,
    ],
    [
      planning(list, '--min-elo', 2000, '--no-bots', '--per-game', 1),
      /--min-elo, --no-bots, --per-game have no effect on the position list/,
    ],
    [planning(games, list, '--max-games', 1), /--max-games has no effect on the position list/],
    [planning(list, '--min-ply', 3, '--history'), /--min-ply has no effect[\s\S]*--history has no effect/],
    [planning(list, '--seed', 1, '--workers', 1), /--workers has no effect[\s\S]*--seed has no effect/],
    [planning(splitPlan('train'), '--splits', '1,1,1'), /--splits has no effect/],
    [planning(games, '--stockfish', 'bundled'), /--stockfish has no effect without --self-play/],
    [planning('--source', `a=${games}`, '--category', 'b'), /--category has no effect/],
    [planning('--self-play', 1, '--stockfish', ENGINES[0], '--min-elo', 1), /--min-elo has no effect on self-play/],
    [['verify', dataset, '--seed', 1, '--stockfish', 'bundled'], /--seed, --stockfish have no effect without --replay/],
    [['show', dataset, '--row', 1, '--temperature', 1], /--temperature has no effect on a stored row/],
    [['show', fens[0], ...FAKE, '--workers', 2], /--workers has no effect/],
    [labelling(list, '--preset', 'fast', '--nodes', 5, '--multipv', 2), /--preset has no effect/],
    [
      ['evaluate', dataset, '--dataset', dataset, '--nodes', 1, '--vocab', 'lc0', '--workers', 1, '--chess960'],
      /--nodes has no.*\n.*--vocab has no.*\n.*--workers has no.*\n.*--chess960 has no effect/,
    ],
    [
      ['match', 'random', 'random', '--games', 1, '--movetime', 1, '--temperature', 1, '--stockfish', 'bundled'],
      /--movetime has no.*\n.*--temperature has no.*\n.*--stockfish has no.*\n.*--games is odd/,
    ],
    [['report', dataset, '--output', newPath('r.html'), '--positions', 0, '--seed', 1], /--seed has no effect/],
  ].map((pair) => pair.toReversed()),
)('warns that %s', async (warning, args) => {
  expect(await warningsOf(args)).toMatch(warning);
});

it.each([
  ['the same value twice', labelling(list, '--nodes', 5, '--nodes', 5)],
  ['a flag that adds up', planning('--source', `a=${games}`, '--source', `b=${list}`)],
  ['defaults', labelling(splitPlan('train', 'test'))],
  ['shares that one row needs', labelling(splitPlan('train', ''), '--splits', '1,1,1')],
  ['filters on games', planning(games, '--min-game-plies', 2, '--per-game', 1, '--seed', 1, '--history')],
])('does not warn of %s', async (_, args) => {
  expect(await warningsOf(args)).toBe('');
});

it('records no shares as used when the plan gave every split', async () => {
  const [given, hashed] = [await label(splitPlan('train', 'test'), FAKE), await label(splitPlan('train', ''), FAKE)];
  expect([given, hashed].map((folder) => manifestOf(folder).splits_from_plan)).toEqual([true, undefined]);
  expect([given, hashed].map((folder) => cardOf(folder).includes('--splits 96,2,2'))).toEqual([false, true]);
});

it('checks --reuse in a dry run, and says that the estimate leaves it out', async () => {
  const args = labelling(list, '--dry-run', '--reuse', await label(list, FAKE));
  expect(await warningsOf(args)).toMatch(/--reuse has no effect on the estimate/);
  expect((await run([...args, '--nodes', 5], { code: 2 })).stderr).toMatch(/cannot be reused/);
});

it('adds up exactly those flags whose values depend on earlier ones', async () => {
  const session = new Session({ args: [] });
  const program = makeProgram(session);
  for (const command of program.commands) await defineCommand(command, session);
  const options = [program, ...program.commands].flatMap((command) => command.options);
  // Commander's own parser of choices takes the earlier value too, and ignores it.
  const adding = options.filter(({ parseArg, argChoices }) => !argChoices && /^[^)]*earlier/.test(String(parseArg)));
  expect(options.filter(isRepeatable).map(({ flags }) => flags)).toEqual(adding.map(({ flags }) => flags));
  const args = ['export', newPath(), '--vocab', 'lc0', '--with', 'board', '--with', 'wdl', '--output', newPath()];
  expect((await run(args, { code: 2 })).stderr).not.toContain('only the last');
});

it.each([
  [/Label it with/, () => planning(games)],
  [/load_dataset/, () => labelling(list, '--workers', 1)],
  [/input_train/, () => ['export', dataset, '--format', 'lc0', '--output', newPath()]],
  [/memmap/, () => ['tokenize', games, '--output', newPath()]],
  [/--like/, () => ['match', 'random', 'random', '--games', 2, '--pgn', newPath('a.pgn')]],
])('prints the result but not the hint %s under --quiet', async (hint, args) => {
  expect((await run(args())).stdout).toMatch(hint);
  const { stdout } = await run([...args(), '--quiet']);
  expect(stdout).toMatch(/\d/);
  expect(stdout).not.toMatch(hint);
});
