// A person's games against the bot, and the estimate that they add up to. The page only shows what is decided here.

import { defeatOf, sanMovesOf } from '../../chess/played-game.js';
import { InputError, must } from '../../errors.js';
import { type BotLevels, botPrediction, USUAL_RATING } from '../../players/human/bot.js';
import type { HumanModel } from '../../players/human/model.js';
import { drawMove, rankedMoves } from '../../players/predictor.js';
import { quote } from '../../text.js';
import { addEvidence, type Curve, curveOfMove, noEvidence } from '../map/curve.js';
import { curveAt, type Estimate, estimateRating, type RatingMap } from '../map/rating-map.js';
import { numberedSan } from '../rate/tally.js';
import { type GameSetup, TimedGame } from './game.js';

const MAX_GAMES = 1000;
/** A move is above the player's level if people this much stronger play it more often than people this much weaker. */
const LEVEL_STEP = 200;

export type SessionView = PlaySession['view'];
export type GameView = NonNullable<SessionView['game']>;

/** Calls must not overlap. A request that does not fit the game is an `InputError`, and changes nothing. */
export class PlaySession {
  private games: TimedGame[] = [];
  private evidence = noEvidence();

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
    return this.evidence.moves ? estimateRating(this.bot.map, this.evidence) : undefined;
  }

  get pgn(): string {
    this.current?.checkTime();
    return this.counted.map((game, at) => game.pgn(at + 1)).join('');
  }

  get view() {
    const { current, counted, estimate } = this;
    const speeds = new Set(counted.map(({ speed }) => speed));
    const unseenSpeeds = [...speeds].filter((speed) => !this.bot.map.speeds.includes(speed));
    const game = current && this.viewOf(current);
    return { game, games: counted.length, moves: this.evidence.moves, estimate, unseenSpeeds };
  }

  /** The moves of a game that is left unfinished still count. */
  async newGame(setup: GameSetup): Promise<void> {
    // This refuses a rating that the bot is not calibrated for.
    if (setup.rating !== null) this.bot.levels.at(setup.rating);
    if (this.counted.length >= MAX_GAMES)
      throw new InputError(`${MAX_GAMES} games is the limit. Download them, and reset.`);
    this.current?.end({ result: '*', reason: 'a new game' });
    const drawn = this.random() < 0.5 ? 'white' : 'black';
    const timed = new TimedGame(setup, setup.color === 'random' ? drawn : setup.color, this.now);
    this.games = [...this.counted, timed];
    if (timed.color === 'black') await this.reply(timed);
  }

  /** `fen` is the position that the page showed, which another tab may have moved on from. */
  async move(text: string, fen: string): Promise<void> {
    const timed = this.requireGame();
    const { game } = timed;
    if (fen !== game.position.fen) throw new InputError('The position has changed. Look again, and move.');
    const uci = game.spell(text);
    if (!uci) throw new InputError(`${quote(text)} is not a legal move here. Write it like Nf3, e8=Q or g1f3.`);
    timed.play(uci);
    const curve = curveOfMove(await this.bot.model.policyOf(game), uci);
    timed.moves.push({ move: numberedSan(game, uci), curve });
    addEvidence(this.evidence, curve);
    if (!timed.outcome) await this.reply(timed);
  }

  resign(): void {
    const timed = this.requireGame();
    timed.end({ result: defeatOf(timed.color), reason: 'resignation' });
  }

  reset(): void {
    this.games = [];
    this.evidence = noEvidence();
  }

  private requireGame(): TimedGame {
    const { current } = this;
    if (!current || current.outcome) throw new InputError('No game is going on. Start a new one.');
    return current;
  }

  /** The person's estimate, within the bot's range. */
  private get level(): number {
    return this.bot.levels.nearest(this.estimate?.rating ?? USUAL_RATING);
  }

  private async reply(timed: TimedGame): Promise<void> {
    const { model, levels } = this.bot;
    const prediction = await botPrediction(model, timed.game, levels.at(timed.setup.rating ?? this.level));
    timed.play(drawMove(rankedMoves(prediction), 1, this.random));
  }

  /** How far a move is above the player's level, in nats. */
  private aboveLevel(curve: Curve, level: number): number {
    const ratings = [level + LEVEL_STEP, level - LEVEL_STEP];
    const [above, below] = curveAt(this.bot.map, { ...this.evidence, curve }, ratings);
    return must(above) - must(below);
  }

  private viewOf(timed: TimedGame) {
    const { setup, color, game, clocksMs, running, outcome } = timed;
    const { level } = this;
    return {
      setup,
      color,
      fen: game.position.fen,
      isCheck: game.chess.isCheck(),
      moves: sanMovesOf(game),
      lastMove: game.last?.uci,
      legalMoves: outcome ? [] : [...game.legalMoves.keys()],
      clocksMs,
      running,
      outcome,
      botRating: setup.rating ?? level,
      levels: timed.moves.map(({ move, curve }) => ({ move, evidence: this.aboveLevel(curve, level) })),
    };
  }
}
