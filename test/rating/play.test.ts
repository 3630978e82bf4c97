import { readFileSync } from 'node:fs';
import { afterAll, beforeEach, expect, it } from 'vitest';
import { openPage } from '../support/browser.js';
import { run, runJson } from '../support/index.js';
import { answered, startPlay, typeMove } from '../support/play.js';
import { played } from '../support/played.js';

const { url, ask, state, stop } = await startPlay();

beforeEach(() => ask('/reset', {}));

afterAll(async () => {
  const { code, stdout } = await stop();
  expect([code, JSON.parse(stdout)]).toEqual([130, { url }]);
});

it('answers its own page alone, and takes only legal moves', async () => {
  const { port, hostname } = new URL(url);
  expect(hostname).toBe('127.0.0.1');
  const choice = { color: 'white', clock: '1+0', rating: 1200 };
  const { fen, id: game } = (
    await ask('/new', choice, { Host: `localhost:${port}`, Origin: `http://localhost:${port}` })
  ).view.game;
  const refused = [
    [403, '/', undefined, { Host: `other.example:${port}` }],
    [403, '/reset', {}, { Origin: 'http://other.example' }],
    [403, '/reset', {}, { Origin: 'null' }],
    [404, '/reset'],
    [404, '/package.json'],
    [413, '/move', { game, move: 'e4', fen: 'x'.repeat(2000) }],
    [400, '/move', { game, move: 'e5', fen }],
    [400, '/move', { game, move: 'e4\nquit', fen }],
    [400, '/move', { game, move: 'e4', fen: played('d4 d5').position.fen }],
    [400, '/new', { ...choice, rating: 3000 }],
    [400, '/new', []],
  ];
  for (const [status, ...args] of refused) expect((await ask(...args)).status, JSON.stringify(args)).toBe(status);
  const twice = await Promise.all([0, 1].map(() => ask('/move', { game, move: 'e4', fen })));
  expect(twice.map(({ status }) => status).sort()).toEqual([200, 400]);
  expect(await state()).toMatchObject({
    scale: 'bullet as lichess-blitz',
    estimate: { moves: 1 },
    game: { botRating: 1200 },
  });
  expect((await run(['play', '--no-open', '--port', port], { code: 2 })).stderr).toMatch(/is taken/);
});

it('plays whole games by keyboard, whose PGN `rate` gives the same figure for', async ({ skip }) => {
  const { page, troubles } = await openPage(skip);
  await page.goto(url);
  await page.selectOption('#color', 'black');
  let view = await answered(page, () => page.press('text="New game"', 'Enter'));
  expect(view.game).toMatchObject({ color: 'black', botRating: 1500, moves: [expect.any(String)] });
  for (const move of ['a6', 'h6']) await typeMove(page, move);
  await page.click('#resign');
  await answered(page, () => page.click('text=Yes, resign'));
  await page.waitForSelector('text=You lost by resignation.');

  await page.selectOption('#color', 'white');
  view = await answered(page, () => page.click('text="New game"'));
  // The king walks up the board, so that the game is soon over.
  const rush = (uci) => Number(uci[3]) + 9 * Number(played([], view.game.fen).sanOf(uci)[0] === 'K' && uci[3] > uci[1]);
  for (let move = 'e4'; move; [move] = view.game.legalMoves.toSorted((a, b) => rush(b) - rush(a)))
    view = await typeMove(page, move);
  expect(view.game.botRating).toBe(800);

  await page.reload();
  await page.waitForSelector(`text=by ${view.game.outcome.reason}.`);
  const { estimate } = view;
  expect(await page.textContent('#rating')).toBe('below 800');
  expect(await page.textContent('#errors')).toBe('');
  expect(await page.evaluate("Chart.getChart('chart').data.labels.length")).toBe(estimate.moves - 2);
  const [download] = await Promise.all([page.waitForEvent('download'), page.click('#download')]);
  const pgn = await download.path();
  expect(readFileSync(pgn, 'utf8')).toMatch(/resignation \} 1-0/);
  expect((await runJson(['rate', pgn, '--player', 'Player', '--workers', 1])).players).toMatchObject([
    { ...estimate, games: 2, scale: 'lichess-rapid' },
  ]);

  await page.selectOption('#clock', '3+2');
  expect((await answered(page, () => page.click('text="New game"'))).estimate).toBeUndefined();
  expect((await typeMove(page, 'e4')).estimate).toMatchObject({ scale: 'lichess-blitz', games: 1, moves: 1 });
  expect(await page.textContent('#scale')).toBe('(lichess-blitz)');

  await page.click('#reset');
  const afresh = await answered(page, () => page.click('text=Start afresh'));
  expect([afresh.games, afresh.estimate]).toEqual([0, undefined]);
  expect(troubles).toEqual([]);
});
