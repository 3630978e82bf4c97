// What can be seen on one board: who attacks what, and what each side could win, check or mate if it were to move.

import {
  Grid,
  isPawnsCorner,
  KING,
  KNIGHT,
  NOWHERE,
  PAWN,
  QUEEN,
  rankFor,
  roleOf,
  sideOf,
  sliderAlong,
  slidesAlong,
  step,
  worthOf,
} from './grid.js';

/** What a side could do in one move. Amounts are in pawns. */
export class Chances {
  moves = 0;
  /** The two greatest exchanges, and the number of pieces that can be won. */
  gain = 0;
  secondGain = 0;
  victims = 0;
  promotion = 0;
  checks = 0;
  safeChecks = 0;
  mates = 0;
  /** The most that a check captures and attacks besides the king, less what it loses. */
  fork = 0;

  clear(): void {
    this.moves = this.gain = this.secondGain = this.victims = this.promotion = 0;
    this.checks = this.safeChecks = this.mates = this.fork = 0;
  }
}

export class Survey {
  readonly grid = new Grid();
  /** The squares that each piece attacks, one piece after another. */
  readonly targets = new Int8Array(1024);
  private readonly starts = new Int16Array(64);
  private readonly ends = new Int16Array(64);
  /** For each side and square: 128 for each attacker, and a bit for each of their roles. */
  private readonly attacks = new Uint16Array(128);
  /** For each side and square: a bit for each role that gives check from there, and bit 0 if leaving it may. */
  private readonly checkers = new Uint8Array(128);
  private readonly losses = new Int8Array(64);
  private readonly scratch = new Int8Array(32);
  private readonly ours = new Chances();
  private readonly theirs = new Chances();

  chances(side: number): Chances {
    return side ? this.theirs : this.ours;
  }

  start(square: number): number {
    return this.starts[square] as number;
  }

  end(square: number): number {
    return this.ends[square] as number;
  }

  attackers(square: number, side: number): number {
    return (this.attacks[64 * side + square] as number) >> 7;
  }

  attackingRoles(square: number, side: number): number {
    return (this.attacks[64 * side + square] as number) & 127;
  }

  /** Whether it alone stands between a slider of `side` and the other king. */
  isShield(square: number, side: number): boolean {
    return ((this.checkers[64 * side + square] as number) & 1) > 0;
  }

  /** What the other side wins by capturing the piece there. */
  loss(square: number): number {
    return this.losses[square] as number;
  }

  /** What a piece would win by taking the one on `target`, as far as the attacks on that tell. */
  prey(piece: number, target: number): number {
    const victim = this.grid.at(target);
    if (!victim || sideOf(victim) === sideOf(piece) || roleOf(victim) === KING) return 0;
    return Math.max(0, worthOf(victim) - (this.attackers(target, sideOf(victim)) ? worthOf(piece) : 0));
  }

  /** Call it after each change of the grid. */
  update(): void {
    const { grid, attacks, targets } = this;
    attacks.fill(0);
    this.checkers.fill(0);
    for (let square = 0, end = 0; square < 64; square++) {
      const piece = grid.at(square);
      if (!piece) continue;
      this.starts[square] = end;
      this.ends[square] = end = grid.reach(square, targets, end);
      for (let at = this.start(square); at < end; at++) {
        const place = 64 * sideOf(piece) + (targets[at] as number);
        attacks[place] = ((attacks[place] as number) + 128) | (1 << roleOf(piece));
      }
    }
    for (let side = 0; side < 2; side++) {
      this.chances(side).clear();
      this.findCheckers(side);
    }
    for (let square = 0; square < 64; square++) if (grid.at(square)) this.lookAt(square);
    grid.excused = NOWHERE;
  }

  private findCheckers(side: number): void {
    const { grid, checkers } = this;
    const king = grid.king(1 - side);
    for (let direction = 0; direction < 16; direction++) {
      let square = step(king, direction);
      if (square >= 0 && direction >= 8) checkers[64 * side + square] = 1 << KNIGHT;
      if (direction >= 8) continue;
      const sliders = (1 << QUEEN) | (1 << sliderAlong(direction));
      for (let pawn = isPawnsCorner(side, direction) ? 1 << PAWN : 0; square >= 0; pawn = 0) {
        const behind = grid.at(square) ? grid.nextPiece(square, direction) : NOWHERE;
        const isShield = behind >= 0 && slidesAlong(grid.at(behind) - 8 * side, direction);
        checkers[64 * side + square] = sliders | pawn | Number(isShield);
        square = grid.at(square) ? NOWHERE : step(square, direction);
      }
    }
  }

  /** Counts a piece as the other side's victim, and its moves for its own. */
  private lookAt(from: number): void {
    const { grid, targets } = this;
    const side = sideOf(grid.at(from));
    const role = roleOf(grid.at(from));
    const other = this.chances(1 - side);
    grid.excused = this.attackers(grid.king(side), 1 - side) ? side : NOWHERE;
    const loss = role !== KING && this.attackers(from, 1 - side) ? grid.exchange(from, 1 - side) : 0;
    grid.excused = NOWHERE;
    this.losses[from] = loss;
    if (loss) other.victims++;
    other.secondGain = Math.max(other.secondGain, Math.min(other.gain, loss));
    other.gain = Math.max(other.gain, loss);
    // A side that gives check has no move to make before that is answered.
    if (this.attackers(grid.king(1 - side), side)) return;
    for (let at = this.start(from); at < this.end(from); at++) {
      const to = targets[at] as number;
      if (role === PAWN ? grid.holds(to, 1 - side) : !grid.holds(to, side)) this.countMove(from, to, side, role);
    }
    if (role !== PAWN || grid.at(step(from, side))) return;
    const ahead = step(from, side);
    this.countMove(from, ahead, side, role);
    if (rankFor(side, from) === 1 && !grid.at(step(ahead, side))) this.countMove(from, step(ahead, side), side, role);
  }

  private countMove(from: number, to: number, side: number, role: number): void {
    const { grid } = this;
    const chances = this.chances(side);
    if (role === KING ? this.attackers(to, 1 - side) : this.isShield(from, 1 - side) && !grid.isLegal(from, to)) return;
    chances.moves++;
    const promotes = role === PAWN && rankFor(side, to) === 7;
    const mayCheck = (this.checkers[64 * side + to] as number) & (1 << role) || this.isShield(from, side);
    if (!promotes && !mayCheck) return;
    const record = grid.play(from, to);
    if (!grid.isInCheck(side)) {
      const gain = grid.prize(to, record) - grid.exchange(to, 1 - side);
      if (promotes) chances.promotion = Math.max(chances.promotion, gain);
      if (grid.isInCheck(1 - side)) this.countCheck(to, side, gain);
    }
    grid.undo(from, to, record);
  }

  private countCheck(square: number, side: number, gain: number): void {
    const { grid, scratch } = this;
    const chances = this.chances(side);
    chances.checks++;
    if (!grid.evasions(1 - side, 1)) chances.mates++;
    if (gain < 0) return;
    chances.safeChecks++;
    let prey = 0;
    if (grid.capturer(square, 1 - side) < 0)
      for (let left = grid.reach(square, scratch, 0); left > 0; left--)
        prey = Math.max(prey, this.prey(grid.at(square), scratch[left - 1] as number));
    chances.fork = Math.max(chances.fork, gain + prey);
  }
}
