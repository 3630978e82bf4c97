// What chooses a game's scale: its speed, with the longest classical games apart.

import { SPEEDS, type Speed } from '../games/speed.js';

/** Seconds for 40 moves at 45+45. Such are the clocks of leagues and tournaments, in which people play far better. */
const SLOW = 4500;

export type Pace = Speed | 'slow';

/** From the fastest. */
export const PACES = SPEEDS.flatMap((speed): Pace[] => (speed === 'classical' ? [speed, 'slow'] : [speed]));

export const paceOf = (speed: Speed, seconds = 0): Pace => (speed === 'classical' && seconds >= SLOW ? 'slow' : speed);
