// A prediction as a file or a label has it, and what the legality mask makes of it.

import type { PlayedGame } from '../chess/played-game.js';
import type { Score } from '../chess/score.js';
import { scoreOf, topMove } from '../dataset/row.js';
import { must } from '../errors.js';
import { applyMask, type Prediction, type Query } from '../players/predictor.js';
import type { Vocabulary } from '../players/vocabulary.js';
import type { Reference } from './measures.js';

export interface Unmasked {
  /** In UCI or SAN. Without them, the logits are those of a whole vocabulary. */
  moves?: string[] | undefined;
  logits: number[];
  /** It names one move, and says nothing of the others. */
  isBareMove?: boolean;
  value?: number | undefined;
  /** Only of a label. */
  label?: { score: Score; isTopUnsearched: boolean };
}

export function unmaskedLabel({ moves }: Reference): Unmasked {
  return {
    moves: moves.map((move) => String(move.move_uci)),
    logits: moves.map((move) => Math.log(move.policy_probability)),
    label: { score: scoreOf(must(moves[0])), isTopUnsearched: !topMove(moves)?.searched },
  };
}

/** Language models write a move with its number. */
const spellAnswer = (game: PlayedGame, text: string): string | undefined =>
  game.spell(text) ?? game.spell(text.replace(/^\s*\d*\s*([.…]\s*)+|\s+e\.?p\.?\s*$/g, '').trim());

/** Where each legal move's logits are. Castling may be listed in two spellings. */
export function legalPlaces(game: PlayedGame, moves: string[] | undefined, vocabulary?: Vocabulary): number[][] {
  const legal = [...game.legalMoves.keys()];
  if (!moves)
    return must(vocabulary)
      .idsOfMoves(game.position.fen, legal, game.start.chess960)
      .map((id) => [id]);
  const places = new Map(legal.map((uci): [string, number[]] => [uci, []]));
  for (const [at, text] of moves.entries()) places.get(spellAnswer(game, text) ?? '')?.push(at);
  return [...places.values()];
}

const logOfSum = (a: number, b: number): number =>
  a === -Infinity ? b : Math.max(a, b) + Math.log1p(Math.exp(-Math.abs(a - b)));

export function masked({ game }: Pick<Query, 'game'>, unmasked: Unmasked, vocabulary?: Vocabulary): Prediction {
  const { moves, isBareMove, value, label } = unmasked;
  // JSON has turned minus infinity into null.
  const logits = unmasked.logits.map((logit) => logit ?? -Infinity);
  const places = legalPlaces(game, moves, vocabulary).map(([first = -1, ...others]) => {
    for (const other of others)
      [logits[first], logits[other]] = [logOfSum(must(logits[first]), must(logits[other])), -Infinity];
    return first;
  });
  const { top, policy, ...legality } = applyMask(logits, game, places);
  return { top, policy: isBareMove ? undefined : policy, value, ...(label ?? legality) };
}
