// How a position becomes a model's input. Trained models depend on every number here, so none may change.

import type { Board } from 'chessops/board';
import { SquareSet } from 'chessops/squareSet';
import { type Color, ROLES } from 'chessops/types';
import { opposite } from 'chessops/util';
import type { PlayedGame } from '../../chess/played-game.js';
import type { Position } from '../../chess/position.js';
import { must } from '../../errors.js';
import type { Vocabulary } from '../vocabulary.js';

const BOARD_PLANES = 16;
const LC0_PLANES = 112;
const LC0_POSITIONS = 8;
const PLANES_PER_POSITION = 13;

/** Planes of 8 by 8 as the mover sees them: for Black the ranks are mirrored. */
class Planes {
  readonly numbers: Float32Array;

  constructor(
    count: number,
    private readonly mover: Color,
  ) {
    this.numbers = new Float32Array(64 * count);
  }

  mark(plane: number, squares: SquareSet): void {
    const flip = this.mover === 'black' ? 56 : 0;
    for (let left = squares; left.nonEmpty(); left = left.withoutFirst())
      this.numbers[64 * plane + ((left.first() as number) ^ flip)] = 1;
  }

  fill(plane: number, value: number | boolean): void {
    this.numbers.fill(Number(value), 64 * plane, 64 * (plane + 1));
  }

  /** Twelve planes: the mover's pawns, knights, bishops, rooks, queens and king, and then the opponent's. */
  markPieces(first: number, board: Board): void {
    for (const [side, color] of [this.mover, opposite(this.mover)].entries())
      for (const [place, role] of ROLES.entries()) this.mark(first + 6 * side + place, board.pieces(color, role));
  }
}

function encodeBoard({ chess }: PlayedGame): Float32Array {
  const planes = new Planes(BOARD_PLANES, chess.turn);
  // A setup has an en passant square only when the capture is legal, as our FENs do.
  const { castlingRights, epSquare } = chess.toSetup();
  planes.markPieces(0, chess.board);
  planes.mark(12, castlingRights);
  if (epSquare !== undefined) planes.mark(13, SquareSet.fromSquare(epSquare));
  planes.fill(14, chess.turn === 'black');
  planes.fill(15, Math.min(chess.halfmoves, 100) / 100);
  return planes.numbers;
}

/** As in Lc0, a set-up position stands in for its own past, but with the pawn that may be taken en passant moved back. */
function boardBefore({ chess }: Position): Board {
  const [board, { epSquare }] = [chess.board.clone(), chess.toSetup()];
  const forward = chess.turn === 'white' ? 8 : -8;
  if (epSquare !== undefined) board.set(epSquare + forward, must(board.take(epSquare - forward)));
  return board;
}

function encodeLc0(game: PlayedGame): Float32Array {
  const { turn, castles, halfmoves } = game.chess;
  const planes = new Planes(LC0_PLANES, turn);
  let shown: PlayedGame | undefined = game;
  let back = 0;
  for (; shown && back < LC0_POSITIONS; back++, shown = shown.last?.before) {
    planes.markPieces(PLANES_PER_POSITION * back, shown.chess.board);
    planes.fill(PLANES_PER_POSITION * back + 12, shown.repetitions > 0);
  }
  // Empty planes mean that the game has just begun.
  const past = back < LC0_POSITIONS && !game.hasStandardStart ? boardBefore(game.start) : undefined;
  for (; past && back < LC0_POSITIONS; back++) planes.markPieces(PLANES_PER_POSITION * back, past);
  const rights = [turn, opposite(turn)].flatMap((color) => [castles.rook[color].a, castles.rook[color].h]);
  const rest = [...rights.map((rook) => rook !== undefined), turn === 'black', halfmoves, 0, 1];
  for (const [place, value] of rest.entries()) planes.fill(PLANES_PER_POSITION * LC0_POSITIONS + place, value);
  return planes.numbers;
}

/** What a model's metadata says of its input. */
export interface InputSettings {
  vocabulary: Vocabulary;
  /** The most tokens that it reads. */
  contextLength: number;
}

/** Moves say nothing of a position unless they start from the standard one. */
function encodeMoves(game: PlayedGame, { vocabulary, contextLength }: InputSettings): BigInt64Array | undefined {
  if (!game.hasStandardStart) return undefined;
  const { history } = game;
  // Moves are dropped in pairs, so that White's stay in the places where the model has seen them.
  const dropped = 2 * Math.ceil(Math.max(0, history.length + 1 - contextLength) / 2);
  return BigInt64Array.from(['<bos>', ...history.slice(dropped)], (token) => BigInt(vocabulary.idOfToken(token)));
}

export type Input = Float32Array | BigInt64Array;

export interface Encoding {
  type: 'float32' | 'int64';
  /** Of one position's input. A name stands for a size that varies. */
  shape: (number | string)[];
  history: 'unused' | 'used' | 'needed';
  encode(game: PlayedGame, settings: InputSettings): Input | undefined;
}

export const ENCODINGS = {
  board: { type: 'float32', shape: [BOARD_PLANES, 8, 8], history: 'unused', encode: encodeBoard },
  moves: { type: 'int64', shape: ['length'], history: 'needed', encode: encodeMoves },
  lc0: { type: 'float32', shape: [LC0_PLANES, 8, 8], history: 'used', encode: encodeLc0 },
} satisfies Record<string, Encoding>;

export type EncodingName = keyof typeof ENCODINGS;
