// What a selection holds out, from its flags and its parents.

import type { Log } from '../../context.js';
import { playerReader } from '../../dataset/plan-rows.js';
import { InputError } from '../../errors.js';
import { type TestSets, warnOfPlayers } from '../../games/test-sets.js';
import type { SplitRule } from '../../splits/deal.js';
import type { Holdout } from '../../splits/holdout.js';
import { hasExclusion, inheritHoldout, whyIdsDiffer } from '../../splits/inherit.js';
import { parentOf } from '../../store/parents.js';
import { plural } from '../../text.js';
import type { Choice } from './choose.js';
import type { Parents } from './parents.js';

export async function holdoutOfSelection(
  { all }: Parents,
  asked: Partial<SplitRule>,
  testSets: TestSets | undefined,
  log: Log,
): Promise<Holdout> {
  const excluded = testSets?.records ?? [];
  const parents = all.map(({ folder, manifest }) => ({
    ...parentOf(folder, manifest),
    players: playerReader(folder, manifest),
  }));
  const holdout = await inheritHoldout(parents, { asked, deals: asked.splits ? 'all' : 'none', excluded });
  if (!testSets) return holdout;
  const unchecked = parents.filter((parent) => !excluded.every((one) => hasExclusion(parent, one)));
  const otherIds = whyIdsDiffer(unchecked, testSets.parents);
  if (otherIds)
    throw new InputError(
      `${otherIds} Exclude it with \`gen-policy plan GAMES --exclude\`, and label that plan with --reuse.`,
    );
  warnOfPlayers(testSets, holdout, log);
  return holdout;
}

/** Whether one parent's given splits contradict another's shares shows only in their rows. */
export function refuseDisagreement({ all }: Parents, { splits, given_splits }: Holdout, { leftOut }: Choice): void {
  if (all.length < 2 || !splits || !given_splits || !leftOut.game_in_two_splits) return;
  throw new InputError(
    `these datasets disagree: one has games in an earlier split than another, which holds out ${plural(leftOut.game_in_two_splits, 'row')} of them. ` +
      'Deal all rows anew with --splits, or give the held-out rows to --exclude.',
  );
}
