// `merge`: joins the parts of a job array into the dataset that one run would have made.

import type { JobContext } from '../context.js';
import { confirmComplete } from '../dataset/check-folder.js';
import { extraColumnsOf, openShard } from '../dataset/read.js';
import { type Rejection, readCheckedRejections } from '../dataset/rejections.js';
import { rewriteDataset } from '../dataset/rewrite.js';
import { InputError, must } from '../errors.js';
import { identityDifferences } from '../labelling/record.js';
import { describeEngine } from '../recipe/build.js';
import { type DatasetManifest, type PartManifest, partOf } from '../store/manifest.js';
import { asDataset, findDatasetAt, openFolder } from '../store/open.js';
import { holdoutOf, sharedLicense } from '../store/parents.js';
import { removeLeftoverWork } from '../store/write.js';
import { formatCount } from '../text.js';

const MOST_LISTED = 20;

export interface MergeOptions {
  output: string;
  shardRows?: number;
  license?: string;
  allowEngineChange?: boolean;
  workers?: number;
}

interface PartFolder {
  folder: string;
  manifest: PartManifest;
}

/** Two versions can make other rows or games of one plan file, and their parts must not be joined. */
const planReading = ({ input_plan, extra_columns, game_column }: PartManifest): string =>
  JSON.stringify([input_plan.rows, extra_columns, game_column]);

function differencesOf(first: PartManifest, other: PartManifest): string[] {
  const differences = identityDifferences(first, { ...other, part: first.part });
  if (other.part.count !== first.part.count)
    differences.push(`there were ${first.part.count} parts, now ${other.part.count}`);
  if (!differences.length && planReading(other) !== planReading(first))
    differences.push('another version of gen-policy read the plan differently, so label the older part again');
  return differences;
}

function holdsItsRows({ part, input_plan, rows, rejected_rows }: PartManifest): boolean {
  const { first_row, end_row } = partOf(part, input_plan.rows);
  return first_row === part.first_row && end_row === part.end_row && rows + rejected_rows === end_row - first_row;
}

/** `parts` are in plan order. */
function* problemsOf(parts: PartFolder[], { allowEngineChange }: MergeOptions): Generator<string> {
  const [first] = parts;
  if (!first) return;
  const labelled = parts.find(({ manifest }) => manifest.engine_builds.length);
  const engine = labelled?.manifest.engine_builds[0];
  for (const { folder, manifest } of parts) {
    const differences = differencesOf(first.manifest, manifest);
    if (differences.length) yield `${folder} differs from ${first.folder}: ${differences.join('; ')}`;
    if (!holdsItsRows(manifest)) yield `${folder} does not hold the rows of part ${manifest.part.index}`;
    const other = manifest.engine_builds.find((build) => build.engine_id !== engine?.engine_id);
    if (other && !allowEngineChange)
      yield `${folder} has another engine, ${describeEngine(other)}, than ${labelled?.folder}, ${describeEngine(must(engine))}; --allow-engine-change mixes them`;
  }
  const { count } = first.manifest.part;
  const folders = new Map<number, string>();
  for (const { folder, manifest } of parts) {
    const { index } = manifest.part;
    if (folders.has(index)) yield `part ${index} of ${count} is given twice: ${folders.get(index)} and ${folder}`;
    folders.set(index, folder);
  }
  for (let index = 1; index <= count; index++) if (!folders.has(index)) yield `part ${index} of ${count} is missing`;
}

/** The parts in plan order. Every problem with them is named at once. */
async function openParts(folders: string[], options: MergeOptions): Promise<PartFolder[]> {
  const parts: PartFolder[] = [];
  const problems: string[] = [];
  for (const folder of folders) {
    const dataset = asDataset(folder, await openFolder(folder));
    if (!dataset.ok) problems.push(dataset.reason);
    else if (dataset.value.kind === 'part') parts.push({ folder, manifest: dataset.value });
    else problems.push(`${folder} is a whole dataset, not a part`);
  }
  parts.sort((a, b) => a.manifest.part.index - b.manifest.part.index);
  for (const problem of problemsOf(parts, options)) problems.push(problem);
  if (!problems.length) return parts;
  const lines = problems.slice(0, MOST_LISTED);
  if (problems.length > MOST_LISTED) lines.push(`and ${formatCount(problems.length - MOST_LISTED)} more`);
  throw new InputError(
    `these parts cannot be merged:\n  ${lines.join('\n  ')}\nGive each finished part of one job exactly once.`,
  );
}

/** The parts are only read. */
export async function mergeParts(
  folders: string[],
  options: MergeOptions,
  context: JobContext,
): Promise<DatasetManifest> {
  const parts = await openParts(folders, options);
  const { part: _part, parent: _parent, ...first } = must(parts[0]).manifest;
  // Parts share their plan and flags. But a part whose rows all came with a split does not record the shares.
  const holdouts = parts.map(({ manifest }) => holdoutOf(manifest));
  const origin = {
    ...first,
    holdout: holdouts.find(({ splits }) => splits) ?? must(holdouts[0]),
    splits_from_plan: parts.every(({ manifest }) => manifest.splits_from_plan) || undefined,
    shard_rows: options.shardRows ?? first.shard_rows,
    license:
      options.license ??
      sharedLicense(
        parts.map(({ manifest }) => manifest),
        context.log,
      ),
  };
  // A merge job can be requeued after it has finished.
  const existing = await findDatasetAt(options.output);
  const engineIds = new Set(existing?.engine_builds.map((build) => build.engine_id));
  const hasSameEngines = parts.every(({ manifest }) =>
    manifest.engine_builds.every((build) => engineIds.has(build.engine_id)),
  );
  if (existing?.shard_rows === origin.shard_rows && hasSameEngines && !identityDifferences(existing, origin).length) {
    const wayOut = 'Remove the folder, or choose another --output, and merge again.';
    await confirmComplete(options.output, existing, { license: options.license, wayOut }, context);
    context.log.note(`${options.output} is already complete.`);
    await removeLeftoverWork(options.output, context);
    return existing;
  }
  const sample = parts.find(({ manifest }) => manifest.rows);
  if (!sample) throw new InputError('no part has a labelled row, so there is nothing to merge. Correct the plan.');
  async function* rejections(): AsyncGenerator<Rejection[]> {
    for (const { folder, manifest } of parts) yield* readCheckedRejections(folder, manifest);
  }
  const extraColumns = extraColumnsOf(await openShard(sample.folder, must(sample.manifest.shards[0])));
  const rewriting = {
    title: 'Merging',
    origin,
    extraColumns,
    sources: parts,
    workers: options.workers,
    rejectedRows: parts.reduce((sum, { manifest }) => sum + manifest.rejected_rows, 0),
    rejections: rejections(),
  };
  return rewriteDataset(options.output, rewriting, context);
}
