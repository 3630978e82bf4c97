import type { Splitting } from '../chess/splits.js';
import type { Log } from '../context.js';
import { InputError } from '../errors.js';
import { type PlanCheck, withSplit } from '../plan/check.js';
import { Plan } from '../plan/plan.js';
import type { PlanRow, Rejection, RowRange } from '../plan-row.js';
import { formatCount, plural } from '../text.js';
import type { RunOptions } from './options.js';

/** A plan that has passed its check. */
export interface CheckedPlan {
  plan: Plan;
  findings: PlanCheck;
  splitting: Splitting;
}

export async function openPlan({ inputPlan, recipe }: RunOptions, signal: AbortSignal): Promise<Plan> {
  const plan = await Plan.open(inputPlan, recipe.chess960, signal);
  if (!recipe.search_played || plan.extraColumns.some(({ name }) => name === 'played_move')) return plan;
  throw new InputError(
    `${inputPlan} has no played_move column. Sample a plan with \`gen-policy plan\`, or leave out --search-played.`,
  );
}

export async function* readEntries(
  { plan, findings, splitting }: CheckedPlan,
  ranges: readonly RowRange[],
): AsyncGenerator<(PlanRow | Rejection)[]> {
  for await (const batch of plan.read(ranges)) {
    yield batch.map((row) => ('fen' in row ? withSplit(row, findings, splitting) : row));
  }
}

export function describePlan({ plan, findings }: CheckedPlan, log: Log): void {
  const { invalidRows, droppedRights } = findings;
  const { first, end } = findings.range;
  log.note(
    `Plan: ${plan.path}, ${plural(plan.rows, 'row')}${end - first < plan.rows ? `; this part has ${formatCount(end - first)}, from row ${first}` : ''}`,
  );
  for (const note of plan.notes) log.note(note);
  for (const warning of plan.warnings) log.warn(warning);
  if (invalidRows) log.warn(`${plural(invalidRows, 'invalid row')} will be set aside in rejected.jsonl.`);
  if (!droppedRights) return;
  log.warn(
    `castling rights without their king or rook at home were dropped in ${plural(droppedRights, 'row')}. ` +
      'If the plan is Chess960, add --chess960.',
  );
}
