// One game of a match, with this code as its referee.

import { setTimeout } from 'node:timers/promises';
import type { ByColor } from 'chessops/types';
import { defeatOf, type GameResult, type PlayedGame } from '../chess/played-game.js';
import type { Mover } from '../players/kinds.js';
import { seededRandom } from '../random.js';

/** A job scheduler signals our engines too, and one may end before our own signal comes. So a forfeit waits this long. */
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

export interface FinishedGame {
  record: GameRecord;
  names: ByColor<string>;
  game: PlayedGame;
}

export async function playGame(
  { number, names, opening }: Pairing,
  movers: ByColor<Mover>,
  seed: number,
  signal: AbortSignal,
): Promise<FinishedGame> {
  const random = seededRandom(`${seed}:game:${number}`);
  let game = opening;
  while (!game.ending) {
    signal.throwIfAborted();
    const { turn } = game.chess;
    const move = await movers[turn](game, random);
    if (!move.ok) {
      await setTimeout(SIGNAL_MS, undefined, { signal });
      const forfeit = { game: number, player: names[turn], reason: move.reason };
      return { names, game, record: { number, result: defeatOf(turn), ending: 'forfeit', forfeit } };
    }
    game = game.after(move.value);
  }
  return { names, game, record: { number, result: game.result, ending: game.ending } };
}
