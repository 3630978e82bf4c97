// Tells a game's speed, such as blitz, from its time control.

import { firstClock } from './movetext.js';
import { type Tags, tagValue } from './tags.js';

export const SPEEDS = ['ultrabullet', 'bullet', 'blitz', 'rapid', 'classical', 'correspondence', 'unknown'] as const;

export type Speed = (typeof SPEEDS)[number];

const STANDARD = /^(?:\d+\/)?(\d+(?:\.\d+)?)(?:\+(\d+(?:\.\d+)?))?(?::|$)/;
/** Organisers write `90 min/40 moves + 30 min + 30 sec`, `15m+10s` or `3'+2"`. */
const BASE_IN_WORDS = /(\d+(?:\.\d+)?) ?(?:(h(?:ours?|rs?)?)\b|m(?:in\w*)?\b|['’](?!['’]))/i;
const INCREMENT_IN_WORDS = /(\d+) ?(?:s(?:e[ckg]\w*)?\b|\\?"|”|['’]{2})|\+ ?(\d+)$/i;
/** A larger base time is in seconds: 180 is common in blitz, and no base time is that many minutes. */
const MOST_MINUTES = 150;

/** The standard says seconds, but broadcasts write `90+30` for minutes. The clocks show which is meant. */
function isInMinutes(base: number, increment: number, tags: Tags, movetext: string): boolean {
  if (base > MOST_MINUTES) return false;
  const clock = firstClock(movetext);
  if (clock !== undefined) return clock > 5 * base + 2 * increment;
  return tags.has('BroadcastName') || ['Site', 'GameURL'].some((name) => tags.get(name)?.includes('/broadcast/'));
}

const controlOf = (tags: Tags): string => tagValue(tags, 'TimeControl')?.slice(0, 200) ?? '';

/** Seconds for 40 moves. */
export function durationOf(tags: Tags, movetext: string): number | undefined {
  const control = controlOf(tags);
  const [, base, increment = 0] = STANDARD.exec(control.replace(/ ?\+ ?/, '+')) ?? [];
  if (base !== undefined)
    return (
      Number(base) * (isInMinutes(Number(base), Number(increment), tags, movetext) ? 60 : 1) + 40 * Number(increment)
    );
  const [, amount, hours] = BASE_IN_WORDS.exec(control) ?? [];
  const [, seconds, bare = 0] = INCREMENT_IN_WORDS.exec(control) ?? [];
  return amount === undefined ? undefined : Number(amount) * (hours ? 3600 : 60) + 40 * Number(seconds ?? bare);
}

/** Lichess's classes, by the seconds for 40 moves. */
export const speedOfDuration = (seconds: number): Speed =>
  SPEEDS[[30, 180, 480, 1500, 21_600].findIndex((limit) => seconds < limit)] ?? 'correspondence';

/** A table may name the class in place of a time control. */
export function speedOf(tags: Tags, movetext: string): Speed {
  const control = controlOf(tags);
  if (control === '-' || control === 'daily') return 'correspondence';
  const seconds = durationOf(tags, movetext);
  if (seconds === undefined) return SPEEDS.find((speed) => speed === control.toLowerCase()) ?? 'unknown';
  return speedOfDuration(seconds);
}
