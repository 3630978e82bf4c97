// The page of `rate`: every player's rating, and for one of them the curve and the most telling moves.

import { Chessground } from '@lichess-org/chessground';
import { add, BLUE, byId, Chart, pageData, squaresOf, turnOf } from '../../../page/browser.js';
import { formatCount, formatPercent } from '../../../text.js';
import { basisText, errorOf, errorsText, gameText, ratingText } from '../../wording.js';
import type { RatePageData } from '../rate.js';
import type { PlayerRating, TellingMove } from '../tally.js';

const { players, range, warning } = pageData<RatePageData>();

const chart = new Chart<'line', { x: number; y: number }[]>(byId('chart') as HTMLCanvasElement, {
  type: 'line',
  data: { datasets: [] },
  options: {
    scales: {
      x: { type: 'linear', ...range, ticks: { format: { useGrouping: false } } },
      y: { min: 0, max: 1.05, display: false },
    },
  },
});

function showMoves(parent: HTMLElement, moves: TellingMove[], brush: string): void {
  parent.replaceChildren(moves.length ? '' : 'None.');
  for (const { fen, move, move_uci, best_move, low_probability, high_probability, ...name } of moves) {
    const card = add(parent, 'div');
    const [orig, dest] = squaresOf(move_uci);
    const drawable = { autoShapes: [{ orig, dest, brush }] };
    const board = add(card, 'div', '', 'board');
    Chessground(board, { fen, orientation: turnOf(fen), viewOnly: true, coordinates: false, drawable });
    const caption = add(card, 'p');
    add(caption, 'strong', move);
    if (best_move) caption.append(`, engine: ${best_move}`);
    const game = add(card, 'p');
    if (name.link)
      Object.assign(add(game, 'a', gameText(name)), { href: name.link, target: '_blank', rel: 'noreferrer' });
    else game.append(gameText(name));
    const odds = `Played by ${formatPercent(low_probability)} of people rated ${range.min}, and ${formatPercent(high_probability)} at ${range.max}`;
    add(card, 'p', odds, 'quiet');
  }
}

function show(player: PlayerRating): void {
  byId('name').textContent = player.name;
  byId('rating').textContent = ratingText(player);
  byId('scale').textContent = `(${player.scale})`;
  byId('errors').textContent = player.in_range ? errorsText(player) : '';
  byId('basis').textContent = `from ${basisText(player)}`;
  const data = player.curve.map(({ rating, likelihood }) => ({ x: rating, y: likelihood }));
  chart.data.datasets = [{ data, borderColor: BLUE, backgroundColor: `${BLUE}33`, fill: true, pointRadius: 0 }];
  chart.update();
  showMoves(byId('for'), player.moves_for, 'green');
  showMoves(byId('against'), player.moves_against, 'red');
}

/** Each with what it is sorted by. */
const COLUMNS: [title: string, key: (player: PlayerRating) => number, text: (player: PlayerRating) => string][] = [
  ['Games', ({ games }) => games, ({ games }) => formatCount(games)],
  ['Moves', ({ moves }) => moves, ({ moves }) => formatCount(moves)],
  ['Rating', ({ rating }) => rating, (player) => ratingText(player)],
  ['Error', errorOf, (player) => (player.in_range ? `± ${errorOf(player)}` : '')],
];

const rows = players.map((player) => {
  const row = add(byId('players'), 'tr');
  const who = add(row, 'td');
  const button = add(who, 'button', player.name);
  add(who, 'small', player.scale, 'quiet');
  for (const [, , text] of COLUMNS) add(row, 'td', text(player));
  button.addEventListener('click', () => {
    for (const other of rows) other.button.ariaPressed = String(other.button === button);
    show(player);
  });
  return { player, row, button };
});

/** The first click sorts upward, and the next downward. */
function addHeading(title: string, compare: (a: PlayerRating, b: PlayerRating) => number): void {
  const heading = add(byId('headings'), 'th');
  add(heading, 'button', title).addEventListener('click', () => {
    const sign = heading.ariaSort === 'ascending' ? -1 : 1;
    for (const other of byId('headings').querySelectorAll('th')) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? 'ascending' : 'descending';
    byId('players').append(...rows.toSorted((a, b) => sign * compare(a.player, b.player)).map(({ row }) => row));
  });
}

addHeading('Player', (a, b) => a.name.localeCompare(b.name));
for (const [title, key] of COLUMNS) addHeading(title, (a, b) => key(a) - key(b));
byId('warning').textContent = warning ? `Note that ${warning}` : '';
byId('everyone').hidden = players.length === 1;
rows[0]?.button.click();
