import { join } from 'node:path';
import { withoutClocks } from '../chess/position.js';
import { type JobContext, withProgress } from '../context.js';
import { rowFaults } from '../dataset/check-row.js';
import { buildFinder } from '../dataset/provenance.js';
import { cardFault, fileFault, readRejections, readShard } from '../dataset/reader.js';
import { type RequestMaker, requestMaker } from '../dataset/request.js';
import type { Row } from '../dataset/row.js';
import { shardMetadata } from '../dataset/shard.js';
import { InputError, must } from '../errors.js';
import { DistinctCounter, describeOverlap, type Overlap } from '../io/distinct.js';
import { listFiles, statIfPresent } from '../io/files.js';
import { inspectParquet } from '../io/parquet-read.js';
import { METADATA_KEY } from '../io/parquet-write.js';
import { KeySpill } from '../io/spill.js';
import type { RowRange } from '../plan-row.js';
import { buildKey } from '../recipe/build.js';
import { CARD_FILE, type Manifest, REJECTED_FILE, rangeOf, type Shard } from '../store/manifest.js';
import { printable } from '../text.js';

export interface Fault {
  fault: string;
  count: number;
  /** Where it first occurs. */
  first: string;
}

export interface Verification {
  /** Rows read and checked. */
  rows: number;
  faults: Fault[];
  /** Shards that `repair` can remake. */
  damagedShards: string[];
  /** Positions in more than one split. A plan can mean to have them, so they are no fault. */
  sharedPositions: Overlap;
}

class Verifier {
  readonly faults = new Map<string, Fault>();
  readonly damagedShards: string[] = [];
  readonly games = new DistinctCounter();
  readonly positions = new DistinctCounter();
  readonly indices = new KeySpill();
  rows = 0;
  private readonly splitRows = new Map<string, number>();
  private readonly buildRows = new Map<string, number>();
  private readonly lastIndex = new Map<string, number>();
  private readonly range: RowRange;
  private readonly findBuild: ReturnType<typeof buildFinder>;
  private readonly requestOf: RequestMaker;

  constructor(
    private readonly folder: string,
    private readonly manifest: Manifest,
    private readonly signal: AbortSignal,
  ) {
    this.findBuild = buildFinder(manifest);
    this.range = rangeOf(manifest);
    this.requestOf = requestMaker(manifest.recipe, manifest.extra_columns);
  }

  report(fault: string, where: string, count = 1): void {
    const known = this.faults.get(fault);
    if (known) known.count += count;
    else this.faults.set(fault, { fault, count, first: printable(where) });
  }

  async checkFolder(): Promise<void> {
    const { folder, manifest } = this;
    const named = new Set(manifest.shards.map((shard) => shard.file));
    const data = join(folder, 'data');
    for (const name of statIfPresent(data) ? await listFiles(data) : []) {
      if (name.endsWith('.parquet') && !named.has(`data/${name}`)) {
        this.report('a Parquet file is not in the manifest, yet may load as data', `data/${name}`);
      }
    }
    const ofCard = await cardFault(folder, manifest);
    if (ofCard) this.report(`${CARD_FILE} ${ofCard}`, CARD_FILE);
    if (!manifest.rejected_rows) return;
    const fault = await fileFault(folder, { file: REJECTED_FILE, sha256: manifest.rejected_sha256 ?? '' });
    if (fault) return this.report(`the list of rejected rows ${fault}`, REJECTED_FILE);
    let rejected = 0;
    for await (const { plan_index } of readRejections(folder))
      this.indices.add(String(plan_index), ++rejected, plan_index);
    if (rejected !== manifest.rejected_rows) this.report('rejected_rows differs from the list', REJECTED_FILE);
  }

