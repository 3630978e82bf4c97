// `stats --overlap`: counts the positions, games and players that a folder shares with a test set.

import { parsePosition } from '../chess/position.js';
import { keyOfChess, positionKey } from '../chess/position-key.js';
import { type Batch, originsIn } from '../dataset/reader.js';
import type { ScoredBatch } from '../dataset/scored-batch.js';
import { bump } from '../dataset/tally.js';
import type { TokenGame } from '../dataset/tokens.js';
import { must } from '../errors.js';
import { playMainLine } from '../games/game.js';
import { gameOfTokens, recognise } from '../games/recognise.js';
import { hasNumber, NumberSet } from '../io/number-set.js';
import { hashNumber } from '../random.js';
import { namedIdsOfRow, playerKey } from '../splits/identity.js';
import { findStoredGame, storedSplitOfPlayer } from '../splits/members.js';
import { compareSplits } from '../splits/names.js';
import { firstGivenAway, type TestSet } from '../splits/test-set.js';

export interface Overlap {
  /** Those that `--exclude` drops for a position. In a token folder they are games. */
  rows: number;
  /** Of all rows. */
  share: number;
  /** Rows in each split, also where there are none. */
  splits: Record<string, number>;
  /** The distinct positions that were compared with, and those of them that the folder has. */
  positions: number;
  positions_found: number;
  /** Those that both sides have. Null if one side names none. */
  games: number | null;
  players: number | null;
  /** Those of them to which the two sides give different splits. */
  games_in_other_split: number | null;
  players_in_other_split: number | null;
}

export interface KeySettings {
  /** Another tool may name an en passant square that cannot be taken. */
  isNormalised: boolean;
}

export interface KeyResult {
  keys: Float64Array;
  split: string[];
  /** Every id of each row's game. */
  games: string[][];
  player: (string | undefined)[];
}

function normalised(fen: string): string {
  const position = parsePosition(fen, false);
  return position.ok ? position.value.fen : fen;
}

export function findKeys(stored: Batch, { fen, split, game }: ScoredBatch, { isNormalised }: KeySettings): KeyResult {
  const rows = originsIn(stored);
  return {
    keys: Float64Array.from(isNormalised ? fen : fen.map(normalised), positionKey),
    split,
    games: game.map((id, at) => namedIdsOfRow({ fen: must(fen[at]), game: id, site: rows[at]?.site })),
    player: rows.map(({ player }) => player),
  };
}

/** The games, or the players, that both sides have. */
class Shared {
  private readonly all = new NumberSet();
  private readonly inOtherSplit = new NumberSet();
  private isNamed = false;

  constructor(private readonly isNamedThere: boolean) {}

  /** `theirs` is its split in the test set: empty if it has none there, and undefined if it is not there. */
  add(name: string, ours: string, theirs: string | undefined): void {
    this.isNamed = true;
    if (theirs === undefined) return;
    this.all.add(hashNumber(name));
    if (theirs && theirs !== ours) this.inOtherSplit.add(hashNumber(name));
  }

  counts(): [all: number | null, inOtherSplit: number | null] {
    return this.isNamed && this.isNamedThere ? [this.all.size, this.inOtherSplit.size] : [null, null];
  }
}

export class OverlapTally {
  private readonly found = new NumberSet();
  private readonly splits = new Map<string, number>();
  private readonly games: Shared;
  private readonly players: Shared;
  private allRows = 0;

  constructor(private readonly testSet: TestSet) {
    this.games = new Shared(testSet.games.size > 0);
    this.players = new Shared(testSet.players.size > 0);
  }

  merge({ keys, split, games, player }: KeyResult): void {
    for (const [at, key] of keys.entries()) {
      const [ours = '', ids = []] = [split[at], games[at]];
      this.addRow(ours, this.find(key));
      if (ids[0]) this.games.add(ids[0], ours, findStoredGame(this.testSet, ids)?.split);
      this.addPlayer(player[at], ours);
    }
  }

  addGame(stored: TokenGame): void {
    const { testSet } = this;
    const game = gameOfTokens(stored);
    const moves = playMainLine(game) ?? [];
    const chess = game.start.chess.clone();
    this.find(keyOfChess(chess));
    for (const move of moves) {
      chess.play(move);
      this.find(keyOfChess(chess));
    }
    this.addRow(stored.split, firstGivenAway(testSet, game.start.chess, moves) < Infinity);
    const found = findStoredGame(testSet, [stored.id]) ?? recognise(testSet, game, moves);
    this.games.add(game.id, stored.split, found && (found.split ?? ''));
    for (const name of stored.players) this.addPlayer(name, stored.split);
  }

  result(): Overlap {
    const rows = [...this.splits.values()].reduce((sum, count) => sum + count, 0);
    const [games, games_in_other_split] = this.games.counts();
    const [players, players_in_other_split] = this.players.counts();
    return {
      rows,
      share: rows / (this.allRows || 1),
      splits: Object.fromEntries([...this.splits].sort((a, b) => compareSplits(a[0], b[0]))),
      positions: this.testSet.positions.size,
      positions_found: this.found.size,
      games,
      players,
      games_in_other_split,
      players_in_other_split,
    };
  }

  private find(key: number): boolean {
    const isShared = hasNumber(this.testSet.positions, key);
    if (isShared) this.found.add(key);
    return isShared;
  }

  private addRow(split: string, isShared: boolean): void {
    this.allRows++;
    bump(this.splits, split, isShared ? 1 : 0);
  }

  private addPlayer(name: string | undefined, split: string): void {
    if (name) this.players.add(playerKey(name), split, storedSplitOfPlayer(this.testSet, name));
  }
}
