import { compareSplits } from '../chess/splits.js';
import type { JobContext } from '../context.js';
import { deriveDataset } from '../dataset/derive.js';
import { extraColumnsOf, readBuiltRows, rejectionLines, soundShardPath } from '../dataset/reader.js';
import type { RowWithBuild } from '../dataset/shard.js';
import { InputError, must } from '../errors.js';
import { clearLeftovers } from '../run/finished.js';
import { describeEngine, identityDifferences } from '../run/identity.js';
import { partOf } from '../run/options.js';
import { findManifest, type Manifest, readManifest } from '../store/manifest.js';

const LISTED = 20;

export interface MergeOptions {
  output: string;
  shardRows?: number | undefined;
  license?: string | undefined;
  allowEngineChange?: boolean | undefined;
}

interface PartFolder {
  folder: string;
  manifest: Manifest;
  part: NonNullable<Manifest['part']>;
}

function* mismatches(parts: PartFolder[], allowEngineChange: boolean): Generator<string> {
  const [first] = parts;
  const labelled = parts.find(({ manifest }) => manifest.engine_builds.length);
  const engine = labelled?.manifest.engine_builds[0];
  for (const { folder, manifest, part } of parts) {
    const differences = identityDifferences(must(first).manifest, { ...manifest, part: first?.part });
    if (part.count !== first?.part.count) differences.push(`there were ${first?.part.count} parts, now ${part.count}`);
    if (differences.length) yield `${folder} differs from ${first?.folder}: ${differences.join('; ')}`;
    const due = partOf(part, manifest.input_plan.rows);
    if (
      due.first_row !== part.first_row ||
      due.end_row !== part.end_row ||
      manifest.rows + manifest.rejected_rows !== due.end_row - due.first_row
    ) {
      yield `${folder} does not hold the rows of part ${part.index}`;
    }
    const other = manifest.engine_builds.find((build) => build.engine_id !== engine?.engine_id);
    if (other && !allowEngineChange) {
      yield `${folder} has another engine, ${describeEngine(other)}, than ${labelled?.folder}, ${describeEngine(must(engine))}; --allow-engine-change mixes them`;
    }
  }
}

function* gapsAndDoubles(parts: PartFolder[]): Generator<string> {
  const count = parts[0]?.part.count ?? 0;
  const folders = new Map<number, string>();
  for (const { folder, part } of parts) {
    if (folders.has(part.index))
      yield `part ${part.index} of ${count} is given twice: ${folders.get(part.index)} and ${folder}`;
    folders.set(part.index, folder);
  }
  for (let index = 1; index <= count; index++) if (!folders.has(index)) yield `part ${index} of ${count} is missing`;
}

/** The parts in plan order. Every problem with them is named at once. */
async function openParts(folders: string[], order: MergeOptions): Promise<PartFolder[]> {
  const parts: PartFolder[] = [];
  let problems: string[] = [];
  for (const folder of folders) {
    try {
      const manifest = await readManifest(folder);
      if (manifest.part) parts.push({ folder, manifest, part: manifest.part });
      else problems.push(`${folder} is a whole dataset, not a part`);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      problems.push(error.message);
    }
  }
  parts.sort((a, b) => a.part.index - b.part.index);
  problems = [...problems, ...mismatches(parts, order.allowEngineChange === true), ...gapsAndDoubles(parts)];
  if (!problems.length) return parts;
  const lines = [
    ...problems.slice(0, LISTED),
    ...(problems.length > LISTED ? [`and ${problems.length - LISTED} more`] : []),
  ];
  throw new InputError(
    `these parts cannot be merged:\n${lines.map((line) => `  ${line}`).join('\n')}\nGive each finished part of one job exactly once.`,
  );
}

/** Streams parts into the dataset that a single machine would have made. The parts are only read. */
export async function mergeParts(folders: string[], order: MergeOptions, context: JobContext): Promise<Manifest> {
  const parts = await openParts(folders, order);
  const { input_plan, recipe, splitting, shard_rows, license } = must(parts[0]).manifest;
  const total = (key: 'rows' | 'rejected_rows'): number => parts.reduce((sum, { manifest }) => sum + manifest[key], 0);
  const origin = {
    input_plan,
    recipe,
    splitting,
    shard_rows: order.shardRows ?? shard_rows,
    license: order.license ?? license,
    rejected_rows: total('rejected_rows'),
  };
  // A merge job can be requeued after it has finished.
  const existing = await findManifest(order.output);
  const hasSameEngines = parts.every(({ manifest }) =>
    manifest.engine_builds.every(({ engine_id }) =>
      existing?.engine_builds.some((build) => build.engine_id === engine_id),
    ),
  );
  if (existing?.shard_rows === origin.shard_rows && hasSameEngines && !identityDifferences(existing, origin).length) {
    context.log.note(`${order.output} is already complete.`);
    return clearLeftovers(order.output, context).then(() => existing);
  }
  const sample = parts.find(({ manifest }) => manifest.rows);
  if (!sample) throw new InputError('no part has a labelled row, so there is nothing to merge. Correct the plan.');
  async function* rowsOf(split: string): AsyncGenerator<RowWithBuild[]> {
    for (const { folder, manifest } of parts)
      yield* readBuiltRows(
        folder,
        manifest,
        manifest.shards.filter((shard) => shard.split === split),
      );
  }
  async function* rejections(): AsyncGenerator<string> {
    for (const { folder, manifest } of parts) yield* rejectionLines(folder, manifest);
  }
  const splits = [...new Set(parts.flatMap(({ manifest }) => manifest.shards.map(({ split }) => split)))].sort(
    compareSplits,
  );
  const extraColumns = await extraColumnsOf(await soundShardPath(sample.folder, must(sample.manifest.shards[0])));
  const derivation = {
    title: 'Merging',
    origin,
    extraColumns,
    rows: total('rows'),
    splits: splits.map(rowsOf),
    rejections: rejections(),
  };
  return deriveDataset(order.output, derivation, context);
}
