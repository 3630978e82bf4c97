// `merge`: joins the parts of a job array into the dataset that one run would have made.

import type { JobContext } from '../context.js';
import { confirmComplete } from '../dataset/confirm.js';
import { deriveDataset } from '../dataset/derive.js';
import { extraColumnsOf, openShard } from '../dataset/reader.js';
import { type Rejection, readCheckedRejections } from '../dataset/rejections.js';
import { InputError, must } from '../errors.js';
import { identityDifferences } from '../labelling/record.js';
import { describeEngine } from '../recipe/build.js';
import { removeLeftoverWork } from '../store/folder.js';
import { type DatasetManifest, type PartManifest, partOf } from '../store/manifest.js';
import { asDataset, findDatasetAt, openFolder } from '../store/open.js';
import { holdoutOf, sharedLicense } from '../store/parents.js';

const LISTED = 20;

export interface MergeOptions {
  output: string;
  shardRows?: number | undefined;
  license?: string | undefined;
  allowEngineChange?: boolean | undefined;
  workers?: number | undefined;
}

interface PartFolder {
  folder: string;
  manifest: PartManifest;
  part: PartManifest['part'];
}

const readingOf = ({ input_plan, extra_columns, game_column }: PartManifest): string =>
  JSON.stringify([input_plan.rows, extra_columns, game_column]);

function* mismatches(parts: PartFolder[], allowEngineChange: boolean): Generator<string> {
  const [first] = parts;
  const labelled = parts.find(({ manifest }) => manifest.engine_builds.length);
  const engine = labelled?.manifest.engine_builds[0];
  for (const { folder, manifest, part } of parts) {
    const differences = identityDifferences(must(first).manifest, { ...manifest, part: first?.part });
    if (part.count !== first?.part.count) differences.push(`there were ${first?.part.count} parts, now ${part.count}`);
    if (!differences.length && readingOf(manifest) !== readingOf(must(first).manifest))
      differences.push('another version of gen-policy read the plan differently, so label the older part again');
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
async function openParts(folders: string[], options: MergeOptions): Promise<PartFolder[]> {
  const parts: PartFolder[] = [];
  let problems: string[] = [];
  for (const folder of folders) {
    const dataset = asDataset(folder, await openFolder(folder));
    if (!dataset.ok) problems.push(dataset.reason);
    else if (dataset.value.kind === 'part') parts.push({ folder, manifest: dataset.value, part: dataset.value.part });
    else problems.push(`${folder} is a whole dataset, not a part`);
  }
  parts.sort((a, b) => a.part.index - b.part.index);
  problems = [...problems, ...mismatches(parts, options.allowEngineChange === true), ...gapsAndDoubles(parts)];
  if (!problems.length) return parts;
  const lines = [
    ...problems.slice(0, LISTED),
    ...(problems.length > LISTED ? [`and ${problems.length - LISTED} more`] : []),
  ];
  throw new InputError(
    `these parts cannot be merged:\n${lines.map((line) => `  ${line}`).join('\n')}\nGive each finished part of one job exactly once.`,
  );
}

/** The parts are only read. */
export async function mergeParts(
  folders: string[],
  options: MergeOptions,
  context: JobContext,
): Promise<DatasetManifest> {
  const parts = await openParts(folders, options);
  const { input_plan, plan_reader, game_column, sampling, recipe, splitting, shard_rows } = must(parts[0]).manifest;
  // Parts share their plan and flags, so they differ only in whether those flags had a row to deal.
  const holdouts = parts.map(({ manifest }) => holdoutOf(manifest));
  const origin = {
    input_plan,
    plan_reader,
    game_column,
    holdout: holdouts.find(({ splits }) => splits) ?? must(holdouts[0]),
    sampling,
    recipe,
    splitting,
    splits_from_plan: parts.every(({ manifest }) => manifest.splits_from_plan) || undefined,
    shard_rows: options.shardRows ?? shard_rows,
    license: options.license ?? sharedLicense(parts, context.log),
  };
  // A merge job can be requeued after it has finished.
  const existing = await findDatasetAt(options.output);
  const hasSameEngines = parts.every(({ manifest }) =>
    manifest.engine_builds.every(({ engine_id }) =>
      existing?.engine_builds.some((build) => build.engine_id === engine_id),
    ),
  );
  if (existing?.shard_rows === origin.shard_rows && hasSameEngines && !identityDifferences(existing, origin).length) {
    const wayOut = 'Remove the folder, or choose another --output, and merge again.';
    await confirmComplete(options.output, existing, { license: options.license, wayOut }, context);
    context.log.note(`${options.output} is already complete.`);
    return removeLeftoverWork(options.output, context).then(() => existing);
  }
  const sample = parts.find(({ manifest }) => manifest.rows);
  if (!sample) throw new InputError('no part has a labelled row, so there is nothing to merge. Correct the plan.');
  async function* rejections(): AsyncGenerator<Rejection[]> {
    for (const { folder, manifest } of parts) yield* readCheckedRejections(folder, manifest);
  }
  const extraColumns = extraColumnsOf(await openShard(sample.folder, must(sample.manifest.shards[0])));
  const derivation = {
    title: 'Merging',
    origin,
    extraColumns,
    sources: parts,
    workers: options.workers,
    rejectedRows: parts.reduce((sum, { manifest }) => sum + manifest.rejected_rows, 0),
    rejections: rejections(),
  };
  return deriveDataset(options.output, derivation, context);
}
