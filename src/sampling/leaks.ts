import { setImmediate } from 'node:timers/promises';
import { withoutClocks } from '../chess/position.js';
import { InputError, must } from '../errors.js';
import { DistinctCounter } from '../io/spill.js';
import { plural, quote } from '../text.js';
import { FEN, GAME, SPLIT } from './candidate.js';
import type { Sampler } from './sampler.js';

function gameOfRow(sampler: Sampler, row: number): string | undefined {
  let first = 0;
  for (const batch of sampler.rows()) {
    if (row < first + batch.length) return String(batch[row - first]?.[GAME]);
    first += batch.length;
  }
  return undefined;
}

/** Refuses chosen rows that put one game into two splits, as two sources can. Labelling would refuse that plan. */
export async function refuseLeaks(sampler: Sampler, signal: AbortSignal): Promise<void> {
  const games = new DistinctCounter();
  try {
    let row = 0;
    for (const batch of sampler.rows()) {
      for (const cells of batch) games.add(String(cells[GAME]), String(cells[SPLIT]), row++);
      // Lets signals through.
      await setImmediate(undefined, { signal });
    }
    const { count, example } = (await games.count(signal)).overlap;
    if (!example) return;
    const places = example.rows.map((at, side) => `${example.groups[side]} in ${sampler.sourceOf(at)}`);
    throw new InputError(
      `${plural(count, 'game')} would leak, being in two splits. The first is ` +
        `${quote(must(gameOfRow(sampler, example.rows[0])))}: ${places.join(', and ')}.\n` +
        'No plan was written. Use the --splits and --split-seed that the lists were made with, or remove their split column.',
    );
  } finally {
    games.close();
  }
}

/** Positions, clocks aside, that are in more than one split. */
export async function countSharedPositions(sampler: Sampler, signal: AbortSignal): Promise<number> {
  const positions = new DistinctCounter();
  try {
    for (const batch of sampler.rows()) {
      await setImmediate(undefined, { signal });
      for (const cells of batch) positions.add(withoutClocks(String(cells[FEN])), String(cells[SPLIT]), 0);
    }
    return (await positions.count(signal)).overlap.count;
  } finally {
    positions.close();
  }
}
