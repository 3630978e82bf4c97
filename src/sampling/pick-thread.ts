// The thread that draws candidate rows from games.

import { COLORS, type Color, type NormalMove } from 'chessops/types';
import { spellMove } from '../chess/moves.js';
import { makePositionFen, PHASES, type Phase, phaseOf } from '../chess/position.js';
import { compareSplits, type Splitting, splitOfGame } from '../chess/splits.js';
import { must } from '../errors.js';
import { type GameFilters, ratingOf, resultOf } from '../games/filters.js';
import { type Game, playMainLine } from '../games/game.js';
import { isWantedPlayer, playerKey, playerOf } from '../games/players.js';
import { type ScanApi, scanBatch } from '../games/scan-batch.js';
import { tagValue } from '../games/tags.js';
import { serve } from '../io/thread.js';
import { fractionOf, seededRandom } from '../random.js';
import {
  type Candidate,
  gameNumber,
  makeCandidate,
  planColumns,
  rowKey,
  type Strata,
  stratumKey,
} from './candidate.js';

export interface Picking {
  filters: GameFilters;
  minPly: number;
  maxPly: number;
  minClock: number | undefined;
  perGame: number;
  seed: number;
  history: boolean;
  namesPlayers: boolean;
  keepDuplicates: boolean;
  splitting: Splitting;
  splitBy: 'game' | 'player';
  strata: Strata;
}

export interface PickSettings extends Picking {
  category: string;
  /** For each stratum that is full, the priority above which nothing can get in. */
  thresholds: Map<string, number>;
}

/** The sides whose moves may be taken, and the split that they go to if that is not the game's own. */
interface Movers {
  colors: readonly Color[];
  split?: string | undefined;
}

/** No game may be in two splits. So of players in different ones, only the one in the later, and rarer, is taken. */
function moversOf({ tags }: Game, { filters, splitBy, splitting }: Picking): Movers {
  const { players } = filters;
  const colors = players ? COLORS.filter((color) => isWantedPlayer(playerOf(tags, color), players)) : COLORS;
  if (splitBy === 'game') return { colors };
  const splits = colors.map((color) => {
    const name = playerOf(tags, color);
    return name && splitOfGame(`player:${playerKey(name)}`, splitting);
  });
  const split = splits
    .flatMap((one) => one || [])
    .sort(compareSplits)
    .at(-1);
  return { colors: colors.filter((_, at) => split && splits[at] === split), split };
}

function eligiblePlies({ line, start }: Game, { colors }: Movers, { minPly, maxPly, minClock }: Picking): number[] {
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

function makeCandidates(
  game: Game,
  { split }: Movers,
  moves: NormalMove[],
  picks: Map<number, number>,
  settings: PickSettings,
): Candidate[] {
  const { category, strata, thresholds, history: wantsHistory } = settings;
  const columns = planColumns(settings);
  const ratings = { white: ratingOf(game.tags, 'White'), black: ratingOf(game.tags, 'Black') };
  const shared = {
    split: split ?? splitOfGame(game.id, settings.splitting),
    source_game_id: game.id,
    source_category: category,
    result: resultOf(game.tags, game.line.result) ?? '*',
    site: tagValue(game.tags, 'Site')?.replace(/\\(["\\])/g, '$1') ?? null,
    start_fen: game.start.fen,
  };
  const candidates: Candidate[] = [];
  const history: string[] = [];
  const chess = game.start.chess.clone();
  for (let ply = 0, left = picks.size; left > 0; ply++) {
    const move = must(moves[ply]);
    const priority = picks.get(ply);
    const played =
      priority !== undefined || wantsHistory ? spellMove(chess, move, settings.filters.chess960 === true) : '';
    if (priority !== undefined) {
      left--;
      const phase = phaseOf(chess);
      const stratum = stratumKey(strata, category, phase, ratings[chess.turn]);
      if (stratum && priority <= (thresholds.get(stratum) ?? 1)) {
        const opponent_elo = ratings[chess.turn === 'white' ? 'black' : 'white'];
        const own = { fen: makePositionFen(chess), source_ply: ply, phase, played_move: played, history };
        const player = settings.namesPlayers ? playerOf(game.tags, chess.turn) : undefined;
        const fields = { ...shared, ...own, player_elo: ratings[chess.turn], opponent_elo, player };
        const position = rowKey(own.fen, settings.keepDuplicates ? game.id : undefined);
        candidates.push(
          makeCandidate(fields, columns, { stratum, priority, position, game: must(gameNumber(game.id)) }),
        );
      }
    }
    history.push(played);
    chess.play(move);
  }
  return candidates;
}

/** A game's candidates, or why it has none. Its moves are played only if a candidate could still get into the plan. */
function pickPositions(game: Game, settings: PickSettings): Candidate[] | string {
  const { strata, category, thresholds, seed } = settings;
  const ratings = strata.bandWidth ? [ratingOf(game.tags, 'White'), ratingOf(game.tags, 'Black')] : [null];
  if (strata.bandWidth && ratings.every((rating) => rating === null)) return 'rating';
  if (game.line.plies <= settings.minPly) return 'no_positions';
  const movers = moversOf(game, settings);
  if (!movers.colors.length) return 'unnamed';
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
  if (!draws.length) return [];
  const phases: Phase[] = [];
  const moves = playMainLine(game, strata.byPhase ? (chess) => phases.push(phaseOf(chess)) : undefined);
  if (!moves) return 'illegal_move';
  const plies = eligiblePlies(game, movers, settings);
  const picks = new Map<number, number>();
  for (const { phase, priority } of draws) {
    const pool = phase ? plies.filter((ply) => phases[ply] === phase) : plies;
    for (const ply of drawSome(pool, settings.perGame, seededRandom(`${seed}:${game.id}:${phase}`)))
      picks.set(ply, priority);
  }
  return makeCandidates(game, movers, moves, picks, settings);
}

serve({
  scan: (batch, settings) =>
    scanBatch(batch, settings.filters, settings.minClock !== undefined, (game) => {
      const product = pickPositions(game, settings);
      return typeof product === 'string' ? product : { id: game.id, product };
    }),
} satisfies ScanApi<PickSettings, Candidate[]>);
