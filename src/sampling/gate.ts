// What stands between candidates and the sampler: the positions of `--exclude`, and the rows of `--keep`.

import { positionKey } from '../chess/position-key.js';
import type { Cell } from '../io/columns.js';
import { NumberSet } from '../io/number-set.js';
import { hashNumber } from '../random.js';
import { type Candidate, FEN, GAME, gameNumber, rowKey, SPLIT } from './candidate.js';
import type { Picking } from './pick-thread.js';

const idKey = (id: Cell | undefined): number => hashNumber(String(id));

export class Gate {
  /** Rows that `--exclude` turned away: of those that were offered, and of those that were to be kept. */
  readonly excluded = { offered: 0, kept: 0 };
  private readonly keptRows = new NumberSet();
  /** A game's number plus 0, 1 and so on, for each row that it has. */
  private readonly keptSlots = new NumberSet();
  private readonly keptGames = new Map<string, NumberSet>();
  private readonly offeredGames = new NumberSet();

  constructor(
    private readonly picking: Pick<Picking, 'perGame' | 'keepDuplicates' | 'splitBy'>,
    private readonly exclusion: NumberSet | undefined,
  ) {}

  /** Notes rows of the old plan, and returns those that stay. */
  keep(candidates: readonly Candidate[]): Candidate[] {
    return candidates.filter((candidate) => {
      const cells: Cell[] = JSON.parse(candidate.row);
      const games = this.keptGames.get(String(cells[SPLIT])) ?? new NumberSet();
      this.keptGames.set(String(cells[SPLIT]), games);
      games.add(idKey(cells[GAME]));
      if (this.isExcluded(cells, 'kept')) return false;
      this.keptRows.add(this.keyOf(cells));
      const game = gameNumber(String(cells[GAME]));
      if (game !== undefined && this.picking.perGame < Infinity) this.keptSlots.add(game + this.keptRowsOf(game));
      return true;
    });
  }

  /** As far as they count against `--per-game`. */
  keptRowsOf(game: number): number {
    let rows = 0;
    while (rows < this.picking.perGame && this.keptSlots.has(game + rows)) rows++;
    return rows;
  }

  /** The new candidates that may be drawn. One from a game of the old plan takes the split that the game has there. */
  admit(candidates: Candidate[]): Candidate[] {
    if (!this.exclusion && !this.keptGames.size) return candidates;
    return candidates.flatMap((candidate) => {
      const cells: Cell[] = JSON.parse(candidate.row);
      if (this.isExcluded(cells, 'offered')) return [];
      if (!this.keptGames.size) return candidate;
      if (this.keptRows.has(this.keyOf(cells))) return [];
      const id = idKey(cells[GAME]);
      const split = [...this.keptGames].find(([, games]) => games.has(id))?.[0] ?? cells[SPLIT];
      if (split === cells[SPLIT]) return candidate;
      // A mover's split cannot give way to a game's.
      return this.picking.splitBy === 'player'
        ? []
        : { ...candidate, row: JSON.stringify(cells.with(SPLIT, split ?? null)) };
    });
  }

  /** As `admit`, for all candidates of one game. */
  admitGame(candidates: Candidate[]): Candidate[] {
    const [first] = candidates;
    // Other players may have played the same moves, and would put the same game into another split.
    const isRepeat = first && this.picking.splitBy === 'player' && !this.offeredGames.add(first.game);
    return isRepeat ? [] : this.admit(candidates);
  }

  private keyOf(cells: Cell[]): number {
    return rowKey(String(cells[FEN]), this.picking.keepDuplicates ? String(cells[GAME]) : undefined);
  }

  private isExcluded(cells: Cell[], kind: keyof Gate['excluded']): boolean {
    const isExcluded = this.exclusion?.has(positionKey(String(cells[FEN]))) === true;
    if (isExcluded) this.excluded[kind]++;
    return isExcluded;
  }
}
