// Work that ends early, or fails in places, still gives the figures that it has.

import type { Log } from './context.js';
import { isSystemError, RunError } from './errors.js';
import { plural } from './text.js';

const WARNINGS = 5;
/** After this many failures in a row the work stops, since the engine itself must be broken. */
const MOST_IN_A_ROW = 10;

/** With a `failure`, the result covers only a part of the work. */
export interface PartialResult<T> {
  result: T;
  failure: unknown;
}

/** The interruption or the failure that ended `work`, if any did. Bad input and bugs are thrown on. */
export async function failureOf(work: Promise<unknown>, signal: AbortSignal): Promise<unknown> {
  try {
    await work;
    return undefined;
  } catch (error) {
    if (signal.aborted) return signal.reason;
    if (error instanceof RunError || isSystemError(error)) return error;
    throw error;
  }
}

/** An engine cannot search one position. It may still do the others. */
export class PositionError extends RunError {}

export function orPositionError<T>(work: Promise<T>): Promise<T | PositionError> {
  return work.catch((error: unknown) => (error instanceof PositionError ? error : Promise.reject(error)));
}

/** Counts the rows or games that are left out for a `PositionError`. */
export class FailureCount {
  count = 0;
  private inARow = 0;
  private first: PositionError | undefined;

  constructor(
    private readonly unit: 'row' | 'game',
    private readonly log: Log,
  ) {}

  /** Takes the outcomes in the order of the input. */
  succeeded<T>(outcome: T | PositionError): outcome is T {
    if (!(outcome instanceof PositionError)) {
      this.inARow = 0;
      return true;
    }
    this.first ??= outcome;
    if (++this.count <= WARNINGS) this.log.warn(outcome.message);
    if (++this.inARow === MOST_IN_A_ROW) throw outcome;
    return false;
  }

  get error(): RunError | undefined {
    const advice = 'The same command tries only those again';
    return (
      this.first &&
      new RunError(`the engine failed on ${plural(this.count, this.unit)}. ${advice}.\n${this.first.message}`)
    );
  }
}
