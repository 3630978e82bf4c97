import { setImmediate } from 'node:timers/promises';
import { withoutClocks } from '../chess/position.js';
import { InputError, must } from '../errors.js';
import type { Column } from '../io/columns.js';
import { DistinctCounter } from '../io/spill.js';
import type { SplitRule } from '../splits/deal.js';
import { playerKey } from '../splits/identity.js';
import { plural, quote } from '../text.js';
import { FEN, GAME, SPLIT } from './candidate.js';
import type { Sampler } from './sampler.js';

function cellOfRow(sampler: Sampler, row: number, column: number): string | undefined {
  let first = 0;
  for (const batch of sampler.rows()) {
    if (row < first + batch.length) return String(batch[row - first]?.[column]);
    first += batch.length;
  }
  return undefined;
}

/** Refuses chosen rows that put a game or a player into two splits, as two lists can. */
export async function refuseLeaks(
  sampler: Sampler,
  unit: SplitRule['split_by'],
  columns: readonly Column[],
  signal: AbortSignal,
): Promise<void> {
  const checks = [
    { noun: 'game', column: GAME, keyOf: (id: string): string => id },
    { noun: 'player', column: columns.findIndex(({ name }) => name === 'player'), keyOf: playerKey },
  ];
  for (const { noun, column, keyOf } of checks.slice(0, unit === 'player' ? 2 : 1)) {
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
      const { count, example } = (await counter.count(signal)).overlap;
      if (!example) continue;
      const places = example.rows.map((at, side) => `${example.groups[side]} in ${sampler.sourceOf(at)}`);
      throw new InputError(
        `${plural(count, noun)} would leak, being in two splits. The first is ` +
          `${quote(must(cellOfRow(sampler, example.rows[0], column)))}: ${places.join(', and ')}.\n` +
          'No plan was written. Use the --splits and --split-seed that the lists were made with, or remove their split column.',
      );
    } finally {
      counter.close();
    }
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
