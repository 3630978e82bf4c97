import { InvalidArgumentError } from 'commander';

/** Also takes `10_000`, `10,000`, `1e6`, `100k` and `2M`. */
export function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    const [, digits, suffix = ''] =
      /^(-?\d+(?:\.\d+)?(?:e\d+)?)([km]?)$/i.exec(text.replace(/[_,](?=\d{3})/g, '')) ?? [];
    const value = Number(suffix ? `${digits}e${suffix.toLowerCase() === 'k' ? 3 : 6}` : digits);
    if (Number.isInteger(value) && value >= min && value <= max) return value;
    throw new InvalidArgumentError(
      `Give a whole number from ${min} ${max === Number.MAX_SAFE_INTEGER ? 'up' : `to ${max}`}.`,
    );
  };
}

export function positiveNumber(text: string): number {
  const value = Number(text);
  if (Number.isFinite(value) && value > 0) return value;
  throw new InvalidArgumentError('Give a number above 0.');
}

/** Three relative sizes, such as `96,2,2`. */
export function threeShares(text: string): number[] {
  const shares = text.split(',').map((part) => (part.trim() ? Number(part) : Number.NaN));
  const isValid = shares.length === 3 && shares.every((share) => Number.isFinite(share) && share >= 0);
  if (isValid && shares.some(Boolean)) return shares;
  throw new InvalidArgumentError('Give three numbers with commas between them, not all 0.');
}

export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}
