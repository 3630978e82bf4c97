// The rows of candidates, on disk. A game's rows share one copy of its moves, since histories grow as the square of its length.

import { must } from '../errors.js';
import type { Cell } from '../io/columns.js';
import { ScratchFile } from '../io/scratch.js';
import type { Candidate } from './candidate.js';

/** The most moves of history in a batch, but for those of its last row. */
const BATCH_MOVES = 1 << 18;

/** A history is the place of its cell, the number of its game among `games`, and its plies. */
type Block = [rows: Cell[][], histories: ([column: number, game: number, plies: number] | null)[], games: string[][]];

export class CandidateRows {
  private readonly file = new ScratchFile();
  private readonly blocks: { position: number; bytes: number }[] = [];

  add(candidates: readonly Candidate[]): void {
    if (!candidates.length) return;
    const games: string[][] = [];
    const histories = candidates.map(({ history }) => {
      if (history && history.moves !== games.at(-1)) games.push(history.moves);
      return history && [history.column, games.length - 1, history.plies];
    });
    const rows = candidates.map(({ row }) => row).join();
    const bytes = Buffer.from(`[[${rows}],${JSON.stringify(games.length ? histories : [])},${JSON.stringify(games)}]`);
    this.blocks.push({ position: this.file.append(bytes), bytes: bytes.length });
  }

  /** `chosen` has a 1 for each row to read, in the order in which they were added. */
  *read(chosen: Uint8Array): Generator<Cell[][]> {
    let serial = 0;
    for (const { position, bytes } of this.blocks) {
      const block = Buffer.allocUnsafe(bytes);
      this.file.read(block, position);
      const [rows, histories, games]: Block = JSON.parse(block.toString());
      let [batch, moves]: [Cell[][], number] = [[], 0];
      for (const [at, row] of rows.entries()) {
        if (!chosen[serial++]) continue;
        const history = histories[at];
        batch.push(history ? row.with(history[0], must(games[history[1]]).slice(0, history[2])) : row);
        moves += history?.[2] ?? 0;
        if (moves < BATCH_MOVES) continue;
        yield batch;
        [batch, moves] = [[], 0];
      }
      yield batch;
    }
  }

  close(): void {
    this.file.close();
  }
}
