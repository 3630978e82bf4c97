import { expect, it } from 'vitest';
import { START_FEN } from '../../src/chess/position.js';
import { positionKey } from '../../src/chess/position-key.js';
import { gameId } from '../../src/games/game.js';
import { DEFAULT_SPLITTING, splitOfGame } from '../../src/splits/assign.js';
import { gameIdOfPosition, lichessId, playerKey } from '../../src/splits/row-origin.js';

it('pins ids and splits, which released datasets depend on', () => {
  expect(gameIdOfPosition(START_FEN)).toBe('05bd4852088c5cfd');
  expect(gameId(START_FEN, 'e4 e5 Nf3 ')).toBe('5b40c33c3890b0fa');
  expect(positionKey(START_FEN)).toBe(3566874625088113);
  const ids = Array.from({ length: 200 }, (_, index) => index);
  const heldOut = (split, splitting) => ids.filter((id) => splitOfGame(`g${id}`, splitting) === split);
  expect(heldOut('validation', DEFAULT_SPLITTING)).toEqual([87, 124, 128, 179]);
  expect(heldOut('test', { splits: [96, 2, 2], split_seed: 7 })).toEqual([30, 38, 75, 167, 199]);
});

it('takes a name in any case and spacing for one player', () => {
  expect(new Set(['Berg, Anna', 'Berg,Anna', ' BERG ,  anna'].map(playerKey))).toEqual(new Set(['berg, anna']));
});

it('takes only a link to a game for a game', () => {
  const ids = ['AbCd1234', 'AbCd1234/black#48', 'AbCd1234wxyz', 'training/abcde', 'study/AbCd1234', 'broadcast/a', ''];
  expect(ids.map((end) => lichessId(`https://lichess.org/${end}`) ?? '-').join()).toBe(
    'AbCd1234,AbCd1234,AbCd1234,-,-,-,-',
  );
});
