// What a new plan holds out, from its flags and from the rows that it starts with.

import type { JobContext } from '../context.js';
import { InputError } from '../errors.js';
import { type TestSets, warnOfPlayers } from '../games/test-sets.js';
import { SPLIT_FLAGS, type Splitting } from '../splits/deal.js';
import type { Holdout } from '../splits/holdout.js';
import { originReader } from '../splits/identity.js';
import { haveIdsFromMoves, inheritHoldout } from '../splits/inherit.js';
import { MemberCollector, type Members } from '../splits/members.js';
import type { PlanOptions, Source } from './options.js';
import type { StoredRows } from './stored-rows.js';

/** `stored` are the old plan and the position lists. */
export async function settleHoldout(
  stored: readonly StoredRows[],
  sources: readonly Source[],
  { asked, selfPlay }: PlanOptions,
  testSets: TestSets | undefined,
  { log }: JobContext,
): Promise<Holdout> {
  const hasGames = sources.some(({ kind }) => kind !== 'positions');
  const unsplit = stored.find(({ givesAllSplits }) => !givesAllSplits);
  const parents = stored.flatMap((one) => one.parents);
  const deals = hasGames || selfPlay || unsplit ? 'new' : 'none';
  const holdout = await inheritHoldout(parents, { asked, deals, excluded: testSets?.records ?? [] });
  if (holdout.split_by === 'player' && unsplit) {
    throw new InputError(
      `only games can be split by player, and ${unsplit.path} is a position list. Give its games, or make it a plan of its own. ` +
        'If it has a player column, label it and use `gen-policy select --splits 96,2,2 --split-by player`.',
    );
  }
  if (holdout.split_by === 'player' && !hasGames && !stored.length)
    throw new InputError('self-play games have no players to split by. Leave out --split-by.');
  if (deals === 'none' && !holdout.splits)
    log.noEffect(SPLIT_FLAGS, `on ${stored[0]?.path}, which gives every row its split`);
  if (testSets) warnOfPlayers(testSets, holdout, log);
  return unsplit ? { ...holdout, game_ids: undefined } : holdout;
}

/** The games and players of these rows, which keep their splits when they come again. Undefined if there are none. */
export async function membersOf(stored: readonly StoredRows[], splitting: Splitting): Promise<Members | undefined> {
  if (!stored.length) return undefined;
  const collector = new MemberCollector();
  for (const { extraColumns, parents, rows } of stored) {
    const originOf = originReader(extraColumns.map(({ name }) => name));
    const hasIdsFromMoves = haveIdsFromMoves(parents);
    for await (const batch of rows(splitting))
      for (const row of batch) collector.addRow(originOf(row), hasIdsFromMoves);
  }
  return collector.finish();
}
