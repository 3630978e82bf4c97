// One game between a person and the bot, with its clocks, and its PGN.

import { randomUUID } from 'node:crypto';
import { parsePgn } from 'chessops/pgn';
import type { ByColor, Color } from 'chessops/types';
import { opposite } from 'chessops/util';
import * as z from 'zod';
import { defeatOf, type Ending, type GameResult, makeGamePgn, PlayedGame } from '../../chess/played-game.js';
import { fail, ok, type Result } from '../../errors.js';
import { type Speed, speedOfDuration } from '../../games/speed.js';
import type { Curve } from '../map/curve.js';

const EVENT = 'gen-policy play';
const PLAYER_NAME = 'Player';
const BOT_NAME = 'gen-policy';

export const gameSetupSchema = z.strictObject({
  color: z.enum(['white', 'black', 'random']),
  /** Minutes, and seconds a move. */
  clock: z.enum(['1+0', '3+2', '5+3', '10+5', '15+10', '30+20']),
  /** Null lets the bot follow the estimate. */
  rating: z.int().nullable(),
});

export type GameSetup = z.infer<typeof gameSetupSchema>;

export interface GameOutcome {
  result: GameResult;
  reason: Ending | 'resignation' | 'time' | 'a new game';
}

const clockText = (ms: number): string => new Date(ms).toISOString().slice(12, 23);

export class TimedGame {
  /** A request names its game, so that a stale page cannot act on another. */
  id: string = randomUUID();
  game = PlayedGame.standard();
  outcome: GameOutcome | undefined;
  /** The person's. */
  readonly moves: { move: string; curve: Curve }[] = [];
  /** In seconds. */
  private readonly base: number;
  private readonly increment: number;
  private readonly leftMs: ByColor<number>;
  /** The date and the time, in UTC. */
  private began = new Date().toISOString().slice(0, 19).replaceAll('-', '.').split('T');
  /** Undefined until the first move, or the first after a restart. */
  private turnStartMs: number | undefined;

  /** `now` is in milliseconds. */
  constructor(
    readonly setup: GameSetup,
    readonly color: Color,
    private readonly now: () => number,
  ) {
    const [minutes = 0, increment = 0] = setup.clock.split('+').map(Number);
    this.base = 60 * minutes;
    this.increment = increment;
    this.leftMs = { white: 1000 * this.base, black: 1000 * this.base };
  }

  /** Only an unfinished game has its clocks in the PGN. Of any other, just the moves and the time control are read. */
  static fromPgn(text: string, now: () => number): Result<TimedGame> {
    const [pgn, another] = parsePgn(text);
    if (pgn?.headers.get('Event') !== EVENT || another) return fail('it is not from `play`');
    const tags = Object.fromEntries(pgn.headers);
    const color = tags.White === BOT_NAME ? 'black' : 'white';
    const clock = tags.TimeControl?.replace(/^\d+/, (seconds) => String(Number(seconds) / 60));
    const setup = gameSetupSchema.safeParse({ color, clock, rating: tags.BotRating ? Number(tags.BotRating) : null });
    if (!setup.success) return fail('its TimeControl or BotRating is not one that `play` offers');
    const game = PlayedGame.standard().replay(Array.from(pgn.moves.mainline(), ({ san }) => san));
    if (!game.ok) return game;
    const timed = new TimedGame(setup.data, color, now);
    [timed.game, timed.id] = [game.value, tags.GameId ?? timed.id];
    timed.began = [tags.Date ?? '', tags.UTCTime ?? ''];
    const [white = 0, black = 0] = [tags.WhiteClock, tags.BlackClock].map((left) => Date.parse(`1970-01-01T0${left}Z`));
    if (white >= 0 && black >= 0 && tags.Result === '*' && !game.value.ending)
      Object.assign(timed.leftMs, { white, black });
    else timed.outcome = { result: '*', reason: 'a new game' };
    return ok(timed);
  }

  get speed(): Speed {
    return speedOfDuration(this.base + 40 * this.increment);
  }

  /** The clocks start once both sides have moved. */
  get isTimed(): boolean {
    return !this.outcome && this.game.chess.fullmoves > 1;
  }

  get running(): Color | undefined {
    return this.isTimed && this.turnStartMs !== undefined ? this.game.chess.turn : undefined;
  }

  get clocksMs(): ByColor<number> {
    const { leftMs, running, turnStartMs = 0 } = this;
    return running ? { ...leftMs, [running]: Math.max(0, leftMs[running] - (this.now() - turnStartMs)) } : leftMs;
  }

  /** Ends the game if a clock has run out. */
  checkTime(): void {
    const { running } = this;
    if (!running || this.clocksMs[running] > 0) return;
    const canLose = !this.game.chess.hasInsufficientMaterial(opposite(running));
    this.end({ result: canLose ? defeatOf(running) : '1/2-1/2', reason: 'time' });
  }

  /** For a legal move of a game that goes on. */
  play(uci: string): void {
    const { turn } = this.game.chess;
    if (this.isTimed) this.leftMs[turn] = this.clocksMs[turn] + 1000 * this.increment;
    this.game = this.game.after(uci);
    this.turnStartMs = this.now();
    if (this.game.ending) this.end({ result: this.game.result, reason: this.game.ending });
  }

  end(outcome: GameOutcome): void {
    Object.assign(this.leftMs, this.clocksMs);
    this.outcome ??= outcome;
  }

  pgn(round: number): string {
    const { result = '*', reason } = this.outcome ?? {};
    const [date = '', time = ''] = this.began;
    const [White, Black] = this.color === 'white' ? [PLAYER_NAME, BOT_NAME] : [BOT_NAME, PLAYER_NAME];
    const tags = {
      Event: EVENT,
      Site: '?',
      Date: date,
      Round: String(round),
      White,
      Black,
      Result: result,
      UTCTime: time,
      TimeControl: `${this.base}+${this.increment}`,
      Termination: result === '*' ? 'unterminated' : reason === 'time' ? 'time forfeit' : 'normal',
      GameId: this.id,
      ...(this.setup.rating !== null && { BotRating: String(this.setup.rating) }),
      ...(!this.outcome && { WhiteClock: clockText(this.leftMs.white), BlackClock: clockText(this.leftMs.black) }),
    };
    return makeGamePgn(this.game, tags, result === '*' ? undefined : reason);
  }
}
