// What `plan` says when it is done.

import type { Log } from '../../context.js';
import type { PlanOptions } from '../../sampling/options.js';
import type { PlanSummary } from '../../sampling/plan.js';
import type { Shortfall } from '../../sampling/sampler.js';
import { describeHoldout } from '../../splits/holdout.js';
import { formatCount, plural, printable, shellWord } from '../../text.js';
import { describeGames, whyNoGames } from '../options/games.js';
import type { Output } from '../session.js';

function describeShortfall({ source_category, phase, min_elo, wanted, found }: Shortfall): string {
  const stratum = [source_category, phase, min_elo === null ? null : `ratings from ${min_elo}`]
    .filter(Boolean)
    .join(', ');
  return `  ${stratum || 'all'}: only ${formatCount(found)} of ${plural(wanted, 'row')}`;
}

function describePlan({ output, chess960, keep }: PlanOptions, summary: PlanSummary): string[] {
  if (!summary.rows) return ['No position qualified, so no plan was written.'];
  const { kept_rows, blank_rows } = summary;
  const list = (counts: Record<string, number>): string =>
    Object.entries(counts)
      .map(([name, count]) => `${printable(name)} ${formatCount(count)}`)
      .join(', ');
  return [
    `${output}: ${plural(summary.rows, 'row')}${keep ? `, ${formatCount(kept_rows ?? 0)} of them from ${keep}` : ''}`,
    ...(['splits', 'phases', 'sources'] as const)
      .filter((key) => Object.keys(summary[key]).length)
      .map((key) => `  ${`${key}:`.padEnd(8)} ${list(summary[key])}`),
    ...(blank_rows
      ? [`  and ${plural(blank_rows, 'blank row')} for those that were rejected, so that the others keep their numbers`]
      : []),
    describeHoldout(summary.holdout),
    'Label it with:',
    `  gen-policy --input-plan ${shellWord(output)}${chess960 ? ' --chess960' : ''}${blank_rows ? ' --skip-invalid' : ''}`,
  ];
}

function describeExcluded({ excluded_rows = 0, excluded_games = 0, excluded_history_rows }: PlanSummary): string {
  const history = excluded_history_rows ? `, and ${plural(excluded_history_rows, 'row')} for their history` : '';
  return `--exclude left out ${plural(excluded_games, 'whole game')} and ${plural(excluded_rows, 'other position')}${history}.`;
}

function adviceWithoutRows(summary: PlanSummary): string {
  const { games_read, positions_read, positions_invalid, excluded_rows, excluded_games, excluded_history_rows } =
    summary;
  if (excluded_rows || excluded_games || excluded_history_rows)
    return `${describeExcluded(summary)} Give other sources.`;
  if (games_read || positions_read > positions_invalid) return 'Loosen the filters, or give other sources.';
  return positions_read ? 'Correct the rows.' : 'The sources hold no games.';
}

export function planOutput(options: PlanOptions, summary: PlanSummary, log: Log): Output {
  const { rows, shortfalls, positions_read, positions_invalid, excluded_rows, shared_positions } = summary;
  if (shared_positions) {
    log.warn(
      `--keep-duplicates puts ${plural(shared_positions, 'position')} into more than one split, so held-out figures will flatter a model that memorises. \`gen-policy select --keep-duplicates\` removes them from the held-out splits.`,
    );
  }
  if (rows && shortfalls.length) {
    const lines = shortfalls.map(describeShortfall).join('\n');
    log.warn(`the input cannot fill the quota:\n${lines}\nAdd games, raise --per-game or lower --rows.`);
  }
  if (!rows) log.warn(`no position qualified. ${whyNoGames(summary) ?? adviceWithoutRows(summary)}`);
  const lines = [
    ...(summary.games_read || !(positions_read || options.keep) ? describeGames(summary) : []),
    ...(positions_read
      ? [`Listed positions: ${formatCount(positions_read)} read, ${formatCount(positions_invalid)} invalid`]
      : []),
    ...(excluded_rows === undefined ? [] : [describeExcluded(summary)]),
    ...describePlan(options, summary),
  ];
  return { json: { output: rows ? options.output : null, ...summary }, text: lines.join('\n'), exitCode: rows ? 0 : 2 };
}
