import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { type JobContext, withProgress } from '../context.js';
import { makeCard } from '../dataset/card.js';
import { cardFault, fileFault, readBuiltRows, readRejections } from '../dataset/reader.js';
import { requestMaker } from '../dataset/request.js';
import { makeRow } from '../dataset/row.js';
import { type RowWithBuild, type ShardRecord, ShardTally, writeShard } from '../dataset/shard.js';
import { describeShards, writeCardAndManifest } from '../dataset/write.js';
import { InputError, RunError } from '../errors.js';
import { makeFolder, syncFolder, writeDurably } from '../io/durable.js';
import { type Labeller, poolLabeller } from '../labeller/labeller.js';
import { type OwnEngine, startEnginesFor } from '../labeller/manifest-engine.js';
import { checkPlan, listRejections } from '../plan/check.js';
import { Plan } from '../plan/plan.js';
import { Checkpoints, gapsIn } from '../run/checkpoint.js';
import { type CheckedPlan, readEntries } from '../run/entries.js';
import { refuseEngineChange, runKey } from '../run/identity.js';
import { type Entry, labelUnits } from '../run/label-rows.js';
import { auditCheckpoints } from '../run/work.js';
import { clearWork, guarded, type LockedFolder, withLockedFolder } from '../store/folder.js';
import { CARD_FILE, type Manifest, REJECTED_FILE, rangeOf, readManifest, type Shard } from '../store/manifest.js';
import { printable } from '../text.js';

export interface RepairOptions extends OwnEngine {
  inputPlan: string;
  allowEngineChange?: boolean | undefined;
}

/** Remakes the lost files of one finished dataset. */
class Repair {
  constructor(
    private readonly manifest: Manifest,
    private readonly checked: CheckedPlan,
    private readonly locked: LockedFolder,
    private readonly context: JobContext,
  ) {}

  async remakeRejections(): Promise<void> {
    const { manifest, checked, locked } = this;
    if (checked.findings.invalidRows !== manifest.rejected_rows) {
      throw new RunError(
        `${REJECTED_FILE} listed rows that an engine failed on, so it cannot be remade. Restore it from a copy.`,
      );
    }
    async function* lines(): AsyncGenerator<string> {
      for await (const batch of readEntries(checked, [checked.findings.range])) {
        yield batch.map((row) => ('reason' in row ? `${JSON.stringify(row)}\n` : '')).join('');
      }
    }
    manifest.rejected_sha256 = (
      await writeDurably(join(locked.folder, REJECTED_FILE), lines(), guarded(locked))
    ).sha256;
  }

  async remakeShard(shard: Shard, labeller: Labeller): Promise<ShardRecord> {
    const { manifest, checked, locked } = this;
    const name = `repair-${labeller.build.engine_id}-${shard.split}-${shard.first_row}`;
    const checkpoints = new Checkpoints(join(locked.work, name), runKey(manifest));
    await makeFolder(checkpoints.folder);
    await this.label(shard, checkpoints, labeller);
    async function* rows(): AsyncGenerator<RowWithBuild[]> {
      for (const range of await checkpoints.list()) {
        yield checkpoints
          .readLabelled(range, shard.split)
          .map(({ row, label, build }) => ({ row: makeRow(row, label, build.engine_id, manifest.recipe), build }));
      }
    }
    const path = `${checkpoints.folder}.shard`;
    const layout = { recipe: manifest.recipe, extraColumns: checked.plan.extraColumns };
    const record = await writeShard(path, layout, rows(), guarded(locked));
    await makeFolder(join(locked.folder, 'data'));
    await rename(path, join(locked.folder, shard.file));
    await syncFolder(join(locked.folder, 'data'));
    return record;
  }

  /** A shard that came out different changes the manifest's counts, which only the other shards can complete. */
  async describe(remade: Map<Shard, ShardRecord>): Promise<Manifest> {
    const { manifest, locked, checked } = this;
    if ([...remade].every(([shard, record]) => shard.sha256 === record.sha256)) return manifest;
    this.context.log.warn('the new labels differ from the lost ones, so the manifest and the card are updated.');
    const records: ShardRecord[] = [];
    for (const shard of manifest.shards) {
      const tally = new ShardTally(checked.plan.extraColumns);
      for await (const rows of readBuiltRows(locked.folder, manifest, remade.has(shard) ? [] : [shard]))
        for (const row of rows) tally.add(row);
      records.push(remade.get(shard) ?? tally.record(shard));
    }
    return { ...manifest, ...describeShards(records) };
  }

