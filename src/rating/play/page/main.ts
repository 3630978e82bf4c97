// The game's page. The server holds all the state, so a reload loses nothing.

import { Chessground } from '@lichess-org/chessground';
import type { Color, Key } from '@lichess-org/chessground/types';
import { opposite } from 'chessops/util';
import { add, byId, pageData, squaresOf, turnOf } from '../../../page/browser.js';
import type { PlayPageData, PlayReply } from '../play.js';
import type { GameView, SessionView } from '../session.js';
import { showEstimate } from './estimate.js';

const TICK_MS = 100;
/** The page asks this often, to learn of a flag, another tab's move, or a server that has gone or come back. */
const POLL_MS = 1000;
const TIMEOUT_MS = 20_000;
const LEVEL_STEP = 100;
const USUAL_CLOCK = '10+5';

const { clocks, botRange } = pageData<PlayPageData>();
const field = (id: string): HTMLInputElement => byId(id) as HTMLInputElement;

const board = Chessground(byId('board'), {
  movable: { free: false },
  premovable: { enabled: false },
});

let game: GameView | undefined;
let shownAtMs = 0;
/** The view that is shown, less its clocks. Showing it again would end a drag, and wipe out a message. */
let shownJson = '';
let [requests, waiting] = [0, 0];

/** Shows a dialog, and gives the value of the button that closed it. Escape gives an empty one. */
function ask(id: string): Promise<string> {
  const dialog = byId(id) as HTMLDialogElement;
  dialog.returnValue = '';
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener('close', () => resolve(dialog.returnValue), { once: true }));
}

function statusOf({ outcome, color, moves, isCheck }: GameView): string {
  if (!outcome) return `${moves.length ? `The bot played ${moves.at(-1)}. ` : ''}${isCheck ? 'Check. ' : ''}Your move.`;
  const { result, reason } = outcome;
  const who = result === '1/2-1/2' ? 'Drawn' : (result === '1-0') === (color === 'white') ? 'You won' : 'You lost';
  return `${who} ${reason === 'time' ? 'on' : 'by'} ${reason}.`;
}

function showMoves(moves: string[]): void {
  const list = byId('moves');
  list.replaceChildren();
  for (const [ply, san] of moves.entries())
    add(ply % 2 ? (list.lastChild as Element) : add(list, 'li'), 'span', `${san} `);
  list.scrollTop = list.scrollHeight;
}

function msLeft({ clocksMs, running }: GameView, color: Color): number {
  return Math.max(0, clocksMs[color] - (running === color ? performance.now() - shownAtMs : 0));
}

/** Until the server says otherwise. */
function runClock(color: Color | undefined): void {
  if (!game) return;
  game = { ...game, clocksMs: { white: msLeft(game, 'white'), black: msLeft(game, 'black') }, running: color };
  shownAtMs = performance.now();
  showClocks();
}

function showClock(id: string, color: Color | undefined): void {
  const seconds = Math.ceil((game && color ? msLeft(game, color) : 0) / 1000);
  byId(id).textContent = game ? `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}` : '';
  byId(id).classList.toggle('running', color !== undefined && game?.running === color);
}

function showClocks(): void {
  showClock('own-clock', game?.color);
  showClock('bot-clock', game && opposite(game.color));
}

/** A move is made on it by dragging or by two taps. */
function showBoard(): void {
  const { fen = 'start', color = 'white', isCheck = false, lastMove } = game ?? {};
  const legalMoves = game ? [...game.legalMoves, ...game.castlings] : [];
  const dests = new Map<Key, Key[]>();
  for (const [from, to] of legalMoves.map(squaresOf)) dests.set(from, [...(dests.get(from) ?? []), to]);
  async function onMove(uci: string): Promise<unknown> {
    if (legalMoves.includes(uci)) return move(uci);
    const piece = await ask('promotion');
    return piece ? move(uci + piece) : showBoard();
  }
  const events = { after: (from: Key, to: Key) => void onMove(from + to) };
  board.set({
    fen,
    orientation: color,
    turnColor: turnOf(fen),
    check: isCheck,
    lastMove: lastMove ? squaresOf(lastMove) : undefined,
    movable: { color: legalMoves.length ? color : undefined, dests, events },
  });
  // The board may have moved on the page, and taps are placed by where it was.
  board.state.dom.bounds.clear();
}

