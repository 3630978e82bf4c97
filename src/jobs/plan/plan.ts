// `plan`: samples positions from games and position lists into a plan.

import { type JobContext, type Log, withProgress } from '../../context.js';
import { readPositionSet } from '../../games/position-set.js';
import type { GameReport } from '../../games/report.js';
import { GameScan, scanWorkers } from '../../games/scan.js';
import type { Cell } from '../../io/columns.js';
import { compiledUrl } from '../../io/package.js';
import { Gate } from '../../sampling/gate.js';
import { countSharedPositions, refuseLeaks } from '../../sampling/leaks.js';
import { type OldPlan, openOldPlan } from '../../sampling/old-plan.js';
import type { ListCounts } from '../../sampling/position-list.js';
import type { Shortfall } from '../../sampling/sampler.js';
import type { InputRecord } from '../../store/provenance.js';
import { plural, printable } from '../../text.js';
import { Drawing } from './drawing.js';
import type { PlanOptions, Source } from './options.js';
import { recordSettings, recordSources } from './record.js';
import { restorePlan } from './restore.js';
import { NO_TALLIES, type Tallies, writePlan } from './write.js';

export interface PlanSummary extends GameReport, ListCounts, Tallies {
  rows: number;
  shortfalls: Shortfall[];
  /** Each of these is there only with the flag that it reports on. */
  kept_rows?: number | undefined;
  blank_rows?: number | undefined;
  excluded_rows?: number | undefined;
  shared_positions?: number | undefined;
}

/** A test set that was kept out of the old rows would come back with the new ones. */
function warnOfLostExclusions({ path, excluded }: OldPlan, now: readonly InputRecord[], log: Log): void {
  const lost = excluded.filter(({ sha256 }) => !now.some((input) => input.sha256 === sha256));
  const names = printable(lost.map(({ file }) => file).join(', '));
  if (lost.length) log.warn(`${path} excluded ${names}, but new rows may have those positions. Give --exclude again.`);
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
  const { picking, keep, exclude } = options;
  const { signal } = context;
  const chess960 = picking.filters.chess960 === true;
  const old = keep === undefined ? undefined : await openOldPlan(keep, chess960, picking.splitting, context);
  if (old && isRestoring(options)) {
    const { rows } = old.record;
    const tallies = rows ? await restorePlan(old, options, context) : NO_TALLIES;
    const blank_rows = old.range.end - old.range.first - rows;
    return { ...NOTHING_READ, rows, ...tallies, shortfalls: [], kept_rows: rows, blank_rows };
  }
  const exclusion = exclude.length ? await readPositionSet(exclude, chess960, context) : undefined;
  const gate = new Gate(picking, exclusion?.keys);
  const workers = await scanWorkers(options.workers);
  const module = compiledUrl('sampling/pick-thread.js');
  const drawing = new Drawing(options, gate, new GameScan(module, workers, options.maxGames ?? Infinity), context);
  const { sampler, scan, lists } = drawing;
  try {
    if (old) await drawing.keep(old);
    if (gate.excluded.kept) context.log.warn(`--exclude drops ${plural(gate.excluded.kept, 'row')} of ${keep} too.`);
    if (old) warnOfLostExclusions(old, exclusion?.inputs ?? [], context.log);
    await drawing.read(sources);
    const self_play = options.selfPlay ? await drawing.play(options.selfPlay) : undefined;
    const games = await scan.result(context);
    const { rows, shortfalls } = await sampler.choose(signal);
    // A game's split follows from its id, so only a list can give it another.
    if (lists.counts.positions_read) await refuseLeaks(sampler, signal);
    let tallies = NO_TALLIES;
    if (rows) {
      const task = { title: 'Hashing sources', unit: 'bytes', total: undefined } as const;
      const hashed = await withProgress(context, task, () =>
        recordSources(options, sources, drawing.isCutShort, signal),
      );
      const sampling = {
        ...recordSettings(options),
        sources: hashed,
        self_play,
        kept: old?.record,
        excluded: exclusion?.inputs ?? [],
      };
      const cell = (row: Cell[], column: number): Cell => lists.own.cellOf(row, column);
      const layout = { columns: lists.own.columns, chess960, sampling, cell };
      tallies = await writePlan(options.output, layout, { batches: sampler.rows(), total: rows }, context);
    }
    return {
      ...games,
      ...lists.counts,
      rows,
      ...tallies,
      shortfalls,
      kept_rows: old && sampler.keptRows,
      excluded_rows: exclusion && gate.excluded.offered + gate.excluded.kept,
      shared_positions: picking.keepDuplicates ? await countSharedPositions(sampler, signal) : undefined,
    };
  } finally {
    sampler.close();
    await scan.close();
  }
}
