// `stats --overlap`: counts the positions, games and players that a folder shares with a test set.

import { keyOfChess } from '../chess/position-key.js';
import { type JobContext, withProgress } from '../context.js';
import { countValue } from '../dataset/summary.js';
import { must } from '../errors.js';
import { playMainLine } from '../games/game.js';
import { gameOfTokens, recognise } from '../games/recognise.js';
import { readTestSets } from '../games/test-sets.js';
import { hasNumber, NumberSet } from '../io/number-set.js';
import { hashNumber } from '../random.js';
import { whyIdsDiffer } from '../splits/inherit.js';
import { compareSplits } from '../splits/names.js';
import { playerKey } from '../splits/row-origin.js';
import { findStoredGame, firstGivenAway, storedSplitOfPlayer, type TestSet } from '../splits/stored-games.js';
import { isDataset, type Manifest, type TokensManifest } from '../store/manifest.js';
import { parentOf } from '../store/parents.js';
import { readTokenGames, refuseDamagedTokens, type TokenGame } from '../store/token-games.js';
import type { BatchKeys } from './thread.js';

export type Overlap = ReturnType<OverlapTally['result']>;

/** The games, or the players, that both sides have. */
class SharedNames {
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

  /** Null if one side names none. */
  counts(): [all: number | null, inOtherSplit: number | null] {
    return this.isNamed && this.isNamedThere ? [this.all.size, this.inOtherSplit.size] : [null, null];
  }
}

export class OverlapTally {
  private readonly found = new NumberSet();
  private readonly splits = new Map<string, number>();
  private readonly games: SharedNames;
  private readonly players: SharedNames;
  private allRows = 0;

  constructor(private readonly testSet: TestSet) {
    this.games = new SharedNames(testSet.games.size > 0);
    this.players = new SharedNames(testSet.players.size > 0);
  }

  merge({ positions, split, gameIds, player }: BatchKeys): void {
    for (const [at, key] of positions.entries()) {
      const [ours = '', ids = []] = [split[at], gameIds[at]];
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

  result() {
    const rows = [...this.splits.values()].reduce((sum, count) => sum + count, 0);
    const [games, games_in_other_split] = this.games.counts();
    const [players, players_in_other_split] = this.players.counts();
    return {
      /** Those that `--exclude` drops for a position. In a token folder they are games. */
      rows,
      share: rows / (this.allRows || 1),
      /** Rows in each split, also where there are none. */
      splits: Object.fromEntries([...this.splits].sort((a, b) => compareSplits(a[0], b[0]))),
      /** The distinct positions that were compared with, and those of them that the folder has. */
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
    countValue(this.splits, split, isShared ? 1 : 0);
  }

  private addPlayer(name: string | undefined, split: string): void {
    if (name) this.players.add(playerKey(name), split, storedSplitOfPlayer(this.testSet, name));
  }
}

export async function openOverlap(
  folder: string,
  manifest: Manifest | undefined,
  paths: string[],
  context: JobContext,
): Promise<OverlapTally> {
  const chess960 = manifest !== undefined && isDataset(manifest) && manifest.recipe.chess960;
  const { testSet, parents } = must(await readTestSets(paths, chess960, context));
  const otherIds = manifest && whyIdsDiffer([parentOf(folder, manifest)], parents);
  if (otherIds) context.log.warn(`${otherIds} Those are not counted as shared games.`);
  return new OverlapTally(testSet);
}

export async function overlapOfTokens(
  folder: string,
  manifest: TokensManifest,
  paths: string[],
  context: JobContext,
): Promise<Overlap> {
  await refuseDamagedTokens(folder, manifest, context.signal);
  const tally = await openOverlap(folder, manifest, paths, context);
  await withProgress(context, { title: 'Reading', unit: 'games', total: manifest.games_kept }, async (progress) => {
    for await (const games of progress.track(readTokenGames(folder, manifest)))
      for (const game of games) tally.addGame(game);
  });
  return tally.result();
}
