// `plan`: samples positions from games and position lists into a plan.

import { type JobContext, withProgress } from '../context.js';
import type { GameReport } from '../games/report.js';
import { GameScan, scanWorkers } from '../games/scan.js';
import { readTestSets } from '../games/test-sets.js';
import type { Cell } from '../io/columns.js';
import { compiledUrl } from '../io/package.js';
import { DEFAULT_SPLITTING } from '../splits/deal.js';
import { type Holdout, ruleOf } from '../splits/holdout.js';
import { Drawing } from './drawing.js';
import { membersOf, settleHoldout } from './holdout.js';
import { countSharedPositions, refuseLeaks } from './leaks.js';
import type { PlanOptions, Source } from './options.js';
import type { Picking } from './pick-thread.js';
import type { ListCounts } from './position-list.js';
import { recordSettings, recordSources } from './record.js';
import { restorePlan } from './restore.js';
import type { Shortfall } from './sampler.js';
import { openList, openOldPlan, type StoredRows } from './stored-rows.js';
import { NO_TALLIES, type Tallies, writePlan } from './write.js';

/** Each of these is there only with the flag that it reports on. */
interface FlagCounts {
  kept_rows?: number | undefined;
  blank_rows?: number | undefined;
  /** For their position. */
  excluded_rows?: number | undefined;
  excluded_games?: number | undefined;
  excluded_history_rows?: number | undefined;
  shared_positions?: number | undefined;
}

export interface PlanSummary extends GameReport, ListCounts, Tallies, FlagCounts {
  rows: number;
  shortfalls: Shortfall[];
  holdout: Holdout;
}

const NOTHING_READ = {
  games_read: 0,
  games_kept: 0,
  games_rejected: {},
  rejected_examples: {},
  positions_read: 0,
  positions_invalid: 0,
};

/** There is nothing to draw and nothing to exclude. */
const isRestoring = ({ keep, sources, selfPlay, exclude }: PlanOptions): boolean =>
  keep !== undefined && !sources.length && !selfPlay && !exclude.length;

/** Writes nothing if no position qualifies, or if a source is damaged. */
export async function makePlan(sources: Source[], options: PlanOptions, context: JobContext): Promise<PlanSummary> {
  const { signal } = context;
  const chess960 = options.picking.filters.chess960 === true;
  const old = options.keep === undefined ? undefined : await openOldPlan(options.keep, chess960, context);
  const lists = new Map<Source, StoredRows>();
  for (const source of sources)
    if (source.kind === 'positions') lists.set(source, await openList(source, chess960, context));
  const stored = [...(old ? [old] : []), ...lists.values()];
  const testSets = await readTestSets(options.exclude, chess960, context);
  const holdout = await settleHoldout(stored, sources, options, testSets, context);
  const rule = { ...(ruleOf(holdout) ?? DEFAULT_SPLITTING), split_by: holdout.split_by ?? 'game' };
  if (old && isRestoring(options)) {
    const { rows } = old.record;
    const tallies = rows ? await restorePlan(old, { rule, holdout }, options, context) : NO_TALLIES;
    const blank_rows = old.range.end - old.range.first - rows;
    return { ...NOTHING_READ, rows, ...tallies, shortfalls: [], holdout, kept_rows: rows, blank_rows };
  }
  const hasGames = sources.length > lists.size || options.selfPlay !== undefined;
  const picking: Picking = {
    ...options.picking,
    namesPlayers: options.picking.namesPlayers || rule.split_by === 'player',
    rule,
    testSet: testSets?.testSet,
    stored: hasGames ? await membersOf(stored, rule) : undefined,
  };
  const workers = await scanWorkers(options.workers);
  const module = compiledUrl('sampling/pick-thread.js');
  const drawing = new Drawing(options, picking, new GameScan(module, workers, options.maxGames ?? Infinity), context);
  const { sampler, scan, gate, own } = drawing;
  try {
    if (old) await drawing.keep(old);
    await drawing.read(sources, lists, old && lists.size ? await membersOf([old], rule) : undefined);
    const self_play = options.selfPlay ? await drawing.play(options.selfPlay) : undefined;
    if (holdout.game_ids && drawing.hasRespelledGames) holdout.game_ids = 'respelled_moves';
    const games = await scan.result(context);
    const { rows, shortfalls } = await sampler.choose(signal);
    // A game's split follows from its id or its players, so only a list can give it another.
    if (lists.size) await refuseLeaks(sampler, rule.split_by, own.columns, signal);
    let tallies = NO_TALLIES;
    if (rows) {
      const task = { title: 'Hashing sources', unit: 'bytes', total: undefined } as const;
      const hashed = await withProgress(context, task, () =>
        recordSources(options, sources, drawing.isCutShort, signal),
      );
      const sampling = { ...recordSettings(options, holdout), sources: hashed, self_play, kept: old?.record };
      const cell = (row: Cell[], column: number): Cell => own.cellOf(row, column);
      const layout = { columns: own.columns, chess960, sampling, holdout, cell };
      tallies = await writePlan(options.output, layout, { batches: sampler.rows(), total: rows }, context);
    }
    return {
      ...games,
      ...drawing.counts,
      rows,
      ...tallies,
      shortfalls,
      holdout,
      kept_rows: old && sampler.keptRows,
      ...(testSets && {
        excluded_rows: gate.excludedRows.position,
        excluded_games: (games.games_rejected.excluded_game ?? 0) + gate.excludedGames.size,
        excluded_history_rows: gate.excludedRows.history,
      }),
      shared_positions: picking.keepDuplicates ? await countSharedPositions(sampler, signal) : undefined,
    };
  } finally {
    sampler.close();
    await scan.close();
  }
}
