// What solves a position of an EPD suite, or a Lichess puzzle.

import type { PlayedGame } from '../../chess/played-game.js';
import { fail, ok, type Result } from '../../errors.js';
import { quote } from '../../text.js';

/** One position in which the solver must move. A mate is right in any of them. */
export interface Step {
  game: PlayedGame;
  isRight(uci: string): boolean;
  /** The answer, in words. */
  expected: string;
}

/** `moves` are those of the puzzle file, whose first one has been played in `game` already. */
export function puzzleSteps(game: PlayedGame, moves: readonly string[]): Result<Step[]> {
  const steps: Step[] = [];
  let now = game;
  for (const [ply, text] of moves.slice(1).entries()) {
    const expected = now.spell(text);
    if (!expected) return fail(`${quote(text)} in the solution is not legal`);
    if (ply % 2 === 0) steps.push({ game: now, expected, isRight: (uci) => uci === expected });
    now = now.after(expected);
  }
  return ok(steps);
}

/** From `bm` and `am`. A longer mate than `bm #1` names no move, so it gives no step. */
export function suiteSteps(game: PlayedGame, best: readonly string[], avoid: readonly string[]): Result<Step[]> {
  if (best[0] === '#1') return ok([{ game, expected: 'mate', isRight: () => false }]);
  const named = best.filter((text) => !text.startsWith('#'));
  const illegal = [...named, ...avoid].find((text) => !game.spell(text));
  if (illegal) return fail(`${quote(illegal)} in bm or am is not a legal move`);
  if (!named.length && !avoid.length) return ok([]);
  const [right, wrong] = [named.map((text) => game.spell(text)), avoid.map((text) => game.spell(text))];
  const isRight = (uci: string): boolean => (!right.length || right.includes(uci)) && !wrong.includes(uci);
  return ok([{ game, isRight, expected: right.join(' or ') || `not ${wrong.join(' or ')}` }]);
}

/** Where the solver, with these moves for the steps, first goes wrong; or -1. */
export function firstMiss(steps: readonly Step[], moves: readonly string[]): number {
  for (const [at, { game, isRight }] of steps.entries()) {
    const move = moves[at] as string;
    if (game.after(move).chess.isCheckmate()) return -1;
    if (!isRight(move)) return at;
  }
  return -1;
}
