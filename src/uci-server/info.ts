// The `info` lines of an answer.

import { materialLead } from '../chess/material.js';
import type { PlayedGame } from '../chess/played-game.js';
import { centipawnsOf, centipawnsOfValue, type Score } from '../chess/score.js';
import { must } from '../errors.js';
import type { Prediction } from '../players/predictor.js';
import { qValue } from '../recipe/policy.js';
import { DEFAULT_RECIPE } from '../recipe/recipe.js';

/**
 * A model without utilities has a value only for the position, which its top move is taken to keep. The other moves'
 * follow by running the teacher's formula backwards. Without a value or a score, the material stands in.
 */
function scoreOfMove(game: PlayedGame, prediction: Prediction, uci: string): Score {
  const { top, policy, value, score, moveScores, utilities } = prediction;
  const [known, utility] = [moveScores?.get(uci), utilities?.get(uci)];
  if (known) return known;
  if (game.after(uci).chess.isCheckmate()) return { mate: 1 };
  if (utility !== undefined) return { cp: Math.round(centipawnsOf(utility)) };
  const { cp_scale, temperature } = DEFAULT_RECIPE;
  const best = value ?? qValue(score ?? { cp: materialLead(game.chess) }, cp_scale);
  const q = best + temperature * Math.log(must(policy?.get(uci)) / must(policy?.get(top)));
  return { cp: Math.round(centipawnsOfValue(q)) };
}

export function infoLines(
  game: PlayedGame,
  prediction: Prediction,
  moves: string[],
  showWdl: boolean,
  ms: number,
): string[] {
  const { top, search } = prediction;
  const depth = search?.line.length ?? 1;
  return moves.map((uci, line) => {
    const score = scoreOfMove(game, prediction, uci);
    const wdl = showWdl && uci === top ? prediction.wdl : undefined;
    return [
      `info depth ${depth} seldepth ${depth} multipv ${line + 1}`,
      'cp' in score ? `score cp ${score.cp}` : `score mate ${score.mate}`,
      ...(wdl ? [`wdl ${wdl.win} ${wdl.draw} ${wdl.loss}`] : []),
      `nodes ${search?.evaluations ?? 1} time ${Math.round(ms)} pv ${search && uci === top ? search.line.join(' ') : uci}`,
    ].join(' ');
  });
}
