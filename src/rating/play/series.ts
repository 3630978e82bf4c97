// A person's games against the bot, and the estimate that they add up to. The page only shows what is decided here.

import type { ByColor, Color } from 'chessops/types';
import { sanMovesOf } from '../../chess/pgn-text.js';
import { defeatOf } from '../../chess/played-game.js';
import { InputError } from '../../errors.js';
import { type BotLevels, botPrediction, USUAL_RATING } from '../../players/human/bot.js';
import type { HumanModel } from '../../players/human/model.js';
import type { RatingMap } from '../../players/human/record.js';
import { drawMove, rankedMoves } from '../../players/predictor.js';
import { quote } from '../../text.js';
import { addCurve, curveOfMove, flatCurve } from '../curve.js';
import { type Estimate, Rater } from '../map/estimate.js';
import { numbered } from '../rate/tally.js';
import { type GameOutcome, type GameSetup, TimedGame } from './game.js';

const MAX_GAMES = 1000;
/** A move is above the player's level if people this much stronger play it more often than people this much weaker. */
const LEVEL_STEP = 200;

export interface GameView {
  choice: GameSetup;
  color: Color;
  fen: string;
  isCheck: boolean;
  /** In SAN. */
  moves: string[];
  lastMove: string | undefined;
  /** Empty unless the person is to move. */
  legalMoves: string[];
  clocksMs: ByColor<number>;
  running: Color | undefined;
  outcome: GameOutcome | undefined;
  botRating: number;
  /** For each of the person's moves, in nats. */
  levels: { move: string; evidence: number }[];
}

export interface SeriesView {
  game: GameView | undefined;
  games: number;
  moves: number;
  estimate: Estimate | undefined;
  /** Of the games that count, those that the model has not seen. */
  unseenSpeeds: string[];
}

/** Calls must not overlap. A request that does not fit the game is an `InputError`, and changes nothing. */
export class Series {
  private games: TimedGame[] = [];
  private curve = flatCurve();
  private moves = 0;

  constructor(
    private readonly bot: { model: HumanModel; levels: BotLevels; map: RatingMap },
    private readonly random: () => number,
    private readonly now: () => number,
  ) {}

  private get current(): TimedGame | undefined {
    const game = this.games.at(-1);
    game?.checkTime();
    return game;
  }

  private get counted(): TimedGame[] {
    return this.games.filter(({ moves }) => moves.length);
  }

  private get estimate(): Estimate | undefined {
    return this.moves ? new Rater(this.bot.map, this.moves).estimate(this.curve) : undefined;
  }

  get pgn(): string {
    this.current?.checkTime();
    return this.counted.map((game, at) => game.pgn(at + 1)).join('');
  }

  get view(): SeriesView {
    const { current, counted, moves, estimate } = this;
    const speeds = new Set(counted.map(({ speed }) => speed));
    const unseenSpeeds = [...speeds].filter((speed) => !this.bot.map.speeds.includes(speed));
    return { game: current && this.viewOf(current), games: counted.length, moves, estimate, unseenSpeeds };
  }

  /** The moves of a game that is left unfinished still count. */
  async newGame(choice: GameSetup): Promise<void> {
    if (choice.rating !== null) this.bot.levels.at(choice.rating);
    if (this.counted.length >= MAX_GAMES)
      throw new InputError(`${MAX_GAMES} games is the limit. Download them, and reset.`);
    this.current?.end({ result: '*', reason: 'a new game' });
    const drawn = this.random() < 0.5 ? 'white' : 'black';
    const timed = new TimedGame(choice, choice.color === 'random' ? drawn : choice.color, this.now);
    this.games = [...this.counted, timed];
    if (timed.color === 'black') await this.reply(timed);
  }

  /** `fen` is the position that the page showed, which another tab may have moved on from. */
  async move(text: string, fen: string): Promise<void> {
    const timed = this.going();
    const { game } = timed;
    if (fen !== game.position.fen) throw new InputError('The position has changed. Look again, and move.');
    const uci = game.spell(text);
    if (!uci) throw new InputError(`${quote(text)} is not a legal move here. Write it like Nf3, e8=Q or g1f3.`);
    timed.play(uci);
    const curve = curveOfMove(await this.bot.model.outlookOf(game), uci);
    timed.moves.push({ move: numbered(game, uci), curve });
    addCurve(this.curve, curve);
    this.moves++;
    if (!timed.outcome) await this.reply(timed);
  }

  resign(): void {
    const timed = this.going();
    timed.end({ result: defeatOf(timed.color), reason: 'resignation' });
  }

  reset(): void {
    [this.games, this.curve, this.moves] = [[], flatCurve(), 0];
  }

  private going(): TimedGame {
    const { current } = this;
    if (!current || current.outcome) throw new InputError('No game is going on. Start a new one.');
    return current;
  }

  private botRating({ choice }: TimedGame): number {
    return this.bot.levels.nearest(choice.rating ?? this.estimate?.rating ?? USUAL_RATING);
  }

  private async reply(timed: TimedGame): Promise<void> {
    const { model, levels } = this.bot;
    const prediction = await botPrediction(model, timed.game, levels.at(this.botRating(timed)));
    timed.play(drawMove(rankedMoves(prediction), 1, this.random));
  }

  private levelsOf({ moves }: TimedGame): GameView['levels'] {
    const { estimate } = this;
    if (!estimate) return [];
    const [rater, level] = [new Rater(this.bot.map, this.moves), this.bot.levels.nearest(estimate.rating)];
    return moves.map(({ move, curve }) => ({
      move,
      evidence: rater.logAt(curve, level + LEVEL_STEP) - rater.logAt(curve, level - LEVEL_STEP),
    }));
  }

  private viewOf(timed: TimedGame): GameView {
    const { choice, color, game, clocksMs, running, outcome } = timed;
    return {
      choice,
      color,
      fen: game.position.fen,
      isCheck: game.chess.isCheck(),
      moves: sanMovesOf(game),
      lastMove: game.last?.uci,
      legalMoves: outcome ? [] : [...game.legalMoves.keys()],
      clocksMs,
      running,
      outcome,
      botRating: this.botRating(timed),
      levels: this.levelsOf(timed),
    };
  }
}
