// `verify` for a dataset or a part: every hash and every row, without an engine.

import { join } from 'node:path';
import { withoutClocks } from '../chess/position.js';
import type { JobContext } from '../context.js';
import { cardFault } from '../dataset/card/card.js';
import { inspectShard, refuseOtherColumns, type ShardFile } from '../dataset/read.js';
import { readRejections } from '../dataset/rejections.js';
import { scanShards, shardSlices } from '../dataset/scan.js';
import type { Slice } from '../dataset/scan-thread.js';
import { shardMetadata } from '../dataset/write.js';
import { InputError, must } from '../errors.js';
import type { RowRange } from '../io/ranges.js';
import { DistinctCounter, KeySpill, type SharedKeys } from '../io/spill.js';
import { METADATA_KEY } from '../io/table/parquet-write.js';
import { addTo } from '../numbers.js';
import { type Build, buildKey } from '../recipe/build.js';
import type { Recipe } from '../recipe/recipe.js';
import {
  CARD_FILE,
  type DatasetManifest,
  MANIFEST_FILE,
  REJECTED_FILE,
  rangeOf,
  type Shard,
} from '../store/manifest.js';
import { fileFault, rejectedFileOf, strayShards } from '../store/open.js';
import { holdoutOf } from '../store/parents.js';
import { formatCount, printable } from '../text.js';
import { type Fault, LeakFinder } from './leaks.js';
import type { CheckedRows, VerifyScan } from './verify-thread.js';

export interface Verification {
  /** Rows read and checked. */
  rows: number;
  faults: Fault[];
  /** Shards that `repair` can remake. */
  damagedShards: string[];
  /** Positions in more than one split. A plan can mean to have them, so they are no fault. */
  sharedPositions: SharedKeys;
}

/** The checks on a shard that has the right hash, before its rows are read. Without `file`, they cannot be. */
async function checkShard(
  folder: string,
  shard: Shard,
  recipe: Recipe,
): Promise<{ faults: string[]; file?: ShardFile }> {
  const faults = shard.file.startsWith(`data/${shard.split}-`) ? [] : ['a shard is named for another split'];
  try {
    const file = await inspectShard(join(folder, shard.file));
    if (file.rows !== shard.rows) faults.push("a shard's row count differs from the manifest");
    if (file.metadata.get(METADATA_KEY) !== JSON.stringify(shardMetadata(recipe)))
      faults.push("a shard's recipe differs from the manifest");
    refuseOtherColumns(file);
    return { faults, file };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { faults: [...faults, error.message] };
  }
}

/** Merges what the shards show, and makes the checks that span them. */
class Verifier {
  readonly faults = new Map<string, Fault>();
  readonly damagedShards: string[] = [];
  readonly leaks: LeakFinder;
  readonly positions = new DistinctCounter();
  readonly indices = new KeySpill();
  rows = 0;
  private readonly splitRows = new Map<string, number>();
  private readonly buildRows = new Map<string, number>();
  private readonly lastIndex = new Map<string, number>();
  private readonly range: RowRange;
  /** Files are checked ahead of the rows, so their faults wait here to be reported in the dataset's order. */
  private readonly fileFaults = new Map<number, string[]>();
  /** Its rows after the damage do not count. */
  private unreadableShard = -1;

  constructor(
    private readonly manifest: DatasetManifest,
    private readonly signal: AbortSignal,
  ) {
    this.range = rangeOf(manifest);
    this.leaks = new LeakFinder(holdoutOf(manifest));
  }

  async checkFolder(folder: string): Promise<void> {
    const { manifest } = this;
    for (const file of await strayShards(folder, manifest.shards))
      this.report('a Parquet file is not in the manifest, yet may load as data', file);
    const ofCard = await cardFault(folder, manifest);
    if (ofCard) this.report(`${CARD_FILE} ${ofCard}`, CARD_FILE);
    if (!manifest.rejected_rows) return;
    const fault = await fileFault(folder, rejectedFileOf(manifest));
    if (fault) return this.report(`the list of rejected rows ${fault}`, REJECTED_FILE);
    let rejected = 0;
    for await (const batch of readRejections(folder))
      for (const { plan_index } of batch) this.indices.add(String(plan_index), ++rejected, plan_index);
    if (rejected !== manifest.rejected_rows) this.report('rejected_rows differs from the list', REJECTED_FILE);
  }

  async *slices(folder: string): AsyncGenerator<Slice<number>> {
    for (const [number, shard] of this.manifest.shards.entries()) {
      const damage = await fileFault(folder, shard, this.signal);
      if (damage) this.damagedShards.push(shard.file);
      const { faults, file } = damage
        ? { faults: [`${shard.file} ${damage}`] }
        : await checkShard(folder, shard, this.manifest.recipe);
      if (faults.length) this.fileFaults.set(number, faults);
      if (file) yield* shardSlices(file, number);
    }
  }

