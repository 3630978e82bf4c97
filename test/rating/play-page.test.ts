// The page of `play`, against a bot without an engine, in games that are taken up from a file just before a given move.

import { expect, it, onTestFinished } from 'vitest';
import { makePage } from '../../src/page/page.js';
import { BotLevels } from '../../src/players/human/bot.js';
import { HumanPolicy } from '../../src/players/human/policy.js';
import { readRecord } from '../../src/players/human/record.js';
import { readOnnxFile } from '../../src/players/model/onnx-file.js';
import { seededRandom } from '../../src/random.js';
import { Scales } from '../../src/rating/map/scales.js';
import { TimedGame } from '../../src/rating/play/game.js';
import { GamesFile } from '../../src/rating/play/games-file.js';
import { serveSession } from '../../src/rating/play/play.js';
import { PlaySession } from '../../src/rating/play/session.js';
import { expectToFit, openPage, PHONE } from '../support/browser.js';
import { newFile } from '../support/index.js';
import { answered, typeMove } from '../support/play.js';
import { played } from '../support/played.js';

const file = await readOnnxFile('human');
const record = readRecord(file);
const levels = new BotLevels('human', record);
const ITALIAN = played('e4 e5 Nf3 Nc6 Bc4 Bc5 d3 d6');

/** The person is to move in `game`. The bot thinks until `thought` is over. */
async function goOn(page, game, thought) {
  async function policyOf({ legalMoves, history }) {
    if (history.length > game.history.length) await thought;
    const moves = [...legalMoves.keys()];
    const losses = moves.map(() => 0);
    return new HumanPolicy(moves, new Float32Array(2 * moves.length), record.rating, { uci: moves[0] }, losses);
  }
  const timed = new TimedGame({ clock: '3+2', rating: 800 }, game.chess.turn, () => 0);
  timed.game = game;
  const bot = { model: { policyOf }, levels, scales: Scales.of(file), curves: { remember: (_, work) => work() } };
  const session = new PlaySession(bot, new GamesFile(newFile('games.pgn', timed.pgn(1))), seededRandom('bot'), () => 0);
  const html = await makePage('play', { clocks: ['3+2'], botRange: levels.range });
  const server = await serveSession(session, html, 0);
  onTestFinished(() => server.close().closeAllConnections());
  await page.goto(`http://127.0.0.1:${server.address().port}/`);
  await page.waitForSelector('main.started');
  await page.waitForSelector('piece.anim', { state: 'detached' });
}

async function centreOf(page, [file, rank]) {
  const { x, y, width } = await page.locator('cg-board').boundingBox();
  return [x + (width * (file.charCodeAt(0) - 96.5)) / 8, y + (width * (8.5 - rank)) / 8];
}

it('promotes by touch, and fits a phone either way up', async ({ skip }) => {
  const { page, troubles } = await openPage(skip, { viewport: PHONE, hasTouch: true, isMobile: true });
  await goOn(page, played('a4 b5 axb5 a6 bxa6 Bb7 axb7 e6'));
  for (const choice of ['Cancel', 'Knight']) {
    for (const square of ['b7', 'a8']) await page.touchscreen.tap(...(await centreOf(page, square)));
    await page.tap(`#promotion >> text=${choice}`);
    await page.waitForResponse(/state|move/);
    await page.waitForSelector('piece.anim', { state: 'detached' });
  }
  await page.waitForSelector('#moves >> text=bxa8=N');
  await expectToFit(page);
  await page.setViewportSize({ width: PHONE.height, height: PHONE.width });
  for (const part of ['#board', '#own-clock', '#bot-clock', '#status']) {
    const { y, height } = await page.locator(part).boundingBox();
    expect(y + height, part).toBeLessThanOrEqual(PHONE.width);
  }
  expect(troubles).toEqual([]);
});

it("castles when the king is dropped on its rook, and runs the bot's clock while it thinks", async ({ skip }) => {
  const { page } = await openPage(skip);
  let endThought;
  await goOn(page, ITALIAN, new Promise((resolve) => (endThought = resolve)));
  await page.mouse.move(...(await centreOf(page, 'e1')));
  await page.mouse.down();
  await page.mouse.move(...(await centreOf(page, 'h1')), { steps: 5 });
  await page.mouse.up();
  await page.waitForSelector('#bot-clock.running');
  expect(await page.locator('#own-clock.running').count()).toBe(0);
  endThought();
  await page.waitForSelector('#moves >> text=O-O');
  await page.waitForSelector('#own-clock.running');
});

it('names the choices of an unclear move, and asks before it ends a game', async ({ skip }) => {
  const { page } = await openPage(skip);
  await goOn(page, ITALIAN);
  await typeMove(page, 'nd2');
  await page.waitForSelector('text=could be Nbd2 or Nfd2.');
  expect(await page.inputValue('#move')).toBe('nd2');
  for (const button of ['#resign', '#new button']) {
    await page.click(button);
    await page.click('dialog[open] >> text=Play on');
  }
  expect((await typeMove(page, 'nbd2')).game.moves[8]).toBe('Nbd2');
  await page.click('#new button');
  expect(await answered(page, () => page.click('text=Leave it'))).toMatchObject({ games: 1, game: { moves: [] } });
});

function randomGameTo(ending) {
  const random = seededRandom(ending);
  for (;;) {
    let game = played();
    while (!game.ending) game = game.after([...game.legalMoves.keys()][Math.floor(random() * game.legalMoves.size)]);
    if (game.ending === ending) return game;
  }
}

it('ends a game in each draw by rule', async ({ skip }) => {
  const { page, troubles } = await openPage(skip);
  for (const ending of ['threefold repetition', 'stalemate', 'insufficient material', 'fifty-move rule']) {
    const { before, uci } = randomGameTo(ending).last;
    await goOn(page, before);
    expect((await typeMove(page, uci)).game.outcome).toEqual({ result: '1/2-1/2', reason: ending });
    expect([await page.textContent('#status'), await page.isDisabled('#move')]).toEqual([`Drawn by ${ending}.`, true]);
  }
  expect(troubles).toEqual([]);
});
