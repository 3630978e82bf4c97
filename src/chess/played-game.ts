// A position with the moves that led to it, which repetitions and some models need.

import { type Chess, equalsIgnoreMoves } from 'chessops/chess';
import { defaultGame, extend, makePgn, type PgnNodeData } from 'chessops/pgn';
import { makeSan, makeSanAndPlay } from 'chessops/san';
import type { Color, NormalMove } from 'chessops/types';
import { fail, must, ok, type Result } from '../errors.js';
import { quote } from '../text.js';
import { after, legalMoves, parseMove, parseUciMove, parseUncheckedMove, spellMove } from './moves.js';
import {
  makePositionFen,
  type Position,
  parsePosition,
  START_FEN,
  trustedPosition,
  withoutClocks,
} from './position.js';

export type Ending = 'checkmate' | 'stalemate' | 'insufficient material' | 'threefold repetition' | 'fifty-move rule';

/** As PGN spells it. */
export type GameResult = '1-0' | '0-1' | '1/2-1/2' | '*';

export const defeatOf = (loser: Color): GameResult => (loser === 'white' ? '0-1' : '1-0');

/** A replay keeps the boards of this many last plies, and few before them. Others are made again if they are asked for. */
const KEPT_PLIES = 8;

/** It never changes: a move gives a new game, which refers to this one. */
export class PlayedGame {
  private knownPosition: Position | undefined;
  private knownMoves: Map<string, NormalMove> | undefined;

  private constructor(
    readonly start: Position,
    private knownChess: Chess | undefined,
    /** The last move, and the game before it. */
    readonly last?: { uci: string; move: NormalMove; before: PlayedGame },
  ) {
    if (!last) this.knownPosition = start;
  }

  static from(start: Position): PlayedGame {
    return new PlayedGame(start, start.chess);
  }

  static standard(chess960 = false): PlayedGame {
    return PlayedGame.from(trustedPosition(START_FEN, chess960));
  }

  get chess(): Chess {
    this.knownChess ??= after(must(this.last).before.chess, must(this.last).move);
    return this.knownChess;
  }

  get position(): Position {
    this.knownPosition ??= { ...this.start, chess: this.chess, fen: makePositionFen(this.chess) };
    return this.knownPosition;
  }

  /** By their UCI spelling, in ASCII order. */
  get legalMoves(): ReadonlyMap<string, NormalMove> {
    this.knownMoves ??= legalMoves(this.position);
    return this.knownMoves;
  }

  /** The moves played since the start, in UCI. */
  get history(): string[] {
    const moves: string[] = [];
    for (let { last } = this as PlayedGame; last; last = last.before.last) moves.push(last.uci);
    return moves.reverse();
  }

  get hasStandardStart(): boolean {
    return withoutClocks(this.start.fen) === withoutClocks(START_FEN);
  }

  /** How often this position has occurred before. */
  get repetitions(): number {
    let count = 0;
    let earlier = this.last?.before;
    // No position comes back after a capture or a pawn's move.
    for (let plies = 1; earlier && plies <= this.chess.halfmoves; plies++, earlier = earlier.last?.before)
      if (plies % 2 === 0 && equalsIgnoreMoves(earlier.chess, this.chess)) count++;
    return count;
  }

  /** A draw that may be claimed counts as claimed. */
  get ending(): Ending | undefined {
    const { chess } = this;
    if (!chess.hasDests()) return chess.isCheck() ? 'checkmate' : 'stalemate';
    if (chess.isInsufficientMaterial()) return 'insufficient material';
    if (this.repetitions >= 2) return 'threefold repetition';
    return chess.halfmoves >= 100 ? 'fifty-move rule' : undefined;
  }

  get result(): GameResult {
    const { ending } = this;
    return ending === 'checkmate' ? defeatOf(this.chess.turn) : ending ? '1/2-1/2' : '*';
  }

  /** For one of `legalMoves`. */
  sanOf(uci: string): string {
    return makeSan(this.chess, must(this.legalMoves.get(uci)));
  }

  /** The dataset's spelling of a move in UCI or SAN, if it is legal. */
  spell(text: string): string | undefined {
    if (this.legalMoves.has(text)) return text;
    const move = parseMove(this.chess, text);
    return move && spellMove(this.chess, move, this.start.chess960);
  }

  /** For one of `legalMoves`. */
  after(uci: string): PlayedGame {
    const move = must(this.legalMoves.get(uci));
    return new PlayedGame(this.start, after(this.chess, move), { uci, move, before: this });
  }

  /** After moves in UCI or SAN. Only the last `checked` of them are sure to be legal. */
  replay(texts: readonly string[], checked = Infinity): Result<PlayedGame> {
    const chess = this.chess.clone();
    let game: PlayedGame = this;
    for (const [ply, text] of texts.entries()) {
      const left = texts.length - 1 - ply;
      const move = (left >= checked && parseUncheckedMove(chess, text)) || parseMove(chess, text);
      if (!move) return fail(`move ${ply + 1}, ${quote(text)}, is not legal`);
      const uci = spellMove(chess, move, this.start.chess960);
      chess.play(move);
      const kept = left < KEPT_PLIES || left % (2 * KEPT_PLIES) === 0 ? chess.clone() : undefined;
      game = new PlayedGame(this.start, kept, { uci, move, before: game });
    }
    return ok(game);
  }
}

/** A list, or in a text file the moves with spaces or punctuation between them. */
export const movesIn = (cell: unknown): string[] => String(cell ?? '').match(/[^\s,;"'[\]]+/g) ?? [];

/** The game behind a row, from the `history` and `start_fen` that `plan --history` writes. `checked` is as in `replay`. */
export function gameOfRow(
  fen: string,
  history: unknown,
  startFen: unknown,
  chess960: boolean,
  checked = Infinity,
): Result<PlayedGame> {
  const position = parsePosition(fen, chess960);
  if (!position.ok) return position;
  const moves = movesIn(history);
  if (!moves.length) return ok(PlayedGame.from(position.value));
  const start = parsePosition(String(startFen || START_FEN), chess960);
  if (!start.ok) return fail(`in start_fen, ${start.reason}`);
  const game = PlayedGame.from(start.value).replay(moves, checked);
  if (!game.ok) return fail(`in history, ${game.reason}`);
  const isSame = withoutClocks(game.value.position.fen) === withoutClocks(position.value.fen);
  return isSame ? game : fail('its history does not lead to its fen');
}

/** PGN's export format keeps under 80 columns. A line that began with `%` or `[` would be taken for an escape or a tag. */
const LINE = /(.{1,79})(?: (?![%[])|$)/g;

export function sanMovesOf(game: PlayedGame): string[] {
  const chess = game.start.chess.clone();
  return game.history.map((uci) => makeSanAndPlay(chess, must(parseUciMove(chess, uci))));
}

/** A game and a blank line. The comment follows its last move. */
export function makeGamePgn(game: PlayedGame, tags: Record<string, string>, comment: string | undefined): string {
  const setUp = game.start.fen === START_FEN ? {} : { SetUp: '1', FEN: game.start.fen };
  const pgn = defaultGame<PgnNodeData>(() => new Map(Object.entries({ ...tags, ...setUp })));
  const moves = sanMovesOf(game).map((san): PgnNodeData => ({ san }));
  if (comment) (moves.at(-1) ?? pgn).comments = [comment];
  extend(pgn.moves, moves);
  const [head, movetext = ''] = makePgn(pgn).trimEnd().split('\n\n');
  return `${head}\n\n${movetext.replace(LINE, '$1\n')}\n`;
}
