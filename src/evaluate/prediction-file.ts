// Reads `--predictions`: a table in any format, with a row for each position or move, as docs/measures.md lists them.

import { PlayedGame } from '../chess/played-game.js';
import { parsePosition } from '../chess/position.js';
import { type JobContext, withProgress } from '../context.js';
import { FormatError, fail, InputError, must, ok, type Result } from '../errors.js';
import { isParquet, statIfPresent } from '../io/files.js';
import type { Cell } from '../io/table/columns.js';
import { inspectParquet, readParquet } from '../io/table/parquet-read.js';
import { valuesOf } from '../io/table/vector-cells.js';
import { openText, recordSourceOf } from '../plan/formats/text.js';
import { bareName, MISSING } from '../plan/table.js';
import type { Vocabulary } from '../players/vocabulary.js';
import { formatCount, quote } from '../text.js';
import { legalPlaces, StoredPredictions, type Unmasked } from './stored-predictions.js';

const FORM = 'docs/measures.md has the form of a row.';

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

const ANSWER_COLUMNS: Name[] = ['policy', 'probabilities', 'logits', 'move'];

const BY_BARE_NAME = new Map(
  Object.entries(NAMES).flatMap(([name, bare]) => bare.split(' ').map((one) => [one, name as Name])),
);
const MOVE_AND_NUMBER = /[a-h][1-8][qrbn]?["']\s*(:|,"value":)\s*(np\.\w+\()?-?\d/;

/** An empty cell is null. `others` are the columns without a meaning. */
type Cells = { [Key in Name]?: Cell } & { others: [name: string, cell: Cell][] };

function cellsOfRow(names: readonly string[], values: readonly (Cell | undefined)[]): Cells {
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
    return fail(`it has ${given.moves.length} moves, but ${formatCount(weights.length)} numbers`);
  if (given.moves?.some((move) => typeof move !== 'string')) return fail('its moves are not all text, such as "e2e4"');
  const moves = given.moves as string[] | undefined;
  if (!moves && weights.length !== vocabulary?.tokens.length) {
    const cause = vocabulary
      ? `${vocabulary.name} has ${formatCount(vocabulary.tokens.length)} tokens`
      : 'no --vocab is given';
    return fail(`it has ${formatCount(weights.length)} numbers without "moves", but ${cause}`);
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

interface FileOptions {
  chess960: boolean;
  /** For rows whose numbers come without moves. */
  vocabulary: Vocabulary | undefined;
}

/** Returns what is wrong with the row, if anything is. */
function addRow(stored: StoredPredictions, cells: Cells, { chess960, vocabulary }: FileOptions): string | undefined {
  if (!cells.fen) return 'it has no "fen"';
  const position = parsePosition(String(cells.fen), chess960);
  if (!position.ok) return position.reason;
  // A finished position is never asked about.
  if (!position.value.chess.hasDests()) return undefined;
  const weights = weightsOf(cells);
  const parsed = weights?.weights.length
    ? parseLogits(weights, PlayedGame.from(position.value), vocabulary)
    : parseBareMove(weights ? { others: [] } : cells);
  if (!parsed.ok) return parsed.reason;
  const [value, row] = [cells.value, cells.plan_index].map((cell = null) =>
    cell === null ? undefined : numberOf(cell),
  );
  if (value !== undefined && !Number.isFinite(value)) return `the value ${quote(String(cells.value))} is not a number`;
  if (weights?.isOneMove) stored.addMove(position.value.fen, row, { ...parsed.value, value });
  else stored.add(position.value.fen, row, { ...parsed.value, value });
  return undefined;
}

type FileRow = { place: string; cells: Cells; fault?: string | undefined };

/** `most` is an upper limit on the number of rows. */
type OpenedRows = { most: number; batches: AsyncIterable<FileRow[]> };

/** Objects that are written as structs get a field for every key of any row. */
const withoutNullFields = (cell: Cell | undefined): Cell | undefined =>
  cell && typeof cell === 'object' && !Array.isArray(cell)
    ? Object.fromEntries(Object.entries(cell).filter(([, field]) => field !== null))
    : cell;

async function openParquetRows(path: string): Promise<OpenedRows> {
  const info = await inspectParquet(path);
  // Any struct or map may be a policy under another name.
  const columns = info.columns.flatMap(({ name, type }) =>
    BY_BARE_NAME.has(bareName(name)) || (type.kind === 'list' ? type.item : type).kind === 'struct' ? name : [],
  );
  if (!columns.length) throw new InputError(`${path} has no "fen" column. ${FORM}`);
  async function* batches(): AsyncGenerator<FileRow[]> {
    let row = 0;
    for await (const batch of readParquet(path, { columns, read: valuesOf })) {
      const valuesAt = (at: number): (Cell | undefined)[] => batch.map((cells) => withoutNullFields(cells[at]));
      yield must(batch[0]).map((_, at) => ({ place: `row ${row++}`, cells: cellsOfRow(columns, valuesAt(at)) }));
    }
  }
  return { most: info.rows, batches: batches() };
}

async function openTextRows(path: string, signal: AbortSignal): Promise<OpenedRows> {
  const { format, lines } = await openText(path, {}, signal);
  if (format.kind === 'unknown' && format.reason.includes('JSON')) throw new FormatError(path, format.reason);
  if (!('holds' in format)) throw new InputError(`${path} is not a table with a "fen" column. ${FORM}`);
  const { names, records } = recordSourceOf(path, format, lines);
  let most = 0;
  for await (const batch of lines()) most += batch.length;
  async function* batches(): AsyncGenerator<FileRow[]> {
    for await (const batch of records())
      yield batch.map(({ line, values, fault }) => ({
        place: `line ${line}`,
        cells: cellsOfRow(names, values),
        fault,
      }));
  }
  return { most, batches: batches() };
}

export async function loadPredictions(
  path: string,
  options: FileOptions,
  context: JobContext,
): Promise<StoredPredictions> {
  if (!statIfPresent(path)?.isFile())
    throw new InputError(
      `--predictions ${path} is not a file. Give Parquet, CSV or JSON Lines, or a folder as --dataset.`,
    );
  const open = (await isParquet(path)) ? openParquetRows : openTextRows;
  const { most, batches } = await open(path, context.signal);
  const stored = new StoredPredictions(most, context.log, options.vocabulary);
  let [hasAnswers, namesAllMoves] = [false, true];
  await withProgress(context, { title: 'Reading predictions', unit: 'rows', total: most }, async (progress) => {
    for await (const rows of progress.track(batches)) {
      for (const { place, cells, fault } of rows) {
        const cause = fault || addRow(stored, cells, options);
        if (cause) throw new InputError(`${path}, ${place}: ${cause}. ${FORM}`);
        const { moves, policy, move, probabilities, logits } = cells;
        hasAnswers ||= ANSWER_COLUMNS.some((name) => name in cells);
        namesAllMoves &&= Boolean(moves ?? policy ?? move ?? !(probabilities ?? logits));
      }
    }
  });
  if (!hasAnswers) throw new InputError(`${path} has no "policy", "probabilities", "logits" or "move". ${FORM}`);
  if (namesAllMoves) context.log.noEffect(['--vocab'], 'on predictions that name their moves');
  return stored;
}
