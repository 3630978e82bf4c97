import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, beforeEach, expect, it, onTestFinished } from 'vitest';
import { makePage } from '../../src/page/page.js';
import { BotLevels } from '../../src/players/human/bot.js';
import { HumanPolicy } from '../../src/players/human/policy.js';
import { readRecord } from '../../src/players/human/record.js';
import { readOnnxFile } from '../../src/players/model/onnx-file.js';
import { seededRandom } from '../../src/random.js';
import { requireRatingMap } from '../../src/rating/map/rating-map.js';
import { serveSession } from '../../src/rating/play/play.js';
import { PlaySession } from '../../src/rating/play/session.js';
import { openPage } from '../support/browser.js';
import { run, runJson, start, until } from '../support/index.js';
import { played } from '../support/played.js';

let server;
let url;

async function ask(path, body, headers = {}) {
  const response = await new Promise((resolve, reject) =>
    request(new URL(path, url), { method: body ? 'POST' : 'GET', headers }, resolve)
      .on('error', reject)
      .end(body && JSON.stringify(body)),
  );
  const answer = await text(response);
  return { status: response.statusCode, ...(answer.startsWith('{') && JSON.parse(answer)) };
}

const state = async () => (await ask('/state')).view;

beforeAll(async () => {
  server = start(['play', '--no-open', '--json', '--seed', 1]);
  await until(() => server.output.stdout.endsWith('}\n') || server.child.exitCode !== null);
  ({ url } = JSON.parse(server.output.stdout));
});

beforeEach(() => ask('/reset', {}));

afterAll(async () => {
  server.child.kill('SIGINT');
  const { code, stdout } = await server.done;
  expect([code, JSON.parse(stdout)]).toEqual([130, { url }]);
});

it('answers its own page alone, and takes only legal moves', async () => {
  const { port, hostname } = new URL(url);
  expect(hostname).toBe('127.0.0.1');
  const choice = { color: 'white', clock: '1+0', rating: 1200 };
  const { fen } = (await ask('/new', choice, { Host: `localhost:${port}`, Origin: `http://localhost:${port}` })).view
    .game;
  const refused = [
    [403, '/', undefined, { Host: `other.example:${port}` }],
    [403, '/reset', {}, { Origin: 'http://other.example' }],
    [403, '/reset', {}, { Origin: 'null' }],
    [404, '/reset'],
    [404, '/package.json'],
    [413, '/move', { move: 'e4', fen: 'x'.repeat(2000) }],
    [400, '/move', { move: 'e5', fen }],
    [400, '/move', { move: 'e4\nquit', fen }],
    [400, '/move', { move: 'e4', fen: played('d4 d5').position.fen }],
    [400, '/new', { ...choice, rating: 3000 }],
    [400, '/new', []],
  ];
  for (const [status, ...args] of refused) expect((await ask(...args)).status, JSON.stringify(args)).toBe(status);
  const twice = await Promise.all([0, 1].map(() => ask('/move', { move: 'e4', fen })));
  expect(twice.map(({ status }) => status).sort()).toEqual([200, 400]);
  expect(await state()).toMatchObject({ moves: 1, unseenSpeeds: ['bullet'], game: { botRating: 1200 } });
  expect((await run(['play', '--no-open', '--port', port], { code: 2 })).stderr).toMatch(/is taken/);
});

/** Does something on the page, and waits until the page shows the server's answer. */
async function answered(page, action) {
  await Promise.all([page.waitForResponse((response) => response.request().method() === 'POST'), action()]);
  const view = await state();
  await page.waitForFunction(
    (count) => document.querySelectorAll('#moves span').length === count,
    view.game?.moves.length ?? 0,
  );
  return view;
}

async function typeMove(page, move) {
  await page.fill('#move', move);
  return answered(page, () => page.keyboard.press('Enter'));
}

it('plays whole games by keyboard, whose PGN `rate` gives the same figure for', async ({ skip }) => {
  const { page, troubles } = await openPage(skip);
  await page.goto(url);
  await page.selectOption('#color', 'black');
  let view = await answered(page, () => page.press('text="New game"', 'Enter'));
  expect(view.game).toMatchObject({ color: 'black', botRating: 1500, moves: [expect.any(String)] });
  for (const move of ['a6', 'h6']) await typeMove(page, move);
  await answered(page, () => page.click('#resign'));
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
  const { estimate, moves } = view;
  expect(await page.textContent('#rating')).toBe('below 800');
  expect(await page.textContent('#errors')).toBe(
    `± ${estimate.statistical_error} statistical, ± ${estimate.systematic_error} systematic`,
  );
  expect(await page.evaluate("Chart.getChart('chart').data.labels.length")).toBe(moves - 2);
  const [download] = await Promise.all([page.waitForEvent('download'), page.click('#download')]);
  const pgn = await download.path();
  expect(readFileSync(pgn, 'utf8')).toMatch(/resignation \} 1-0/);
  expect((await runJson(['rate', pgn, '--player', 'Player', '--workers', 1])).players).toMatchObject([
    { ...estimate, games: 2, moves },
  ]);

  await page.click('#reset');
  expect(await answered(page, () => page.click('text=Forget them'))).toMatchObject({ games: 0, moves: 0 });
  expect(troubles).toEqual([]);
});

/** A server whose bot is scripted to let White's pawn reach the seventh rank. */
async function serveUpToPromotion() {
  const line = played('a4 b5 axb5 a6 bxa6 Bb7 axb7 e6').history;
  const file = await readOnnxFile('human');
  const record = readRecord(file);
  function policyOf({ legalMoves, history }) {
    const moves = [...legalMoves.keys()];
    const lines = Float32Array.from(moves.flatMap((uci) => [uci === line[history.length] ? 99 : 0, 0]));
    return new HumanPolicy(
      moves,
      lines,
      record.rating,
      { uci: line[history.length] ?? moves[0] },
      moves.map(() => 0),
    );
  }
  const bot = { model: { policyOf }, levels: new BotLevels('human', record), map: requireRatingMap(file) };
  const session = new PlaySession(bot, seededRandom('play'), () => 0);
  await session.newGame({ color: 'white', clock: '3+2', rating: 800 });
  for (const uci of line.filter((_, ply) => ply % 2 === 0)) await session.move(uci, session.view.game.fen);
  const range = bot.levels.range;
  const scripted = await serveSession(session, await makePage('play', { clocks: ['3+2'], range, botRange: range }), 0);
  onTestFinished(() => scripted.close().closeAllConnections());
  return `http://127.0.0.1:${scripted.address().port}/`;
}

it("promotes by touch, at a phone's width", async ({ skip }) => {
  const { page, troubles } = await openPage(skip, {
    viewport: { width: 360, height: 740 },
    hasTouch: true,
    isMobile: true,
  });
  await page.goto(await serveUpToPromotion());
  await page.waitForSelector('main.started');
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
  const { x, y, width } = await page.locator('cg-board').boundingBox();
  for (const choice of ['Cancel', 'Knight']) {
    for (const [file, rank] of ['b7', 'a8'])
      await page.touchscreen.tap(x + (width * (file.charCodeAt(0) - 96.5)) / 8, y + (width * (8.5 - rank)) / 8);
    await Promise.all([page.waitForResponse(/state|move/), page.tap(`#promotion >> text=${choice}`)]);
    await page.waitForSelector('piece.anim', { state: 'detached' });
  }
  await page.waitForSelector('#moves >> text=bxa8=N');
  expect(troubles).toEqual([]);
});
