// What a GUI may send: UCI's commands, and the options that we offer.

import type { Color } from 'chessops/types';
import { UCI_MOVE } from '../chess/moves.js';
import { PlayedGame } from '../chess/played-game.js';
import { parsePosition, START_FEN } from '../chess/position.js';
import { fail, type Result } from '../errors.js';
import { clamp } from '../numbers.js';
import { USUAL_RATING } from '../players/human/bot.js';
import type { RatingRange } from '../players/human/record.js';
import { quote } from '../text.js';

export function parsePositionCommand(words: readonly string[], chess960: boolean): Result<PlayedGame> {
  const end = words.includes('moves') ? words.indexOf('moves') : words.length;
  const [kind] = words;
  if (kind !== 'startpos' && kind !== 'fen') return fail('it has neither startpos nor fen');
  const start = parsePosition(kind === 'fen' ? words.slice(1, end).join(' ') : START_FEN, chess960);
  if (!start.ok) return fail(start.reason.replace('add --chess960', 'set UCI_Chess960'));
  return PlayedGame.from(start.value).replay(words.slice(end + 1));
}

export interface Go {
  /** Each holds the answer back: the first until `stop`, and the second also until `ponderhit`. */
  infinite: boolean;
  ponder: boolean;
  searchMoves: string[];
  moveTimeMs: number | undefined;
  clockMs: Record<Color, number | undefined>;
  incrementMs: Record<Color, number | undefined>;
  movesToGo: number | undefined;
  nodes: number | undefined;
}

/** A limit of depth means nothing to a search that counts evaluations, and is not read. */
export function parseGo(words: readonly string[]): Go {
  function numberAfter(word: string): number | undefined {
    const number = words.includes(word) ? Number(words[words.indexOf(word) + 1]) : Number.NaN;
    return Number.isFinite(number) ? number : undefined;
  }
  const listed = words.includes('searchmoves') ? words.slice(words.indexOf('searchmoves')) : [];
  return {
    infinite: words.includes('infinite'),
    ponder: words.includes('ponder'),
    searchMoves: listed.filter((word) => UCI_MOVE.test(word)),
    moveTimeMs: numberAfter('movetime'),
    clockMs: { white: numberAfter('wtime'), black: numberAfter('btime') },
    incrementMs: { white: numberAfter('winc'), black: numberAfter('binc') },
    movesToGo: numberAfter('movestogo'),
    nodes: numberAfter('nodes'),
  };
}

export function parseSetOption(words: readonly string[]): { name: string; value: string } {
  const end = words.includes('value') ? words.indexOf('value') : words.length;
  return { name: words.slice(words.indexOf('name') + 1, end).join(' '), value: words.slice(end + 1).join(' ') };
}

const spin = (value: number, min: number, max: number) => ({ type: 'spin' as const, value, min, max });
const check = (value: boolean) => ({ type: 'check' as const, value });

const commonOptions = () => ({
  MultiPV: spin(1, 1, 256),
  'Move Overhead': spin(10, 0, 60_000),
  UCI_ShowWDL: check(false),
  UCI_Chess960: check(false),
  // It only tells an engine that `go ponder` may come.
  Ponder: check(false),
  Threads: spin(1, 1, 1024),
  Hash: spin(16, 1, 33_554_432),
  SyzygyPath: { type: 'string' as const, value: '<empty>' },
});

const WITHOUT_EFFECT = ['Threads', 'Hash', 'SyzygyPath'];

const botOptions = ({ min, max }: RatingRange, elo: number | undefined) => ({
  UCI_LimitStrength: check(elo !== undefined),
  UCI_Elo: spin(elo ?? clamp(USUAL_RATING, min, max), min, max),
});

export class UciOptions {
  readonly declarations: string[];
  readonly byName: ReturnType<typeof commonOptions> & Partial<ReturnType<typeof botOptions>>;

  /** `range` is what the bot can play at, if there is one. `elo` is from the command line. */
  constructor(range: RatingRange | undefined, elo: number | undefined) {
    this.byName = { ...commonOptions(), ...(range && botOptions(range, elo)) };
    this.declarations = Object.entries(this.byName).map(([name, option]) => {
      const limits = option.type === 'spin' ? ` min ${option.min} max ${option.max}` : '';
      return `option name ${name} type ${option.type} default ${option.value}${limits}`;
    });
  }

  /** The rating to play at, while the strength is limited. */
  get elo(): number | undefined {
    return this.byName.UCI_LimitStrength?.value ? this.byName.UCI_Elo?.value : undefined;
  }

  /** Returns what the GUI should be told, if anything. */
  set(wanted: string, text: string): string | undefined {
    const found = Object.entries(this.byName).find(([name]) => name.toLowerCase() === wanted.toLowerCase());
    if (!found) return `there is no option ${quote(wanted)}`;
    const [name, option] = found;
    if (option.type === 'spin') {
      if (!/^\d+$/.test(text) || Number(text) < option.min || Number(text) > option.max)
        return `${name} takes a whole number from ${option.min} to ${option.max}`;
      option.value = Number(text);
    } else if (option.type === 'check') {
      if (!/^(true|false)$/i.test(text)) return `${name} takes true or false`;
      option.value = text.toLowerCase() === 'true';
    }
    return WITHOUT_EFFECT.includes(name) ? `${name} has no effect on this engine` : undefined;
  }
}
