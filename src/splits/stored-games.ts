// The games and players of stored rows, each with its split, so that they are recognised when they come again.
// It also decides which rows a test set excludes.

import type { Chess } from 'chessops/chess';
import type { Color, NormalMove } from 'chessops/types';
import { opposite } from 'chessops/util';
import { findPly, parseMove } from '../chess/moves.js';
import { movesIn } from '../chess/played-game.js';
import { parsePosition, phaseOf, START_FEN } from '../chess/position.js';
import { keyOfChess, positionKey } from '../chess/position-key.js';
import { hasNumber, NumberSet, type Numbers } from '../io/number-set.js';
import { hashNumber } from '../random.js';
import { compareSplits } from './names.js';
import { idsOfRow, namedIdsOfRow, playerKey, type RowOrigin } from './row-origin.js';

/** Hashes by split. Those of rows without a split are under the empty name. */
type BySplit<Set = Numbers> = Map<string, Set>;

/** Plain data, so that threads can read it. */
export interface StoredGames {
  games: BySplit;
  players: BySplit;
  /** A position of each game whose id may not follow from its moves. A game that reaches one counts as that game. */
  lastPositions: Numbers;
}

function latestSplit(sets: BySplit, text: string): string | undefined {
  const key = hashNumber(text);
  let latest: string | undefined;
  for (const [split, set] of sets)
    if (hasNumber(set, key) && !(latest && compareSplits(latest, split) > 0)) latest = split;
  return latest;
}

export const playerNumber = (name: string): number => hashNumber(playerKey(name));

export const storedSplitOfPlayer = ({ players }: StoredGames, name: string): string | undefined =>
  latestSplit(players, playerKey(name));

/** The one of these ids that is stored, and its split. Of several, test comes before validation, and that before train. */
export function findStoredGame(
  { games }: StoredGames,
  ids: readonly string[],
): { id: string; split: string } | undefined {
  return ids
    .flatMap((id) => {
      const split = latestSplit(games, id);
      return split === undefined ? [] : { id, split };
    })
    .sort((a, b) => compareSplits(b.split, a.split))[0];
}

/** Many games share an opening, so a position in it says nothing of which game it is from. */
export const isPastOpening = (chess: Chess): boolean => phaseOf(chess) !== 'opening';

/** Together with both ratings, even a position of the opening identifies a game. */
const withRatings = (key: number, mover: number, opponent: number): number => key + 10_000 * mover + opponent;

export function reachesStoredPosition(
  { lastPositions }: StoredGames,
  start: Chess,
  moves: readonly NormalMove[],
  ratings: Record<Color, number | null>,
): boolean {
  const isStored = (chess: Chess): boolean => {
    const [key, mover, opponent] = [keyOfChess(chess), ratings[chess.turn], ratings[opposite(chess.turn)]];
    if (mover && opponent && hasNumber(lastPositions, withRatings(key, mover, opponent))) return true;
    return hasNumber(lastPositions, key) && isPastOpening(chess);
  };
  return findPly(start, moves, isStored) < Infinity;
}

function add(sets: BySplit<NumberSet>, split: string, key: number): void {
  const set = sets.get(split) ?? new NumberSet();
  sets.set(split, set);
  set.add(key);
}

export class StoredGameCollector {
  /** Some player is in two splits. */
  hasSplitPlayer = false;
  gamesAdded = 0;
  private readonly games: BySplit<NumberSet> = new Map();
  private readonly players: BySplit<NumberSet> = new Map();
  private readonly lastPositions = new NumberSet();
  /** Of a game's consecutive rows only the last position is kept, since the fewest other games reach it. */
  private lastRow: RowOrigin | undefined;

  addGame(ids: readonly string[], split: string): void {
    if (ids.length) this.gamesAdded++;
    for (const id of ids) add(this.games, split, hashNumber(id));
  }

  addPlayer(name: string | undefined, split: string): void {
    if (!name) return;
    const key = playerNumber(name);
    for (const [other, set] of this.players) if (other !== split && set.has(key)) this.hasSplitPlayer = true;
    add(this.players, split, key);
  }

  addRow(row: RowOrigin, hasIdFromMoves: boolean): void {
    this.addPlayer(row.player, row.split);
    const ids = hasIdFromMoves ? idsOfRow(row) : namedIdsOfRow(row);
    this.addGame(ids, row.split);
    if (row.game !== this.lastRow?.game) this.addLastPosition();
    if (!hasIdFromMoves && ids.length) this.lastRow = row;
  }

  finish(): StoredGames {
    this.addLastPosition();
    const { games, players, lastPositions } = this;
    for (const set of [...games.values(), ...players.values(), lastPositions]) set.share();
    return { games, players, lastPositions };
  }

  private addLastPosition(): void {
    if (!this.lastRow) return;
    const { fen, player_elo, opponent_elo } = this.lastRow;
    const [key, mover = 0, opponent = 0] = [positionKey(fen), Number(player_elo), Number(opponent_elo)];
    this.lastPositions.add(key);
    if ([mover, opponent].every((rating) => Number.isInteger(rating) && rating > 0 && rating < 10_000))
      this.lastPositions.add(withRatings(key, mover, opponent));
    this.lastRow = undefined;
  }
}

/** Plain data, so that threads can read it. */
export interface TestSet extends StoredGames {
  /** The `positionKey` of each of its positions. */
  positions: Numbers;
  /** The `playerNumber` of each player outside train, of the test sets that are split by player. */
  heldOutPlayers: Numbers;
}

export const hasHeldOutPlayer = ({ heldOutPlayers }: TestSet, names: readonly (string | undefined)[]): boolean =>
  heldOutPlayers.size > 0 && names.some((name) => name && hasNumber(heldOutPlayers, playerNumber(name)));

export type Excluded = 'position' | 'game' | 'history';

const givesAway = ({ positions }: TestSet, chess: Chess): boolean =>
  isPastOpening(chess) && hasNumber(positions, keyOfChess(chess));

/** The first ply at which a game shows a position of the test set, its opening aside. Infinity if it shows none. */
export const firstGivenAway = (testSet: TestSet, start: Chess, moves: readonly NormalMove[]): number =>
  findPly(start, moves, (chess) => givesAway(testSet, chess));

function historyGivesAway(testSet: TestSet, { history, start_fen = START_FEN }: RowOrigin): boolean {
  // Chess960's rules accept the standard start too.
  const start = parsePosition(start_fen, true);
  if (!start.ok) return false;
  const { chess } = start.value;
  for (const text of movesIn(history)) {
    if (givesAway(testSet, chess)) return true;
    const move = parseMove(chess, text);
    if (!move) break;
    chess.play(move);
  }
  return false;
}

/** Why a stored row must go, if it must. */
export function whyExcluded(testSet: TestSet, row: RowOrigin): Excluded | undefined {
  if (hasNumber(testSet.positions, positionKey(row.fen))) return 'position';
  if (testSet.games.size && findStoredGame(testSet, idsOfRow(row))) return 'game';
  if (hasHeldOutPlayer(testSet, [row.player, row.opponent])) return 'game';
  return row.history && historyGivesAway(testSet, row) ? 'history' : undefined;
}
