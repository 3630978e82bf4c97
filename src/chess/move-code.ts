// A move in UCI as a number of 15 bits. Codes sort as their texts do, and each text is made only once.

import type { Role, Square } from 'chessops/types';

/** In ASCII order. A code counts them from 1, since a move without one sorts first. */
export const PROMOTIONS = ['bishop', 'knight', 'queen', 'rook'] as const;
export const MOVE_CODES = 1 << 15;
/** Flipping these bits of a code mirrors the move's ranks. */
export const RANK_BITS = (7 << 9) | (7 << 3);
const PROMOTION_LETTERS = 'bnqr';
const [LETTER_A, DIGIT_1] = [97, 49];

/** Text sorts by file and then by rank, the other way round from a square's number. This swaps the two, either way. */
const transposed = (square: number): number => ((square & 7) << 3) | (square >> 3);

export function moveCode(from: Square, to: Square, promotion?: Role): number {
  const piece = promotion ? (PROMOTIONS as readonly Role[]).indexOf(promotion) + 1 : 0;
  return (transposed(from) << 9) | (transposed(to) << 3) | piece;
}

export const fromOfCode = (code: number): Square => transposed(code >> 9);
export const toOfCode = (code: number): Square => transposed((code >> 3) & 63);
export const promotionOfCode = (code: number): Role | undefined => (code & 7 ? PROMOTIONS[(code & 7) - 1] : undefined);

function codeOfLetters(fromFile: number, fromRank: number, toFile: number, toRank: number, promotion: number): number {
  const [a, b, c, d] = [fromFile - LETTER_A, fromRank - DIGIT_1, toFile - LETTER_A, toRank - DIGIT_1];
  return (a | b | c | d) >>> 3 ? -1 : (a << 12) | (b << 9) | (c << 6) | (d << 3) | promotion;
}

/** The code of the text from `start` to `end`, or -1 if that is no move in UCI. */
export function codeOfBytes(bytes: Uint8Array, start: number, end: number): number {
  const promotion =
    end - start === 5 ? PROMOTION_LETTERS.indexOf(String.fromCharCode(bytes[start + 4] as number)) + 1 : 0;
  if (end - start !== 4 && !promotion) return -1;
  const letter = (at: number): number => bytes[start + at] as number;
  return codeOfLetters(letter(0), letter(1), letter(2), letter(3), promotion);
}

/** -1 if this is no move in UCI. */
export function codeOfUci(uci: string): number {
  const promotion = uci.length === 5 ? PROMOTION_LETTERS.indexOf(uci.charAt(4)) + 1 : 0;
  if (uci.length !== 4 && !promotion) return -1;
  return codeOfLetters(uci.charCodeAt(0), uci.charCodeAt(1), uci.charCodeAt(2), uci.charCodeAt(3), promotion);
}

const texts = new Array<string | undefined>(MOVE_CODES).fill(undefined);

function spell(code: number): string {
  const digit = (shift: number): number => (code >> shift) & 7;
  const letters = [LETTER_A + digit(12), DIGIT_1 + digit(9), LETTER_A + digit(6), DIGIT_1 + digit(3)];
  texts[code] = String.fromCharCode(...letters) + PROMOTION_LETTERS.charAt(digit(0) - 1);
  return texts[code];
}

export const uciOfCode = (code: number): string => texts[code] ?? spell(code);

/** Keeps a list with a number for each move of one position in rising order. For so few, that beats sorting it. */
export function insertSorted(sorted: number[], key: number): void {
  let at = sorted.length;
  for (; at > 0 && (sorted[at - 1] as number) > key; at--) sorted[at] = sorted[at - 1] as number;
  sorted[at] = key;
}

/** The moves of one position, in ASCII order. Texts that are no moves in UCI are left out. */
export function sortedMoves(moves: readonly string[]): string[] {
  const codes: number[] = [];
  for (const uci of moves) insertSorted(codes, codeOfUci(uci ?? ''));
  const sorted: string[] = [];
  for (const code of codes) if (code >= 0) sorted.push(uciOfCode(code));
  return sorted;
}
