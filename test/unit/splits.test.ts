import { expect, it } from 'vitest';
import { START_FEN } from '../../src/chess/position.js';
import { DEFAULT_SPLITTING, gameIdOfPosition, splitOfGame } from '../../src/chess/splits.js';
import { gameId } from '../../src/games/game.js';

it('pins ids and splits, which released datasets depend on', () => {
  expect(gameIdOfPosition(START_FEN)).toBe('05bd4852088c5cfd');
  expect(gameId(START_FEN, 'e4 e5 Nf3 ')).toBe('5b40c33c3890b0fa');
  const ids = Array.from({ length: 200 }, (_, index) => index);
  const heldOut = (split, splitting) => ids.filter((id) => splitOfGame(`g${id}`, splitting) === split);
  expect(heldOut('validation', DEFAULT_SPLITTING)).toEqual([87, 124, 128, 179]);
  expect(heldOut('test', { splits: [96, 2, 2], split_seed: 7 })).toEqual([30, 38, 75, 167, 199]);
});
