// `plan`: samples positions from games and position lists into a plan.

import type { JobContext, Log } from '../context.js';
import { InputError } from '../errors.js';
import type { GameReport } from '../games/explain.js';
import { GameScan } from '../games/scan.js';
import { readTestSets, type TestSets } from '../games/test-sets.js';
import { DEFAULT_SPLITTING, SPLIT_FLAGS } from '../splits/assign.js';
import { type Holdout, ruleOf } from '../splits/holdout.js';
import { inheritHoldout } from '../splits/inherit.js';
import type { Sampling } from '../store/provenance.js';
import { sampledColumns } from './candidate.js';
import { CandidateCollector } from './collect.js';
import { countSharedPositions, refuseLeaks } from './leaks.js';
import type { PlanOptions, PlanSource } from './options.js';
import type { Offers, PickSettings } from './pick-thread.js';
import { Sampler, type Shortfall } from './sampler.js';
import { openList, openOldPlan, type StoredRows } from './stored-rows.js';
import { NO_TALLIES, recordOptions, recordSources, restorePlan, type Tallies, writePlan } from './write.js';
export interface PlanSummary extends GameReport, Tallies {
  positions_read: number;
  positions_invalid: number;
  rows: number;
  shortfalls: Shortfall[];
  holdout: Holdout;
  // Each of the rest is there only with the flag that it reports on.
  kept_rows?: number;
  blank_rows?: number;
  /** For their position. */
  excluded_rows?: number;
  excluded_games?: number;
  excluded_history_rows?: number;
  shared_positions?: number;
}

const NO_GAMES: GameReport = { games_read: 0, games_kept: 0, games_rejected: {}, rejected_examples: {} };

/** What the new plan holds out. `stored` are the old plan and the position lists. */
async function settleHoldout(
  stored: readonly StoredRows[],
  hasGames: boolean,
  { asked, selfPlay }: PlanOptions,
  testSets: TestSets | undefined,
  log: Log,
): Promise<Holdout> {
  const unsplit = stored.find(({ givesAllSplits }) => !givesAllSplits);
  const parents = stored.flatMap((one) => one.parents);
  const assigns = hasGames || selfPlay || unsplit ? 'new' : 'none';
  const holdout = await inheritHoldout(parents, { asked, assigns, excluded: testSets?.records ?? [] });
  if (holdout.split_by === 'player' && unsplit) {
    throw new InputError(
      `only games can be split by player, and ${unsplit.path} is a position list. Give its games, or make it a plan of its own. ` +
        'If it has a player column, label it and use `gen-policy select --splits 96,2,2 --split-by player`.',
    );
  }
  if (holdout.split_by === 'player' && !hasGames && !stored.length)
    throw new InputError('self-play games have no players to split by. Leave out --split-by.');
  if (assigns === 'none' && !holdout.splits)
    log.noEffect(SPLIT_FLAGS, `on ${stored[0]?.path}, which gives every row its split`);
  return unsplit ? { ...holdout, game_ids: undefined } : holdout;
}

/** Filters are not inherited, since other games may be the very reason to grow a plan. */
function warnOfLostFilters({ path, sampling }: StoredRows, { filters }: Pick<Sampling, 'filters'>, log: Log): void {
  const lost = Object.keys(sampling?.filters ?? {}).filter((name) => name !== 'max_games' && !(name in filters));
  const flags = lost.map((name) => `--${name.replaceAll('_', '-')}`).join(', ');
  if (flags) log.warn(`${path} was drawn with ${flags}, and the new rows are not. For like rows, give the same again.`);
}

/** Writes nothing if no position qualifies, or if a source is damaged. */
export async function makePlan(sources: PlanSource[], given: PlanOptions, context: JobContext): Promise<PlanSummary> {
  const { output, chess960, keep, selfPlay } = given;
  const { log, signal } = context;
  const old = keep === undefined ? undefined : await openOldPlan(keep, chess960, context);
  // New rows get the columns that the old ones have.
  const oldHas = (column: string): boolean => old?.extraColumns.some(({ name }) => name === column) ?? false;
  const options = {
    ...given,
    ...(oldHas('history') && { history: true }),
    ...(oldHas('player') && { namePlayers: true }),
  };
  const lists = new Map<PlanSource, StoredRows>();
  for (const source of sources)
    if (source.kind === 'positions') lists.set(source, await openList(source, chess960, context));
  const stored = [...(old ? [old] : []), ...lists.values()];
  const testSets = await readTestSets(options.exclude ?? [], chess960, context);
  const holdout = await settleHoldout(stored, sources.length > lists.size, options, testSets, log);
  const rule = { ...(ruleOf(holdout) ?? DEFAULT_SPLITTING), split_by: holdout.split_by ?? 'game' };

  if (old && !sources.length && !selfPlay && !testSets) {
    const { rows } = old.record;
    const tallies = rows ? await restorePlan(output, old, rule, { chess960, holdout }, context) : NO_TALLIES;
    const blank_rows = old.range.end - old.range.first - rows;
    const read = { ...NO_GAMES, positions_read: 0, positions_invalid: 0 };
    return { ...read, rows, ...tallies, shortfalls: [], holdout, kept_rows: rows, blank_rows };
  }

  if (old && sources.length > lists.size) warnOfLostFilters(old, recordOptions(options, holdout), log);
  const settings = { ...options, rule, testSet: testSets?.testSet, columns: sampledColumns(options, rule) };
  const scan = await GameScan.start<PickSettings, Offers>('sampling/pick-thread.js', options, context);
  const sampler = new Sampler(options);
  try {
    const collector = new CandidateCollector(settings, sampler, scan, context);
    await collector.read(sources, lists, old);
    const isCutShort = scan.isFull;
    const self_play = selfPlay ? await collector.play(selfPlay) : undefined;
    if (holdout.game_ids && collector.hasRespelledGames) holdout.game_ids = 'respelled_moves';
    const games = await scan.result();
    const { rows, shortfalls } = await sampler.choose(signal);
    // A game's split follows from its id or its players, so only a list can give it another.
    if (lists.size) await refuseLeaks(sampler, settings, signal);
    const { own, listCounts, excludedRows, excludedGames } = collector;
    let tallies = NO_TALLIES;
    if (rows) {
      const hashed = await recordSources(sources, isCutShort, context);
      const sampling = { ...recordOptions(options, holdout), sources: hashed, self_play, kept: old?.record };
      const layout = { columns: own.columns, chess960, sampling, holdout, cell: own.cellOf.bind(own) };
      tallies = await writePlan(output, layout, sampler.rows(), rows, context);
    }
    return {
      ...games,
      ...listCounts,
      rows,
      ...tallies,
      shortfalls,
      holdout,
      kept_rows: old && sampler.keptRows,
      ...(testSets && {
        excluded_rows: excludedRows.position,
        excluded_games: (games.games_rejected.excluded_game ?? 0) + excludedGames.size,
        excluded_history_rows: excludedRows.history,
      }),
      shared_positions: options.keepDuplicates ? await countSharedPositions(sampler, signal) : undefined,
    };
  } finally {
    sampler.close();
    await scan.close();
  }
}
