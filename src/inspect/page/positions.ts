// A board to step through the sampled positions, in any order, with the policies as arrows.

import { Chessground } from '@lichess-org/chessground';
import type { DrawShape } from '@lichess-org/chessground/draw';
import { add, byId, squaresOf, turnOf } from '../../page/browser.js';
import { policyOf } from '../../recipe/policy.js';
import { formatCount, formatPercent } from '../../text.js';
import type { ReportPageData } from '../report.js';
import type { MoveView, PositionView } from '../views.js';

const LEAST_ARROW = 0.03;

interface Choice<Value> {
  text: string;
  needsModel?: boolean;
  of(position: PositionView): Value;
}

const entropyOf = ({ moves }: PositionView): number =>
  moves.reduce((sum, { probability }) => sum - (probability && probability * Math.log(probability)), 0);

/** The highest number comes first. */
const ORDERS: Record<string, Choice<number>> = {
  rows: { text: 'by row', of: () => 0 },
  uncertain: { text: 'most uncertain first', of: entropyOf },
  disagreement: { text: 'largest disagreements', needsModel: true, of: ({ model }) => model?.kl ?? -1 },
};

const FILTERS: Record<string, Choice<boolean>> = {
  all: { text: 'all', of: () => true },
  unsearched: { text: 'unsearched top move', of: ({ moves }) => moves[0]?.searched === false },
  disagreeing: { text: 'another top move by the model', needsModel: true, of: ({ model }) => model?.agrees === false },
};

function arrowsOf(
  moves: MoveView[],
  brushOf: (move: MoveView) => string,
  [least, more]: [number, number],
): DrawShape[] {
  const most = Math.max(...moves.map((move) => move.probability));
  const top = moves.find((move) => move.probability === most);
  return moves
    .filter((move) => (move === top || move.probability >= LEAST_ARROW) && /^([a-h][1-8]){2}/.test(move.uci))
    .map((move) => {
      const [orig, dest] = squaresOf(move.uci);
      const lineWidth = least + more * Math.sqrt(move.probability) * (move.probability / most);
      return { orig, dest, brush: brushOf(move), modifiers: { lineWidth } };
    });
}

function showMoves(moves: MoveView[], ofModel: MoveView[]): void {
  const most = Math.max(...[...moves, ...ofModel].map((move) => move.probability));
  const widthOf = (probability = 0): string => `${(100 * probability) / most}%`;
  byId('moves').replaceChildren();
  for (const [index, { san, scoreText, depth, searched, probability }] of moves.entries()) {
    const row = add(byId('moves'), 'tr', '', searched ? '' : 'unsearched');
    for (const text of [san, scoreText, String(depth ?? '–'), formatPercent(probability)]) add(row, 'td', text);
    const predicted = ofModel[index]?.probability;
    add(row, 'td', predicted === undefined ? '–' : formatPercent(predicted), 'of-model');
    const bars = add(row, 'td', '', 'bars');
    add(bars, 'div', '', 'bar').style.width = widthOf(probability);
    add(bars, 'div', '', 'bar of-model').style.width = widthOf(predicted);
  }
}

export function addPositions(data: ReportPageData): void {
  byId('browser').style.display = data.positions.length ? '' : 'none';
  document.body.classList.toggle('with-model', data.model !== undefined);
  const slider = byId('temperature') as HTMLInputElement;
  const board = Chessground(byId('board'), { viewOnly: true, animation: { enabled: false } });
  const order = byId('order') as HTMLSelectElement;
  let shown: PositionView[] = [];
  let current = 0;
  /** Undefined shows the stored probabilities. */
  let temperature: number | undefined;

  function showPosition(): void {
    const { fen = '8/8/8/8/8/8/8/8', caption = '', moves: stored = [], model } = shown[current] ?? {};
    const fresh = temperature === undefined ? [] : policyOf(stored, { ...data.policy, temperature });
    const moves = stored.map((move, index) => ({ ...move, probability: fresh[index] ?? move.probability }));
    const ofModel = model ? stored.map((move) => ({ ...move, probability: model.policy[move.uci] ?? 0 })) : [];
    const where = data.split === 'all' ? 'all rows' : `the ${data.split} split`;
    const kind = order.value === 'disagreement' ? `largest disagreements in ${where}` : 'sampled positions';
    byId('place').textContent = shown.length
      ? `${formatCount(current + 1)} of ${formatCount(shown.length)} ${kind}, ${turnOf(fen)} to move`
      : `None of the ${kind} is of this kind`;
    byId('caption').textContent = caption;
    byId('model').textContent = model ? `${data.model}: KL ${model.kl.toFixed(2)} from the stored policy` : '';
    byId('fen').textContent = shown.length ? fen : '';
    byId('setting').textContent = temperature?.toPrecision(2) ?? 'as stored';
    board.set({ fen, orientation: turnOf(fen) });
    // The model's widest arrow is thinner than the teacher's thinnest, and lies on top, so that both show where they agree.
    board.setAutoShapes([
      ...arrowsOf(moves, (move) => (move.searched ? 'blue' : 'yellow'), [8, 11]),
      ...arrowsOf(ofModel, () => 'green', [3, 2]),
    ]);
    showMoves(moves, ofModel);
  }

  function addSelect<Value>(id: string, choices: Record<string, Choice<Value>>): (position: PositionView) => Value {
    const select = byId(id) as HTMLSelectElement;
    for (const [value, { text, needsModel }] of Object.entries(choices))
      if (data.model || !needsModel) add(select, 'option', text).value = value;
    select.onchange = choose;
    return (position) => (choices[select.value] as Choice<Value>).of(position);
  }

  function choose(): void {
    const all = data.positions.filter(({ model, isSampled }) =>
      order.value === 'disagreement' ? model?.isWorst : isSampled,
    );
    shown = all.filter(isShown).sort((a, b) => rankOf(b) - rankOf(a));
    step(-current);
  }

  function step(by: number): void {
    current = (current + by + shown.length) % (shown.length || 1);
    byId('scroller').scrollTop = 0;
    showPosition();
  }

  function setTemperature(value: number | undefined): void {
    temperature = value;
    slider.value = String(Math.log10(value ?? data.policy.temperature));
    showPosition();
  }

  const rankOf = addSelect('order', ORDERS);
  const isShown = addSelect('filter', FILTERS);
  byId('previous').onclick = () => step(-1);
  byId('next').onclick = () => step(1);
  byId('reset').onclick = () => setTemperature(undefined);
  slider.oninput = () => setTemperature(10 ** Number(slider.value));
  document.onkeydown = (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.target === slider || (event.key !== 'ArrowLeft' && event.key !== 'ArrowRight')) return;
    // Or a list that was just used would change too.
    event.preventDefault();
    step(event.key === 'ArrowLeft' ? -1 : 1);
  };
  choose();
  setTemperature(undefined);
}