  async checkShard(shard: Shard, onRows: (rows: Row[]) => void): Promise<void> {
    const fault = await fileFault(this.folder, shard, this.signal);
    if (fault) {
      this.damagedShards.push(shard.file);
      return this.report(`${shard.file} ${fault}`, shard.file);
    }
    const path = join(this.folder, shard.file);
    if (!shard.file.startsWith(`data/${shard.split}-`)) this.report('a shard is named for another split', shard.file);
    try {
      const { rows, metadata } = await inspectParquet(path);
      if (rows !== shard.rows) this.report("a shard's row count differs from the manifest", shard.file);
      if (metadata.get(METADATA_KEY) !== JSON.stringify(shardMetadata(this.manifest.recipe))) {
        this.report("a shard's recipe differs from the manifest", shard.file);
      }
      for await (const batch of readShard(path)) {
        this.signal.throwIfAborted();
        for (const row of batch) this.checkRow(shard, row);
        onRows(batch);
      }
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.report(error.message, shard.file);
    }
  }

  async checkTotals(): Promise<void> {
    const { manifest, signal } = this;
    const { distinct, overlap } = await this.games.count(signal);
    if (overlap.count) this.report('a game is in two splits', describeOverlap(overlap), overlap.count);
    await this.indices.forEachGroup((_, rows) => {
      if (rows.length > 1) this.report('a plan row occurs twice', `plan_index ${rows[0]}`);
    }, signal);
    if (manifest.rows + manifest.rejected_rows !== this.range.end - this.range.first) {
      this.report("rows and rejected_rows do not add up to the plan's rows", 'manifest.json');
    }
    if (manifest.deterministic !== (manifest.recipe.threads === 1)) {
      this.report('deterministic disagrees with the recipe', 'manifest.json');
    }
    // The counts of unread shards are missing, which is no further fault.
    if (this.damagedShards.length) return;
    if (this.rows !== manifest.rows) this.report('the row count differs from the manifest', `${this.rows} rows found`);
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

  private checkRow(shard: Shard, row: Row): void {
    const { plan_index: index, fen } = row;
    const { split } = shard;
    const report = (fault: string): void => this.report(fault, `${shard.file}, plan_index ${index}, ${fen}`);
    for (const fault of rowFaults(row, this.manifest.recipe, this.requestOf(row).played)) report(fault);
    if (row.split !== split) report("a row's split differs from its shard's");
    const isInRange =
      index >= Math.max(shard.first_row, this.range.first) && index < Math.min(shard.end_row, this.range.end);
    if (!isInRange || index <= (this.lastIndex.get(split) ?? -1)) report('plan_index is out of order or out of range');
    const build = this.findBuild(split, index);
    if (build?.engine_id !== row.engine_id) report('engine_id disagrees with engine_builds');
    else this.buildRows.set(buildKey(must(build)), (this.buildRows.get(buildKey(build)) ?? 0) + 1);
    this.rows++;
    this.lastIndex.set(split, index);
    this.splitRows.set(split, (this.splitRows.get(split) ?? 0) + 1);
    this.indices.add(String(index), 0, index);
    this.games.add(String(row.source_game_id), split, index);
    this.positions.add(withoutClocks(String(fen)), split, index);
  }
}

/** Checks every hash and every row, without an engine. `onRows` sees the rows go by, until the first fault. */
export async function verifyDataset(
  folder: string,
  manifest: Manifest,
  { log, signal }: JobContext,
  onRows?: (rows: Row[]) => void,
): Promise<Verification> {
  const verifier = new Verifier(folder, manifest, signal);
  try {
    await verifier.checkFolder();
    await withProgress(log, { title: 'Verifying', unit: 'rows', total: manifest.rows }, async (progress) => {
      for (const shard of manifest.shards) {
        await verifier.checkShard(shard, (rows) => {
          if (!verifier.faults.size) onRows?.(rows);
          progress.update(verifier.rows);
        });
      }
    });
    await verifier.checkTotals();
    const { overlap } = await verifier.positions.count(signal);
    const { rows, faults, damagedShards } = verifier;
    return { rows, faults: [...faults.values()], damagedShards, sharedPositions: overlap };
  } finally {
    for (const spill of [verifier.games, verifier.positions, verifier.indices]) spill.close();
  }
}
