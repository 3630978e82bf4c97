// Looks for games, players and positions that the chosen rows put into more than one split.

import { setImmediate } from 'node:timers/promises';
import { withoutClocks } from '../chess/position.js';
import { InputError } from '../errors.js';
import { DistinctCounter, type SharedKeys } from '../io/spill.js';
import { playerKey } from '../splits/row-origin.js';
import { plural, quote } from '../text.js';
import type { PlanSettings } from './candidate.js';
import type { Sampler } from './sampler.js';

/** The places of these columns in every sampled plan. */
const [FEN, SPLIT, GAME] = [0, 1, 2];

async function sharedBySplits(
  sampler: Sampler,
  column: number,
  keyOf: (cell: string) => string,
  signal: AbortSignal,
): Promise<SharedKeys> {
  const counter = new DistinctCounter();
  try {
    let row = 0;
    for (const batch of sampler.rows()) {
      for (const cells of batch) {
        if (cells[column]) counter.add(keyOf(String(cells[column])), String(cells[SPLIT]), row);
        row++;
      }
      // Lets signals through.
      await setImmediate(undefined, { signal });
    }
    return (await counter.count(signal)).overlap;
  } finally {
    counter.close();
  }
}

/** Refuses chosen rows that put a game or a player into two splits, as two lists can. */
export async function refuseLeaks(
  sampler: Sampler,
  { rule, columns }: PlanSettings,
  signal: AbortSignal,
): Promise<void> {
  async function check(noun: string, column: number, keyOf: (cell: string) => string): Promise<void> {
    const { count, example } = await sharedBySplits(sampler, column, keyOf, signal);
    if (!example) return;
    const [first, second] = [sampler.rowAt(example.rows[0]), sampler.rowAt(example.rows[1])];
    throw new InputError(
      `${plural(count, noun)} would leak, being in two splits. The first is ${quote(String(first.cells[column]))}: ` +
        `${example.groups[0]} in ${first.source}, and ${example.groups[1]} in ${second.source}.\n` +
        'No plan was written. Use the --splits and --split-seed that the lists were made with, or remove their split column.',
    );
  }
  const player = columns.findIndex(({ name }) => name === 'player');
  await check('game', GAME, String);
  if (rule.split_by === 'player') await check('player', player, playerKey);
}

/** Positions, clocks aside, that are in more than one split. */
export async function countSharedPositions(sampler: Sampler, signal: AbortSignal): Promise<number> {
  return (await sharedBySplits(sampler, FEN, withoutClocks, signal)).count;
}
