// What a human model is told about each legal move, as one byte a feature. Trained models depend on every byte here,
// so none may change. No feature may depend on the move that was played.

import { attacks, kingAttacks } from 'chessops/attacks';
import { type Chess, castlingSide } from 'chessops/chess';
import { SquareSet } from 'chessops/squareSet';
import { type Color, type NormalMove, ROLES, type Role, type Square } from 'chessops/types';
import { kingCastlesTo, opposite, squareFile, squareRank } from 'chessops/util';
import { materialLead, WORTH } from '../../chess/material.js';
import type { PlayedGame } from '../../chess/played-game.js';
import { type Score, winChance } from '../../chess/score.js';
import { must } from '../../errors.js';
import { clamp } from '../../numbers.js';
import type { Label } from '../../recipe/label.js';
import { attackedBy, attackersOf, attacksFrom, exchangeGain, STAKE, type Threats, threatsBy } from './exchange.js';

export const FEATURES = 111;

const VICTIMS = ROLES.slice(0, -1);
const MOST_CP = 2500;

/** Writes features one after another, each as a byte. What lies outside a feature's range counts as its end. */
class FeatureBytes {
  private readonly bytes: Uint8ClampedArray;
  private length = 0;

  constructor(room: number) {
    this.bytes = new Uint8ClampedArray(room);
  }

  byte(value: number): this {
    this.bytes[this.length++] = value;
    return this;
  }

  flag(value: boolean): this {
    return this.byte(value ? 255 : 0);
  }

  /** From 0 to 1. */
  share(value: number): this {
    return this.byte(255 * value);
  }

  /** From 0 to 1, with finer steps near 0. */
  root(value: number): this {
    return this.share(Math.sqrt(Math.max(0, value)));
  }

  /** Centipawns, with finer steps near 0. */
  signed(cp: number): this {
    return this.byte(128 + 28 * Math.sign(cp) * Math.log1p(Math.abs(cp) / 30));
  }

  append(other: FeatureBytes): void {
    this.bytes.set(other.bytes.subarray(0, other.length), this.length);
    this.length += other.length;
  }

  whole(): Uint8ClampedArray {
    if (this.length !== this.bytes.length) throw new Error(`${this.length} features, not ${this.bytes.length}`);
    return this.bytes;
  }
}

const distance = (a: Square, b: Square): number =>
  Math.max(Math.abs(squareFile(a) - squareFile(b)), Math.abs(squareRank(a) - squareRank(b)));

/** An empty square and a king are worth nothing. */
const worthOn = ({ board }: Chess, square: Square): number => WORTH[board.getRole(square) ?? 'king'];

/** A board as the mover sees it, before a move or after it. */
class BoardView {
  readonly ours: SquareSet;
  readonly theirs: SquareSet;
  readonly threats: Threats;
  readonly dangers: Threats;

  constructor(
    readonly chess: Chess,
    readonly us: Color,
  ) {
    this.ours = attackedBy(chess, us);
    this.theirs = attackedBy(chess, opposite(us));
    this.threats = threatsBy(chess, us, this.ours);
    this.dangers = threatsBy(chess, opposite(us), this.theirs);
  }

  kingOf(color: Color): Square {
    return must(this.chess.board.kingOf(color));
  }

  describe(out: FeatureBytes): void {
    for (const { greatest, squares } of [this.threats, this.dangers]) out.root(greatest / 9).share(squares.size() / 4);
    out.share(this.ours.size() / 56).share(this.theirs.size() / 56);
    out.share(this.ours.intersect(kingAttacks(this.kingOf(opposite(this.us)))).size() / 8);
    out.share(this.theirs.intersect(kingAttacks(this.kingOf(this.us))).size() / 8);
  }

