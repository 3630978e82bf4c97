// The thread that draws candidate rows from games.

import { COLORS, type Color, type NormalMove } from 'chessops/types';
import { opposite } from 'chessops/util';
import { spellMove } from '../chess/moves.js';
import { makePositionFen, PHASES, type Phase, phaseOf } from '../chess/position.js';
import { keyOfChess } from '../chess/position-key.js';
import { must } from '../errors.js';
import { ratingsOf, resultOf } from '../games/filters.js';
import { type Game, playMainLine } from '../games/game.js';
import { idsOfGame, recognise } from '../games/recognise.js';
import { type GameScanApi, scanBatch } from '../games/scan-batch.js';
import { isWantedPlayer, playerOf, playersOf, unescapedTag } from '../games/tags.js';
import { hasNumber } from '../io/number-set.js';
import { serve } from '../io/thread.js';
import { fractionOf, seededRandom } from '../random.js';
import { assignGame } from '../splits/assign.js';
import {
  type Excluded,
  findStoredGame,
  firstGivenAway,
  hasHeldOutPlayer,
  type StoredGames,
} from '../splits/stored-games.js';
import { type Candidate, gameNumber, type PlanSettings, rowKey, type SampledCells } from './candidate.js';
import { stratumKey } from './quotas.js';

export interface PickSettings extends PlanSettings {
  category: string;
  /** The games and players of the old plan and the lists. */
  stored: StoredGames | undefined;
  /** For each stratum, the priority above which nothing can get in any more. */
  thresholds: Map<string, number>;
}

/** What one game gives. */
export interface Offers {
  candidates: Candidate[];
  /** Why `--exclude` removed each of the others. */
  excluded: Excluded[];
  isRespelled: boolean;
}

const NO_OFFERS: Offers = { candidates: [], excluded: [], isRespelled: false };

/** The sides whose moves may be taken, or why there are none. */
function moversOf({ id, tags }: Game, { filters, rule, stored }: PickSettings): readonly Color[] | string {
  if (rule.split_by === 'game' && !filters.players) return COLORS;
  const names = playersOf(tags);
  const owners = assignGame(rule, id, names, stored)?.owners;
  if (!owners) return 'unnamed';
  const movers = COLORS.filter((_, at) => owners[at] && isWantedPlayer(names[at], filters.players));
  return movers.length ? movers : 'held_out_opponent';
}

interface IdAndSplit {
  id: string;
  split: string;
}

/** A game that is stored keeps its id and its split. Undefined if that cannot be done. */
function idAndSplitOf(game: Game, moves: NormalMove[], { stored, rule }: PickSettings): IdAndSplit | undefined {
  const { split } = must(assignGame(rule, game.id, playersOf(game.tags), stored));
  const found = stored && recognise(stored, game, moves);
  if (!found) return { id: game.id, split };
  // Finding it by a link or a position does not tell which id the stored rows have.
  if (!found.id || !found.split || gameNumber(found.id) === undefined) return undefined;
  // Taking the game's stored split must not put a player into two.
  return rule.split_by === 'game' || found.split === split ? { id: found.id, split: found.split } : undefined;
}

function eligiblePlies({ line, start }: Game, colors: readonly Color[], settings: PickSettings): number[] {
  const { minPly, maxPly, minClock } = settings;
  const plies: number[] = [];
  for (let ply = minPly; ply < line.plies && ply <= maxPly; ply++) {
    if (colors.length === 1 && (colors[0] === start.chess.turn) !== (ply % 2 === 0)) continue;
    // The mover's clock on reaching the position is the one after their previous move.
    if (minClock === undefined || (line.clocks[ply < 2 ? ply : ply - 2] ?? -1) >= minClock) plies.push(ply);
  }
  return plies;
}

function drawSome(plies: number[], count: number, random: () => number): number[] {
  if (plies.length <= count) return plies;
  const left = [...plies];
  return Array.from({ length: count }, () => must(left.splice(Math.floor(random() * left.length), 1)[0]));
}

/** Undefined if a row of this priority can no longer get into its stratum. */
function openStratum(
  settings: PickSettings,
  phase: string,
  rating: number | null,
  priority: number,
): string | undefined {
  const stratum = stratumKey(settings, settings.category, phase, rating);
  return stratum && priority <= (settings.thresholds.get(stratum) ?? 1) ? stratum : undefined;
}

