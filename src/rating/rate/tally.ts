// What one player's moves add up to: their evidence, and the moves that speak most for and against them.

import type { PlayedGame } from '../../chess/played-game.js';
import type { HumanPolicy } from '../../players/human/policy.js';
import type { RatingRange } from '../../players/human/record.js';
import { addEvidence, curveOfMove, noEvidence } from '../map/curve.js';
import { estimateRating, likelihoodsOf, type RatingMap } from '../map/rating-map.js';

const TELLING_MOVES = 5;
/** In nats. A move that all ratings play about as often tells nothing. */
const LEAST_LOG_ODDS = 0.2;

/** A player's move, and what the model says of its position. */
interface ModelledMove {
  game: PlayedGame;
  uci: string;
  policy: HumanPolicy;
}

type GameMove = ReturnType<typeof describeMove>;

/** How a person finds a game again. */
export interface GameName {
  /** Among the games that are rated, from 1. */
  game: number;
  opponent: string | null;
  date: string | null;
  link: string | null;
}

export type TellingMove = GameName & GameMove;

/** The most telling first. */
type Telling<Move> = Record<'for' | 'against', Move[]>;

/** Of one player's moves in one game. It is saved as JSON. */
export type GameEvidence = ReturnType<typeof evidenceOfMoves>;

export type PlayerRating = ReturnType<PlayerTally['result']>;

/** As in `12...Nf6`. */
export const numberedSan = (game: PlayedGame, uci: string): string =>
  `${game.chess.fullmoves}${game.chess.turn === 'white' ? '.' : '...'}${game.sanOf(uci)}`;

function describeMove({ game, uci, policy }: ModelledMove, { min, max }: RatingRange) {
  return {
    move: numberedSan(game, uci),
    move_uci: uci,
    fen: game.position.fen,
    /** The engine's choice, in SAN. */
    best_move: game.sanOf(policy.best.uci),
    /** That someone at the bottom of the validated range plays it, and someone at the top. */
    low_probability: policy.probabilityOf(uci, min),
    high_probability: policy.probabilityOf(uci, max),
  };
}

const logOddsOf = (move: GameMove): number => Math.log(move.high_probability / move.low_probability);

function keepIfTelling<Move extends GameMove>(telling: Telling<Move>, move: Move): void {
  const list = logOddsOf(move) > 0 ? telling.for : telling.against;
  const strength = Math.abs(logOddsOf(move));
  // A habit in the opening would fill the list.
  const isRepeat = list.some(({ fen, move_uci }) => fen === move.fen && move_uci === move.move_uci);
  if (strength < LEAST_LOG_ODDS || isRepeat) return;
  list.splice(list.filter((other) => Math.abs(logOddsOf(other)) >= strength).length, 0, move);
  list.splice(TELLING_MOVES);
}

export function evidenceOfMoves(moves: ModelledMove[], range: RatingRange) {
  const evidence = noEvidence();
  const telling: Telling<GameMove> = { for: [], against: [] };
  for (const move of moves) {
    addEvidence(evidence, curveOfMove(move.policy, move.uci));
    keepIfTelling(telling, describeMove(move, range));
  }
  return { moves: moves.length, curve: [...evidence.curve], telling };
}

export class PlayerTally {
  private readonly evidence = noEvidence();
  private readonly telling: Telling<TellingMove> = { for: [], against: [] };
  private games = 0;
  private lastGame = 0;

  constructor(private readonly name: string) {}

  /** In the order of the games. A player may have both colours in one. */
  add({ moves, curve, telling }: GameEvidence, name: GameName): void {
    addEvidence(this.evidence, curve, moves);
    if (name.game !== this.lastGame) this.games++;
    this.lastGame = name.game;
    for (const move of [...telling.for, ...telling.against]) keepIfTelling(this.telling, { ...name, ...move });
  }

  result(map: RatingMap) {
    const { name, games, evidence, telling } = this;
    const figures = { name, games, moves: evidence.moves, ...estimateRating(map, evidence) };
    return { ...figures, curve: likelihoodsOf(map, figures), moves_for: telling.for, moves_against: telling.against };
  }
}