  /** How safe the mover's piece on this square is, and what it does there. */
  describePiece(out: FeatureBytes, square: Square): void {
    const { chess, us } = this;
    const { board } = chess;
    const them = opposite(us);
    const piece = must(board.get(square));
    const [attackers, defenders] = [attackersOf(chess, square, them), attackersOf(chess, square, us)];
    const isCheaper = (role: Role): boolean => STAKE[role] < STAKE[piece.role] && attackers.intersects(board[role]);
    out.share(attackers.size() / 3).share(defenders.size() / 3);
    out.flag(attackers.intersects(board.pawn)).flag(defenders.intersects(board.pawn)).flag(VICTIMS.some(isCheaper));
    out.root(this.dangers.squares.has(square) ? exchangeGain(chess, square, them) / 9 : 0);
    const reach = attacksFrom(chess, square);
    const [hit, theirKing] = [reach.intersect(board[them]), this.kingOf(them)];
    out.share(reach.diff(board[us]).diff(this.theirs).size() / 14).share(hit.size() / 3);
    out.share(reach.intersect(this.threats.squares).size() / 2).share(reach.intersect(board[us]).size() / 4);
    out.share(reach.intersect(kingAttacks(theirKing)).size() / 3).share(distance(square, theirKing) / 7);
    const behind = attacks(piece, square, board.occupied.diff(reach)).diff(reach).intersect(board[them]);
    out.flag(behind.intersects(board.king)).flag(behind.intersects(board.queen.union(board.rook)));
    const file = SquareSet.fromFile(squareFile(square)).without(square).intersect(board.pawn);
    out.flag(file.intersects(board[us])).flag(file.intersects(board[them]));
  }
}

function describeGame(out: FeatureBytes, { chess, last, legalMoves }: PlayedGame): void {
  const { board } = chess;
  out.root(chess.fullmoves / 64).share(chess.halfmoves / 50);
  out.flag(chess.turn === 'black').flag(chess.isCheck());
  out.signed(materialLead(chess));
  out.share(board.occupied.diff(board.pawn).size() / 16).share(legalMoves.size / 60);
  out.root(last && !castlingSide(last.before.chess, last.move) ? worthOn(last.before.chess, last.move.to) / 9 : 0);
}

/** People look where something has just happened, and go on with what they began. */
function describeHistory(out: FeatureBytes, game: PlayedGame, next: PlayedGame, from: Square, to: Square): void {
  const theirs = game.last;
  const ours = theirs?.before.last;
  const earlier = ours?.before.last?.before.last;
  const landed = theirs?.move.to;
  out.flag(to === landed).share(landed === undefined ? 1 : distance(to, landed) / 7);
  const answered = landed === undefined ? SquareSet.empty() : attacksFrom(game.chess, landed);
  out.flag(answered.has(from)).flag(answered.has(to));
  out.flag(landed !== undefined && attacksFrom(next.chess, to).has(landed));
  out.flag(from === ours?.move.to).flag(to === ours?.move.from);
  out.flag(from === earlier?.move.to);
  out.share(ours ? distance(to, ours.move.to) / 7 : 1);
  const before = ours?.before.chess;
  // Whether the same move was possible a turn ago, and whether the piece that moved then now covers its square.
  const wasThere = before?.board[before.turn].has(from) && !before.board[before.turn].has(to);
  out.flag(
    !!before && !!wasThere && attacksFrom(before, from).has(to) && worthOn(before, to) === worthOn(game.chess, to),
  );
  out.flag(!!ours && attacksFrom(game.chess, ours.move.to).has(to));
  out.share(next.repetitions / 2);
}

