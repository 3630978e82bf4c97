// The report in the browser: the figures, and a board to step through the sampled positions.

import { Chessground } from '@lichess-org/chessground';
import type { Key } from '@lichess-org/chessground/types';
import type { PageData } from '../../jobs/report.js';
import { policyOf } from '../../recipe/policy.js';
import { add, byId } from '../dom.js';
import { addCharts } from './charts.js';

const LEAST_ARROW = 0.03;

const data: PageData = JSON.parse(byId('data').textContent ?? '');
const slider = byId('temperature') as HTMLInputElement;
const board = Chessground(byId('board'), { viewOnly: true, animation: { enabled: false } });
let current = 0;
/** Undefined shows the stored probabilities. */
let temperature: number | undefined;

function showPosition(): void {
  const position = data.positions[current];
  byId('browser').style.display = position ? '' : 'none';
  if (!position) return;
  const fresh = temperature === undefined ? [] : policyOf(position.moves, { ...data.policy, temperature });
  const moves = position.moves.map((move, index) => ({ ...move, probability: fresh[index] ?? move.probability }));
  const most = Math.max(...moves.map((move) => move.probability));
  const color = position.fen.split(' ')[1] === 'b' ? 'black' : 'white';
  byId('place').textContent = `${current + 1} of ${data.positions.length} sampled positions, ${color} to move`;
  byId('caption').textContent = position.caption;
  byId('fen').textContent = position.fen;
  byId('setting').textContent = temperature?.toPrecision(2) ?? 'as stored';
  board.set({ fen: position.fen, orientation: color });
  board.setAutoShapes(
    moves
      .filter((move, index) => (index === 0 || move.probability >= LEAST_ARROW) && /^([a-h][1-8]){2}/.test(move.uci))
      .map(({ uci, searched, probability }) => ({
        orig: uci.slice(0, 2) as Key,
        dest: uci.slice(2, 4) as Key,
        brush: searched ? 'blue' : 'yellow',
        modifiers: { lineWidth: 2 + 16 * Math.sqrt(probability) * (probability / most) },
      })),
  );
  byId('moves').replaceChildren();
  for (const { san, scoreText, depth, searched, probability } of moves) {
    const row = add(byId('moves'), 'tr');
    row.className = searched ? '' : 'unsearched';
    for (const text of [san, scoreText, String(depth ?? '–'), `${(100 * probability).toFixed(1)}%`])
      add(row, 'td', text);
    const bar = add(add(row, 'td'), 'div');
    bar.className = 'bar';
    bar.style.width = `${(100 * probability) / most}%`;
  }
}

function step(by: number): void {
  current = (current + by + data.positions.length) % data.positions.length;
  showPosition();
}

function setTemperature(value: number | undefined): void {
  temperature = value;
  slider.value = String(Math.log10(value ?? data.policy.temperature));
  showPosition();
}

document.title = `${data.title}: gen-policy report`;
byId('title').textContent = data.title;
byId('subtitle').textContent = data.subtitle;
for (const [name, value] of data.figures) {
  const pair = add(byId('figures'), 'div');
  add(pair, 'dt', name);
  add(pair, 'dd', value);
}
addCharts(data);
byId('previous').onclick = () => step(-1);
byId('next').onclick = () => step(1);
byId('reset').onclick = () => setTemperature(undefined);
slider.oninput = () => setTemperature(10 ** Number(slider.value));
document.onkeydown = ({ key, target }) => {
  if (target !== slider && (key === 'ArrowLeft' || key === 'ArrowRight')) step(key === 'ArrowLeft' ? -1 : 1);
};
setTemperature(undefined);
