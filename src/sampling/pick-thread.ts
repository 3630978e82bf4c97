// The thread that draws candidate rows from games.

import { COLORS, type Color, type NormalMove } from 'chessops/types';
import { opposite } from 'chessops/util';
import { spellMove } from '../chess/moves.js';
import { makePositionFen, PHASES, type Phase, phaseOf } from '../chess/position.js';
import { keyOfChess } from '../chess/position-key.js';
import { must } from '../errors.js';
import { type GameFilters, ratingOf, resultOf } from '../games/filters.js';
import { type Game, playMainLine } from '../games/game.js';
import { isWantedPlayer, playerOf, playersOf } from '../games/players.js';
import { idsOfGame, recognise } from '../games/recognise.js';
import { type GameScanApi, scanBatch } from '../games/scan-batch.js';
import { tagValue } from '../games/tags.js';
import { hasNumber } from '../io/number-set.js';
import { serve } from '../io/thread.js';
import { fractionOf, seededRandom } from '../random.js';
import { dealGame, type SplitRule } from '../splits/deal.js';
import { findStoredGame, type Members } from '../splits/members.js';
import { type Excluded, firstGivenAway, type TestSet } from '../splits/test-set.js';
import {
  type Candidate,
  gameNumber,
  makeCandidate,
  planColumns,
  rowKey,
  type Strata,
  stratumKey,
} from './candidate.js';

/** What the flags say of the rows to draw. */
export interface PickOptions {
  filters: GameFilters;
  minPly: number;
  maxPly: number;
  minClock: number | undefined;
  perGame: number;
  seed: number;
  history: boolean;
  namesPlayers: boolean;
  keepDuplicates: boolean;
  strata: Strata;
}

export interface Picking extends PickOptions {
  rule: SplitRule;
  testSet: TestSet | undefined;
  /** The games and players of the old plan and the lists. */
  stored: Members | undefined;
}

export interface PickSettings extends Picking {
  category: string;
  /** For each stratum that is full, the priority above which nothing can get in. */
  thresholds: Map<string, number>;
}

/** What one game gives. */
export interface Offers {
  candidates: Candidate[];
  /** Why `--exclude` turned each of the others away. */
  excluded: Excluded[];
  isRespelled: boolean;
}

const NO_OFFERS: Offers = { candidates: [], excluded: [], isRespelled: false };

/** The id and the split of a game's rows. */
interface Placing {
  id: string;
  split: string;
}

/** The sides whose moves may be taken, or why there are none. */
function moversOf({ id, tags }: Game, { filters, rule, stored }: Picking): readonly Color[] | string {
  if (rule.split_by === 'game' && !filters.players) return COLORS;
  const names = playersOf(tags);
  const owners = dealGame(rule, id, names, stored)?.owners;
  const movers = COLORS.filter((_, at) => owners?.[at] && isWantedPlayer(names[at], filters.players));
  return movers.length ? movers : owners ? 'held_out_opponent' : 'unnamed';
}

/** A game that is stored keeps its id and its split. Undefined if that cannot be done. */
function placeGame(game: Game, moves: NormalMove[], { stored, rule }: Picking): Placing | undefined {
  const { split } = must(dealGame(rule, game.id, playersOf(game.tags), stored));
  const found = stored && recognise(stored, game, moves);
  if (!found) return { id: game.id, split };
  // A link or a landmark does not tell which id the stored rows have.
  if (!found.id || !found.split || gameNumber(found.id) === undefined) return undefined;
  // A player's split cannot give way to a game's.
  return rule.split_by === 'game' || found.split === split ? { id: found.id, split: found.split } : undefined;
}

