// What one player's moves add up to: their evidence, and the moves that speak most for and against them.

import type { PlayedGame } from '../../chess/played-game.js';
import { NumberSet } from '../../io/number-set.js';
import type { HumanModel } from '../../players/human/model.js';
import type { HumanPolicy } from '../../players/human/policy.js';
import type { RatingRange } from '../../players/human/record.js';
import { addEvidence, choiceOf, curveOfMove, noEvidence } from '../map/curve.js';
import { estimateRating, likelihoodsOf, type RatingMap } from '../map/rating-map.js';

const TELLING_MOVES = 5;
/** In nats. A move that all ratings play about as often tells nothing. */
const LEAST_LOG_ODDS = 0.2;

export interface OwnMove {
  game: PlayedGame;
  uci: string;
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
export type GameEvidence = Awaited<ReturnType<typeof evidenceOfMoves>>;

export type PlayerRating = NonNullable<ReturnType<PlayerTally['result']>>;

/** As in `12...Nf6`. */
export const numberedSan = (game: PlayedGame, uci: string): string =>
  `${game.chess.fullmoves}${game.chess.turn === 'white' ? '.' : '...'}${game.sanOf(uci)}`;

function describeMove({ game, uci }: OwnMove, policy: HumanPolicy, { min, max }: RatingRange) {
  return {
    move: numberedSan(game, uci),
    move_uci: uci,
    fen: game.position.fen,
    /** The engine's choice, in SAN, once it has been searched for. */
    best_move: null as string | null,
    /** That someone at the bottom of the validated range plays it, and someone at the top. */
    low_probability: policy.probabilityOf(uci, min),
    high_probability: policy.probabilityOf(uci, max),
  };
}

const logOddsOf = (move: GameMove): number => Math.log(move.high_probability / move.low_probability);

function keepIfTelling<Move extends GameMove>(telling: Telling<Move>, move: Move): void {
  const list = logOddsOf(move) > 0 ? telling.for : telling.against;
  const strength = Math.abs(logOddsOf(move));
  if (strength < LEAST_LOG_ODDS) return;
  list.splice(list.filter((other) => Math.abs(logOddsOf(other)) >= strength).length, 0, move);
  list.splice(TELLING_MOVES);
}

export async function evidenceOfMoves(moves: OwnMove[], model: HumanModel, range: RatingRange) {
  const evidence = noEvidence();
  const telling: Telling<GameMove> = { for: [], against: [] };
  const modelled = await Promise.all(moves.map(async (move) => [move, await model.policyOf(move.game)] as const));
  for (const [move, policy] of modelled) {
    addEvidence(evidence, curveOfMove(policy, move.uci));
    keepIfTelling(telling, describeMove(move, policy, range));
  }
  return { moves: moves.length, curve: [...evidence.curve], telling };
}

/** Of one player on one scale. */
export class PlayerTally {
  private readonly evidence = noEvidence();
  private readonly choices = new NumberSet(32);
  private readonly telling: Telling<TellingMove> = { for: [], against: [] };
  private moves = 0;
  private games = 0;
  private lastGame = 0;

  constructor(
    private readonly name: string,
    private readonly map: RatingMap,
  ) {}

  /** True only the first time that it is asked about a choice. */
  isNew({ game, uci }: OwnMove): boolean {
    return this.choices.add(choiceOf(game, uci));
  }

  /** In the order of the games. A player may have both colours in one. `ownMoves` includes repeats. */
  add({ moves, curve, telling }: GameEvidence, ownMoves: number, name: GameName): void {
    addEvidence(this.evidence, curve, moves);
    this.moves += ownMoves;
    if (ownMoves && name.game !== this.lastGame) [this.games, this.lastGame] = [this.games + 1, name.game];
    for (const move of [...telling.for, ...telling.against]) keepIfTelling(this.telling, { ...name, ...move });
  }

  result() {
    const { name, games, moves, evidence, telling, map } = this;
    if (!evidence.moves) return undefined;
    const figures = { name, games, moves, repeats: moves - evidence.moves, ...estimateRating(map, evidence) };
    return { ...figures, curve: likelihoodsOf(figures), moves_for: telling.for, moves_against: telling.against };
  }
}
