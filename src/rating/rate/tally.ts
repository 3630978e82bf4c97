// What one player's moves add up to.

import type { PlayedGame } from '../../chess/played-game.js';
import type { Outlook } from '../../players/human/outlook.js';
import type { RatingMap } from '../../players/human/record.js';
import { addCurve, type Curve, curveOfMove, flatCurve } from '../curve.js';
import { type Estimate, Rater } from '../map/estimate.js';

const TELLING_MOVES = 5;
/** In nats. A move that all ratings play about as often tells nothing. */
const LEAST_EVIDENCE = 0.2;

export interface TellingMove {
  /** Among the games that are rated, from 1. */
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

type OwnMove = Omit<TellingMove, 'game' | 'opponent'>;
type Telling<Move> = Record<'for' | 'against', Move[]>;

/** What one player's moves in one game say. */
export interface SideEvidence {
  moves: number;
  curve: number[];
  telling: Telling<OwnMove>;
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

/** Keeps the list to the most telling moves, the most telling first. */
function keepIfTelling<Move extends OwnMove>(list: Move[], move: Move): void {
  const strength = Math.abs(evidenceOf(move));
  // A habit in the opening would fill the list.
  if (strength < LEAST_EVIDENCE || list.some(({ fen, move_uci }) => fen === move.fen && move_uci === move.move_uci))
    return;
  list.splice(list.filter((other) => Math.abs(evidenceOf(other)) >= strength).length, 0, move);
  list.splice(TELLING_MOVES);
}

export function evidenceOfSide(
  moves: { game: PlayedGame; uci: string; outlook: Outlook }[],
  map: RatingMap,
): SideEvidence {
  const [low, , high] = map.ratings;
  const [curve, telling]: [Curve, Telling<OwnMove>] = [flatCurve(), { for: [], against: [] }];
  for (const { game, uci, outlook } of moves) {
    addCurve(curve, curveOfMove(outlook, uci));
    const move = {
      move: numbered(game, uci),
      move_uci: uci,
      fen: game.position.fen,
      best_move: game.sanOf(outlook.best.uci),
      low_probability: outlook.probabilityOf(uci, low),
      high_probability: outlook.probabilityOf(uci, high),
    };
    keepIfTelling(telling[evidenceOf(move) > 0 ? 'for' : 'against'], move);
  }
  return { moves: moves.length, curve: [...curve], telling };
}

export class PlayerTally {
  private readonly curve = flatCurve();
  private readonly telling: Telling<TellingMove> = { for: [], against: [] };
  private games = 0;
  private lastGame = 0;
  private moves = 0;

  constructor(
    private readonly name: string,
    private readonly map: RatingMap,
  ) {}

  /** In the order of the games. */
  add({ moves, curve, telling }: SideEvidence, place: Pick<TellingMove, 'game' | 'opponent'>): void {
    addCurve(this.curve, curve);
    this.moves += moves;
    if (place.game !== this.lastGame) this.games++;
    this.lastGame = place.game;
    for (const way of ['for', 'against'] as const)
      for (const move of telling[way]) keepIfTelling(this.telling[way], { ...place, ...move });
  }

  result(): PlayerRating {
    const { name, games, moves, curve, telling } = this;
    const rater = new Rater(this.map, moves);
    const figures = { name, games, moves, ...rater.estimate(curve) };
    return { ...figures, curve: rater.likelihoods(curve), moves_for: telling.for, moves_against: telling.against };
  }
}
