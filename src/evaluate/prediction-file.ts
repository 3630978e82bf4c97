// Reads `--predictions`: a table in any format, with a row for each position or each move.

import { PlayedGame } from '../chess/played-game.js';
import { parsePosition } from '../chess/position.js';
import { type JobContext, withProgress } from '../context.js';
import { FormatError, fail, InputError, must, ok, type Result } from '../errors.js';
import type { Cell } from '../io/columns.js';
import { isParquet, statIfPresent } from '../io/files.js';
import { inspectParquet, readParquet } from '../io/parquet-read.js';
import { valuesOf } from '../io/vector-read.js';
import { openText, recordSourceOf } from '../plan/formats/text.js';
import type { Vocabulary } from '../players/vocabulary.js';
import { ANSWER_COLUMNS, type Cells, cellsOfRow, isPredictionColumn, parsePrediction } from './prediction-row.js';
import { StoredPredictions } from './stored.js';

const FORM = 'docs/measuring.md has the form of a row.';

interface FileRow {
  place: string;
  cells: Result<Cells>;
}

interface FileOptions {
  chess960: boolean;
  /** For rows whose numbers come without moves. */
  vocabulary: Vocabulary | undefined;
}

/** The rows, and a number that they do not exceed. */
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
    isPredictionColumn(name) || (type.kind === 'list' ? type.item : type).kind === 'struct' ? name : [],
  );
  if (!columns.length) throw new InputError(`${path} has no "fen" column. ${FORM}`);
  async function* batches(): AsyncGenerator<FileRow[]> {
    let row = 0;
    for await (const batch of readParquet(path, { columns, read: valuesOf })) {
      const valuesAt = (at: number): (Cell | undefined)[] => batch.map((cells) => withoutNullFields(cells[at]));
      yield must(batch[0]).map((_, at) => ({ place: `row ${row++}`, cells: ok(cellsOfRow(columns, valuesAt(at))) }));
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
    for await (const batch of records()) {
      yield batch.map(({ line, values, fault }) => ({
        place: `line ${line}`,
        cells: fault ? fail(fault) : ok(cellsOfRow(names, values)),
      }));
    }
  }
  return { most, batches: batches() };
}

/** Returns what is wrong with the row, if anything is. */
function addRow(stored: StoredPredictions, cells: Cells, { chess960, vocabulary }: FileOptions): string | undefined {
  if (!cells.fen) return 'it has no "fen"';
  const position = parsePosition(String(cells.fen), chess960);
  if (!position.ok) return position.reason;
  // A finished position is never asked about.
  if (!position.value.chess.hasDests()) return undefined;
  const parsed = parsePrediction(cells, PlayedGame.from(position.value), vocabulary);
  if (!parsed.ok) return parsed.reason;
  const { row, isOneMove, unmasked } = parsed.value;
  if (isOneMove) stored.addMove(position.value.fen, row, unmasked);
  else stored.add(position.value.fen, row, unmasked);
  return undefined;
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
  const { most, batches } = await ((await isParquet(path))
    ? openParquetRows(path)
    : openTextRows(path, context.signal));
  const stored = new StoredPredictions(most, context.log, options.vocabulary);
  let [hasAnswers, namesAllMoves] = [false, true];
  await withProgress(context, { title: 'Reading predictions', unit: 'rows', total: most }, async (progress) => {
    for await (const rows of progress.track(batches)) {
      for (const { place, cells } of rows) {
        const fault = cells.ok ? addRow(stored, cells.value, options) : cells.reason;
        if (fault || !cells.ok) throw new InputError(`${path}, ${place}: ${fault}. ${FORM}`);
        const { moves, policy, move, probabilities, logits } = cells.value;
        hasAnswers ||= ANSWER_COLUMNS.some((name) => name in cells.value);
        namesAllMoves &&= Boolean(moves ?? policy ?? move ?? !(probabilities ?? logits));
      }
    }
  });
  if (!hasAnswers) throw new InputError(`${path} has no "policy", "probabilities", "logits" or "move". ${FORM}`);
  if (namesAllMoves) context.log.noEffect(['--vocab'], 'on predictions that name their moves');
  return stored;
}
