// Any folder of Parquet with `fen` and `teacher_moves`, ours or another tool's, for commands that need only the scores.

import { basename, join } from 'node:path';
import { gameIdOfPosition, parseSplit, STANDARD_SPLITS } from '../chess/splits.js';
import type { JobContext, Log } from '../context.js';
import { InputError, must } from '../errors.js';
import type { Cell } from '../io/columns.js';
import { statIfPresent } from '../io/files.js';
import { type PolicySettings, policySettingsOf } from '../recipe/policy.js';
import { DEFAULT_RECIPE } from '../recipe/recipe.js';
import { checkedPath } from '../store/check-files.js';
import { listShards } from '../store/inputs.js';
import { type DatasetManifest, WORK_FOLDER } from '../store/manifest.js';
import { asDataset, openFolder, whyNoManifest } from '../store/open.js';
import { type Batch, inspectShard, readBatches, type ShardFile, scanShards } from './reader.js';
import type { TeacherMove } from './row.js';

const NEEDED_FIELDS = ['move_uci', 'score_cp', 'mate_distance', 'searched', 'policy_probability'];
const COLUMNS = [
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
] as const;

export interface ScoredShard extends ShardFile {
  /** By the file's name, for rows that have none. */
  split: string;
  /** Rows in the folder's earlier shards. */
  rowsBefore: number;
}

export interface ScoredFolder {
  folder: string;
  /** Undefined for another tool's data. */
  manifest: DatasetManifest | undefined;
  /** What its probabilities follow. Another tool's are taken to follow the published formula. */
  policy: PolicySettings;
  license: string | undefined;
  shards: ScoredShard[];
  rows: number;
}

/** A batch's columns, with defaults for those that another tool left out. */
export interface ScoredBatch {
  /** The number of its first row within the folder. */
  firstRow: number;
  length: number;
  /** `plan_index`, or else the row's number in the folder. */
  index: number[];
  fen: string[];
  split: string[];
  game: string[];
  phase: Cell[];
  source: Cell[];
  moves: TeacherMove[][];
  bestMove: Cell[];
  zeroWeight: Cell[];
  playedMove: Cell[];
  rating: Cell[];
}

function splitOfName(path: string): string {
  const parsed = parseSplit(/^[a-z]+/i.exec(basename(path))?.[0] ?? '');
  return STANDARD_SPLITS.find((name) => parsed.ok && parsed.value === name) ?? 'train';
}

function refuseUnscored({ path, columns, unsupported }: ShardFile): void {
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
}

async function foreignShardPaths(folder: string, isComplete: boolean, log: Log): Promise<string[]> {
  const isReadable = isComplete || (statIfPresent(folder)?.isDirectory() && !statIfPresent(join(folder, WORK_FOLDER)));
  const shards = isReadable ? await listShards(folder) : undefined;
  if (!shards?.paths.length) throw new InputError(whyNoManifest(folder));
  for (const warning of shards.warnings) log.warn(warning);
  return shards.paths;
}

/** A dataset of ours has all its hashes checked here, before any row is read. */
export async function openScoredFolder(folder: string, { log }: JobContext): Promise<ScoredFolder> {
  const opened = await openFolder(folder);
  const dataset = asDataset(folder, opened);
  const retargeted = opened.manifest?.kind === 'retargeted' ? opened.manifest : undefined;
  const isForeign = opened.manifest ? retargeted !== undefined : opened.state !== 'damaged';
  if (!dataset.ok && !isForeign) throw new InputError(dataset.reason);
  const manifest = dataset.ok ? dataset.value : undefined;
  const paths = manifest ? [] : await foreignShardPaths(folder, retargeted !== undefined, log);
  for (const shard of manifest?.shards ?? []) paths.push(await checkedPath(folder, shard));
  const shards: ScoredShard[] = [];
  let rows = 0;
  for (const path of paths) {
    const file = await inspectShard(path);
    refuseUnscored(file);
    shards.push({ ...file, split: splitOfName(path), rowsBefore: rows });
    rows += file.rows;
  }
  const policy = policySettingsOf(manifest?.recipe ?? retargeted?.policy ?? DEFAULT_RECIPE);
  return { folder, manifest, policy, license: (manifest ?? retargeted)?.license, shards, rows };
}

/** A batch's `teacher_moves`, each move known to have a score. Other tools may give a mate a centipawn value too. */
export function checkedMoves({ path }: ShardFile, { firstRow, columns }: Batch): TeacherMove[][] {
  return must(columns.get('teacher_moves')).map((cell, at) => {
    const moves = (cell ?? []) as TeacherMove[];
    if (moves.every((move) => move && (move.mate_distance || typeof move.score_cp === 'number'))) return moves;
    throw new InputError(
      `${path}, row ${firstRow + at}: a move has neither score_cp nor a non-zero mate_distance. Correct or drop the row.`,
    );
  });
}

/** The move of rank 1, or the first where there are no ranks. */
export function firstRanked(moves: readonly TeacherMove[]): TeacherMove | undefined {
  return moves.find((move) => move.rank === 1) ?? moves[0];
}

async function* readScored(shard: ScoredShard): AsyncGenerator<ScoredBatch> {
  for await (const batch of readBatches(shard, { columns: COLUMNS })) {
    const { length } = batch;
    const firstRow = shard.rowsBefore + batch.firstRow;
    const column = (name: (typeof COLUMNS)[number]): Cell[] => batch.columns.get(name) ?? new Array(length).fill(null);
    const fen = column('fen').map(String);
    const moves = checkedMoves(shard, batch);
    const weights = column('sample_weight');
    yield {
      firstRow,
      length,
      index: column('plan_index').map((index, at) => Number(index ?? firstRow + at)),
      fen,
      split: column('split').map((split) => String(split ?? shard.split)),
      game: column('source_game_id').map((game, at) => String(game ?? gameIdOfPosition(must(fen[at])))),
      phase: column('phase'),
      source: column('source_category'),
      moves,
      bestMove: column('best_move').map((best, at) => best ?? firstRanked(must(moves[at]))?.move_uci ?? null),
      zeroWeight: column('zero_weight_reason').map((reason, at) => reason || (weights[at] === 0 ? 'unstated' : null)),
      playedMove: column('played_move'),
      rating: column('player_elo'),
    };
  }
}

/** One pass over a folder, in flat memory. `measure` is a scan's work on each batch. */
export function scanScored<Finding extends { length: number }>(
  { shards }: ScoredFolder,
  measure: (batch: ScoredBatch) => Finding,
  merge: (finding: Finding) => void,
  context: JobContext,
): Promise<void> {
  async function* work(shard: ScoredShard): AsyncGenerator<Finding> {
    for await (const batch of readScored(shard)) yield measure(batch);
  }
  return scanShards(shards, { title: 'Reading', work, merge }, context);
}