/** `picks` has the priority of each ply that was drawn. */
function makeOffers(
  { tags, line, start, isRespelled }: Game,
  { id, split }: IdAndSplit,
  moves: NormalMove[],
  picks: Map<number, number>,
  settings: PickSettings,
): Offers {
  const { columns, testSet } = settings;
  const column = columns.findIndex(({ name }) => name === 'history');
  const hasNames = columns.some(({ name }) => name === 'player');
  const names = hasNames ? { white: playerOf(tags, 'white'), black: playerOf(tags, 'black') } : undefined;
  const ratings = ratingsOf(tags);
  const game = must(gameNumber(id));
  const ofGame: SampledCells = {
    split,
    source_game_id: id,
    source_category: settings.category,
    result: resultOf(tags, line.result) ?? '*',
    site: unescapedTag(tags, 'Site'),
    start_fen: start.fen,
  };
  const offers: Offers = { candidates: [], excluded: [], isRespelled };
  const givenAway = testSet && settings.history ? firstGivenAway(testSet, start.chess, moves) : Infinity;
  const played: string[] = [];
  const chess = start.chess.clone();
  function offer(ply: number, priority: number): void {
    const [mover, other, phase] = [chess.turn, opposite(chess.turn), phaseOf(chess)];
    const stratum = openStratum(settings, phase, ratings[mover], priority);
    if (!stratum) return;
    if (testSet && hasNumber(testSet.positions, keyOfChess(chess))) offers.excluded.push('position');
    else if (ply > givenAway) offers.excluded.push('history');
    else {
      const fen = makePositionFen(chess);
      const ofPly: SampledCells = {
        fen,
        source_ply: ply,
        phase,
        played_move: played[ply],
        player_elo: ratings[mover],
        opponent_elo: ratings[other],
        player: names?.[mover],
        opponent: names?.[other],
      };
      const row = JSON.stringify(columns.map(({ name }) => ofPly[name] ?? ofGame[name] ?? null));
      const history = settings.history ? { column, moves: played, plies: ply } : undefined;
      offers.candidates.push({ stratum, priority, key: rowKey(fen, id, settings), game, row, history });
    }
  }
  for (let ply = 0, left = picks.size; left > 0; ply++) {
    const move = must(moves[ply]);
    const priority = picks.get(ply);
    played.push(priority !== undefined || settings.history ? spellMove(chess, move, settings.chess960) : '');
    if (priority !== undefined) {
      offer(ply, priority);
      left--;
    }
    chess.play(move);
  }
  return offers;
}

/** A game's candidates, or why it has none. Its moves are played only if a candidate could still get into the plan. */
function pickPositions(game: Game, settings: PickSettings): Offers | string {
  const { ratingBands, seed, testSet } = settings;
  const ratings = ratingBands ? Object.values(ratingsOf(game.tags)) : [null];
  if (ratingBands && ratings.every((rating) => rating === null)) return 'rating';
  if (game.line.plies <= settings.minPly) return 'no_positions';
  if (testSet && findStoredGame(testSet, idsOfGame(game))) return 'excluded_game';
  if (testSet && hasHeldOutPlayer(testSet, playersOf(game.tags))) return 'excluded_game';
  const movers = moversOf(game, settings);
  if (typeof movers === 'string') return movers;
  if (settings.minClock !== undefined && !eligiblePlies(game, movers, settings).length) return 'clock';
  // Under phase quotas a game enters one draw per phase, so that a scarce phase is not starved by the others.
  const draws = (settings.phases ? PHASES : [''])
    .map((phase) => ({ phase, priority: fractionOf(`${seed}:${game.id}:${phase}`) }))
    .filter(({ phase, priority }) => ratings.some((rating) => openStratum(settings, phase, rating, priority)));
  if (!draws.length) return NO_OFFERS;
  const phases: Phase[] = [];
  const moves = playMainLine(game, settings.phases && ((chess) => phases.push(phaseOf(chess))));
  if (!moves) return 'illegal_move';
  if (testSet?.lastPositions.size && recognise(testSet, game, moves)) return 'excluded_game';
  const idAndSplit = idAndSplitOf(game, moves, settings);
  if (!idAndSplit) return 'already_planned';
  const plies = eligiblePlies(game, movers, settings);
  const picks = new Map<number, number>();
  for (const { phase, priority } of draws) {
    const pool = phase ? plies.filter((ply) => phases[ply] === phase) : plies;
    for (const ply of drawSome(pool, settings.perGame, seededRandom(`${seed}:${game.id}:${phase}`)))
      picks.set(ply, priority);
  }
  return makeOffers(game, idAndSplit, moves, picks, settings);
}

serve({
  scan: (batch, settings) =>
    scanBatch(batch, settings.filters, settings.minClock !== undefined, (game) => {
      const product = pickPositions(game, settings);
      return typeof product === 'string' ? product : { id: game.id, product };
    }),
} satisfies GameScanApi<PickSettings, Offers>);
