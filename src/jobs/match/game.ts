// One game of a match, with this code as its referee.

import { setImmediate } from 'node:timers/promises';
import type { ByColor } from 'chessops/types';
import { defeatOf, type GameResult, type PlayedGame } from '../../chess/played-game.js';
import { seededRandom } from '../../random.js';
import type { Mover } from './players.js';

export interface Pairing {
  /** From 1. A has White in the odd games. */
  number: number;
  names: ByColor<string>;
  opening: PlayedGame;
}

export interface Forfeit {
  game: number;
  player: string;
  reason: string;
}

export interface FinishedGame extends Pairing {
  game: PlayedGame;
  result: GameResult;
  forfeit?: Forfeit;
}

export async function playGame(
  pairing: Pairing,
  movers: ByColor<Mover>,
  seed: number,
  signal: AbortSignal,
): Promise<FinishedGame> {
  const { number, names } = pairing;
  const random = seededRandom(`${seed}:game:${number}`);
  // Two random players wait for nothing, and would let no signal through.
  await setImmediate();
  let game = pairing.opening;
  while (!game.ending) {
    signal.throwIfAborted();
    const { turn } = game.chess;
    const move = await movers[turn](game, random);
    if (!move.ok)
      return {
        ...pairing,
        game,
        result: defeatOf(turn),
        forfeit: { game: number, player: names[turn], reason: move.reason },
      };
    game = game.after(move.value);
  }
  return { ...pairing, game, result: game.result };
}
