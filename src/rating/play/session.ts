// A person's games against the bot, and the estimate that they add up to. The page only shows what is decided here.

import { makeUci } from 'chessops/util';
import { defeatOf, type PlayedGame, sanMovesOf } from '../../chess/played-game.js';
import { InputError, must } from '../../errors.js';
import type { Speed } from '../../games/speed.js';
import type { Journal } from '../../io/journal.js';
import { type BotLevels, botPrediction, USUAL_RATING } from '../../players/human/bot.js';
import type { HumanModel } from '../../players/human/model.js';
import { drawMove, rankedMoves } from '../../players/predictor.js';
import { formatCount } from '../../text.js';
import { addEvidence, type Curve, choiceOf, curveOfMove, type Evidence, noEvidence } from '../map/curve.js';
import { converted, curveAt, estimateRating, type RatingMap } from '../map/rating-map.js';
import type { Scales } from '../map/scales.js';
import { numberedSan } from '../rate/tally.js';
import { type GameSetup, TimedGame } from './game.js';
import type { GamesFile } from './games-file.js';
import { parseTypedMove } from './typed-move.js';

const MAX_GAMES = 1000;
/** A move is above the player's level if people this much stronger play it more often than people this much weaker. */
const LEVEL_STEP = 200;

export type SessionView = PlaySession['view'];
export type GameView = NonNullable<SessionView['game']>;

interface Bot {
  model: HumanModel;
  levels: BotLevels;
  scales: Scales;
  /** The curves of the person's moves. Each takes a search, which a restart should not repeat. */
  curves: Pick<Journal<number[]>, 'remember'>;
}

/** The person's moves on one scale. */
interface Tally {
  evidence: Evidence;
  choices: Set<number>;
  moves: number;
  games: number;
}

/** Calls must not overlap. A request that does not fit the game is an `InputError`, and changes nothing. */
export class PlaySession {
  /** The games before the current one. */
  private earlier: { text: string; speed: Speed }[] = [];
  private current: TimedGame | undefined;
  /** By the scale's name. */
  private readonly tallies = new Map<string, Tally>();
  private savedPgn = '';
  private setAside: string | undefined;

  constructor(
    private readonly bot: Bot,
    private readonly file: GamesFile,
    private readonly random: () => number,
    private readonly now: () => number,
  ) {}

  /** A game counts from the person's first move. */
  private get counted(): { text: string; speed: Speed }[] {
    const { earlier, current } = this;
    return current?.moves.length
      ? [...earlier, { text: current.pgn(earlier.length + 1), speed: current.speed }]
      : earlier;
  }

  /** That of the latest game's clock. */
  private get map(): RatingMap {
    return this.bot.scales.mapFor((this.current ?? this.earlier.at(-1))?.speed ?? 'unknown');
  }

  private get estimate() {
    const { map } = this;
    const tally = this.tallies.get(map.scale);
    if (!tally) return undefined;
    const { evidence, moves, games } = tally;
    return { games, moves, repeats: moves - evidence.moves, ...estimateRating(map, evidence) };
  }

  get pgn(): string {
    return this.counted.map(({ text }) => text).join('');
  }

  get view() {
    const { current, counted, estimate, setAside } = this;
    const game = current && this.viewOf(current);
    const { path } = this.file;
    return { game, games: counted.length, scale: this.map.scale, estimate, path, setAside };
  }

  /** Comes before each request. It takes up what the file holds, if that is new, and ends a game whose time is up. */
  async refresh(onGame?: () => void): Promise<void> {
    if (this.file.hasChanged) await this.load(onGame);
    this.current?.checkTime();
  }

  /** Comes after each request, and before its answer. */
  async save(): Promise<void> {
    const { pgn } = this;
    // What another program has written meanwhile is never replaced.
    if (pgn === this.savedPgn || this.file.hasChanged) return;
    await this.file.write(pgn);
    this.savedPgn = pgn;
  }

  /** The moves of a game that is left unfinished still count. `shown` is the id of the game that the page shows. */
  async newGame(setup: GameSetup, shown?: string): Promise<void> {
    if (this.current && !this.current.outcome) this.requireGame(shown);
    // This refuses a rating that the bot is not calibrated for.
    if (setup.rating !== null) this.bot.levels.at(setup.rating);
    if (this.counted.length >= MAX_GAMES)
      throw new InputError(`${formatCount(MAX_GAMES)} games is the limit. Reset, to go on.`);
    this.current?.end({ result: '*', reason: 'a new game' });
    this.earlier = this.counted;
    const drawn = this.random() < 0.5 ? 'white' : 'black';
    this.current = new TimedGame(setup, setup.color === 'random' ? drawn : setup.color, this.now);
    await this.reply(this.current);
  }

