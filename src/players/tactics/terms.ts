// A surveyed board in numbers: counts, distances and pawns' worth. Trained models depend on each, so none may change.

import { BISHOP, KING, KNIGHT, PAWN, pieceOf, rankFor, roleOf, sideOf, slidesAlong, step, worthOf } from './grid.js';
import type { Chances, Survey } from './survey.js';

/** Writes signed bytes one after another. */
export class Terms {
  length = 0;

  constructor(readonly bytes: Int8Array) {}

  add(value: number): this {
    this.bytes[this.length++] = Math.min(value, 127);
    return this;
  }

  skip(count: number): void {
    this.length += count;
  }

  flag(value: boolean): this {
    return this.add(value ? 1 : 0);
  }
}

export const CHANCE_TERMS = 9;
export const PIECE_TERMS = 20;
export const SIDE_TERMS = 13;
/** A king's room is measured only once its side has this few pieces. */
const FEW_PIECES = 4;

const fileGap = (a: number, b: number): number => Math.abs((a & 7) - (b & 7));
const rankGap = (a: number, b: number): number => Math.abs((a >> 3) - (b >> 3));
export const distance = (a: number, b: number): number => Math.max(fileGap(a, b), rankGap(a, b));

export function describeChances(out: Terms, chances: Chances): void {
  out.add(chances.gain).add(chances.secondGain).add(chances.victims).add(chances.promotion);
  out.add(chances.checks).add(chances.safeChecks).add(chances.fork);
  out.add(chances.mates ? 3 + chances.mates : 0).add(Math.max(0, 4 - chances.moves));
}

/** The pawns of `owner` on the file of `square`, further up the board as `side` sees it. */
function pawnsAhead({ grid }: Survey, square: number, side: number, owner: number): number {
  let count = 0;
  for (let at = square < 0 ? square : step(square, side); at >= 0; at = step(at, side))
    if (grid.at(at) === pieceOf(owner, PAWN)) count++;
  return count;
}

/** The other side's pawns that could come to attack a square. */
const pawnsBeside = (survey: Survey, square: number, side: number): number =>
  pawnsAhead(survey, step(square, 2), side, 1 - side) + pawnsAhead(survey, step(square, 3), side, 1 - side);

const isPassed = (survey: Survey, square: number, side: number): boolean =>
  !pawnsAhead(survey, square, side, 1 - side) && !pawnsBeside(survey, square, side);

function isAttackedByCheaper(survey: Survey, square: number, piece: number): boolean {
  const cheaper = (1 << (roleOf(piece) === BISHOP ? KNIGHT : roleOf(piece))) - 1;
  return (survey.attackingRoles(square, 1 - sideOf(piece)) & cheaper) > 0;
}

/** The squares to which a piece can go without being lost at once. */
function safeMoves(survey: Survey, square: number): number {
  const piece = survey.grid.at(square);
  const side = sideOf(piece);
  let count = 0;
  for (let at = survey.start(square); at < survey.end(square); at++) {
    const to = survey.targets[at] as number;
    if (survey.grid.holds(to, side) || isAttackedByCheaper(survey, to, piece)) continue;
    if (!survey.attackers(to, 1 - side) || (roleOf(piece) !== KING && survey.attackers(to, side) > 1)) count++;
  }
  return count;
}

