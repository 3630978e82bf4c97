// The `tactics` encoding: what the rules and the static exchange say of a position and of each legal move. No engine
// has a part in it. Trained models depend on every byte, so none may change.

import { type Chess, castlingSide } from 'chessops/chess';
import { type NormalMove, ROLES, type Role } from 'chessops/types';
import { kingCastlesTo, opposite, rookCastlesTo } from 'chessops/util';
import { Grid, KING, KNIGHT, NOWHERE, PAWN, pieceOf, QUEEN, ROOK, roleOf, THEM, US, worthOf } from './grid.js';
import { Survey } from './survey.js';
import {
  CHANCE_TERMS,
  describeChances,
  describePiece,
  describeSide,
  distance,
  PIECE_TERMS,
  SIDE_TERMS,
  Terms,
} from './terms.js';

const MOST_PIECES = 32;
const REPLY_TERMS = 4 + CHANCE_TERMS;
const STANDING_TERMS = 2 * SIDE_TERMS;
/** The position comes first, then each piece, and then each move. */
export const POSITION_BYTES = 17 + 2 * CHANCE_TERMS + STANDING_TERMS + MOST_PIECES * (2 + PIECE_TERMS);
export const MOVE_BYTES = 20 + 2 * PIECE_TERMS + 2 * CHANCE_TERMS + STANDING_TERMS + REPLY_TERMS;

const EMPTY = new Grid();
const [before, after, replied] = [new Survey(), new Survey(), new Survey()];
const standing = new Terms(new Int8Array(STANDING_TERMS));

const numberOf = (role: Role): number => 1 + ROLES.indexOf(role);

function describePosition(out: Terms, { board, turn, castles, halfmoves }: Chess, flip: number): void {
  const { grid } = before;
  grid.copy(EMPTY);
  for (const [square, { color, role }] of board)
    grid.put(square ^ flip, pieceOf(color === turn ? US : THEM, numberOf(role)));
  before.update();
  out.add(Math.min(100, halfmoves) >> 3).flag(grid.isInCheck(US));
  let lead = 0;
  standing.length = 0;
  for (const [side, color] of [turn, opposite(turn)].entries()) {
    for (const role of ROLES.slice(0, -1)) {
      const count = board.pieces(color, role).size();
      lead += (side === US ? count : -count) * worthOf(numberOf(role));
      out.add(count);
    }
    out.flag(castles.rook[color].a !== undefined).flag(castles.rook[color].h !== undefined);
    describeChances(out, before.chances(side));
    describeSide(standing, before, side);
  }
  out.add(lead);
  for (const term of standing.bytes) out.add(term);
  for (let square = 0; square < 64; square++)
    if (grid.at(square)) describePiece(out.add(grid.at(square)).add(square), before, square);
  out.length = POSITION_BYTES;
}

/** The board after the one obvious reply, if there is one: the only answer to a check, or the cheapest recapture. */
function describeReply(out: Terms, to: number, prize: number, evasions: number): void {
  const { grid } = replied;
  const capturer = after.attackers(to, THEM) ? after.grid.capturer(to, THEM) : NOWHERE;
  const [from, target] = evasions === 1 ? [after.grid.evasion.from, after.grid.evasion.to] : [capturer, to];
  if (from === NOWHERE) {
    out.skip(REPLY_TERMS);
    return;
  }
  grid.copy(after.grid);
  const balance = prize - grid.prize(target, grid.play(from, target));
  replied.update();
  const ours = replied.chances(US);
  out.add(worthOf(grid.at(target))).add(balance);
  out.add(balance + Math.max(ours.gain, ours.fork, ours.promotion)).flag(replied.attackers(grid.king(US), THEM) > 0);
  describeChances(out, ours);
}

function describeMove(out: Terms, chess: Chess, move: NormalMove, flip: number): void {
  const { grid } = after;
  const wing = castlingSide(chess, move);
  const [from, to] = [move.from ^ flip, (wing ? kingCastlesTo(chess.turn, wing) : move.to) ^ flip];
  const role = before.grid.at(from);
  const taken = role === PAWN && move.to === chess.epSquare ? to - 8 : move.to ^ flip;
  const victim = wing ? 0 : roleOf(before.grid.at(taken));
  const landed = move.promotion ? numberOf(move.promotion) : role;
  grid.copy(before.grid);
  grid.put(from, 0);
  grid.put(taken, 0);
  grid.put(to, landed);
  if (wing) grid.put(rookCastlesTo(chess.turn, wing) ^ flip, ROOK);
  after.update();

  out.add(role).add(from).add(to);
  for (let one = PAWN as number; one < KING; one++) out.flag(victim === one);
  const promotion = move.promotion ? landed : 0;
  out.flag(promotion === QUEEN).flag(promotion === KNIGHT);
  out.flag(promotion > 0).flag(wing !== undefined);
  out.add(distance(from, to));
  const checkers = after.attackers(grid.king(THEM), US);
  const evasions = checkers ? grid.evasions(THEM, 8) : 0;
  out.add(checkers).add(evasions);
  out.add(checkers && !evasions ? 9 : 0).flag(evasions === 1);
  const prize = worthOf(victim) + worthOf(landed) - worthOf(role);
  const [ours, theirs] = [after.chances(US), after.chances(THEM)];
  const risk = Math.max(theirs.gain, theirs.fork, theirs.promotion);
  out.add(prize - after.loss(to)).add(prize - risk);
  out.add(prize - risk + (checkers ? ours.gain : ours.secondGain));
  describeReply(out, to, prize, evasions);
  describePiece(out, before, from);
  describePiece(out, after, to);
  describeChances(out, ours);
  describeChances(out, theirs);
  // One move changes these little, so the change says more than the amount.
  const start = out.length;
  describeSide(out, after, US);
  describeSide(out, after, THEM);
  for (let at = 0; at < STANDING_TERMS; at++)
    out.bytes[start + at] = (out.bytes[start + at] as number) - (standing.bytes[at] as number);
}

/** `moves` are legal. A move's first three bytes are its piece, from 1 for a pawn, and its two squares. */
export function encodeTactics(chess: Chess, moves: readonly NormalMove[]): Int8Array {
  const out = new Terms(new Int8Array(POSITION_BYTES + MOVE_BYTES * moves.length));
  const flip = chess.turn === 'black' ? 56 : 0;
  describePosition(out, chess, flip);
  for (const move of moves) describeMove(out, chess, move, flip);
  if (out.length !== out.bytes.length) throw new Error(`${out.length} bytes of tactics, not ${out.bytes.length}`);
  return out.bytes;
}
