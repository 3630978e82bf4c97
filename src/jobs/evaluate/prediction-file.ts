// Reads `--predictions`: Parquet or JSON Lines, with a row for each position. docs/measuring.md has the columns.

import { parsePosition } from '../../chess/position.js';
import { type JobContext, withProgress } from '../../context.js';
import { fail, InputError, must, ok, type Result } from '../../errors.js';
import type { Cell } from '../../io/columns.js';
import { isParquet, statIfPresent } from '../../io/files.js';
import { inspectParquet, readParquet } from '../../io/parquet-read.js';
import { readLines, readTextBytes } from '../../io/text-file.js';
import { jsonLinesSource } from '../../plan/formats/json-lines.js';
import { bareName } from '../../plan/table.js';
import type { Vocabulary } from '../../players/vocabulary.js';
import { quote } from '../../text.js';
import { StoredPredictions, type Unmasked } from './stored.js';

const COLUMNS = ['fen', 'plan_index', 'policy', 'moves', 'probabilities', 'logits', 'move', 'value'] as const;
const BY_BARE_NAME = new Map(COLUMNS.map((name) => [bareName(name), name]));

type Cells = { [Name in (typeof COLUMNS)[number]]?: NonNullable<Cell> };

interface FileRow {
  place: string;
  cells: Result<Cells>;
}

interface FileOptions {
  chess960: boolean;
  /** For rows whose numbers come without moves. */
  vocabulary: Vocabulary | undefined;
}

const columnOf = (name: string): string | undefined => BY_BARE_NAME.get(bareName(name));

function cellsOf(names: readonly string[], values: readonly (Cell | undefined)[]): Result<Cells> {
  const given = names.map((name, at) => [columnOf(name), values[at]]);
  return ok(Object.fromEntries(given.filter(([name, value]) => name && value !== null && value !== undefined)));
}

/** Objects that are written as structs get a field for every key of any row. In JSON a null is a NaN, and stays. */
const withoutNullFields = (cell: Cell | undefined): Cell | undefined =>
  cell && typeof cell === 'object' && !Array.isArray(cell)
    ? Object.fromEntries(Object.entries(cell).filter(([, field]) => field !== null))
    : cell;

async function* parquetRows(path: string, names: string[]): AsyncGenerator<FileRow[]> {
  const columns = names.filter(columnOf);
  if (!columns.length) throw new InputError(`${path} has no "fen" column. docs/measuring.md has the form of a row.`);
  let row = 0;
  for await (const batch of readParquet(path, { columns })) {
    const valuesAt = (at: number): (Cell | undefined)[] => batch.map((cells) => withoutNullFields(cells[at]));
    yield must(batch[0]).map((_, at) => ({ place: `row ${row++}`, cells: cellsOf(columns, valuesAt(at)) }));
  }
}

async function* jsonRows(path: string): AsyncGenerator<FileRow[]> {
  const { names, records } = jsonLinesSource(path, () => readLines(path, readTextBytes(path)));
  for await (const batch of records()) {
    yield batch.map(({ line, values, fault }) => ({
      place: `line ${line}`,
      cells: fault ? fail(fault) : cellsOf(names, values),
    }));
  }
}

/** The rows, and a number that they do not exceed. */
async function openRows(path: string): Promise<{ most: number; batches: AsyncIterable<FileRow[]> }> {
  if (!statIfPresent(path)?.isFile())
    throw new InputError(`--predictions ${path} is not a file. Give Parquet or JSON Lines, or a folder as --dataset.`);
  if (await isParquet(path)) {
    const { rows, columns } = await inspectParquet(path);
    const names = columns.map(({ name }) => name);
    return { most: rows, batches: parquetRows(path, names) };
  }
  let most = 0;
  for await (const lines of readLines(path, readTextBytes(path))) most += lines.length;
  return { most, batches: jsonRows(path) };
}

/** A cell has an infinity by its name. */
const numberOf = (cell: Cell | undefined): number =>
  typeof cell === 'number' || (typeof cell === 'string' && cell.trim()) ? Number(cell) : Number.NaN;

