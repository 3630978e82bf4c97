// A thread of the export to a trainer's own format: makes a record of each row that can have one, and fills files.

import { basename } from 'node:path';
import { after, parseUciMove, ZERO_WEIGHT_REASONS } from '../../chess/moves.js';
import { trustedPosition } from '../../chess/position.js';
import { type DatasetRow, scoreOf } from '../../dataset/row.js';
import { must, ok, type Result } from '../../errors.js';
import { addTo } from '../../numbers.js';
import { writeLocked } from '../../store/write.js';
import { outcomeOf } from '../outcome.js';
import type { Receipt } from '../receipt.js';
import { convertRows, serveExport } from '../serve.js';
import { RECORD_FORMATS, type RecordFormatName } from './formats.js';
import type { Example, LEFT_OUT } from './record.js';

export interface RecordSettings {
  format: RecordFormatName;
  fileRows: number | undefined;
  skipTactics: boolean;
}

interface Converted {
  records: unknown[];
  /** The `plan_index` of each. */
  indices: number[];
  counts: Map<string, number>;
}

type Reason = keyof typeof LEFT_OUT;

/** A value network sees no tactics, so these positions would only add noise. */
function tacticIn({ row, best, chess960 }: Example): Reason | undefined {
  const { chess } = trustedPosition(row.fen, chess960);
  if (chess.isCheck()) return 'in_check';
  if ('mate' in best.score) return 'mate_score';
  const child = after(chess, must(parseUciMove(chess, best.uci)));
  return child.board.occupied.size() < chess.board.occupied.size() ? 'capture' : undefined;
}

function exampleOf(row: DatasetRow, chess960: boolean): Example | Reason {
  const move = row.teacher_moves.find(({ move_uci }) => move_uci === row.best_move);
  if (!move) return 'no_moves';
  // Our own reasons concern only the policy, and the value is still right.
  if (!row.sample_weight && !ZERO_WEIGHT_REASONS.some((reason) => reason === row.zero_weight_reason))
    return 'zero_weight';
  const outcome = outcomeOf(row);
  return {
    row,
    best: { uci: move.move_uci, score: scoreOf(move) },
    outcome: outcome.ok ? outcome.value : null,
    chess960,
  };
}

serveExport<RecordSettings, Converted>((settings) => {
  const { fileRows = Infinity, skipTactics, chess960, locked } = settings;
  const format = RECORD_FORMATS[settings.format];

  function add(row: DatasetRow, { records, indices, counts }: Converted): Result<undefined> {
    const example = exampleOf(row, chess960);
    const kept = typeof example !== 'string' && skipTactics ? (tacticIn(example) ?? example) : example;
    if (typeof kept === 'string') addTo(counts, kept);
    else {
      const packed = format.pack(kept);
      if (!packed.ok) return packed;
      records.push(packed.value);
      indices.push(row.plan_index);
      if (kept.outcome === null) addTo(counts, 'unknown_results');
      if (!row.root_wdl) addTo(counts, 'unknown_wdl');
      if ((row.history ?? null) === null) addTo(counts, 'unknown_history');
    }
    return ok(undefined);
  }

  return {
    convert(batch) {
      const converted: Converted = { records: [], indices: [], counts: new Map() };
      convertRows(batch, settings, (row) => add(row, converted));
      return converted;
    },
    async write({ path }, batches) {
      const [files, counts] = [[] as Receipt['files'], new Map<string, number>()];
      const source = batches[Symbol.asyncIterator]();
      let held: Omit<Converted, 'counts'> = { records: [], indices: [] };
      async function hasMore(): Promise<boolean> {
        while (!held.records.length) {
          const next = await source.next();
          if (next.done) return false;
          held = next.value;
          for (const [name, rows] of next.value.counts) addTo(counts, name, rows);
        }
        return true;
      }
      while (await hasMore()) {
        const own = `${path}.${files.length}`;
        const file = { file: basename(own), rows: 0, first_row: Infinity, end_row: 0 };
        async function* records(): AsyncGenerator<unknown[]> {
          while (file.rows < fileRows && (await hasMore())) {
            const indices = held.indices.splice(0, fileRows - file.rows);
            file.rows += indices.length;
            file.first_row = Math.min(file.first_row, ...indices);
            file.end_row = Math.max(file.end_row, Math.max(...indices) + 1);
            yield held.records.splice(0, indices.length);
          }
        }
        const written = await writeLocked(locked, own, format.encode(records()));
        files.push({ ...file, ...written });
      }
      return { files, counts: Object.fromEntries(counts) };
    },
  };
});