  private async label(shard: Shard, checkpoints: Checkpoints, labeller: Labeller): Promise<void> {
    const { manifest, checked, locked, context } = this;
    const saved = await auditCheckpoints(locked, checkpoints, Infinity, context);
    const gaps = gapsIn({ first: shard.first_row, end: shard.end_row }, saved);
    const rejected = new Set<number>();
    for await (const { plan_index } of manifest.rejected_rows ? readRejections(locked.folder) : []) {
      if (plan_index >= shard.first_row && plan_index < shard.end_row) rejected.add(plan_index);
    }
    async function* entries(): AsyncGenerator<Entry[]> {
      for await (const batch of readEntries(checked, gaps)) {
        yield batch.map((row) => {
          if (!('fen' in row)) return { skipped: row.plan_index };
          return row.split === shard.split && !rejected.has(row.index) ? row : { skipped: row.index };
        });
      }
    }
    let done = saved.reduce((sum, range) => sum + (checkpoints.readHeader(range).sections[0]?.rows ?? 0), 0);
    const failures = await withProgress(
      context.log,
      { title: 'Relabelling', unit: 'rows', total: shard.rows, done },
      (progress) =>
        labelUnits({
          entries: entries(),
          unitRows: 250,
          labeller,
          requestOf: requestMaker(manifest.recipe, checked.plan.extraColumns),
          save: (range, outcomes) => checkpoints.write(range, outcomes, guarded(locked)),
          onRow: () => progress.update(++done),
          signal: context.signal,
        }),
    );
    if (!failures.length) return;
    throw new RunError(
      `the engine could not label these positions:\n${listRejections(checked.plan, failures, failures.length)}`,
    );
  }
}

async function checkedPlanOf(manifest: Manifest, path: string, context: JobContext): Promise<CheckedPlan> {
  const plan = await Plan.open(path, manifest.recipe.chess960, context.signal);
  const { file, sha256 } = manifest.input_plan;
  if (plan.sha256 !== sha256) {
    throw new InputError(
      `${path} is not the plan of this dataset. Give ${printable(file)}, whose SHA-256 is ${sha256}.`,
    );
  }
  return { plan, findings: await checkPlan(plan, rangeOf(manifest), context), splitting: manifest.splitting };
}

/** Labels again only the rows of missing or damaged shards. Returns the files that it remade. */
export async function repairDataset(folder: string, order: RepairOptions, outer: JobContext): Promise<string[]> {
  await readManifest(folder);
  return withLockedFolder(folder, outer, async (locked, context) => {
    const manifest = await readManifest(folder);
    const lost: Shard[] = [];
    for (const shard of manifest.shards) if (await fileFault(folder, shard, context.signal)) lost.push(shard);
    const rejections = { file: REJECTED_FILE, sha256: manifest.rejected_sha256 };
    const isListLost = manifest.rejected_rows > 0 && (await fileFault(folder, rejections)) !== undefined;
    const files = [
      ...lost.map(({ file }) => file),
      ...(isListLost ? [REJECTED_FILE] : []),
      ...((await cardFault(folder, manifest)) ? [CARD_FILE] : []),
    ];
    if (!files.length) return clearWork(locked).then(() => files);
    const repair = new Repair(manifest, await checkedPlanOf(manifest, order.inputPlan, context), locked, context);
    if (isListLost) await repair.remakeRejections();
    const remade = new Map<Shard, ShardRecord>();
    if (lost.length) {
      const pool = await startEnginesFor(manifest, order, Math.max(...lost.map(({ rows }) => rows)), context);
      try {
        if (!order.allowEngineChange)
          refuseEngineChange(folder, manifest.engine_builds, pool.build, 'add --allow-engine-change');
        for (const shard of lost) remade.set(shard, await repair.remakeShard(shard, poolLabeller(pool)));
      } finally {
        await pool.close();
      }
    }
    const described = await repair.describe(remade);
    // A card that is sound may have been edited by its owner, and stays.
    if (isListLost || (await cardFault(folder, described)))
      await writeCardAndManifest(folder, makeCard(described), described, guarded(locked));
    await clearWork(locked);
    return files;
  });
}