function eligiblePlies(
  { line, start }: Game,
  colors: readonly Color[],
  { minPly, maxPly, minClock }: Picking,
): number[] {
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

function makeOffers(
  game: Game,
  { id, split }: Placing,
  moves: NormalMove[],
  picks: Map<number, number>,
  settings: PickSettings,
): Offers {
  const { category, strata, thresholds, testSet, history: wantsHistory } = settings;
  const columns = planColumns(settings);
  const ratings = { white: ratingOf(game.tags, 'White'), black: ratingOf(game.tags, 'Black') };
  const names = settings.namesPlayers
    ? { white: playerOf(game.tags, 'white'), black: playerOf(game.tags, 'black') }
    : undefined;
  const number = must(gameNumber(id));
  const shared = {
    split,
    source_game_id: id,
    source_category: category,
    result: resultOf(game.tags, game.line.result) ?? '*',
    site: tagValue(game.tags, 'Site')?.replace(/\\(["\\])/g, '$1') ?? null,
    start_fen: game.start.fen,
  };
  const offers: Offers = { candidates: [], excluded: [], isRespelled: game.isRespelled };
  const givenAway = testSet && wantsHistory ? firstGivenAway(testSet, game.start.chess, moves) : Infinity;
  const played: string[] = [];
  const column = columns.findIndex(({ name }) => name === 'history');
  const chess = game.start.chess.clone();
  function offer(ply: number, priority: number, played_move: string): Candidate | Excluded | undefined {
    const [mover, other, phase] = [chess.turn, opposite(chess.turn), phaseOf(chess)];
    const stratum = stratumKey(strata, category, phase, ratings[mover]);
    if (!stratum || priority > (thresholds.get(stratum) ?? 1)) return undefined;
    if (testSet && hasNumber(testSet.positions, keyOfChess(chess))) return 'position';
    if (ply > givenAway) return 'history';
    const fen = makePositionFen(chess);
    const own = { fen, source_ply: ply, phase, played_move, player: names?.[mover], opponent: names?.[other] };
    const fields = Object.assign(own, shared, { player_elo: ratings[mover], opponent_elo: ratings[other] });
    const place = { stratum, priority, position: rowKey(fen, settings.keepDuplicates ? id : undefined), game: number };
    const history = wantsHistory ? { column, moves: played, plies: ply } : undefined;
    return makeCandidate(fields, columns, { ...place, history });
  }
  for (let ply = 0, left = picks.size; left > 0; ply++) {
    const move = must(moves[ply]);
    const priority = picks.get(ply);
    const uci =
      priority !== undefined || wantsHistory ? spellMove(chess, move, settings.filters.chess960 === true) : '';
    if (priority !== undefined) {
      left--;
      const made = offer(ply, priority, uci);
      if (typeof made === 'string') offers.excluded.push(made);
      else if (made) offers.candidates.push(made);
    }
    played.push(uci);
    chess.play(move);
  }
  return offers;
}

/** A game's candidates, or why it has none. Its moves are played only if a candidate could still get into the plan. */
function pickPositions(game: Game, settings: PickSettings): Offers | string {
  const { strata, category, thresholds, seed, testSet } = settings;
  const ratings = strata.bandWidth ? [ratingOf(game.tags, 'White'), ratingOf(game.tags, 'Black')] : [null];
  if (strata.bandWidth && ratings.every((rating) => rating === null)) return 'rating';
  if (game.line.plies <= settings.minPly) return 'no_positions';
  if (testSet && findStoredGame(testSet, idsOfGame(game))) return 'excluded_game';
  const movers = moversOf(game, settings);
  if (typeof movers === 'string') return movers;
  if (settings.minClock !== undefined && !eligiblePlies(game, movers, settings).length) return 'clock';
  // Under phase quotas a game enters one draw per phase, so that a scarce phase is not starved by the others.
  const draws = (strata.byPhase ? PHASES : [''])
    .map((phase) => ({ phase, priority: fractionOf(`${seed}:${game.id}:${phase}`) }))
    .filter(({ phase, priority }) =>
      ratings.some((rating) => {
        const stratum = stratumKey(strata, category, phase, rating);
        return stratum !== undefined && priority <= (thresholds.get(stratum) ?? 1);
      }),
    );
  if (!draws.length) return NO_OFFERS;
  const phases: Phase[] = [];
  const moves = playMainLine(game, strata.byPhase ? (chess) => phases.push(phaseOf(chess)) : undefined);
  if (!moves) return 'illegal_move';
  if (testSet?.landmarks.size && recognise(testSet, game, moves)) return 'excluded_game';
  const placing = placeGame(game, moves, settings);
  if (!placing) return 'already_planned';
  const plies = eligiblePlies(game, movers, settings);
  const picks = new Map<number, number>();
  for (const { phase, priority } of draws) {
    const pool = phase ? plies.filter((ply) => phases[ply] === phase) : plies;
    for (const ply of drawSome(pool, settings.perGame, seededRandom(`${seed}:${game.id}:${phase}`)))
      picks.set(ply, priority);
  }
  return makeOffers(game, placing, moves, picks, settings);
}

serve({
  scan: (batch, settings) =>
    scanBatch(batch, settings.filters, settings.minClock !== undefined, (game) => {
      const product = pickPositions(game, settings);
      return typeof product === 'string' ? product : { id: game.id, product };
    }),
} satisfies GameScanApi<PickSettings, Offers>);
