// When a position counts as a test set's: clocks aside, and whichever colour has it.

import { hashNumber } from '../random.js';

const CASE_BIT = 32;

function swapCase(text: string): string {
  const bytes = Buffer.from(text, 'latin1');
  for (let at = 0; at < bytes.length; at++) if ((bytes[at] as number) >= 65) (bytes[at] as number) ^= CASE_BIT;
  return bytes.toString('latin1');
}

/** The first four fields of a normalised FEN, with the board turned over and the colours swapped if Black is to move. */
export function asWhiteToMove(fen: string): string {
  const [board = '', turn, castling = '-', enPassant = '-'] = fen.split(' ', 4);
  if (turn !== 'b') return `${board} w ${castling} ${enPassant}`;
  const rights = swapCase(castling).replace(/^([a-z]*)(.*)$/, '$2$1');
  return `${swapCase(board.split('/').reverse().join('/'))} w ${rights} ${enPassant.replace('3', '6')}`;
}

/** A 52-bit hash. Two positions that share one by chance can only cost a row, and never let one through. */
export const positionKey = (fen: string): number => hashNumber(asWhiteToMove(fen));