  /** `fen` is the position that the page shows, which another tab may have moved on from. */
  async move(text: string, shown: string, fen: string): Promise<void> {
    const timed = this.requireGame(shown);
    if (fen !== timed.game.position.fen) throw new InputError('The position has changed. Look again, and move.');
    const uci = parseTypedMove(timed.game, text);
    if (!uci.ok) throw new InputError(`${uci.reason}.`);
    timed.play(uci.value);
    await this.count(timed, timed.game);
    await this.reply(timed);
  }

  resign(shown: string): void {
    const timed = this.requireGame(shown);
    timed.end({ result: defeatOf(timed.color), reason: 'resignation' });
  }

  async reset(): Promise<void> {
    this.setAside = await this.file.setAside();
    await this.load();
  }

  private async load(onGame?: () => void): Promise<void> {
    const games = await this.file.read(this.now);
    this.tallies.clear();
    for (const { timed } of games) {
      const own: PlayedGame[] = [];
      for (let { game } = timed; game.last; game = game.last.before)
        if (game.chess.turn !== timed.color) own.unshift(game);
      for (const game of own) await this.count(timed, game);
      onGame?.();
    }
    this.current = games.at(-1)?.timed.outcome ? undefined : games.pop()?.timed;
    this.earlier = games.map(({ text, timed }) => ({ text, speed: timed.speed }));
    this.savedPgn = this.pgn;
    if (this.current) await this.reply(this.current);
  }

  /** Adds the last move of `game`, which is the person's, to the evidence. */
  private async count(timed: TimedGame, game: PlayedGame): Promise<void> {
    const { before, uci } = must(game.last);
    const search = async (): Promise<number[]> => [...curveOfMove(await this.bot.model.policyOf(before), uci)];
    const curve = Float64Array.from(await this.bot.curves.remember(game.history, search));
    timed.moves.push({ move: numberedSan(before, uci), curve });
    const { scale } = this.bot.scales.mapFor(timed.speed);
    const tally = this.tallies.get(scale) ?? { evidence: noEvidence(), choices: new Set(), moves: 0, games: 0 };
    this.tallies.set(scale, tally);
    if (!tally.choices.has(choiceOf(before, uci))) addEvidence(tally.evidence, curve);
    tally.choices.add(choiceOf(before, uci));
    tally.moves++;
    if (timed.moves.length === 1) tally.games++;
  }

  private requireGame(shown: string | undefined): TimedGame {
    const { current } = this;
    if (!current || current.outcome) throw new InputError('No game is going on. Start a new one.');
    if (current.id !== shown) throw new InputError('Another tab has begun this game, so nothing was done.');
    return current;
  }

  /** The person's estimate, within the bot's range. */
  private get level(): number {
    return this.bot.levels.nearest(this.estimate?.rating ?? USUAL_RATING);
  }

  /** If it is the bot's turn. */
  private async reply(timed: TimedGame): Promise<void> {
    if (timed.outcome || timed.game.chess.turn === timed.color) return;
    const { model, levels, scales } = this.bot;
    const rating = converted(timed.setup.rating ?? this.level, this.map, scales.usual);
    const prediction = await botPrediction(model, timed.game, levels.at(levels.nearest(rating)));
    timed.play(drawMove(rankedMoves(prediction), 1, this.random));
  }

  /** How far a move is above the player's level, in nats. */
  private aboveLevel(curve: Curve, level: number): number {
    const ratings = [level + LEVEL_STEP, level - LEVEL_STEP];
    const { moves } = must(this.tallies.get(this.map.scale)).evidence;
    const [above, below] = curveAt(this.map, { moves, curve }, ratings);
    return must(above) - must(below);
  }

  private viewOf(timed: TimedGame) {
    const { id, setup, color, game, isTimed, clocksMs, running, outcome } = timed;
    const { level } = this;
    return {
      id,
      setup,
      color,
      fen: game.position.fen,
      isCheck: game.chess.isCheck(),
      moves: sanMovesOf(game),
      lastMove: game.last?.uci,
      legalMoves: outcome ? [] : [...game.legalMoves.keys()],
      /** As the king's move onto its rook. */
      castlings: outcome ? [] : [...game.legalMoves.values()].map(makeUci).filter((uci) => !game.legalMoves.has(uci)),
      isTimed,
      clocksMs,
      running,
      outcome,
      botRating: setup.rating ?? level,
      levels: timed.moves.map(({ move, curve }) => ({ move, evidence: this.aboveLevel(curve, level) })),
    };
  }
}
