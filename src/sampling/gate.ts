// What stands between candidates and the sampler: the test sets of `--exclude`, and the rows of `--keep`.

import type { Cell } from '../io/columns.js';
import { NumberSet } from '../io/number-set.js';
import { hashNumber } from '../random.js';
import { idsOfRow, type RowOrigin } from '../splits/identity.js';
import { findStoredGame, type Members, storedSplitOfPlayer } from '../splits/members.js';
import { type Excluded, whyExcluded } from '../splits/test-set.js';
import { type Candidate, FEN, GAME, gameNumber, rowKey } from './candidate.js';
import type { Offers, Picking } from './pick-thread.js';

export class Gate {
  /** Rows that `--exclude` turned away. Those of a game that was read from a source are never made, or counted. */
  readonly excludedRows: Record<Excluded, number> = { position: 0, game: 0, history: 0 };
  /** The games of the rows that went for their game. */
  readonly excludedGames = new NumberSet();
  private readonly keptRows = new NumberSet();
  /** A game's number plus 0, 1 and so on, for each row that it has. */
  private readonly keptSlots = new NumberSet();
  private readonly offeredGames = new NumberSet();

  constructor(private readonly picking: Pick<Picking, 'perGame' | 'keepDuplicates' | 'rule' | 'testSet'>) {}

  /** For a row of a list or of the old plan. */
  isExcluded(row: RowOrigin): boolean {
    const { testSet } = this.picking;
    const reason = testSet && whyExcluded(testSet, row);
    if (reason) this.excludedRows[reason]++;
    if (reason === 'game') this.excludedGames.add(hashNumber(row.game));
    return reason !== undefined;
  }

  /** The split of a list's row, which is its game's in the old plan. Undefined if the row must stay out. */
  splitOf(row: RowOrigin, kept: Members | undefined): string | undefined {
    if (this.isExcluded(row)) return undefined;
    const split = (kept && findStoredGame(kept, idsOfRow(row))?.split) ?? row.split;
    if (!kept || !row.player || this.picking.rule.split_by === 'game') return split;
    // A player's split cannot give way to a game's.
    return split === (storedSplitOfPlayer(kept, row.player) ?? row.split) ? split : undefined;
  }

  /** Notes rows of the old plan. */
  keep(candidates: readonly Candidate[]): void {
    for (const candidate of candidates) {
      const cells: Cell[] = JSON.parse(candidate.row);
      this.keptRows.add(this.keyOf(cells));
      const game = gameNumber(String(cells[GAME]));
      if (game !== undefined && this.picking.perGame < Infinity) this.keptSlots.add(game + this.keptRowsOf(game));
    }
  }

  /** As far as they count against `--per-game`. */
  keptRowsOf(game: number): number {
    let rows = 0;
    while (rows < this.picking.perGame && this.keptSlots.has(game + rows)) rows++;
    return rows;
  }

  /** The new candidates that the old plan does not have. */
  admit(candidates: Candidate[]): Candidate[] {
    if (!this.keptRows.size) return candidates;
    return candidates.filter(({ row }) => !this.keptRows.has(this.keyOf(JSON.parse(row))));
  }

  admitGame({ candidates, excluded }: Offers): Candidate[] {
    for (const reason of excluded) this.excludedRows[reason]++;
    const [first] = candidates;
    // Other players may have played the same moves, and would put the same game into another split.
    const isRepeat = first && this.picking.rule.split_by === 'player' && !this.offeredGames.add(first.game);
    return isRepeat ? [] : this.admit(candidates);
  }

  private keyOf(cells: Cell[]): number {
    return rowKey(String(cells[FEN]), this.picking.keepDuplicates ? String(cells[GAME]) : undefined);
  }
}
