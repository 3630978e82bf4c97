// Keeps a player that has no search, and thinks that it is winning, from walking into a draw by rule.

import type { PlayedGame } from '../chess/played-game.js';
import { type Prediction, rankedMoves } from './predictor.js';

/** About 120 centipawns. */
const WINNING_VALUE = 0.2;
/** A position needs this many plies without a capture or a pawn's move to come up three times. */
const THREEFOLD_PLIES = 8;

/** It draws, or lets the opponent claim a draw. A first repetition counts too, since it leads nowhere else. */
function isDrawish(game: PlayedGame, uci: string): boolean {
  const next = game.after(uci);
  const { ending, chess } = next;
  if (ending) return ending !== 'checkmate';
  if (next.repetitions || chess.halfmoves >= 99) return true;
  const replies = chess.halfmoves + 1 < THREEFOLD_PLIES ? [] : [...next.legalMoves.keys()];
  return replies.some((reply) => next.after(reply).repetitions >= 2);
}

/**
 * The moves to choose among, the likeliest first. A winning player drops the drawish ones, unless it takes all the
 * others to be worse than a draw. Only the first counts at temperature 0, so no more are looked at.
 */
export function playableMoves(
  game: PlayedGame,
  prediction: Prediction,
  temperature: number,
  ranked = rankedMoves(prediction),
): [uci: string, probability: number][] {
  const { value = 0, utilities } = prediction;
  if (value < WINNING_VALUE) return ranked;
  const keepsWinning = ([uci]: [string, number]): boolean =>
    (uci === prediction.top || (utilities?.get(uci) ?? 1) > 0) && !isDrawish(game, uci);
  const first = ranked.find(keepsWinning);
  if (!first) return ranked;
  return temperature ? ranked.filter(keepsWinning) : [first];
}
