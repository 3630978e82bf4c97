// How a position becomes a model's input. Trained models depend on every number here, so none may change.

import { Board } from 'chessops/board';
import { SquareSet } from 'chessops/squareSet';
import { type Color, ROLES } from 'chessops/types';
import { opposite } from 'chessops/util';
import type { PlayedGame } from '../../chess/played-game.js';
import type { Position } from '../../chess/position.js';
import { must } from '../../errors.js';
import type { Vocabulary } from '../vocabulary.js';

const BOARD_PLANES = 16;
const LC0_PLANES = 112;
const LC0_HISTORY_PLANES = 8 * 13;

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
}

/** Twelve planes: the mover's pawns, knights, bishops, rooks, queens and king, and then the opponent's. */
function piecePlanes(board: Board, mover: Color): SquareSet[] {
  const planes: SquareSet[] = [];
  for (const color of [mover, opposite(mover)]) for (const role of ROLES) planes.push(board.pieces(color, role));
  return planes;
}

function encodeBoard({ chess }: PlayedGame): Float32Array {
  const planes = new Planes(BOARD_PLANES, chess.turn);
  // A setup has an en passant square only when the capture is legal, as our FENs do.
  const { castlingRights, epSquare } = chess.toSetup();
  for (const [plane, squares] of piecePlanes(chess.board, chess.turn).entries()) planes.mark(plane, squares);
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

interface Lc0Input {
  /** For each of eight positions, the pieces and whether it is a repetition. The ranks are not mirrored yet. */
  planes: SquareSet[];
  /** The mover's queenside and kingside, and then the opponent's. */
  castling: boolean[];
  isBlack: boolean;
  halfmoves: number;
}

/** What Lc0's networks are given, in play and in training alike. */
export function lc0Input(game: PlayedGame): Lc0Input {
  const { turn, castles, halfmoves } = game.chess;
  const planes: SquareSet[] = [];
  for (
    let shown: PlayedGame | undefined = game;
    shown && planes.length < LC0_HISTORY_PLANES;
    shown = shown.last?.before
  )
    planes.push(...piecePlanes(shown.chess.board, turn), shown.repetitions > 0 ? SquareSet.full() : SquareSet.empty());
  if (planes.length < LC0_HISTORY_PLANES) {
    // Empty planes mean that the game has just begun.
    const past = piecePlanes(game.hasStandardStart ? Board.empty() : boardBefore(game.start), turn);
    while (planes.length < LC0_HISTORY_PLANES) planes.push(...past, SquareSet.empty());
  }
  const rooks = [turn, opposite(turn)].flatMap((color) => [castles.rook[color].a, castles.rook[color].h]);
  return { planes, castling: rooks.map((rook) => rook !== undefined), isBlack: turn === 'black', halfmoves };
}

function encodeLc0(game: PlayedGame): Float32Array {
  const { planes: history, castling, isBlack, halfmoves } = lc0Input(game);
  const planes = new Planes(LC0_PLANES, game.chess.turn);
  for (const [plane, squares] of history.entries()) planes.mark(plane, squares);
  for (const [place, value] of [...castling, isBlack, halfmoves, 0, 1].entries())
    planes.fill(LC0_HISTORY_PLANES + place, value);
  return planes.numbers;
}

/** What a model's metadata says of its input. */
export interface InputSettings {
  /** Without one, its outputs are in the order of the legal moves. */
  vocabulary: Vocabulary | undefined;
  /** The most tokens that it reads. */
  contextLength: number;
}

/** Moves say nothing of a position unless they start from the standard one. */
function encodeMoves(game: PlayedGame, { vocabulary, contextLength }: InputSettings): BigInt64Array | undefined {
  if (!game.hasStandardStart) return undefined;
  const { history } = game;
  // Moves are dropped in pairs, so that White's stay in the places where the model has seen them.
  const dropped = 2 * Math.ceil(Math.max(0, history.length + 1 - contextLength) / 2);
  return BigInt64Array.from(['<bos>', ...history.slice(dropped)], (token) => BigInt(must(vocabulary).idOfToken(token)));
}

/** A position that the model's thread is to encode as `tactics`. That takes as long as a small network does. */
export type Unencoded = Pick<Position, 'fen' | 'chess960'>;

export type Input = Float32Array | BigInt64Array | Unencoded;

const leaveUnencoded = ({ position: { fen, chess960 } }: PlayedGame): Unencoded => ({ fen, chess960 });

export interface Encoding {
  type: 'float32' | 'int64' | 'int8';
  /** Of one position's input. A name stands for a size that varies. */
  shape: (number | string)[];
  history: 'unused' | 'used' | 'needed';
  encode(game: PlayedGame, settings: InputSettings): Input | undefined;
}

export const ENCODINGS = {
  board: { type: 'float32', shape: [BOARD_PLANES, 8, 8], history: 'unused', encode: encodeBoard },
  tactics: { type: 'int8', shape: ['length'], history: 'unused', encode: leaveUnencoded },
  moves: { type: 'int64', shape: ['length'], history: 'needed', encode: encodeMoves },
  lc0: { type: 'float32', shape: [LC0_PLANES, 8, 8], history: 'used', encode: encodeLc0 },
} satisfies Record<string, Encoding>;

export type EncodingName = keyof typeof ENCODINGS;
