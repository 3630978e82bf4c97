import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { openPage } from '../support/browser.js';
import { newFile, newPath, pgnOf, run } from '../support/index.js';
import { answered, startPlay, typeMove } from '../support/play.js';

async function startOnce(flags, options) {
  const server = await startPlay(flags, options);
  onTestFinished(() => server.stop());
  return server;
}

it('goes on in an open page after the server is killed in mid-game', async ({ skip }) => {
  const { page, troubles } = await openPage(skip);
  const env = { XDG_DATA_HOME: newPath(), XDG_CACHE_HOME: newPath() };
  const first = await startOnce(['--port', 0], { env });
  await page.goto(first.url);
  await page.selectOption('#level', '1200');
  await answered(page, () => page.click('text="New game"'));
  for (const move of ['a3', 'h3']) await typeMove(page, move);
  const before = await typeMove(page, 'Rh2');
  expect(before.path).toBe(join(env.XDG_DATA_HOME, 'gen-policy', 'games.pgn'));
  await first.stop('SIGKILL');
  await page.waitForSelector('text=The server is gone');
  expect([await page.locator('.running').count(), await page.locator('#controls[inert]').count()]).toEqual([0, 1]);

  const second = await startOnce(['--port', new URL(first.url).port], { env });
  await page.waitForSelector('text=Your move.');
  const { game, ...after } = await second.state();
  expect(before).toMatchObject({ ...after, game: { ...game, clocksMs: expect.anything() } });
  expect(game.running).toBeUndefined();
  expect(game.clocksMs.black).toBe(Math.trunc(before.game.clocksMs.black));
  expect(await typeMove(page, game.legalMoves[0])).toMatchObject({
    games: 1,
    estimate: { moves: 4 },
    game: { running: 'white' },
  });
  expect(troubles).toEqual([]);
});

it('loses no game to a second server, a stale tab, an editor or a reset', async () => {
  const path = newPath('mine.pgn');
  const servers = await Promise.all([0, 1].map(() => startOnce(['--pgn', path])));
  const ids = [];
  for (const { ask, state } of servers) {
    const { view } = await ask('/new', { color: 'white', clock: '10+5', rating: null, game: (await state()).game?.id });
    await ask('/move', { move: 'e4', game: view.game.id, fen: view.game.fen });
    ids.push(view.game.id);
  }
  const { ask } = servers[0];
  expect(await ask('/resign', { game: ids[0] })).toMatchObject({ status: 400, view: { games: 2 } });
  expect((await ask('/new', { color: 'white', clock: '1+0', rating: null, game: ids[0] })).status).toBe(400);
  writeFileSync(
    path,
    `\ufeff${readFileSync(path, 'utf8').replace('1. e4', '1. e4 { café }').replaceAll('\n', '\r\n')}`,
  );
  expect((await ask('/resign', { game: ids[1] })).view).toMatchObject({ games: 2, estimate: { moves: 2 } });
  const saved = readFileSync(path, 'utf8');
  expect(saved).toMatch(/café.*resignation/s);
  const { view } = await ask('/reset', {});
  expect([view.games, view.setAside, readFileSync(view.setAside, 'utf8')]).toEqual([
    0,
    path.replace('.pgn', '-1.pgn'),
    saved,
  ]);
});

it.each([
  [/game 1: it is not from `play`/, {}],
  [/game 1: move 2, "Ke7", is not legal/, { Event: 'gen-policy play', TimeControl: '600+5' }],
])('refuses a file with %s, and leaves it as it is', async (message, tags) => {
  const text = pgnOf(['e4', 'Ke7'], tags);
  const path = newFile('other.pgn', text);
  expect((await run(['play', '--no-open', '--pgn', path], { code: 2 })).stderr).toMatch(message);
  expect(readFileSync(path, 'utf8')).toBe(text);
});
