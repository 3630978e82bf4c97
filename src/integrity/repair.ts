// `repair`: remakes the lost files of a complete dataset, with the run's own steps.

import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { JobContext, Log } from '../context.js';
import { cardFault, makeCard } from '../dataset/card/card.js';
import { datasetDamage } from '../dataset/check-folder.js';
import { buildReader } from '../dataset/engine-builds.js';
import { openShard, readBatches } from '../dataset/read.js';
import { type Rejection, readRejections, writeRejections } from '../dataset/rejections.js';
import { type ShardRecord, ShardTally, summariseShards } from '../dataset/summary.js';
import { batchOfLabelled, type ShardBatch, writeShard } from '../dataset/write.js';
import { InputError, RunError } from '../errors.js';
import { makeFolder } from '../io/durable.js';
import { sha256 } from '../io/hash.js';
import { gapsIn, type RowRange } from '../io/ranges.js';
import { LabelCache } from '../labelling/cache.js';
import { Checkpoints } from '../labelling/checkpoint.js';
import { type Labelling, labelRows } from '../labelling/label-rows.js';
import { runKey } from '../labelling/record.js';
import { type CheckedPlan, checkPlan, listRejections, readCheckedRows } from '../plan/check.js';
import { Plan } from '../plan/plan.js';
import { refuseEngineChange } from '../recipe/build.js';
import { CARD_FILE, type DatasetManifest, REJECTED_FILE, rangeOf, type Shard } from '../store/manifest.js';
import { fileFault, readDatasetManifest } from '../store/open.js';
import {
  clearWork,
  completeFolder,
  type LockedFolder,
  placeShards,
  withLockedFolder,
  writeListedFile,
} from '../store/write.js';
import { type OwnEngine, startEnginesFor } from '../teacher/start.js';
import { printable } from '../text.js';

const UNIT_ROWS = 250;

export interface RepairOptions extends OwnEngine {
  inputPlan: string;
  allowEngineChange?: boolean;
}

interface Repair {
  manifest: DatasetManifest;
  checked: CheckedPlan;
  locked: LockedFolder;
  context: JobContext;
}

/** If the plan was read by other rules, a file is remade only as it was. Other rows would not fit the rest. */
function refuseOtherReading({ manifest, checked, locked }: Repair, file: string): void {
  const { plan_reader, game_column } = checked.plan.record;
  if (plan_reader === manifest.plan_reader && game_column === manifest.game_column) return;
  throw new InputError(
    `${locked.folder} was made by gen-policy ${printable(manifest.generator.version)}, which read the plan by other rules, and ${file} ` +
      'cannot be remade as it was. Restore it from a copy, repair it with that release, or label the plan into a new folder.',
  );
}

const rowsSaved = (checkpoints: Checkpoints, ranges: RowRange[]): number =>
  ranges.reduce((sum, range) => sum + (checkpoints.readHeader(range).sections[0]?.rows ?? 0), 0);

/** Returns the file's SHA-256. */
function remakeRejections(repair: Repair): Promise<string> {
  const { manifest, checked, locked } = repair;
  if (checked.check.invalidRows !== manifest.rejected_rows) {
    refuseOtherReading(repair, REJECTED_FILE);
    throw new RunError(
      `${REJECTED_FILE} listed rows that an engine failed on, so it cannot be remade. Restore it from a copy.`,
    );
  }
  async function* rejections(): AsyncGenerator<Rejection[]> {
    for await (const batch of readCheckedRows(checked, [checked.check.range]))
      yield batch.filter((row) => 'reason' in row);
  }
  return writeRejections(locked, rejections());
}

/** Labels those of the shard's rows that an earlier attempt has not saved. */
async function relabel(repair: Repair, shard: Shard, checkpoints: Checkpoints, cache: LabelCache): Promise<void> {
  const { manifest, checked, locked, context } = repair;
  const saved = await checkpoints.keepSound(locked, Infinity, context);
  const rejected = new Set<number>();
  for await (const batch of manifest.rejected_rows ? readRejections(locked.folder) : []) {
    for (const { plan_index } of batch)
      if (plan_index >= shard.first_row && plan_index < shard.end_row) rejected.add(plan_index);
  }
  const labelling: Labelling = {
    task: { title: 'Relabelling', unit: 'rows', total: shard.rows, done: rowsSaved(checkpoints, saved) },
    checked,
    recipe: manifest.recipe,
    gaps: gapsIn({ first: shard.first_row, end: shard.end_row }, saved),
    isWanted: (row) => 'fen' in row && row.split === shard.split && !rejected.has(row.index),
    unitRows: UNIT_ROWS,
    cache,
    save: (range, outcomes) => checkpoints.write(locked, range, outcomes),
  };
  const failures = await labelRows(labelling, context);
  if (!failures.length) return;
  throw new RunError(
    `the engine could not label these positions:\n${listRejections(checked.plan, failures, failures.length)}`,
  );
}

