// A board of 64 cells on which moves are tried and taken back. chessops makes an object for every set of squares, which
// is too slow for looking at every move of every position of a search. Castling and en passant are not tried here.

export const [PAWN, KNIGHT, BISHOP, ROOK, QUEEN, KING] = [1, 2, 3, 4, 5, 6] as const;
/** The mover is side 0, and its pawns go up the ranks. */
export const [US, THEM] = [0, 1] as const;
export const NOWHERE = -1;

/** A piece is its role, plus 8 for side 1. An empty cell is 0. */
export const pieceOf = (side: number, role: number): number => 8 * side + role;
export const roleOf = (piece: number): number => piece & 7;
export const sideOf = (piece: number): number => piece >> 3;

const WORTHS = Int8Array.of(0, 1, 3, 3, 5, 9, 10);
/** In pawns. */
export const worthOf = (piece: number): number => WORTHS[piece & 7] as number;

/** Directions 0 to 3 are straight, 4 and 5 diagonally up, 6 and 7 diagonally down, and 8 to 15 a knight's. */
const FILE_STEPS = [0, 0, -1, 1, -1, 1, -1, 1, -2, -2, -1, -1, 1, 1, 2, 2];
const RANK_STEPS = [1, -1, 0, 0, 1, 1, -1, -1, -1, 1, -2, 2, -2, 2, -1, 1];
const STEPS = Int8Array.from({ length: 16 * 64 }, (_, at) => {
  const [file, rank] = [(at & 7) + (FILE_STEPS[at >> 6] as number), ((at >> 3) & 7) + (RANK_STEPS[at >> 6] as number)];
  return (file | rank) >>> 3 ? NOWHERE : 8 * rank + file;
});

export const step = (square: number, direction: number): number => STEPS[64 * direction + square] as number;
export const sliderAlong = (direction: number): number => (direction < 4 ? ROOK : BISHOP);
export const slidesAlong = (role: number, direction: number): boolean =>
  role === QUEEN || role === sliderAlong(direction);
/** Whether a pawn of this side attacks a square from the neighbour that lies in this direction. */
export const isPawnsCorner = (side: number, direction: number): boolean => direction >> 1 === 3 - side;
export const rankFor = (side: number, square: number): number => (square >> 3) ^ (7 * side);

/** Sets of squares, each as two words: from where each piece attacks each square, and what lies between two squares. */
const [ORIGINS, BETWEEN] = [new Int32Array(2 * 16 * 64), new Int32Array(2 * 64 * 64)];

function include(sets: Int32Array, set: number, square: number): void {
  sets[2 * set + (square >> 5)] = (sets[2 * set + (square >> 5)] as number) | (1 << square);
}

function attacksAlong(piece: number, direction: number, isNear: boolean): boolean {
  const role = roleOf(piece);
  if (direction >= 8) return isNear && role === KNIGHT;
  const isStep = role === KING || (role === PAWN && isPawnsCorner(sideOf(piece), direction));
  return (isNear && isStep) || slidesAlong(role, direction);
}

for (let at = 0; at < 16 * 64; at++) {
  const [direction, square] = [at >> 6, at & 63];
  const passed: number[] = [];
  for (let from = step(square, direction); from >= 0; from = direction < 8 ? step(from, direction) : NOWHERE) {
    for (let piece = 0; piece < 16; piece++)
      if (attacksAlong(piece, direction, !passed.length)) include(ORIGINS, 16 * square + piece, from);
    for (const one of passed) include(BETWEEN, 64 * square + from, one);
    passed.push(from);
  }
}

export class Grid {
  private readonly cells = new Int8Array(64);
  /** The squares of each piece, and first the empty ones. */
  private readonly sets = new Int32Array(2 * 16).fill(-1, 0, 2);
  /** This side is in a check that it has had no turn to answer, so its other pieces still defend. */
  excused: number = NOWHERE;
  /** The last move that `evasions` counted. */
  readonly evasion = { from: NOWHERE, to: NOWHERE };
  private readonly kings = new Int8Array(2);
  private readonly found = new Int8Array(16);

  at(square: number): number {
    return this.cells[square] as number;
  }

  holds(square: number, side: number): boolean {
    return this.at(square) > 0 && sideOf(this.at(square)) === side;
  }

  king(side: number): number {
    return this.kings[side] as number;
  }

  put(square: number, piece: number): void {
    const { sets } = this;
    const left = 2 * this.at(square) + (square >> 5);
    const entered = 2 * piece + (square >> 5);
    sets[left] = (sets[left] as number) ^ (1 << square);
    sets[entered] = (sets[entered] as number) ^ (1 << square);
    this.cells[square] = piece;
    if (roleOf(piece) === KING) this.kings[sideOf(piece)] = square;
  }

  copy(other: Grid): void {
    this.cells.set(other.cells);
    this.sets.set(other.sets);
    this.kings.set(other.kings);
  }

  /** A pawn on the last rank becomes a queen. Returns what `undo` needs. */
  play(from: number, to: number): number {
    const piece = this.at(from);
    const record = 16 * piece + this.at(to);
    this.put(from, 0);
    this.put(to, roleOf(piece) === PAWN && (to < 8 || to >= 56) ? piece + QUEEN - PAWN : piece);
    return record;
  }

