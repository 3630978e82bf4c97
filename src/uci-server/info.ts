// A prediction as `info` lines, which want a score for every move.

import { materialLead } from '../chess/material.js';
import type { PlayedGame } from '../chess/played-game.js';
import type { Score } from '../chess/score.js';
import { must } from '../errors.js';
import { clamp } from '../numbers.js';
import type { Prediction } from '../players/predictor.js';
import { qValue } from '../recipe/policy.js';
import { DEFAULT_RECIPE } from '../recipe/recipe.js';

/** About 2,300 centipawns. */
const MOST_VALUE = 0.999;

/**
 * A model has a value only for the position, which its top move is taken to keep. The other moves' follow by running
 * the teacher's formula backwards. Without a value or a score, the material stands in.
 */
function scoreOfMove(game: PlayedGame, { top, policy, value, score, moveScores }: Prediction, uci: string): Score {
  const known = moveScores?.get(uci);
  if (known) return known;
  if (game.after(uci).chess.isCheckmate()) return { mate: 1 };
  const { cp_scale, temperature } = DEFAULT_RECIPE;
  const best = value ?? qValue(score ?? { cp: materialLead(game.chess) }, cp_scale);
  const q = best + temperature * Math.log(must(policy?.get(uci)) / must(policy?.get(top)));
  return { cp: Math.round(cp_scale * Math.atanh(clamp(q, -MOST_VALUE, MOST_VALUE))) };
}

export function infoLines(
  game: PlayedGame,
  prediction: Prediction,
  moves: readonly string[],
  { showWdl, elapsedMs }: { showWdl: boolean; elapsedMs: number },
): string[] {
  return moves.map((uci, line) => {
    const score = scoreOfMove(game, prediction, uci);
    const wdl = showWdl && uci === prediction.top ? prediction.wdl : undefined;
    return [
      `info depth 1 seldepth 1 multipv ${line + 1}`,
      'cp' in score ? `score cp ${score.cp}` : `score mate ${score.mate}`,
      ...(wdl ? [`wdl ${wdl.win} ${wdl.draw} ${wdl.loss}`] : []),
      `nodes 1 time ${Math.round(elapsedMs)} pv ${uci}`,
    ].join(' ');
  });
}
