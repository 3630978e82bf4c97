// `select`: makes a new dataset of rows of others, without an engine.

import { DEFAULT_SPLITTING } from '../../chess/splits.js';
import type { JobContext, Log } from '../../context.js';
import { ROW_COLUMNS } from '../../dataset/schema.js';
import { completeDataset, type DatasetOrigin } from '../../dataset/write.js';
import { InputError, must } from '../../errors.js';
import { readPositionSet } from '../../games/position-set.js';
import { sha256 } from '../../io/hash.js';
import { type DatasetManifest, defaultShardRows } from '../../store/manifest.js';
import { leftOutCounts, type Selecting, selectionSchema } from '../../store/provenance.js';
import { writeNewFolder } from '../../store/write.js';
import { formatCount, plural } from '../../text.js';
import { type Choice, type Choosing, chooseRows } from './choose.js';
import { openParents, type Parents } from './parents.js';
import { Where } from './where.js';
import { writeChosen } from './write.js';

export interface SelectOptions extends Choosing {
  output: string;
  exclude: string[];
  shardRows: number | undefined;
  license: string | undefined;
}

function checkOptions({ all, extraColumns }: Parents, { where, shuffle, splitting }: SelectOptions, log: Log): void {
  // Threads compile it again, but a fault should show before any work.
  if (where !== undefined) new Where(where, [...ROW_COLUMNS, ...extraColumns]);
  const engines = [...new Set(all.flatMap(({ manifest }) => manifest.engine_builds.map(({ engine_id }) => engine_id)))];
  if (shuffle && engines.length > 1) {
    throw new InputError(
      "several engines labelled these rows, and a manifest cannot list each one's rows once they are shuffled. " +
        `Select one engine's first, with --where 'engine_id == "${engines[0]}"'.`,
    );
  }
  const byPlayer = all.find(({ manifest }) => manifest.sampling?.split_by === 'player');
  const dealings = new Set(
    all.map(({ manifest: { sampling } }) =>
      JSON.stringify([sampling?.split_by, sampling?.splits, sampling?.split_seed]),
    ),
  );
  if (byPlayer && (splitting || dealings.size > 1))
    log.warn(
      `${byPlayer.folder} is split by player, but the new dataset only by game, so a player may be in two splits.`,
    );
}

function sharedLicense({ all }: Parents, log: Log): string | undefined {
  const licenses = new Set(all.map(({ manifest }) => manifest.license));
  if (licenses.size === 1) return [...licenses][0];
  log.warn('the datasets differ in their licences, so the new one states none. Give it one with --license.');
  return undefined;
}

/** The positions to exclude can be many, and are let go before any row is written. */
async function choose(
  parents: Parents,
  options: SelectOptions,
  context: JobContext,
): Promise<{ choice: Choice; selection: Selecting }> {
  const { exclude, where, keepDuplicates, rows, shuffle, seed, splitting } = options;
  const { chess960 } = must(parents.all[0]).manifest.recipe;
  const exclusion = exclude.length ? await readPositionSet(exclude, chess960, context) : undefined;
  const choice = await chooseRows(parents, options, exclusion?.keys, context);
  if (!choice.rows) {
    const counts = leftOutCounts(choice.leftOut).map(({ reason, count }) => `${reason} ${formatCount(count)}`);
    throw new InputError(
      `no row is left (left out: ${counts.join(', ') || 'none'}), so nothing was written. Loosen the filters.`,
    );
  }
  if (rows !== undefined && choice.rows < rows)
    context.log.warn(
      `--rows asks for ${formatCount(rows)}, but there ${choice.rows === 1 ? 'is' : 'are'} only ${plural(choice.rows, 'row')} to draw from.`,
    );
  const selection = selectionSchema.parse({
    parents: parents.all.map(({ record }) => record),
    where,
    excluded: exclusion?.inputs ?? [],
    keep_duplicates: keepDuplicates,
    rows,
    shuffle,
    seed,
    splits: splitting?.splits,
    left_out: choice.leftOut,
  } satisfies Selecting);
  return { choice, selection };
}

/** The parents are only read. */
export async function selectRows(
  folders: string[],
  options: SelectOptions,
  outer: JobContext,
): Promise<DatasetManifest> {
  const parents = await openParents(folders, outer);
  checkOptions(parents, options, outer.log);
  const license = options.license ?? sharedLicense(parents, outer.log);
  const first = must(parents.all[0]).manifest;
  const layout = { recipe: first.recipe, extraColumns: parents.extraColumns };
  return writeNewFolder(options.output, outer, async (locked, context) => {
    const { choice, selection } = await choose(parents, options, context);
    const isDefault = first.shard_rows === defaultShardRows(first.input_plan.rows);
    const origin: DatasetOrigin = {
      input_plan: {
        file: '(selection)',
        sha256: sha256(JSON.stringify([selection, options.splitting])),
        rows: choice.rows,
      },
      recipe: first.recipe,
      splitting: options.splitting ?? DEFAULT_SPLITTING,
      splits_from_plan: options.splitting ? undefined : true,
      shard_rows: options.shardRows ?? (isDefault ? defaultShardRows(choice.rows) : first.shard_rows),
      license,
      selection,
    };
    const pending = await writeChosen(
      { parents, choice, layout, shardRows: origin.shard_rows, locked },
      options,
      context,
    );
    return completeDataset(
      locked,
      { origin, extraColumns: layout.extraColumns, rejectedRows: 0, rejections: [] },
      pending,
    );
  });
}
