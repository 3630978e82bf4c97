// What one player's moves add up to.

import { addCurve, type Curve, flatCurve } from '../../analysis/rating/curve.js';
import { type Estimate, Rater } from '../../analysis/rating/estimate.js';
import type { PlayedGame } from '../../chess/played-game.js';
import type { Outlook } from '../../players/human/outlook.js';
import type { RatingMap } from '../../players/human/record.js';

const TELLING_MOVES = 5;
/** In nats. A move that all ratings play about as often tells nothing. */
const LEAST_EVIDENCE = 0.2;

export interface OwnMove {
  /** Among the games that are rated, from 1. */
  gameNumber: number;
  opponent: string | undefined;
  /** Before the move. */
  game: PlayedGame;
  uci: string;
}

export interface TellingMove {
  game: number;
  opponent: string | null;
  /** With its number, as in `12...Nf6`. */
  move: string;
  move_uci: string;
  fen: string;
  /** The engine's choice, in SAN. */
  best_move: string;
  /** That someone at the bottom of the validated range plays it, and someone at the top. */
  low_probability: number;
  high_probability: number;
}

export interface PlayerRating extends Estimate {
  name: string;
  games: number;
  moves: number;
  curve: { rating: number; likelihood: number }[];
  /** The most telling first. */
  moves_for: TellingMove[];
  moves_against: TellingMove[];
}

export const numbered = (game: PlayedGame, uci: string): string =>
  `${game.chess.fullmoves}${game.chess.turn === 'white' ? '.' : '...'}${game.sanOf(uci)}`;

const evidenceOf = (move: Pick<TellingMove, 'low_probability' | 'high_probability'>): number =>
  Math.log(move.high_probability / move.low_probability);

export class PlayerTally {
  private readonly curve = flatCurve();
  private readonly telling: Record<'for' | 'against', TellingMove[]> = { for: [], against: [] };
  private games = 0;
  private lastGame = 0;
  private moves = 0;

  constructor(
    private readonly name: string,
    private readonly map: RatingMap,
  ) {}

  /** In the order of the games. */
  add(move: OwnMove, outlook: Outlook, curve: Curve): void {
    addCurve(this.curve, curve);
    this.moves++;
    if (move.gameNumber !== this.lastGame) this.games++;
    this.lastGame = move.gameNumber;
    this.keepIfTelling(move, outlook);
  }

  result(): PlayerRating {
    const { name, games, moves, curve, telling } = this;
    const rater = new Rater(this.map, moves);
    const figures = { name, games, moves, ...rater.estimate(curve) };
    return { ...figures, curve: rater.likelihoods(curve), moves_for: telling.for, moves_against: telling.against };
  }

  private keepIfTelling({ gameNumber, opponent, game, uci }: OwnMove, outlook: Outlook): void {
    const [low, , high] = this.map.ratings;
    const odds = {
      low_probability: outlook.probabilityOf(uci, low),
      high_probability: outlook.probabilityOf(uci, high),
    };
    const evidence = evidenceOf(odds);
    const list = this.telling[evidence > 0 ? 'for' : 'against'];
    const { fen } = game.position;
    const place = list.filter((other) => Math.abs(evidenceOf(other)) >= Math.abs(evidence)).length;
    if (Math.abs(evidence) < LEAST_EVIDENCE || place === TELLING_MOVES) return;
    // A habit in the opening would fill the list.
    if (list.some((other) => other.fen === fen && other.move_uci === uci)) return;
    const names = { move: numbered(game, uci), move_uci: uci, fen, best_move: game.sanOf(outlook.best.uci) };
    list.splice(place, 0, { game: gameNumber, opponent: opponent ?? null, ...names, ...odds });
    list.splice(TELLING_MOVES);
  }
}