/** An object from move to probability, which Parquet stores as a list of keys and values. */
function entriesOf(policy: Cell[] | Record<string, Cell>): [Cell | undefined, Cell | undefined][] {
  return Array.isArray(policy)
    ? policy.map((entry) => Object.values(entry ?? {}) as [Cell, Cell])
    : Object.entries(policy);
}

function parseWeights(cells: Cells, vocabulary: Vocabulary | undefined): Result<Unmasked> {
  const entries = typeof cells.policy === 'object' ? entriesOf(cells.policy) : undefined;
  const moves = entries?.map(([move]) => move) ?? cells.moves;
  const weights = entries?.map(([, weight]) => weight) ?? cells.probabilities ?? cells.logits;
  if (weights === undefined && typeof cells.move === 'string')
    return ok({ moves: [cells.move], logits: [0], isBareMove: true });
  if (!Array.isArray(weights)) return fail('it has no "policy" object, "probabilities" or "logits" list, or "move"');
  if (!weights.length) return fail('its policy is empty');
  if (Array.isArray(moves)) {
    if (moves.length !== weights.length) return fail(`it has ${moves.length} moves, but ${weights.length} numbers`);
    if (!moves.every((move) => typeof move === 'string')) return fail('its moves are not all text, such as "e2e4"');
  } else if (weights.length !== vocabulary?.tokens.length) {
    const cause = vocabulary ? `${vocabulary.name} has ${vocabulary.tokens.length} tokens` : 'no --vocab is given';
    return fail(`it has ${weights.length} numbers without "moves", but ${cause}`);
  }
  const areLogits = weights === cells.logits;
  const logits = weights.map((weight) => (areLogits ? numberOf(weight) : Math.log(numberOf(weight))));
  const bad = logits.findIndex((logit) => !(logit < Infinity));
  if (bad >= 0) return fail(`${quote(String(weights[bad] ?? 'NaN'))} is not a ${areLogits ? 'logit' : 'probability'}`);
  return ok(Array.isArray(moves) ? { moves: moves as string[], logits } : { logits });
}

/** Returns what is wrong with the row, if anything is. */
function addRow(stored: StoredPredictions, cells: Cells, { chess960, vocabulary }: FileOptions): string | undefined {
  if (cells.fen === undefined) return 'it has no "fen"';
  const position = parsePosition(String(cells.fen), chess960);
  if (!position.ok) return position.reason;
  // A finished position is never asked about.
  if (!position.value.chess.hasDests()) return undefined;
  const unmasked = parseWeights(cells, vocabulary);
  if (!unmasked.ok) return unmasked.reason;
  const value = cells.value === undefined ? undefined : numberOf(cells.value);
  if (value !== undefined && !Number.isFinite(value)) return `the value ${quote(String(cells.value))} is not a number`;
  const row = cells.plan_index === undefined ? undefined : numberOf(cells.plan_index);
  stored.add(position.value.fen, row, { ...unmasked.value, value });
  return undefined;
}

export async function loadPredictions(
  path: string,
  options: FileOptions,
  context: JobContext,
): Promise<StoredPredictions> {
  const { most, batches } = await openRows(path);
  const stored = new StoredPredictions(most, options.vocabulary);
  let namesAllMoves = true;
  await withProgress(context, { title: 'Reading predictions', unit: 'rows', total: most }, async (progress) => {
    for await (const rows of progress.track(batches)) {
      for (const { place, cells } of rows) {
        const fault = cells.ok ? addRow(stored, cells.value, options) : cells.reason;
        if (fault) throw new InputError(`${path}, ${place}: ${fault}. docs/measuring.md has the form of a row.`);
        if (cells.ok) namesAllMoves &&= Boolean(cells.value.moves ?? cells.value.policy ?? cells.value.move);
      }
    }
  });
  if (namesAllMoves) context.log.noEffect(['--vocab'], 'on predictions that name their moves');
  return stored;
}
