// A move in UCI as a number of 15 bits. Codes sort as their texts do, and each text is made only once.

import type { Role, Square } from 'chessops/types';

/** In ASCII order. A code counts them from 1, since a move without one sorts first. */
export const PROMOTIONS = ['bishop', 'knight', 'queen', 'rook'] as const;
const PROMOTION_LETTERS = 'bnqr';
const [LETTER_A, DIGIT_1] = [97, 49];

/** Text sorts by file and then by rank, the other way round from a square's number. This swaps the two, either way. */
const transposed = (square: number): number => ((square & 7) << 3) | (square >> 3);

export function moveCode(from: Square, to: Square, promotion?: Role): number {
  return (transposed(from) << 9) | (transposed(to) << 3) | ((PROMOTIONS as readonly unknown[]).indexOf(promotion) + 1);
}

export const fromOfCode = (code: number): Square => transposed(code >> 9);
export const toOfCode = (code: number): Square => transposed((code >> 3) & 63);
export const promotionOfCode = (code: number): Role | undefined => (code & 7 ? PROMOTIONS[(code & 7) - 1] : undefined);

/** The code of the text from `start` to `end`, or -1 if that is no move in UCI. */
export function codeOfBytes(bytes: Uint8Array, start: number, end: number): number {
  const promotion =
    end - start === 5 ? PROMOTION_LETTERS.indexOf(String.fromCharCode(bytes[start + 4] as number)) + 1 : 0;
  if (end - start !== 4 && !promotion) return -1;
  let code = 0;
  for (let at = 0; at < 4; at++) {
    const digit = (bytes[start + at] as number) - (at & 1 ? DIGIT_1 : LETTER_A);
    if (digit >>> 3) return -1;
    code = (code << 3) | digit;
  }
  return (code << 3) | promotion;
}

const spelled = new Uint8Array(5);

/** -1 if this is no move in UCI. */
export function codeOfUci(uci: string): number {
  for (let at = 0; at < Math.min(uci.length, 5); at++) spelled[at] = Math.min(255, uci.charCodeAt(at));
  return codeOfBytes(spelled, 0, uci.length);
}

const texts = new Array<string | undefined>(1 << 15).fill(undefined);

function spell(code: number): string {
  const digit = (shift: number): number => (code >> shift) & 7;
  const letters = [LETTER_A + digit(12), DIGIT_1 + digit(9), LETTER_A + digit(6), DIGIT_1 + digit(3)];
  texts[code] = String.fromCharCode(...letters) + PROMOTION_LETTERS.charAt(digit(0) - 1);
  return texts[code];
}

export const uciOfCode = (code: number): string => texts[code] ?? spell(code);

/** No position has more than 218 moves. */
const sortKeys = new Int32Array(256);

/** The moves of one position, in ASCII order. */
export function sortedMoves(moves: readonly string[]): string[] {
  for (let at = 0; at < moves.length; at++) sortKeys[at] = codeOfUci(moves[at] as string);
  const sorted: string[] = [];
  for (const code of sortKeys.subarray(0, moves.length).sort()) sorted.push(uciOfCode(code));
  return sorted;
}
