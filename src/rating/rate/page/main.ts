// The page of `rate`: every player's rating, and for one of them the curve and the most telling moves.

import { Chessground } from '@lichess-org/chessground';
import { add, BLUE, byId, Chart, pageData, squaresOf, turnOf } from '../../../page/browser.js';
import { formatCount, formatPercent, plural } from '../../../text.js';
import { errorsText, ratingText } from '../../wording.js';
import type { RatePageData } from '../rate.js';
import type { PlayerRating, TellingMove } from '../tally.js';

const { players, range, warning } = pageData<RatePageData>();

const chart = new Chart<'line', { x: number; y: number }[]>(byId('chart') as HTMLCanvasElement, {
  type: 'line',
  data: { datasets: [] },
  options: {
    maintainAspectRatio: false,
    scales: {
      x: { type: 'linear', ...range, ticks: { format: { useGrouping: false } } },
      y: { min: 0, max: 1.05, display: false },
    },
  },
});

function showMoves(parent: HTMLElement, moves: TellingMove[], brush: string): void {
  parent.replaceChildren(moves.length ? '' : 'None.');
  for (const { fen, move, move_uci, best_move, game, opponent, low_probability, high_probability } of moves) {
    const card = add(parent, 'div');
    const [orig, dest] = squaresOf(move_uci);
    const drawable = { autoShapes: [{ orig, dest, brush }] };
    const board = add(card, 'div', '', 'board');
    Chessground(board, { fen, orientation: turnOf(fen), viewOnly: true, coordinates: false, drawable });
    const caption = add(card, 'p');
    add(caption, 'strong', move);
    caption.append(` in game ${game}${opponent ? `, against ${opponent}` : ''}. Engine: ${best_move}`);
    const odds = `Played by ${formatPercent(low_probability)} at ${range.min}, and ${formatPercent(high_probability)} at ${range.max}`;
    add(card, 'p', odds, 'quiet');
  }
}

function show(player: PlayerRating): void {
  byId('name').textContent = player.name;
  byId('rating').textContent = ratingText(player, range);
  byId('errors').textContent = player.in_range ? errorsText(player) : '';
  byId('basis').textContent = `from ${plural(player.moves, 'move')} in ${plural(player.games, 'game')}`;
  const data = player.curve.map(({ rating, likelihood }) => ({ x: rating, y: likelihood }));
  chart.data.datasets = [{ data, borderColor: BLUE, backgroundColor: `${BLUE}33`, fill: true, pointRadius: 0 }];
  chart.update();
  showMoves(byId('for'), player.moves_for, 'green');
  showMoves(byId('against'), player.moves_against, 'red');
}

const buttons = players.map((player) => {
  const row = add(byId('players'), 'tr');
  const button = add(add(row, 'td'), 'button', player.name);
  for (const text of [formatCount(player.games), formatCount(player.moves), ratingText(player, range)])
    add(row, 'td', text);
  button.addEventListener('click', () => {
    for (const other of buttons) other.ariaPressed = String(other === button);
    show(player);
  });
  return button;
});

byId('warning').textContent = warning ? `Note that ${warning}` : '';
byId('everyone').hidden = players.length === 1;
buttons[0]?.click();