  undo(from: number, to: number, record: number): void {
    this.put(to, record & 15);
    this.put(from, record >> 4);
  }

  /** The material that the move just played has won, by a capture and a promotion. */
  prize(to: number, record: number): number {
    return worthOf(record) + worthOf(this.at(to)) - worthOf(record >> 4);
  }

  /** The first occupied square in a direction. */
  nextPiece(square: number, direction: number): number {
    let next = step(square, direction);
    while (next >= 0 && !this.at(next)) next = step(next, direction);
    return next;
  }

  /** Writes the squares that a piece attacks into `out`, and returns their end. Lines go through the other king. */
  reach(square: number, out: Int8Array, start: number): number {
    const role = roleOf(this.at(square));
    const side = sideOf(this.at(square));
    const first = role === PAWN ? 4 + 2 * side : role === KNIGHT ? 8 : role === BISHOP ? 4 : 0;
    const last = first + (role === PAWN ? 2 : role === BISHOP || role === ROOK ? 4 : 8);
    const slides = role >= BISHOP && role <= QUEEN;
    let end = start;
    for (let direction = first; direction < last; direction++) {
      for (let to = step(square, direction); to >= 0; to = step(to, direction)) {
        out[end++] = to;
        if (!slides || (this.at(to) && to !== this.king(1 - side))) break;
      }
    }
    return end;
  }

  isInCheck(side: number): boolean {
    return this.findAttackers(this.king(side), 1 - side, false) > 0;
  }

  isLegal(from: number, to: number): boolean {
    const piece = this.at(from);
    if (sideOf(piece) === this.excused && roleOf(piece) !== KING) return true;
    const record = this.play(from, to);
    const isLegal = !this.isInCheck(sideOf(piece));
    this.undo(from, to, record);
    return isLegal;
  }

  /** The cheapest piece that may legally capture on a square. */
  capturer(square: number, side: number): number {
    let cheapest = NOWHERE;
    for (let left = this.findAttackers(square, side, true); left > 0; left--) {
      const from = this.found[left - 1] as number;
      if ((cheapest < 0 || this.at(from) < this.at(cheapest)) && this.isLegal(from, square)) cheapest = from;
    }
    return cheapest;
  }

  /** The static exchange: what a side wins on a square, if each captures with its cheapest piece or stops. */
  exchange(square: number, side: number): number {
    const from = this.capturer(square, side);
    if (from < 0) return 0;
    const record = this.play(from, square);
    const gain = this.prize(square, record) - this.exchange(square, 1 - side);
    this.undo(from, square, record);
    return Math.max(0, gain);
  }

  /** How many answers a side in check has. It stops counting once it has `enough`. */
  evasions(side: number, enough: number): number {
    const king = this.king(side);
    let count = 0;
    for (let direction = 0; direction < 8 && count < enough; direction++) {
      const to = step(king, direction);
      if (to >= 0 && !this.holds(to, side)) count += this.tryEvasion(king, to);
    }
    if (count >= enough || this.findAttackers(king, 1 - side, true) !== 1) return count;
    const checker = this.found[0] as number;
    const towardKing = 8 * Math.sign((king >> 3) - (checker >> 3)) + Math.sign((king & 7) - (checker & 7));
    const stride = roleOf(this.at(checker)) === KNIGHT ? king - checker : towardKing;
    for (let to = checker; to !== king && count < enough; to += stride) {
      for (let left = this.findAttackers(to, side, true); left > 0; left--) {
        const from = this.found[left - 1] as number;
        if (from !== king && (to === checker || roleOf(this.at(from)) !== PAWN)) count += this.tryEvasion(from, to);
      }
      const behind = to === checker ? NOWHERE : this.nextPiece(to, 1 - side);
      if (behind < 0 || this.at(behind) !== pieceOf(side, PAWN)) continue;
      if (Math.abs(to - behind) <= (rankFor(side, behind) === 1 ? 16 : 8)) count += this.tryEvasion(behind, to);
    }
    return count;
  }

  private tryEvasion(from: number, to: number): number {
    if (!this.isLegal(from, to)) return 0;
    this.evasion.from = from;
    this.evasion.to = to;
    return 1;
  }

  /** With `all` they are listed in `found`. Otherwise it stops at the first. */
  private findAttackers(square: number, side: number, all: boolean): number {
    const { sets } = this;
    let count = 0;
    for (let half = 0; half < 2; half++) {
      let origins = 0;
      for (let piece = pieceOf(side, PAWN); piece <= pieceOf(side, KING); piece++)
        origins |= (sets[2 * piece + half] as number) & (ORIGINS[32 * square + 2 * piece + half] as number);
      for (; origins; origins &= origins - 1) {
        const from = 32 * half + 31 - Math.clz32(origins & -origins);
        const line = 2 * (64 * square + from);
        const low = (BETWEEN[line] as number) & ~(sets[0] as number);
        if (low | ((BETWEEN[line + 1] as number) & ~(sets[1] as number))) continue;
        if (!all) return 1;
        this.found[count++] = from;
      }
    }
    return count;
  }
}