function describeMove(out: FeatureBytes, before: BoardView, after: BoardView, move: NormalMove, to: Square): void {
  const { chess, us } = before;
  const { board } = chess;
  const { from, promotion } = move;
  const them = opposite(us);
  const isEnPassant = board.pawn.has(from) && to === chess.epSquare;
  const victim = isEnPassant ? 'pawn' : board[them].has(to) ? board.getRole(to) : undefined;
  for (const role of VICTIMS) out.flag(victim === role);
  const risk = after.dangers.squares.has(to) ? exchangeGain(after.chess, to, them) : 0;
  out.signed(100 * ((victim ? WORTH[victim] : 0) - risk));
  out.flag(promotion === 'queen').flag(!!promotion);
  out.flag(to !== move.to || board[us].has(move.to));
  const checkers = attackersOf(after.chess, after.kingOf(them), us);
  out.flag(checkers.nonEmpty()).flag(checkers.without(to).nonEmpty());
  out.share(distance(from, to) / 7).share(((us === 'white' ? 1 : -1) * (squareRank(to) - squareRank(from)) + 7) / 14);
  const reach = attacksFrom(after.chess, to);
  for (const role of VICTIMS) out.flag(reach.intersects(after.chess.board.pieces(them, role)));
  out.flag(reach.intersects(before.dangers.squares));
  out.share(after.threats.squares.diff(before.threats.squares).size() / 2);
  out.share(after.dangers.squares.diff(before.dangers.squares).without(to).size() / 2);
  out.share(before.dangers.squares.diff(after.dangers.squares).size() / 2);
}

const centipawns = (score: Score): number =>
  'cp' in score ? clamp(score.cp, -MOST_CP, MOST_CP) : Math.sign(score.mate) * MOST_CP;

/** What the teacher's label says of a move. */
function scoreDescriber({ searched, unsearched, pv, wdl }: Label): (out: FeatureBytes, uci: string) => void {
  const moves = [...searched, ...unsearched];
  const scores = new Map(moves.map(({ uci, score }) => [uci, score]));
  const best = must(searched[0]);
  const bestCp = centipawns(best.score);
  // The other moves are not searched as deeply, so their scores can be above the best move's.
  const others = moves.slice(1).map(({ score }) => centipawns(score));
  const [second = bestCp] = others.sort((a, b) => b - a);
  return (out, uci) => {
    const score = must(scores.get(uci));
    const cp = centipawns(score);
    out.signed(bestCp).signed(bestCp - second);
    out.share(best.depth / 20).share((wdl?.draw ?? 0) / 1000);
    out.flag(uci === best.uci);
    out.signed(bestCp - cp).signed(second - cp);
    out.share(winChance(score)).root(winChance(best.score) - winChance(score));
    out.root(uci === best.uci ? 0 : (1 + others.indexOf(cp)) / 40);
    out.share('mate' in score && score.mate > 0 ? 1 / score.mate : 0).flag('mate' in score && score.mate < 0);
    const [from, to] = [uci.slice(0, 2), uci.slice(2, 4)];
    out.flag(from === best.uci.slice(0, 2)).flag(to === best.uci.slice(2, 4));
    // A move that the engine plays a little later is a natural one now.
    out.flag(uci === pv[2]).flag(uci === pv[4] || uci === pv[6]);
    out.flag(from === pv[1]?.slice(2, 4)).flag(to === pv[1]?.slice(2, 4));
  };
}

/** `FEATURES` bytes for each of `moves`. The first three are the piece, from 0 for a pawn, and its two squares. */
export function featuresOf(game: PlayedGame, label: Label, moves: readonly string[]): Uint8ClampedArray {
  const { chess } = game;
  const before = new BoardView(chess, chess.turn);
  const describeScore = scoreDescriber(label);
  const shared = new FeatureBytes(FEATURES);
  describeGame(shared, game);
  before.describe(shared);
  const out = new FeatureBytes(FEATURES * moves.length);
  const flip = chess.turn === 'black' ? 56 : 0;
  for (const uci of moves) {
    const move = must(game.legalMoves.get(uci));
    const side = castlingSide(chess, move);
    const to = side ? kingCastlesTo(chess.turn, side) : move.to;
    const next = game.after(uci);
    const after = new BoardView(next.chess, chess.turn);
    out.byte(ROLES.indexOf(must(chess.board.getRole(move.from))));
    out.byte(move.from ^ flip).byte(to ^ flip);
    out.append(shared);
    describeScore(out, uci);
    describeMove(out, before, after, move, to);
    describeHistory(out, game, next, move.from, to);
    before.describePiece(out, move.from);
    after.describePiece(out, to);
    after.describe(out);
  }
  return out.whole();
}