async function remakeShard(repair: Repair, shard: Shard, cache: LabelCache): Promise<ShardRecord> {
  const { manifest, checked, locked } = repair;
  const name = `repair-${cache.labeller.build.engine_id}-${shard.split}-${shard.first_row}`;
  const checkpoints = new Checkpoints(join(locked.work, name), runKey(manifest));
  await makeFolder(checkpoints.folder);
  await relabel(repair, shard, checkpoints, cache);
  const ranges = await checkpoints.list();
  if (rowsSaved(checkpoints, ranges) !== shard.rows) refuseOtherReading(repair, shard.file);
  const layout = { recipe: manifest.recipe, extraColumns: checked.plan.extraColumns };
  async function* rows(): AsyncGenerator<ShardBatch> {
    for (const range of ranges) yield batchOfLabelled(checkpoints.readLabelled(range, shard.split), layout);
  }
  const pending = await writeShard(locked, `${checkpoints.folder}.shard`, layout, rows());
  if (pending.sha256 !== shard.sha256) refuseOtherReading(repair, shard.file);
  await placeShards(locked, [{ path: pending.path, file: shard.file }]);
  return pending;
}

async function remakeShards(repair: Repair, lost: Shard[], options: RepairOptions): Promise<Map<Shard, ShardRecord>> {
  const { manifest, checked, locked, context } = repair;
  const pool = await startEnginesFor(manifest, options, Math.max(...lost.map(({ rows }) => rows)), context);
  const cache = new LabelCache(pool, checked.check.repeatingRows);
  try {
    if (!options.allowEngineChange)
      refuseEngineChange(locked.folder, manifest.engine_builds, pool.build, 'add --allow-engine-change');
    const remade = new Map<Shard, ShardRecord>();
    for (const shard of lost) remade.set(shard, await remakeShard(repair, shard, cache));
    return remade;
  } finally {
    await pool.close();
    cache.close();
  }
}

/** If a remade shard differs from the lost one, every count is taken anew, which means reading the other shards. */
async function recount(
  { manifest, locked, context }: Repair,
  remade: Map<Shard, ShardRecord>,
): Promise<DatasetManifest> {
  if ([...remade].every(([shard, record]) => shard.sha256 === record.sha256)) return manifest;
  context.log.warn('the new labels differ from the lost ones, so the manifest and the card are updated.');
  const readBuilds = buildReader({ folder: locked.folder, manifest });
  async function count(shard: Shard): Promise<ShardRecord> {
    const tally = new ShardTally();
    for await (const { columns } of readBatches((await openShard(locked.folder, shard)).path))
      tally.add(columns, readBuilds(columns));
    return tally.record(shard);
  }
  const records: ShardRecord[] = [];
  for (const shard of manifest.shards) records.push(remade.get(shard) ?? (await count(shard)));
  return { ...manifest, ...summariseShards(records) };
}

async function checkedPlanOf(manifest: DatasetManifest, path: string, context: JobContext): Promise<CheckedPlan> {
  if (manifest.selection)
    throw new InputError(
      '`select` made this dataset, so it has no plan. Select again from the parents in its manifest.',
    );
  const plan = await Plan.open(path, { chess960: manifest.recipe.chess960 }, context.signal);
  await plan.recognise(manifest, context.signal);
  const { file, sha256: wanted } = manifest.input_plan;
  if (plan.sha256 !== wanted) {
    throw new InputError(
      `${path} is not the plan of this dataset. Give ${printable(file)}, whose SHA-256 is ${wanted}.`,
    );
  }
  return { plan, check: await checkPlan(plan, rangeOf(manifest), context), splitting: manifest.splitting };
}

/** Before a card is replaced: if its owner has written in it, keeps it under another name. */
async function saveEditedCard(locked: LockedFolder, manifest: DatasetManifest, log: Log): Promise<void> {
  if (await fileFault(locked.folder, { file: CARD_FILE })) return;
  const card = await readFile(join(locked.folder, CARD_FILE));
  if (!card.length || card.toString() === makeCard(manifest)) return;
  const { file } = await writeListedFile(locked, `README.edited-${sha256(card).slice(0, 8)}.md`, card);
  log.warn(`the edited card does not fit the shards, so a new one is written. Yours is kept as ${file}.`);
}

/** Labels again only the rows of missing or damaged shards. Returns the files that it remade. */
export async function repairDataset(folder: string, options: RepairOptions, outer: JobContext): Promise<string[]> {
  // Read once before locking too, so that no lock is put into a folder that is not a dataset.
  await readDatasetManifest(folder);
  return withLockedFolder(folder, outer, async (locked, context) => {
    const manifest = await readDatasetManifest(folder);
    const damaged = await datasetDamage(folder, manifest, context);
    if (damaged.size) {
      const repair = { manifest, checked: await checkedPlanOf(manifest, options.inputPlan, context), locked, context };
      const rejected_sha256 = damaged.has(REJECTED_FILE) ? await remakeRejections(repair) : manifest.rejected_sha256;
      const lost = manifest.shards.filter(({ file }) => damaged.has(file));
      const counted = lost.length ? await recount(repair, await remakeShards(repair, lost, options)) : manifest;
      const updated = { ...counted, rejected_sha256 };
      // A card that is sound may have been edited by its owner, and stays.
      const card = (await cardFault(folder, updated)) ? makeCard(updated) : undefined;
      if (card) await saveEditedCard(locked, manifest, context.log);
      if (card || damaged.has(REJECTED_FILE)) await completeFolder(locked, updated, { card });
    }
    await clearWork(locked);
    return [...damaged.keys()];
  });
}
