// What solves a position of an EPD suite, or a Lichess puzzle.

import type { PlayedGame } from '../chess/played-game.js';
import { fail, ok, type Result } from '../errors.js';
import type { Prediction } from '../players/predictor.js';
import { quote } from '../text.js';

/** One position in which the solver must move. A mate is right in any of them. */
export interface SolutionStep {
  game: PlayedGame;
  isRight(uci: string): boolean;
  /** The answer, in words. */
  expected: string;
}

/** `moves` are those of the puzzle file, whose first one has been played in `game` already. */
export function puzzleSteps(game: PlayedGame, moves: readonly string[]): Result<SolutionStep[]> {
  const steps: SolutionStep[] = [];
  let now = game;
  for (const [ply, text] of moves.slice(1).entries()) {
    const expected = now.spell(text);
    if (!expected) return fail(`${quote(text)} in the solution is not legal`);
    if (ply % 2 === 0) steps.push({ game: now, expected, isRight: (uci) => uci === expected });
    now = now.after(expected);
  }
  return ok(steps);
}

/** Suites set a check sign or "e.p." apart from its move. */
const isMove = (word: string): boolean => /^(?!#|e\.?p\.?$).*\w/.test(word);

/** From `bm` and `am`. A longer mate than `bm #1` names no move, so it gives no step, and nor does a mate that is none. */
export function suiteSteps(
  game: PlayedGame,
  best: readonly string[],
  words: readonly string[],
): Result<SolutionStep[]> {
  const [named, avoid] = [best.filter(isMove), words.filter(isMove)];
  const canMate = (): boolean => [...game.legalMoves.keys()].some((uci) => game.after(uci).chess.isCheckmate());
  if (!named.length && best.includes('#1') && canMate()) return ok([{ game, expected: 'mate', isRight: () => false }]);
  const illegal = [...named, ...avoid].find((text) => !game.spell(text));
  if (illegal) return fail(`${quote(illegal)} in bm or am is not a legal move`);
  if (!named.length && !avoid.length) return ok([]);
  const [right, wrong] = [named.map((text) => game.spell(text)), avoid.map((text) => game.spell(text))];
  const isRight = (uci: string): boolean => (!right.length || right.includes(uci)) && !wrong.includes(uci);
  return ok([{ game, isRight, expected: right.join(' or ') || `not ${wrong.join(' or ')}` }]);
}

/** Each move's share of the most points, from words such as `c3=10`. */
export function sharesOfPoints(game: PlayedGame, words: readonly string[]): Result<Map<string, number>> {
  const points = new Map<string, number>();
  for (const word of words) {
    const [, text = '', number] = /^(.+)=(\d+)$/.exec(word) ?? [];
    const uci = game.spell(text);
    if (!uci) return fail(`${quote(word)} is not a legal move with its points`);
    points.set(uci, Number(number));
  }
  const most = Math.max(0, ...points.values());
  return ok(new Map(most ? Array.from(points, ([uci, own]) => [uci, own / most]) : []));
}

/** Where the solver, with these answers to the steps, first goes wrong; or -1. Undefined if it takes one that is missing. */
export function firstMiss(
  steps: readonly SolutionStep[],
  answers: readonly (Prediction | undefined)[],
): number | undefined {
  for (const [at, { game, isRight }] of steps.entries()) {
    const answer = answers[at];
    if (!answer) return undefined;
    if (answer.hasNoAnswer) return at;
    if (game.after(answer.top).chess.isCheckmate()) return -1;
    if (!isRight(answer.top)) return at;
  }
  return -1;
}
