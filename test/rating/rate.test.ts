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
    newFile('games.pgn', [...games(), games()[0], pgnOf(['e4', 'e5', 'Nf3'], { White: 'usual' })]),
    '--output',
    output,
    ...ONE,
  ]);
  expect(games_rejected).toEqual({ duplicate: 1 });
  expect(players).toMatchObject([
    { name: NAME, games: 2, moves: 17 },
    { name: 'weak', games: 1, moves: 6, in_range: false },
    { name: 'strong', games: 1, moves: 10 },
    { name: 'usual', in_range: true, scale: 'lichess-rapid' },
    { name: 'Black in game 3', moves: 1 },
  ]);
  const [both, weak, strong, usual] = players;
  expect(strong.rating).toBeGreaterThan(1600);
  expect(both.statistical_error).toBeLessThan(strong.statistical_error);
  expect(weak.moves_against.map(({ move }) => move)).toContain('2...Rh6');

  const tagged = newFile(
    'tagged.pgn',
    games({ WhiteElo: 'high', BlackElo: 2800, Result: '0-1', TimeControl: '600+0' }),
  );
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
  expect(stdout).toContain('weak: below 800 (lichess-rapid)\n  From 6 moves in 1 game.');
  expect(stdout).toContain(
    both.in_range
      ? `: ${both.rating} (lichess-rapid) ± ${both.statistical_error} statistical`
      : ': above 2400 (lichess-rapid)\n  From 17',
  );
  expect(stdout).toMatch(/█.*\n.*┬.*\n +800 /);
  expect(stderr.match(/Warning.*/g)).toEqual([expect.stringContaining('"absent" makes no move')]);

  const { page, troubles } = await openPage(skip);
  await page.goto(pathToFileURL(output).href);
  expect([await page.textContent('#name'), await page.locator('img').count()]).toEqual([NAME, 0]);
  await page.click('text=weak >> nth=0');
  expect(await page.textContent('#rating')).toBe('below 800');
  expect(await page.textContent('#scale')).toBe('(lichess-rapid)');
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

const rate = (pgns, ...flags) => runJson(['rate', newFile('games.pgn', pgns), ...ONE, ...flags]);

it('rates each speed on its own scale, and bullet and correspondence only if asked', async () => {
  const speeds = ['180+2', '600+0', '1800+30', '2700+45'].map((TimeControl) => ({ TimeControl }));
  const others = [{ Event: 'Rated Bullet game' }, { TimeControl: '1/86400' }];
  const pgns = [...speeds, ...others].map((tags, Round) =>
    pgnOf(SPANISH.slice(0, 5), { White: 'Ada', Round, ...tags }),
  );
  const { players, games_rejected } = await rate(pgns, '--player', 'Ada');
  expect(games_rejected).toEqual({ speed: 2 });
  expect(players).toMatchObject(
    ['blitz', 'rapid', 'classical', 'league'].map((speed) => ({
      name: 'Ada',
      scale: `lichess-${speed}`,
      games: 1,
      repeats: 0,
    })),
  );
  const [blitz, bullet] = (await rate(pgns, '--player', 'Ada', '--speeds', 'bullet,blitz')).players;
  expect([blitz, bullet]).toMatchObject([players[0], { scale: 'bullet as lichess-blitz', rating: blitz.rating }]);
  expect(bullet.systematic_error).toBeGreaterThan(blitz.systematic_error + 50);
});

it('learns nothing from a repeated choice, and knows a player whose name has a changing rating', async () => {
  const pgns = Array.from({ length: 119 }, (_, at) => pgnOf(['d4'], { White: `Ada (${1300 + at})`, Round: at }));
  const [once] = (await rate(pgns.slice(0, 1))).players;
  expect((await rate(pgns, '--player', 'ada')).players).toEqual([{ ...once, games: 119, moves: 119, repeats: 118 }]);
  expect(once).toMatchObject({ name: 'Ada', statistical_error: expect.toSatisfy((error) => error > 600) });
});

it('takes no placeholder for one person, and rates its sides one by one', async () => {
  const pgns = [
    pgnOf(['e4', 'e5'], { White: 'Anonymous', Black: 'anonymous' }),
    pgnOf(['e4', 'c5'], { White: 'NN', Black: '?' }),
    pgnOf(['e4', 'e6'], { White: 'N.N.', Black: 'Anna' }),
  ];
  const names = ['White in game 1', 'Black in game 1', 'White in game 2', 'Black in game 2', 'White in game 3', 'Anna'];
  expect((await rate(pgns)).players).toMatchObject(names.map((name) => ({ name, games: 1, moves: 1 })));
});

it("rates an engine's best moves above the range", async () => {
  const pgn = newPath('match.pgn');
  await run(['match', 'bundled', 'board', '--games', 4, '--nodes', 5000, '--pgn', pgn, ...ONE]);
  expect((await run(['rate', pgn, '--player', 'bundled', ...ONE])).stdout).toMatch(
    /bundled: above 2400 \(lichess-rapid\)\n {2}From.*\n\n +No rating in the validated range/,
  );
});

it.each([
  [/nobody to rate.*line 1: TimeControl.*--speeds/, [newFile('a.pgn', games({ TimeControl: '60+0' }))]],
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
  expect(stderr).toMatch(/gen_policy.rating_map.0.ratings is not valid/);
});

it('predicts by the rating of each row', async () => {
  // Beginners answer 1.e4 with e5, and experts with the Sicilian.
  const { position, history } = played('e4');
  const rows = [800, 2400].map((rating) => `${position.fen},${history.join(' ')},c5,${rating}`);
  const plan = newFile('plan.csv', ['fen,history,played_move,player_elo', ...rows]);
  const { by } = await runJson(['evaluate', plan, '--model', 'human', '--by', 'player_elo', ...ONE]);
  expect(by.groups.map((group) => group.played_move_agreement)).toEqual([0, 1]);
});
