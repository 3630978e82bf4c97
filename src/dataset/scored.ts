import { basename } from 'node:path';
import { gameIdOfPosition, parseSplit, STANDARD_SPLITS } from '../chess/splits.js';
import { type JobContext, withProgress } from '../context.js';
import { InputError, must } from '../errors.js';
import type { Cell, Column } from '../io/columns.js';
import { statIfPresent } from '../io/files.js';
import { listShards } from '../io/parquet-files.js';
import { inspectParquet, readParquet } from '../io/parquet-read.js';
import { findManifest, type Manifest, readManifestText, WORK_FOLDER, whyNoManifest } from '../store/manifest.js';
import { soundShardPath } from './reader.js';
import type { TeacherMove } from './row.js';

const NEEDED_FIELDS = ['move_uci', 'score_cp', 'mate_distance', 'searched', 'policy_probability'];
const WANTED = [
  'fen',
  'teacher_moves',
  'plan_index',
  'split',
  'source_game_id',
  'phase',
  'source_category',
  'best_move',
  'sample_weight',
  'zero_weight_reason',
  'played_move',
  'player_elo',
];

/** What can be said of a row of any folder with `fen` and `teacher_moves`, ours or not. */
export interface ScoredRow {
  /** `plan_index`, or else the row's number in the folder. */
  index: number;
  fen: string;
  split: string;
  game: string;
  phase: Cell;
  source: Cell;
  moves: TeacherMove[];
  bestMove: Cell;
  zeroWeight: Cell;
  playedMove: Cell;
  rating: Cell;
}

export interface ScoredFile {
  path: string;
  columns: Column[];
  rows: number;
  /** For rows that name none. */
  split: string;
}

export interface ScoredFolder {
  folder: string;
  manifest: Manifest | undefined;
  files: ScoredFile[];
  rows: number;
}

function splitOfName(path: string): string {
  const parsed = parseSplit(/^[a-z]+/i.exec(basename(path))?.[0] ?? '');
  return STANDARD_SPLITS.find((name) => parsed.ok && parsed.value === name) ?? 'train';
}

async function openFile(path: string): Promise<ScoredFile> {
  const { columns, rows, unsupported } = await inspectParquet(path);
  const moves = columns.find(({ name }) => name === 'teacher_moves')?.type;
  const fields =
    moves?.kind === 'list' && moves.item.kind === 'struct' ? moves.item.fields.map(({ name }) => name) : [];
  const missing = columns.some(({ name }) => name === 'fen')
    ? NEEDED_FIELDS.find((name) => !fields.includes(name))
    : 'fen';
  if (missing) {
    throw new InputError(
      `${path} has no ${missing}. Labelled data has "fen", and "teacher_moves" with ${NEEDED_FIELDS.join(', ')}.`,
    );
  }
  if (unsupported[0])
    throw new InputError(`${path} has a column of the type ${unsupported[0].type}. Cast it or drop it.`);
  return { path, columns, rows, split: splitOfName(path) };
}

export async function openScoredFolder(folder: string): Promise<ScoredFolder> {
  if (!statIfPresent(folder)?.isDirectory()) throw new InputError(whyNoManifest(folder));
  const manifest = await findOwnManifest(folder);
  const isUnfinished = !manifest && statIfPresent(`${folder}/${WORK_FOLDER}`);
  const paths = manifest || isUnfinished ? [] : await listShards(folder);
  if (!manifest && !paths.length) throw new InputError(whyNoManifest(folder));
  for (const shard of manifest?.shards ?? []) paths.push(await soundShardPath(folder, shard));
  const files: ScoredFile[] = [];
  for (const path of paths) files.push(await openFile(path));
  return { folder, manifest, files, rows: files.reduce((sum, file) => sum + file.rows, 0) };
}

/** Other tools write a manifest.json too. */
async function findOwnManifest(folder: string): Promise<Manifest | undefined> {
  return /"name":\s*"gen-policy"/.test((await readManifestText(folder)) ?? '') ? findManifest(folder) : undefined;
}

/** The moves of a stored cell, each known to have a score. Other tools may give a mate a centipawn value too. */
export function checkedMoves(cell: Cell | undefined, path: string, row: number): TeacherMove[] {
  const moves = (cell ?? []) as TeacherMove[];
  if (moves.every((move) => move && (move.mate_distance || typeof move.score_cp === 'number'))) return moves;
  throw new InputError(
    `${path}, row ${row}: a move has neither score_cp nor a non-zero mate_distance. Correct or drop the row.`,
  );
}

async function* readScoredRows({ files }: ScoredFolder): AsyncGenerator<ScoredRow[]> {
  let before = 0;
  for (const { path, columns, rows, split } of files) {
    const names = WANTED.filter((wanted) => columns.some(({ name }) => name === wanted));
    let row = 0;
    for await (const batch of readParquet(path, { columns: names })) {
      const [fens, moves, indices, splits, games, phases, sources, best, weights, reasons, played, ratings] =
        WANTED.map((name) => batch[names.indexOf(name)]);
      yield must(fens).map((fen, at) => {
        const checked = checkedMoves(moves?.[at], path, row++);
        return {
          index: Number(indices?.[at] ?? before + row - 1),
          fen: String(fen),
          split: String(splits?.[at] ?? split),
          game: String(games?.[at] ?? gameIdOfPosition(String(fen))),
          phase: phases?.[at] ?? null,
          source: sources?.[at] ?? null,
          moves: checked,
          bestMove: best?.[at] ?? (checked.find((move) => move.rank === 1) ?? checked[0])?.move_uci ?? null,
          zeroWeight: reasons?.[at] || (weights?.[at] === 0 ? 'unstated' : null),
          playedMove: played?.[at] ?? null,
          rating: ratings?.[at] ?? null,
        };
      });
    }
    before += rows;
  }
}

export function forEachScoredRow(
  source: ScoredFolder,
  { log, signal }: JobContext,
  visit: (row: ScoredRow) => void,
): Promise<void> {
  return withProgress(log, { title: 'Reading', unit: 'rows', total: source.rows }, async (progress) => {
    let done = 0;
    for await (const batch of readScoredRows(source)) {
      signal.throwIfAborted();
      for (const row of batch) visit(row);
      done += batch.length;
      progress.update(done);
    }
  });
}
