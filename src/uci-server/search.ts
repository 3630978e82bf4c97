// One `go`: asks the predictor, and answers with a legal move whether or not that comes in time.

import { materialGain, materialLead } from '../chess/material.js';
import type { PlayedGame } from '../chess/played-game.js';
import type { Score } from '../chess/score.js';
import { must } from '../errors.js';
import { clamp } from '../numbers.js';
import type { Player } from '../players/kinds.js';
import { applyMask, drawMove, type Prediction, rankedMoves } from '../players/predictor.js';
import { qValue } from '../recipe/policy.js';
import { DEFAULT_RECIPE } from '../recipe/recipe.js';
import type { Go } from './protocol.js';

/** After `stop` or `movetime`, a prediction that is nearly there is still better than none. */
const GRACE_MS = 1000;
/** The longest delay that a timer takes. */
const MAX_TIMER_MS = 2 ** 31 - 1;
const MATE_CP = 10_000;
/** About 2,300 centipawns. */
const MOST_VALUE = 0.999;

export interface SearchSetup {
  /** It may still be starting. */
  player: Promise<Player>;
  rating: number | undefined;
  random(): number;
  multipv: number;
  overheadMs: number;
  showWdl: boolean;
  say(line: string): void;
}

/** For when there is no prediction: a mate if there is one, and else what wins the most material at once. */
function byMaterial(game: PlayedGame): Prediction {
  const moves = [...game.legalMoves];
  const gains = moves.map(([uci, move]) =>
    game.after(uci).chess.isCheckmate() ? MATE_CP : materialGain(game.chess, move),
  );
  return applyMask(
    gains.map((gain) => gain / 50),
    game,
    [...moves.keys()],
  );
}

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

function infoLines(game: PlayedGame, prediction: Prediction, moves: string[], showWdl: boolean, ms: number): string[] {
  return moves.map((uci, line) => {
    const score = scoreOfMove(game, prediction, uci);
    const wdl = showWdl && uci === prediction.top ? prediction.wdl : undefined;
    return [
      `info depth 1 seldepth 1 multipv ${line + 1}`,
      'cp' in score ? `score cp ${score.cp}` : `score mate ${score.mate}`,
      ...(wdl ? [`wdl ${wdl.win} ${wdl.draw} ${wdl.loss}`] : []),
      `nodes 1 time ${Math.round(ms)} pv ${uci}`,
    ].join(' ');
  });
}

/** Node 20 has no `Promise.withResolvers`. */
function deferred(): { promise: Promise<undefined>; resolve(): void } {
  let resolve = (): void => undefined;
  const promise = new Promise<undefined>((settle) => {
    resolve = () => settle(undefined);
  });
  return { promise, resolve };
}

export class ServerSearch {
  /** It has printed `bestmove`. */
  readonly done: Promise<void>;
  private readonly startMs = performance.now();
  private readonly mayAnswer = deferred();
  private readonly isLate = deferred();
  private timer: NodeJS.Timeout | undefined;
  private deadlineMs = Infinity;

  /** Without a game, the last `position` was not valid. `earlier` is the search that must answer first. */
  constructor(
    private readonly game: PlayedGame | undefined,
    private readonly go: Go,
    private readonly setup: SearchSetup,
    earlier: Promise<void> | undefined,
  ) {
    if (!go.ponder) this.startClock();
    this.done = this.run(earlier).finally(() => {
      clearTimeout(this.timer);
      this.deadlineMs = -Infinity;
    });
  }

  get isEndless(): boolean {
    return this.go.infinite || this.go.ponder;
  }

  /** Also for `ponderhit`. */
  startClock(): void {
    const { game, go, setup } = this;
    if (go.infinite) return;
    this.mayAnswer.resolve();
    const clockMs = game && go.clockMs[game.chess.turn];
    if (clockMs !== undefined) this.giveUpIn((clockMs - setup.overheadMs) / 2);
    if (go.moveTimeMs !== undefined) this.giveUpIn(go.moveTimeMs + GRACE_MS);
  }

  stop(): void {
    this.mayAnswer.resolve();
    this.giveUpIn(GRACE_MS);
  }

  private giveUpIn(ms: number): void {
    if (performance.now() + ms >= this.deadlineMs) return;
    this.deadlineMs = performance.now() + ms;
    clearTimeout(this.timer);
    this.timer = setTimeout(this.isLate.resolve, Math.max(0, Math.min(MAX_TIMER_MS, ms)));
  }

  private async run(earlier: Promise<void> | undefined): Promise<void> {
    await earlier;
    const { game, setup } = this;
    const move = game?.legalMoves.size ? await this.choose(game) : undefined;
    if (!game) setup.say('info string there is no valid position to move in');
    else if (!move) setup.say(`info depth 0 score ${game.chess.isCheck() ? 'mate' : 'cp'} 0`);
    await this.mayAnswer.promise;
    setup.say(`bestmove ${move ?? '(none)'}`);
  }

  private async choose(game: PlayedGame): Promise<string> {
    const { player, rating, random, multipv, showWdl, say } = this.setup;
    const asked = player.then(async (ready) => ({
      ...ready,
      answers: await ready.predictor.predict([{ game, rating }]),
    }));
    const { predictor, temperature = 0, answers } = (await Promise.race([asked, this.isLate.promise])) ?? {};
    const cause = answers ? 'the model needs the moves from the standard start' : 'the answer came too late';
    if (!answers?.[0]) say(`info string ${cause}, so this move is chosen by material alone`);
    else if (game.history.length >= (predictor?.contextLength ?? Infinity))
      say('info string the game is longer than the context of the model, which no longer sees the first moves');
    const prediction = answers?.[0] ?? byMaterial(game);
    const allowed = this.go.searchMoves.flatMap((text) => game.spell(text) ?? []);
    if (allowed.length < this.go.searchMoves.length)
      say('info string searchmoves has an illegal move, which is left out');
    const ranked = rankedMoves(prediction).filter(([uci]) => !allowed.length || allowed.includes(uci));
    const move = drawMove(ranked, answers?.[0] ? temperature : 0, random);
    // The first line is that of the move played, even if it is not the likeliest.
    const shown = [...new Set([move, ...ranked.map(([uci]) => uci)])].slice(0, multipv);
    for (const line of infoLines(game, prediction, shown, showWdl, performance.now() - this.startMs)) say(line);
    return move;
  }
}
