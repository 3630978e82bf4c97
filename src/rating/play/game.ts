// One game between a person and the bot, with its clocks.

import type { ByColor, Color } from 'chessops/types';
import { opposite } from 'chessops/util';
import * as z from 'zod';
import { defeatOf, type Ending, type GameResult, makeGamePgn, PlayedGame } from '../../chess/played-game.js';
import { type Speed, speedOfDuration } from '../../games/speed.js';
import type { Curve } from '../map/curve.js';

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

export class TimedGame {
  game = PlayedGame.standard();
  outcome: GameOutcome | undefined;
  /** The person's. */
  readonly moves: { move: string; curve: Curve }[] = [];
  /** In seconds. */
  private readonly base: number;
  private readonly increment: number;
  private readonly leftMs: ByColor<number>;
  private readonly beganAt = new Date();
  private turnStartMs = 0;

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

  get speed(): Speed {
    return speedOfDuration(this.base + 40 * this.increment);
  }

  /** The clocks start once both sides have moved. */
  get running(): Color | undefined {
    const { turn, fullmoves } = this.game.chess;
    return this.outcome || fullmoves < 2 ? undefined : turn;
  }

  get clocksMs(): ByColor<number> {
    const { leftMs, running } = this;
    return running ? { ...leftMs, [running]: Math.max(0, leftMs[running] - (this.now() - this.turnStartMs)) } : leftMs;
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
    const { running } = this;
    if (running) this.leftMs[running] = this.clocksMs[running] + 1000 * this.increment;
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
    const [date = '', time = ''] = this.beganAt.toISOString().split(/[T.]/);
    const [White, Black] = this.color === 'white' ? [PLAYER_NAME, BOT_NAME] : [BOT_NAME, PLAYER_NAME];
    const tags = {
      Event: 'gen-policy play',
      Site: '?',
      Date: date.replaceAll('-', '.'),
      Round: String(round),
      White,
      Black,
      Result: result,
      UTCTime: time,
      TimeControl: `${this.base}+${this.increment}`,
      Termination: result === '*' ? 'unterminated' : reason === 'time' ? 'time forfeit' : 'normal',
    };
    return makeGamePgn(this.game, tags, result === '*' ? undefined : reason);
  }
}
