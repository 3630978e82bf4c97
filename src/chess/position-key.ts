// A hash of a position that ignores its clocks, and is the same with the colours swapped. Test sets are matched by it.

import type { Chess } from 'chessops/chess';
import { parseFen } from 'chessops/fen';
import type { Setup } from 'chessops/setup';
import { opposite } from 'chessops/util';
import { hashNumber } from '../random.js';
import { parsePlainFen } from './position.js';

type KeyedParts = Pick<Setup, 'board' | 'turn' | 'castlingRights' | 'epSquare'>;

function mix(word: number, factor: number): number {
  const spread = Math.imul(word ^ (word >>> 16), factor);
  const again = Math.imul(spread ^ (spread >>> 15), factor);
  return again ^ (again >>> 16);
}

/**
 * Taken from the board, not from a FEN, since it is needed at every ply of a game.
 * Pinned by a test vector, since a stored exclusion is recognised by the keys of its positions.
 */
function keyOf({ board, turn, castlingRights, epSquare }: KeyedParts): number {
  const { pawn, knight, bishop, rook, queen } = board;
  let high = epSquare === undefined ? 0 : 1 + (epSquare & 7);
  let low = 1;
  for (const squares of [board[turn], board[opposite(turn)], pawn, knight, bishop, rook, queen, castlingRights]) {
    const { hi, lo } = turn === 'white' ? squares : squares.bswap64();
    high = (mix(high ^ hi, 0x85ebca6b) + low) | 0;
    low = (mix(low ^ lo, 0xc2b2ae35) + high) | 0;
    high = (mix(high, 0x27d4eb2f) + mix(low, 0x165667b1)) | 0;
  }
  return (high >>> 12) * 2 ** 32 + (low >>> 0);
}

/** A 52-bit hash of a normalised FEN. A collision can only drop a row needlessly, and never lets a test position in. */
export function positionKey(fen: string): number {
  const plain = parsePlainFen(fen);
  return plain ? keyOf(plain) : parseFen(fen).unwrap(keyOf, () => hashNumber(fen));
}

/** The `positionKey` of its FEN. */
export function keyOfChess(chess: Chess): number {
  const { board, turn, castles, epSquare } = chess;
  // Only `toSetup` knows whether the capture is legal.
  if (epSquare !== undefined) return keyOf(chess.toSetup());
  return keyOf({ board, turn, castlingRights: castles.castlingRights, epSquare });
}