function show(view: SessionView): void {
  const isGoing = game !== undefined && !game.outcome;
  document.querySelector('main')?.classList.toggle('started', game !== undefined);
  byId('status').textContent = game ? statusOf(game) : 'Choose a colour and a clock, and start a new game.';
  byId('bot').textContent = game ? `Bot, at ${game.botRating} (${view.scale})` : 'Bot';
  byId('saved').textContent =
    `Every move is saved to ${view.path}.${view.setAside ? ` The games before the reset are in ${view.setAside}.` : ''}`;
  for (const id of ['move', 'send', 'resign']) field(id).disabled = !isGoing;
  byId('download').style.visibility = view.games ? 'visible' : 'hidden';
  (byId('promotion') as HTMLDialogElement).close('');
  showMoves(game?.moves ?? []);
  showEstimate(view);
  showBoard();
}

/** False if it was refused, or not answered. */
async function send(path: string, body?: object): Promise<boolean> {
  const request = ++requests;
  waiting++;
  const { view, error } = await fetch(path, {
    ...(body && { method: 'POST', body: JSON.stringify(body) }),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  })
    .then((response): Promise<PlayReply> => response.json())
    .catch(
      (): PlayReply => ({ error: 'The server is gone. Run gen-policy play again, and this page goes on by itself.' }),
    );
  waiting--;
  if (request !== requests) return !error;
  // Without the server there is nothing to press, and a download would be empty.
  byId('board').inert = byId('typed').inert = byId('controls').inert = !view;
  const json = view
    ? JSON.stringify([{ ...view, game: { ...view.game, clocksMs: null } }, (!body && error) || null])
    : '';
  if (view) {
    [game, shownAtMs] = [view.game, performance.now()];
    if (body || json !== shownJson) show(view);
  } else {
    runClock(undefined);
    showBoard();
  }
  shownJson = json;
  if (error) byId('status').textContent = error;
  showClocks();
  return !error;
}

function move(text: string): Promise<boolean> {
  if (game?.isTimed) runClock(opposite(game.color));
  return send('/move', { move: text, game: game?.id, fen: game?.fen });
}

function on(id: string, type: 'submit' | 'click', handle: () => Promise<unknown>): void {
  byId(id).addEventListener(type, (event) => {
    event.preventDefault();
    void handle();
  });
}

on('typed', 'submit', async () => {
  const text = field('move').value.trim();
  field('move').value = '';
  // A move that was refused is there to be corrected.
  if (text && !(await move(text)) && !field('move').value) {
    field('move').value = text;
    field('move').select();
  }
});
on('new', 'submit', async () => {
  const [color, clock, level] = ['color', 'clock', 'level'].map((id) => field(id).value);
  const shown = game;
  if (shown?.levels.length && !shown.outcome && !(await ask('leave'))) return;
  await send('/new', { color, clock, rating: level ? Number(level) : null, game: shown?.id });
  byId('table').scrollIntoView({ block: 'nearest' });
  // On a phone the focus would bring up a keyboard over the board.
  if (matchMedia('(pointer: fine)').matches) field('move').focus();
});
on('resign', 'click', async () => {
  const shown = game?.id;
  if (await ask('give-up')) await send('/resign', { game: shown });
});
on('reset', 'click', async () => (await ask('afresh')) && send('/reset', {}));

for (const clock of clocks) add(byId('clock'), 'option', clock);
for (let rating = botRange.min; rating <= botRange.max; rating += LEVEL_STEP)
  add(byId('level'), 'option', String(rating));
void send('/state').then(() => {
  const { color = 'white', clock = USUAL_CLOCK, rating = null } = game?.setup ?? {};
  [field('color').value, field('clock').value, field('level').value] = [color, clock, String(rating ?? '')];
});
setInterval(showClocks, TICK_MS);
setInterval(() => waiting || void send('/state'), POLL_MS);
