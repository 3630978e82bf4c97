// `plan`: samples positions from games and position lists into a plan.

import { dirname, resolve } from 'node:path';
import { compareSplits } from '../chess/splits.js';
import { type JobContext, withProgress } from '../context.js';
import { InputError } from '../errors.js';
import { gamesIn } from '../games/read.js';
import type { GameReport } from '../games/report.js';
import { GameScan, type GameSource, scanWorkers } from '../games/scan.js';
import { findSourceFiles, type SourceFile, totalBytes } from '../games/sources.js';
import type { Cell } from '../io/columns.js';
import { makeFolder, writeDurably } from '../io/durable.js';
import { assertWritable, isParquet, statIfPresent } from '../io/files.js';
import { sha256OfFile } from '../io/hash.js';
import { compiledUrl } from '../io/package.js';
import { inspectParquet } from '../io/parquet-read.js';
import { encodeParquet, METADATA_KEY } from '../io/parquet-write.js';
import { displayName } from '../io/text-file.js';
import type { EngineChoice } from '../labeller/start.js';
import { type Candidate, planColumns } from '../sampling/candidate.js';
import { refuseLeaks } from '../sampling/leaks.js';
import { OwnColumns } from '../sampling/own-columns.js';
import type { Picking, PickSettings } from '../sampling/pick-thread.js';
import { type ListCounts, listCandidates } from '../sampling/position-list.js';
import { type Quotas, Sampler, type Shortfall } from '../sampling/sampler.js';
import { playGames } from '../sampling/self-play.js';
import { compareText, formatCount, quote } from '../text.js';

const SELF_PLAY = 'self-play';
const PLAN_MARK = '"plan_version":1';

export interface PlanOptions extends EngineChoice {
  output: string;
  sources: { path: string; category: string | undefined }[];
  selfPlay: number | undefined;
  maxGames: number | undefined;
  picking: Picking;
  quotas: Quotas;
}

type Tallies = Record<'splits' | 'phases' | 'sources', Record<string, number>>;

export interface PlanSummary extends GameReport, ListCounts, Tallies {
  rows: number;
  shortfalls: Shortfall[];
}

export type Source = SourceFile & { category: string | undefined };

const categoryOf = ({ category, kind }: Source): string => category ?? (kind === 'positions' ? 'positions' : 'games');

async function refuseBadOutput({ output, sources }: PlanOptions): Promise<void> {
  if (!/\.(parquet|pq)$/i.test(output))
    throw new InputError(`a plan is written as Parquet, so --output ${output} must end in .parquet.`);
  if (statIfPresent(output)) {
    const isOurs =
      (await isParquet(output)) && (await inspectParquet(output)).metadata.get(METADATA_KEY)?.includes(PLAN_MARK);
    if (!isOurs || sources.some(({ path }) => resolve(path) === resolve(output))) {
      throw new InputError(
        `${output} is ${isOurs ? 'also a source' : 'not a plan that this command wrote'}. Choose another --output.`,
      );
    }
  }
  assertWritable(dirname(output));
}

function refuseBadShares({ quotas, selfPlay }: PlanOptions, sources: Source[]): void {
  if (!quotas.categories) return;
  const present = new Set([...sources.map(categoryOf), ...(selfPlay ? [SELF_PLAY] : [])]);
  const odd = [...present, ...quotas.categories.keys()].find(
    (name) => present.has(name) !== quotas.categories?.has(name),
  );
  if (odd === undefined) return;
  throw new InputError(
    `--shares must name just the sources' categories (${[...present].join(', ')}), but ${quote(odd)} is on one side only.`,
  );
}

