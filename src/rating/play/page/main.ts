// The game's page. The server holds all the state, so a reload loses nothing.

import { opposite } from 'chessops/util';
import { add, ask, byId, pageData } from '../../../page/dom.js';
import type { PlayPageData } from '../play.js';
import type { GameView, SeriesView } from '../series.js';
import type { PlayReply } from '../server.js';
import { showBoard } from './board.js';
import { showEstimate } from './estimate.js';

const TICK_MS = 100;
const LEVEL_STEP = 100;
const USUAL_CLOCK = '10+5';

const data = pageData<PlayPageData>();
const field = (id: string): HTMLInputElement => byId(id) as HTMLInputElement;

let game: GameView | undefined;
let shownAtMs = 0;
let waiting = 0;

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

/** Only the server ends a game, so it is asked when a clock runs out. */
function showClocks(): void {
  for (const [id, color] of [
    ['own-clock', game?.color],
    ['bot-clock', game && opposite(game.color)],
  ] as const) {
    const isRunning = color !== undefined && game?.running === color;
    const ms = game && color ? game.clocksMs[color] - (isRunning ? performance.now() - shownAtMs : 0) : undefined;
    const seconds = Math.ceil(Math.max(0, ms ?? 0) / 1000);
    byId(id).textContent =
      ms === undefined ? '' : `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}`;
    byId(id).classList.toggle('running', isRunning);
    if (isRunning && !seconds && !waiting) void send('/state');
  }
}

function show(view: SeriesView): void {
  [game, shownAtMs] = [view.game, performance.now()];
  const isGoing = game !== undefined && !game.outcome;
  document.querySelector('main')?.classList.toggle('started', game !== undefined);
  byId('status').textContent = game ? statusOf(game) : 'Choose a colour and a clock, and start a new game.';
  byId('bot').textContent = game ? `Bot, at ${game.botRating}` : 'Bot';
  for (const id of ['move', 'send', 'resign']) field(id).disabled = !isGoing;
  byId('download').style.visibility = view.games ? 'visible' : 'hidden';
  if (!isGoing) (byId('promotion') as HTMLDialogElement).close('');
  showMoves(game?.moves ?? []);
  showEstimate(view, data);
  showBoard(game, (uci) => void (uci ? move(uci) : send('/state')));
}

/** Says whether the server agreed. */
async function send(path: string, body?: object): Promise<boolean> {
  waiting++;
  const { view, error } = await fetch(path, body && { method: 'POST', body: JSON.stringify(body) })
    .then((response): Promise<PlayReply> => response.json())
    .catch(
      (cause: unknown): PlayReply => ({ error: `The server does not answer (${cause}). Run gen-policy play again.` }),
    );
  waiting--;
  if (view) show(view);
  else if (game) game.running = undefined;
  if (error) byId('status').textContent = error;
  showClocks();
  return !error;
}

const move = (text: string): Promise<boolean> => send('/move', { move: text, fen: game?.fen });

function on(id: string, type: 'submit' | 'click', handle: () => Promise<unknown>): void {
  byId(id).addEventListener(type, (event) => {
    event.preventDefault();
    void handle();
  });
}

on('typed', 'submit', async () => {
  const text = field('move').value.trim();
  field('move').value = '';
  if (text) await move(text);
});
on('new', 'submit', async () => {
  const [color, clock, level] = ['color', 'clock', 'level'].map((id) => field(id).value);
  await send('/new', { color, clock, rating: level ? Number(level) : null });
  byId('table').scrollIntoView({ block: 'nearest' });
  // On a phone the focus would bring up a keyboard over the board.
  if (matchMedia('(pointer: fine)').matches) field('move').focus();
});
on('resign', 'click', () => send('/resign', {}));
on('reset', 'click', async () => (await ask('forget')) && send('/reset', {}));

for (const clock of data.clocks) add(byId('clock'), 'option', clock);
for (let rating = data.botRange.min; rating <= data.botRange.max; rating += LEVEL_STEP)
  add(byId('level'), 'option', String(rating));
void send('/state').then(() => {
  const { color = 'white', clock = USUAL_CLOCK, rating = null } = game?.choice ?? {};
  [field('color').value, field('clock').value, field('level').value] = [color, clock, String(rating ?? '')];
});
setInterval(showClocks, TICK_MS);