  merge(result: VerifyScan['result']): void {
    this.reportFilesUpTo(result.shard);
    if (result.shard === this.unreadableShard) return;
    if ('unreadable' in result) {
      this.unreadableShard = result.shard;
      this.report(result.unreadable, must(this.manifest.shards[result.shard]).file);
    } else this.mergeRows(result);
  }

  async checkTotals(): Promise<void> {
    const { manifest, signal } = this;
    this.reportFilesUpTo(Infinity);
    const { games: distinct, faults } = await this.leaks.result(signal);
    for (const { fault, first, count } of faults) this.report(fault, first, count);
    await this.indices.forEachGroup((_, rows) => {
      if (rows.length > 1) this.report('a plan row occurs twice', `plan_index ${rows[0]}`);
    }, signal);
    if (manifest.rows + manifest.rejected_rows !== this.range.end - this.range.first) {
      this.report("rows and rejected_rows do not add up to the plan's rows", MANIFEST_FILE);
    }
    if (manifest.deterministic !== (manifest.recipe.threads === 1)) {
      this.report('deterministic disagrees with the recipe', MANIFEST_FILE);
    }
    // A damaged shard was not read, so the counts below would only report it a second time.
    if (this.damagedShards.length) return;
    if (this.rows !== manifest.rows)
      this.report('the row count differs from the manifest', `${formatCount(this.rows)} rows found`);
    const declared = new Map(Object.entries(manifest.splits));
    for (const split of new Set([...declared.keys(), ...distinct.keys()])) {
      const { rows, games } = declared.get(split) ?? {};
      if (rows !== this.splitRows.get(split) || games !== distinct.get(split)) {
        this.report("a split's rows or games differ from the manifest", split);
      }
    }
    for (const build of manifest.engine_builds) {
      if (build.rows !== this.buildRows.get(buildKey(build)))
        this.report("an engine build's row count is wrong", build.name);
    }
  }

  private reportFilesUpTo(lastShard: number): void {
    for (const [shard, faults] of this.fileFaults) {
      if (shard > lastShard) return;
      for (const fault of faults) this.report(fault, must(this.manifest.shards[shard]).file);
      this.fileFaults.delete(shard);
    }
  }

  private mergeRows({ shard: number, index: indices, fen, game, player, build, faults }: CheckedRows): void {
    const shard = must(this.manifest.shards[number]);
    const { split } = shard;
    const buildRows = new Map<Build, number>();
    for (const [at, index] of indices.entries()) {
      const report = (fault: string): void => this.report(fault, `${shard.file}, plan_index ${index}, ${fen[at]}`);
      for (const fault of faults.get(at) ?? []) report(fault);
      const isInRange =
        index >= Math.max(shard.first_row, this.range.first) && index < Math.min(shard.end_row, this.range.end);
      if (!isInRange || index <= (this.lastIndex.get(split) ?? -1))
        report('plan_index is out of order or out of range');
      const own = build[at];
      if (own) addTo(buildRows, own, 1);
      else report('engine_id disagrees with engine_builds');
      this.lastIndex.set(split, index);
      this.indices.add(String(index), 0, index);
      this.leaks.add(must(game[at]), [player[at]], split, index);
      this.positions.add(withoutClocks(must(fen[at])), split, index);
    }
    this.rows += indices.length;
    addTo(this.splitRows, split, indices.length);
    for (const [own, rows] of buildRows) addTo(this.buildRows, buildKey(own), rows);
  }

  private report(fault: string, where: string, count = 1): void {
    const known = this.faults.get(fault);
    if (known) known.count += count;
    else this.faults.set(fault, { fault, count, first: printable(where) });
  }
}

interface VerifyOptions {
  workers?: number;
  /** Gets every batch of rows, until the first fault. */
  onRows?(rows: CheckedRows): void;
}

export async function verifyDataset(
  folder: string,
  manifest: DatasetManifest,
  { workers, onRows }: VerifyOptions,
  context: JobContext,
): Promise<Verification> {
  const verifier = new Verifier(manifest, context.signal);
  const module = 'integrity/verify-thread.js';
  try {
    await verifier.checkFolder(folder);
    const options = { module, settings: manifest, title: 'Verifying', rows: manifest.rows, workers };
    for await (const result of scanShards<VerifyScan>(options, verifier.slices(folder), context)) {
      verifier.merge(result);
      if ('index' in result && !verifier.faults.size) onRows?.(result);
    }
    await verifier.checkTotals();
    const { overlap } = await verifier.positions.count(context.signal);
    const { rows, faults, damagedShards } = verifier;
    return { rows, faults: [...faults.values()], damagedShards, sharedPositions: overlap };
  } finally {
    for (const spill of [verifier.leaks, verifier.positions, verifier.indices]) spill.close();
  }
}
