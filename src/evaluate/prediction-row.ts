// One row of `--predictions`, in any of the forms that docs/measuring.md lists.

import type { PlayedGame } from '../chess/played-game.js';
import { fail, ok, type Result } from '../errors.js';
import type { Cell } from '../io/columns.js';
import { bareName, MISSING } from '../plan/table.js';
import type { Vocabulary } from '../players/vocabulary.js';
import { quote } from '../text.js';
import { legalPlaces, type Unmasked } from './unmasked.js';

/** Each column's bare names. */
const NAMES = {
  fen: 'fen',
  plan_index: 'planindex',
  value: 'value',
  moves: 'moves',
  move: 'move',
  policy: 'policy moveprobs moveprobabilities',
  probabilities: 'probabilities probability probs prob',
  logits: 'logits logit',
};

type Name = keyof typeof NAMES;

export const ANSWER_COLUMNS: Name[] = ['policy', 'probabilities', 'logits', 'move'];

const BY_BARE_NAME = new Map(
  Object.entries(NAMES).flatMap(([name, bare]) => bare.split(' ').map((one) => [one, name as Name])),
);
const MOVE_AND_NUMBER = /[a-h][1-8][qrbn]?["']\s*(:|,"value":)\s*(np\.\w+\()?-?\d/;

/** An empty cell is null. `others` are the columns without a meaning. */
export type Cells = { [Key in Name]?: Cell } & { others: [name: string, cell: Cell][] };

export const isPredictionColumn = (name: string): boolean => BY_BARE_NAME.has(bareName(name));

export function cellsOfRow(names: readonly string[], values: readonly (Cell | undefined)[]): Cells {
  const cells: Cells = { others: [] };
  for (const [at, written] of names.entries()) {
    const [name, cell] = [BY_BARE_NAME.get(bareName(written)), values[at]];
    if (cell === undefined) continue;
    if (name) cells[name] ??= typeof cell === 'string' && MISSING.test(cell.trim()) ? null : cell;
    else cells.others.push([written, cell]);
  }
  return cells;
}

/** A cell has an infinity by its name, and a spreadsheet may have a decimal comma or a per cent sign. */
function numberOf(cell: Cell | undefined): number {
  if (typeof cell !== 'string') return typeof cell === 'number' ? cell : Number.NaN;
  const text = cell.replace(',', '.').replace('\u2212', '-').replace(/inf$/i, 'Infinity').trim();
  return text.endsWith('%') ? Number(text.slice(0, -1)) / 100 : Number(text || Number.NaN);
}

/** In CSV a list or an object is text, as JSON, Python or NumPy print it. */
function itemsOf(cell: Cell | undefined): Cell[] | undefined {
  if (Array.isArray(cell)) return cell;
  if (typeof cell !== 'string' || !/[[({]|\S\s+\S/.test(cell)) return undefined;
  return cell.replace(/np\.\w+\(/g, '').match(/(?<=["'])[^"',:\s][^"']*(?=["'])|[^\s,:"'[\](){}]+/g) ?? [];
}

/** An object from move to probability. Parquet stores that as a list of keys and values. */
function entriesOf(policy: NonNullable<Cell>): (Cell | undefined)[][] {
  if (Array.isArray(policy)) return policy.map((entry) => Object.values(entry ?? {}));
  if (typeof policy === 'object') return Object.entries(policy);
  const items = itemsOf(policy) ?? [policy];
  return items.flatMap((item, at) => (at % 2 ? [] : [[item, items[at + 1]]]));
}

interface Weights {
  moves: (Cell | undefined)[] | undefined;
  weights: (Cell | undefined)[];
  areLogits: boolean;
  /** The row is one of several for its position. */
  isOneMove: boolean;
}

function weightsOf(cells: Cells): Weights | undefined {
  const { policy = null, moves, move, probabilities = null, logits } = cells;
  if (policy !== null) {
    const entries = entriesOf(policy);
    const [names, weights] = [entries.map(([name]) => name), entries.map(([, weight]) => weight)];
    return { moves: names, weights, areLogits: false, isOneMove: false };
  }
  const numbers = probabilities ?? logits;
  const areLogits = probabilities === null && logits !== undefined;
  const list = itemsOf(numbers);
  if (list)
    return { moves: itemsOf(moves) ?? (moves ? [moves] : undefined), weights: list, areLogits, isOneMove: false };
  const isOneMove = Boolean(move ?? moves) && ('probabilities' in cells || 'logits' in cells);
  return isOneMove ? { moves: [move ?? moves], weights: [numbers ?? null], areLogits, isOneMove } : undefined;
}

function parseLogits(given: Weights, game: PlayedGame, vocabulary: Vocabulary | undefined): Result<Unmasked> {
  const { weights, areLogits } = given;
  if (given.moves && given.moves.length !== weights.length)
    return fail(`it has ${given.moves.length} moves, but ${weights.length} numbers`);
  if (given.moves?.some((move) => typeof move !== 'string')) return fail('its moves are not all text, such as "e2e4"');
  const moves = given.moves as string[] | undefined;
  if (!moves && weights.length !== vocabulary?.tokens.length) {
    const cause = vocabulary ? `${vocabulary.name} has ${vocabulary.tokens.length} tokens` : 'no --vocab is given';
    return fail(`it has ${weights.length} numbers without "moves", but ${cause}`);
  }
  const logits = weights.map((weight) => (areLogits ? numberOf(weight) : Math.log(numberOf(weight))));
  if (logits.every((logit) => logit < Infinity)) return ok({ moves, logits });
  // People mask an illegal move with null, NaN or, as Lc0 does, a probability of -1.
  const legal = new Set(legalPlaces(game, moves, vocabulary).flat());
  const isMask = (weight: Cell | undefined): boolean => MISSING.test(String(weight)) || numberOf(weight) < 0;
  const bad = logits.findIndex((logit, at) => !(logit < Infinity) && (legal.has(at) || !isMask(weights[at])));
  if (bad >= 0) return fail(`${quote(String(weights[bad] ?? 'NaN'))} is not a ${areLogits ? 'logit' : 'probability'}`);
  return ok({ moves, logits: logits.map((logit) => (logit < Infinity ? logit : -Infinity)) });
}

/** A row with neither numbers nor a move has no answer. */
function parseBareMove({ move = null, moves, others }: Cells): Result<Unmasked> {
  if (move === null && moves) return fail('it has "moves", but no "probabilities" or "logits"');
  if (move === null) return ok({ moves: [], logits: [] });
  if (typeof move !== 'string') return fail('its "move" is not text, such as "e2e4"');
  const [rival] = others.find(([, cell]) => MOVE_AND_NUMBER.test(JSON.stringify(cell).replaceAll('\\', ''))) ?? [];
  if (rival === undefined) return ok({ moves: [move], logits: [0], isBareMove: true });
  return fail(`either "move" or ${quote(rival)} could be the prediction. Rename the second to "policy", or drop it`);
}

export function parsePrediction(
  cells: Cells,
  game: PlayedGame,
  vocabulary: Vocabulary | undefined,
): Result<{ row: number | undefined; isOneMove: boolean; unmasked: Unmasked }> {
  const weights = weightsOf(cells);
  const parsed = weights?.weights.length
    ? parseLogits(weights, game, vocabulary)
    : parseBareMove(weights ? { others: [] } : cells);
  if (!parsed.ok) return parsed;
  const [value, row] = [cells.value, cells.plan_index].map((cell = null) =>
    cell === null ? undefined : numberOf(cell),
  );
  if (value !== undefined && !Number.isFinite(value))
    return fail(`the value ${quote(String(cells.value))} is not a number`);
  return ok({ row, isOneMove: weights?.isOneMove === true, unmasked: { ...parsed.value, value } });
}
