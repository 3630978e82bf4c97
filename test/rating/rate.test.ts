import { writeFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { expect, it } from 'vitest';
import { readOnnxFile, withMetadata } from '../../src/players/model/onnx-file.js';
import { expectToFit, openPage } from '../support/browser.js';
import { newFile, newPath, pgnOf, run, runJson } from '../support/index.js';
import { played } from '../support/played.js';
import { HOSTILE } from '../support/scored-folders.js';

/** White plays well-known moves, and Black gives everything away. */
const LOPSIDED = 'e4 h5 d4 Rh6 Bxh6 a5 Be3 Ra6 Bxa6 f6 Qxh5+ g6 Qxg6#'.split(' ');
const SPANISH = 'e4 e5 Nf3 Nc6 Bb5 a6 Ba4 Nf6 O-O Be7 Re1 b5 Bb3 d6 c3 O-O h3 Nb8 d4 Nbd7'.split(' ');
const NAME = HOSTILE.replaceAll('"', "'");
const ONE = ['--workers', 1];

const games = (tags = {}) => [
  pgnOf(LOPSIDED, { White: NAME, Black: 'weak', Date: '2024.05.??', Site: 'https://games.example/1', ...tags }),
  pgnOf(SPANISH, { White: 'strong', Black: NAME.toUpperCase(), Site: 'javascript:alert(1)', ...tags }),
];

it('rates every named player by their own moves alone, and shows them on a page', async ({ skip }) => {
  const output = newPath('rating.html');
  const { players, games_rejected } = await runJson([
    'rate',
    newFile('games.pgn', [...games(), games()[0], pgnOf(SPANISH), pgnOf(['e4', 'e5', 'Nf3'], { White: 'usual' })]),
    '--output',
    output,
    ...ONE,
  ]);
  expect(games_rejected).toEqual({ duplicate: 1, unnamed: 1 });
  expect(players).toMatchObject([
    { name: NAME, games: 2, moves: 17 },
    { name: 'weak', games: 1, moves: 6, in_range: false },
    { name: 'strong', games: 1, moves: 10 },
    { name: 'usual', in_range: true },
  ]);
  const [both, weak, strong, usual] = players;
  expect(strong.rating).toBeGreaterThan(1600);
  expect(both.statistical_error).toBeLessThan(strong.statistical_error);
  expect(weak.moves_against.map(({ move }) => move)).toContain('2...Rh6');

  const tagged = newFile('tagged.pgn', games({ WhiteElo: 'high', BlackElo: 2800, Result: '0-1', TimeControl: '60+0' }));
  const { stdout, stderr } = await run([
    'rate',
    tagged,
    '--player',
    'WEAK',
    '--player',
    NAME,
    '--player',
    'absent',
    ...ONE,
  ]);
  expect(stdout).toContain('weak: below 800, from 6 moves in 1 game');
  expect(stdout).toContain(
    both.in_range ? `: ${both.rating} ± ${both.statistical_error} statistical` : ': above 2400, from 17',
  );
  expect(stdout).toMatch(/█.*\n.*┬.*\n +800 /);
  expect(stderr.match(/Warning.*/g)).toEqual([
    expect.stringContaining('2 bullet games'),
    expect.stringContaining('"absent" makes no move'),
  ]);

  const { page, troubles } = await openPage(skip);
  await page.goto(pathToFileURL(output).href);
  expect([await page.textContent('#name'), await page.locator('img').count()]).toEqual([NAME, 0]);
  await page.click('text=weak >> nth=0');
  expect(await page.textContent('#rating')).toBe('below 800');
  expect(await page.locator('#against cg-board').count()).toBe(weak.moves_against.length);
  expect(await page.$eval('#against a', (link) => [link.href, link.text])).toEqual([
    'https://games.example/1',
    `Game 1, against ${NAME}, 2024.05`,
  ]);
  expect(strong.moves_for.map(({ link }) => link)).toContain(null);
  for (const first of ['weak', players.toSorted((a, b) => b.rating - a.rating)[0].name]) {
    await page.click('#headings >> text=Rating');
    expect(await page.textContent('#players button')).toBe(first);
  }
  expect(await page.textContent('#players')).toContain(
    `± ${Math.round(Math.hypot(usual.statistical_error, usual.systematic_error))}`,
  );
  await expectToFit(page, ['#everyone']);
  expect(troubles).toEqual([]);
});

it("rates an engine's best moves above the range", async () => {
  const pgn = newPath('match.pgn');
  await run(['match', 'bundled', 'board', '--games', 4, '--nodes', 5000, '--pgn', pgn, ...ONE]);
  expect((await run(['rate', pgn, '--player', 'bundled', ...ONE])).stdout).toMatch(
    /bundled: above 2400, from.*\n\n +No rating in the validated range/,
  );
});

it.each([
  [/nobody to rate.*line 1: White is missing.*Name the players/, [newFile('a.pgn', pgnOf(SPANISH))]],
  [/nobody to rate.*--player takes a whole name/, [newFile('a.pgn', games()), '--player', 'str']],
  [
    /over 10,000 players/,
    [
      newFile(
        'a.pgn',
        Array.from({ length: 5001 }, (_, at) => pgnOf(['e4'], { White: at, Black: -at - 1 })),
      ),
    ],
  ],
  [/board is not a human model/, [newFile('a.pgn', games()), '--model', 'board']],
  [/must end in \.html/, [newFile('a.pgn', games()), '--output', newPath('a.pgn')]],
])('refuses with %s', async (message, args) => {
  expect((await run(['rate', ...args], { code: 2 })).stderr).toMatch(message);
});

it('refuses a model whose rating map is damaged', async () => {
  const [file, model] = [await readOnnxFile('human'), newPath('damaged.onnx')];
  writeFileSync(model, withMetadata(file, file.metadata.set('gen_policy.rating_map', '{"ratings":[3,2,1]}')));
  const { stderr } = await run(['rate', newFile('a.pgn', games()), '--model', model], { code: 2 });
  expect(stderr).toMatch(/gen_policy.rating_map.ratings is not valid/);
});

it('predicts by the rating of each row', async () => {
  // After 1.e4 e5 2.Nf3 Nc6, beginners bring out the bishop or the knight, and experts play the Spanish.
  const { position, history } = played(SPANISH.slice(0, 4));
  const rows = [800, 2400].map((rating) => `${position.fen},${history.join(' ')},Bb5,${rating}`);
  const plan = newFile('plan.csv', ['fen,history,played_move,player_elo', ...rows]);
  const { by } = await runJson(['evaluate', plan, '--model', 'human', '--by', 'player_elo', ...ONE]);
  expect(by.groups.map((group) => group.played_move_agreement)).toEqual([0, 1]);
});
