// One game of a match, with this code as its referee.

import { setTimeout } from 'node:timers/promises';
import type { ByColor } from 'chessops/types';
import { defeatOf, type GameResult, type PlayedGame } from '../chess/played-game.js';
import { seededRandom } from '../random.js';
import type { Mover } from './players.js';

/** A scheduler that stops us signals our engines too, and one of them may end first. That is no forfeit. */
const SIGNAL_MS = 200;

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

/** What the score needs of a game. */
export interface GameRecord {
  number: number;
  result: GameResult;
  ending: string;
  forfeit?: Forfeit | undefined;
}

export interface FinishedGame extends Pairing, GameRecord {
  game: PlayedGame;
}

export async function playGame(
  pairing: Pairing,
  movers: ByColor<Mover>,
  seed: number,
  signal: AbortSignal,
): Promise<FinishedGame> {
  const { number, names } = pairing;
  const random = seededRandom(`${seed}:game:${number}`);
  let game = pairing.opening;
  while (!game.ending) {
    signal.throwIfAborted();
    const { turn } = game.chess;
    const move = await movers[turn](game, random);
    if (!move.ok) {
      await setTimeout(SIGNAL_MS, undefined, { signal });
      const forfeit = { game: number, player: names[turn], reason: move.reason };
      return { ...pairing, game, result: defeatOf(turn), ending: 'forfeit', forfeit };
    }
    game = game.after(move.value);
  }
  return { ...pairing, game, result: game.result, ending: game.ending };
}
