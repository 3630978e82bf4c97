// The game's page. The server holds all the state, so a reload loses nothing.

import { Chessground } from '@lichess-org/chessground';
import type { Color, Key } from '@lichess-org/chessground/types';
import { opposite } from 'chessops/util';
import { add, BLUE, byId, Chart, ORANGE, pageData, squaresOf, turnOf } from '../../../page/browser.js';
import { plural } from '../../../text.js';
import { errorsText, ratingText } from '../../wording.js';
import type { PlayPageData, PlayReply } from '../play.js';
import type { GameView, SessionView } from '../session.js';

const TICK_MS = 100;
const LEVEL_STEP = 100;
const USUAL_CLOCK = '10+5';

const { clocks, range, botRange } = pageData<PlayPageData>();
const field = (id: string): HTMLInputElement => byId(id) as HTMLInputElement;

const board = Chessground(byId('board'), {
  movable: { free: false, rookCastle: false },
  premovable: { enabled: false },
});

const chart = new Chart<'bar', number[], string>(byId('chart') as HTMLCanvasElement, {
  type: 'bar',
  data: { datasets: [] },
  options: {
    maintainAspectRatio: false,
    interaction: { mode: 'index', intersect: false },
    scales: {
      x: { grid: { display: false }, ticks: { maxTicksLimit: 5, maxRotation: 0 } },
      y: {
        suggestedMin: -0.3,
        suggestedMax: 0.3,
        ticks: { display: false },
        grid: { color: ({ tick }) => (tick.value ? '#0000' : '#5b6673') },
      },
    },
  },
});

let game: GameView | undefined;
let shownAtMs = 0;
let waiting = 0;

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

/** Only the server ends a game, so it is asked when a clock runs out. */
function showClock(id: string, color: Color | undefined): void {
  const isRunning = color !== undefined && game?.running === color;
  const ms = game && color ? game.clocksMs[color] - (isRunning ? performance.now() - shownAtMs : 0) : 0;
  const seconds = Math.ceil(Math.max(0, ms) / 1000);
  byId(id).textContent = game ? `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}` : '';
  byId(id).classList.toggle('running', isRunning);
  if (isRunning && !seconds && !waiting) void send('/state');
}

function showClocks(): void {
  showClock('own-clock', game?.color);
  showClock('bot-clock', game && opposite(game.color));
}

/** A move is made on it by dragging or by two taps. */
function showBoard(): void {
  const { fen = 'start', color = 'white', isCheck = false, lastMove, legalMoves = [] } = game ?? {};
  const dests = new Map<Key, Key[]>();
  for (const [from, to] of legalMoves.map(squaresOf)) dests.set(from, [...(dests.get(from) ?? []), to]);
  async function onMove(uci: string): Promise<void> {
    if (legalMoves.includes(uci)) return move(uci);
    const piece = await ask('promotion');
    return piece ? move(uci + piece) : send('/state');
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

/** The rating, and the chart of the player's moves against their own level. */
function showEstimate({ estimate, games, moves, unseenSpeeds }: SessionView): void {
  byId('rating').textContent = estimate ? ratingText(estimate, range) : '?';
  byId('errors').textContent = estimate ? errorsText(estimate) : '';
  byId('basis').textContent = estimate
    ? `From ${plural(moves, 'move')} in ${plural(games, 'game')}.`
    : 'It starts with your first move.';
  byId('warning').textContent = unseenSpeeds.length
    ? `The model has not seen ${unseenSpeeds.join(' or ')} games, so the rating may be off by more than its errors.`
    : '';
  const levels = game?.levels ?? [];
  const data = levels.map(({ evidence }) => evidence);
  const backgroundColor = data.map((evidence) => (evidence < 0 ? ORANGE : BLUE));
  chart.data = {
    labels: levels.map(({ move }) => move),
    datasets: [{ label: 'Evidence', data, backgroundColor, maxBarThickness: 18 }],
  };
  chart.update();
}

function show(view: SessionView): void {
  [game, shownAtMs] = [view.game, performance.now()];
  const isGoing = game !== undefined && !game.outcome;
  document.querySelector('main')?.classList.toggle('started', game !== undefined);
  byId('status').textContent = game ? statusOf(game) : 'Choose a colour and a clock, and start a new game.';
  byId('bot').textContent = game ? `Bot, at ${game.botRating}` : 'Bot';
  for (const id of ['move', 'send', 'resign']) field(id).disabled = !isGoing;
  byId('download').style.visibility = view.games ? 'visible' : 'hidden';
  if (!isGoing) (byId('promotion') as HTMLDialogElement).close('');
  showMoves(game?.moves ?? []);
  showEstimate(view);
  showBoard();
}

async function send(path: string, body?: object): Promise<void> {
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
}

const move = (text: string): Promise<void> => send('/move', { move: text, fen: game?.fen });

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

for (const clock of clocks) add(byId('clock'), 'option', clock);
for (let rating = botRange.min; rating <= botRange.max; rating += LEVEL_STEP)
  add(byId('level'), 'option', String(rating));
void send('/state').then(() => {
  const { color = 'white', clock = USUAL_CLOCK, rating = null } = game?.setup ?? {};
  [field('color').value, field('clock').value, field('level').value] = [color, clock, String(rating ?? '')];
});
setInterval(showClocks, TICK_MS);
