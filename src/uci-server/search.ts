// One `go`: asks the predictor, and answers with a legal move whether or not that comes in time.

import { materialGain } from '../chess/material.js';
import type { PlayedGame } from '../chess/played-game.js';
import { playableMoves } from '../players/draws.js';
import type { Player } from '../players/kinds.js';
import { applyMask, drawMove, type Prediction, rankedMoves } from '../players/predictor.js';
import { infoLines } from './info.js';
import type { Go } from './protocol.js';

/** After `stop` or `movetime`, a prediction that is nearly there is still better than none. */
const GRACE_MS = 1000;
/** The longest delay that a timer takes. */
const MAX_TIMER_MS = 2 ** 31 - 1;
const MATE_CP = 10_000;
/** The clock is shared out as if this many moves were left, unless the GUI says. */
const MOVES_LEFT = 30;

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
  /** When a model's search is to end with what it has. */
  private searchEndMs = Infinity;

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
    if (game && clockMs !== undefined) {
      const leftMs = clockMs - setup.overheadMs;
      const shareMs = leftMs / (go.movesToGo || MOVES_LEFT) + (go.incrementMs[game.chess.turn] ?? 0);
      this.endSearchIn(Math.min(shareMs, leftMs / 4));
      this.giveUpIn(leftMs / 2);
    }
    if (go.moveTimeMs === undefined) return;
    this.endSearchIn(go.moveTimeMs - setup.overheadMs);
    this.giveUpIn(go.moveTimeMs + GRACE_MS);
  }

  stop(): void {
    this.mayAnswer.resolve();
    this.endSearchIn(0);
    this.giveUpIn(GRACE_MS);
  }

  private endSearchIn(ms: number): void {
    this.searchEndMs = Math.min(this.searchEndMs, performance.now() + ms);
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
    const allowed = [...new Set(this.go.searchMoves.map((text) => game.spell(text)))];
    const moves = allowed.filter((uci) => uci !== undefined);
    const isOver = (): boolean => performance.now() >= this.searchEndMs;
    const limits = { moves: moves.length ? moves : undefined, evaluations: this.go.nodes, isOver };
    const asked = player.then(async (ready) => ({
      ...ready,
      answers: await ready.predictor.predict([{ game, rating, limits }]),
    }));
    const { predictor, temperature = 0, answers } = (await Promise.race([asked, this.isLate.promise])) ?? {};
    const cause = answers ? 'the model needs the moves from the standard start' : 'the answer came too late';
    if (!answers?.[0]) say(`info string ${cause}, so this move is chosen by material alone`);
    else if (game.history.length >= (predictor?.contextLength ?? Infinity))
      say('info string the game is longer than the context of the model, which no longer sees the first moves');
    const prediction = answers?.[0] ?? byMaterial(game);
    if (moves.length < allowed.length) say('info string searchmoves has an illegal move, which is left out');
    const ranked = rankedMoves(prediction).filter(([uci]) => !moves.length || moves.includes(uci));
    const move = drawMove(playableMoves(game, prediction, temperature, ranked), answers?.[0] ? temperature : 0, random);
    // The first line is that of the move played, even if it is not the likeliest.
    const shown = [...new Set([move, ...ranked.map(([uci]) => uci)])].slice(0, multipv);
    for (const line of infoLines(game, prediction, shown, showWdl, performance.now() - this.startMs)) say(line);
    return move;
  }
}
