/** A failure that the user can act on. Its message is the whole report, so no stack trace is shown. */
export class ExpectedError extends Error {}

/** Bad usage or bad input. */
export class InputError extends ExpectedError {
  override name = 'InputError';
}

/** A file of a kind that cannot be read, as opposed to a damaged one. */
export class FormatError extends InputError {
  /** `reason` goes on from the file's name, and ends with the way out. */
  constructor(
    path: string,
    readonly reason: string,
  ) {
    super(`${path} ${reason}.`);
  }
}

/** The input was fine, but the work could not be done. */
export class RunError extends ExpectedError {
  override name = 'RunError';
}

export type Result<T> = { ok: true; value: T } | { ok: false; reason: string };

export const ok = <T>(value: T): Result<T> => ({ ok: true, value });
export const fail = (reason: string): Result<never> => ({ ok: false, reason });

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function isSystemError(error: unknown): error is NodeJS.ErrnoException {
  return error instanceof Error && 'syscall' in error && error.syscall !== undefined;
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && 'code' in error && codes.includes(String(error.code));
}

/** For lookups that cannot miss unless there is a bug. */
export function must<T>(value: T | undefined | null): T {
  if (value === undefined || value === null) throw new Error('a value that must exist is missing');
  return value;
}