/** How safe the piece on a square is, and what it does there. */
export function describePiece(out: Terms, survey: Survey, square: number): void {
  const { grid } = survey;
  const piece = grid.at(square);
  const side = sideOf(piece);
  const king = grid.king(1 - side);
  out.add(survey.attackers(square, 1 - side)).add(survey.attackers(square, side));
  out.flag(isAttackedByCheaper(survey, square, piece)).flag((survey.attackingRoles(square, side) & (1 << PAWN)) > 0);
  out.add(survey.loss(square)).add(safeMoves(survey, square));
  let [prey, hit, guarded, burden, nearKing, pin] = [0, 0, 0, 0, 0, 0];
  for (let at = survey.start(square); at < survey.end(square); at++) {
    const to = survey.targets[at] as number;
    if (distance(to, king) === 1) nearKing++;
    if (!grid.at(to) || roleOf(grid.at(to)) === KING) continue;
    if (grid.holds(to, 1 - side)) {
      hit += worthOf(grid.at(to));
      prey = Math.max(prey, survey.prey(piece, to));
    } else if (survey.attackers(to, 1 - side)) {
      guarded++;
      if (survey.attackers(to, side) === 1) burden += worthOf(grid.at(to));
    }
  }
  let battery = 0;
  for (let direction = 0; direction < 8; direction++) {
    const first = slidesAlong(roleOf(piece), direction) ? grid.nextPiece(square, direction) : -1;
    const second = first < 0 ? first : grid.nextPiece(first, direction);
    if (second < 0 || !grid.holds(second, 1 - side)) continue;
    if (grid.holds(first, side)) battery = Math.max(battery, worthOf(grid.at(second)));
    else pin = Math.max(pin, worthOf(grid.at(second)));
  }
  out.add(prey).add(hit).add(guarded).add(burden).add(nearKing).add(pin).add(battery);
  out.flag(survey.isShield(square, 1 - side));
  out.add(distance(square, king)).add(Math.min(fileGap(square, king), rankGap(square, king)));
  out.add(distance(square, grid.king(side)));
  out.add(pawnsAhead(survey, square, side, side)).add(pawnsAhead(survey, square, side, 1 - side));
  out.add(pawnsBeside(survey, square, side));
}

const [queue, isReached] = [new Int8Array(64), new Uint8Array(64)];

/** The squares that a king could walk to if the other side stood still. Mating a bare king means shrinking them. */
function roomOf(survey: Survey, side: number): number {
  isReached.fill(0);
  queue[0] = survey.grid.king(side);
  isReached[survey.grid.king(side)] = 1;
  let room = 1;
  for (let at = 0; at < room; at++) {
    for (let direction = 0; direction < 8; direction++) {
      const to = step(queue[at] as number, direction);
      if (to < 0 || isReached[to] || survey.attackers(to, 1 - side) || survey.grid.holds(to, side)) continue;
      isReached[to] = 1;
      queue[room++] = to;
    }
  }
  return room;
}

function describeKing(out: Terms, survey: Survey, side: number): void {
  const { grid } = survey;
  let [flights, attacks, weak, shelter] = [0, 0, 0, 0];
  for (let direction = 0; direction < 8; direction++) {
    const square = step(grid.king(side), direction);
    if (square < 0) continue;
    const attackers = survey.attackers(square, 1 - side);
    attacks += attackers;
    if (attackers && attackers >= survey.attackers(square, side)) weak++;
    if (!attackers && !grid.holds(square, side)) flights++;
    if (grid.at(square) === pieceOf(side, PAWN)) shelter++;
  }
  out.add(flights).add(attacks).add(weak).add(shelter);
}

/** How a side's king, pieces and pawns stand. */
export function describeSide(out: Terms, survey: Survey, side: number): void {
  const { grid } = survey;
  let [pieces, mobility, space, loose, trapped, pinned, passers, foremost] = [0, 0, 0, 0, 0, 0, 0, 0];
  let [pawns, files] = [0, 0];
  for (let square = 0; square < 64; square++) {
    if (rankFor(side, square) > 3 && survey.attackers(square, side) > survey.attackers(square, 1 - side)) space++;
    if (!grid.holds(square, side)) continue;
    const piece = grid.at(square);
    pieces++;
    if (roleOf(piece) === PAWN) {
      const rank = isPassed(survey, square, side) ? rankFor(side, square) : 0;
      passers += rank;
      foremost = Math.max(foremost, rank);
      files |= 1 << (square & 7);
      pawns++;
    } else if (roleOf(piece) !== KING) {
      const moves = safeMoves(survey, square);
      mobility += moves;
      if (!survey.attackers(square, side)) loose++;
      if (survey.isShield(square, 1 - side)) pinned += worthOf(piece);
      if (!moves || survey.isShield(square, 1 - side)) trapped = Math.max(trapped, survey.loss(square));
    }
  }
  // One pawn is sound on each file that has a neighbour. The others are doubled or isolated.
  for (let sound = files & ((files << 1) | (files >> 1)); sound; sound &= sound - 1) pawns--;
  out.add(mobility).add(space).add(loose).add(trapped).add(pinned).add(passers).add(foremost).add(pawns);
  out.add(pieces > FEW_PIECES ? 0 : roomOf(survey, side));
  describeKing(out, survey, side);
}