async function writePlan(
  { output, picking }: PlanOptions,
  sampler: Sampler,
  own: OwnColumns,
  total: number,
  context: JobContext,
): Promise<Tallies> {
  const { columns } = own;
  const counted = ['split', 'phase', 'source_category'].map((name) => ({
    place: columns.findIndex((column) => column.name === name),
    counts: new Map<string, number>(),
  }));
  const replaced = statIfPresent(output) && (await sha256OfFile(output, context.signal));
  await makeFolder(dirname(output));
  const { sha256 } = await withProgress(context, { title: 'Writing plan', unit: 'rows', total }, async (progress) => {
    async function* rows(): AsyncGenerator<Cell[][]> {
      for await (const batch of progress.track(sampler.rows())) {
        for (const row of batch)
          for (const { place, counts } of counted)
            counts.set(String(row[place]), (counts.get(String(row[place])) ?? 0) + 1);
        yield batch;
      }
    }
    const metadata = { plan_version: 1, chess960: picking.filters.chess960 === true };
    const cell = (row: Cell[], column: number): Cell => own.cellOf(row, column);
    return writeDurably(output, encodeParquet({ columns, metadata, cell, rowGroupRows: 16_384 }, rows()));
  });
  if (replaced && replaced !== sha256) {
    context.log.warn(
      `${output} held a different plan, which is now replaced. To resume or repair a dataset of that one, sample it again.`,
    );
  }
  const [splits = {}, phases = {}, sources = {}] = counted.map(({ counts }, index) =>
    Object.fromEntries([...counts].sort((a, b) => (index ? compareText : compareSplits)(a[0], b[0]))),
  );
  return { splits, phases, sources };
}

/** The files to sample from. A bad --output or --shares is refused here, before any is read. */
export async function findSources(options: PlanOptions, { log }: JobContext): Promise<Source[]> {
  await refuseBadOutput(options);
  const sources: Source[] = [];
  for (const { path, category } of options.sources) {
    for (const file of await findSourceFiles(path, log, (file) => resolve(file) === resolve(options.output)))
      sources.push({ ...file, category });
  }
  refuseBadShares(options, sources);
  return sources;
}

/** Writes nothing if no position qualifies, or if a source is damaged. */
export async function makePlan(sources: Source[], options: PlanOptions, context: JobContext): Promise<PlanSummary> {
  const { picking } = options;
  const { signal } = context;
  const workers = await scanWorkers(options.workers);
  const scan = new GameScan<PickSettings, Candidate[]>(
    compiledUrl('sampling/pick-thread.js'),
    workers,
    options.maxGames ?? Infinity,
  );
  const sampler = new Sampler(options.quotas);
  const lists = {
    counts: { positions_read: 0, positions_invalid: 0 },
    own: new OwnColumns(planColumns(picking.history)),
  };
  const sample = (games: GameSource, category: string, filters = picking.filters): Promise<void> =>
    scan.run(
      games,
      () => ({ ...picking, filters, category, thresholds: sampler.thresholds() }),
      (kept) => sampler.add(kept.flatMap((game) => game.product)),
      signal,
    );
  try {
    await withProgress(context, { title: 'Reading', unit: 'bytes', total: totalBytes(sources) }, async (progress) => {
      const onRead = (bytes: number): void => progress.advance(bytes, `${formatCount(scan.gamesRead)} games`);
      for (const source of sources) {
        sampler.beginSource(displayName(source.path));
        if (source.kind === 'positions') {
          for await (const batch of listCandidates(source, source.category, picking, lists, context))
            sampler.add(batch);
          onRead(source.bytes ?? 0);
        } else if (!scan.isFull) await sample(gamesIn(source, onRead, signal), categoryOf(source));
      }
    });
    if (options.selfPlay) {
      // Engine games have no rating, clock or termination to be filtered by.
      const filters = { chess960: picking.filters.chess960 };
      scan.maxGames = Infinity;
      sampler.beginSource(SELF_PLAY);
      await playGames(options.selfPlay, picking.seed, options, context, (batch) =>
        sample({ name: SELF_PLAY, hasRows: true, batches: [batch] }, SELF_PLAY, filters),
      );
    }
    const games = await scan.result(context);
    const { rows, shortfalls } = await sampler.choose(signal);
    // A game's split follows from its id, so only a list can give it another.
    if (lists.counts.positions_read) await refuseLeaks(sampler, signal);
    const tallies = rows
      ? await writePlan(options, sampler, lists.own, rows, context)
      : { splits: {}, phases: {}, sources: {} };
    return { ...games, ...lists.counts, rows, ...tallies, shortfalls };
  } finally {
    sampler.close();
    await scan.close();
  }
}
