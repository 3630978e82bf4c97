import { expect, it } from 'vitest';
import { TimedGame } from '../../src/rating/play/game.js';
import { played } from '../support/played.js';

function timedGame() {
  const clock = { ms: 0 };
  const timed = new TimedGame({ color: 'white', clock: '3+2', rating: null }, 'white', () => clock.ms);
  function wait(seconds) {
    clock.ms += 1000 * seconds;
    timed.checkTime();
  }
  return { timed, wait };
}

it('starts the clocks once both have moved, adds the increment, and stops them at the flag', () => {
  const { timed, wait } = timedGame();
  for (const [seconds, uci] of [
    [900, 'e2e4'],
    [900, 'e7e5'],
    [10, 'g1f3'],
    [1, 'b8c6'],
  ]) {
    wait(seconds);
    timed.play(uci);
  }
  wait(171);
  expect([timed.clocksMs, timed.outcome]).toEqual([{ white: 1000, black: 181_000 }, undefined]);
  wait(1);
  wait(500);
  expect([timed.clocksMs, timed.outcome]).toEqual([
    { white: 0, black: 181_000 },
    { result: '0-1', reason: 'time' },
  ]);
  expect(timed.pgn(1)).toMatch(/TimeControl "180\+2".*Termination "time forfeit".*2\. Nf3 Nc6 \{ time \} 0-1/s);
});

it('draws when the flag falls against a bare king', () => {
  const { timed, wait } = timedGame();
  timed.game = played([], '4k3/8/8/8/8/8/4P3/4K3 b - - 0 40');
  timed.play('e8d8');
  wait(180);
  expect(timed.outcome).toEqual({ result: '1/2-1/2', reason: 'time' });
});
