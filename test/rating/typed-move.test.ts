import { expect, it } from 'vitest';
import { seededRandom } from '../../src/random.js';
import { parseTypedMove } from '../../src/rating/play/typed-move.js';
import { played } from '../support/played.js';

const GAME = played([], 'r3k3/1P6/8/8/8/2n5/1P1B4/4K2R w K - 0 1');

it.each([
  ['bxc3', 'b2c3'],
  ['Bxc3', 'd2c3'],
  ['be3', 'd2e3'],
  ['B4', 'b2b4'],
  ['oo', 'e1g1'],
  ['RH1-H8+', 'h1h8'],
  ['bxa8n', 'b7a8n'],
  ['b8', /could be b8=B or b8=N or b8=Q\+ or b8=R\+/],
  ['Bxa8=Q', /not a legal move/],
  ['c3', /not a legal move/],
])('reads %s', (text, meant) => {
  const move = parseTypedMove(GAME, text);
  expect(move.ok ? move.value : move.reason).toMatch(meant);
});

it('reads any move in lower case, but for a bishop that a pawn could be', () => {
  const random = seededRandom('typed');
  for (let game = played(); !game.ending; ) {
    const moves = [...game.legalMoves.keys()];
    for (const uci of moves) {
      const text = game.sanOf(uci).toLowerCase();
      if (text[0] !== 'b' || !game.spell(text)) expect(parseTypedMove(game, text).value, text).toBe(uci);
    }
    game = game.after(moves[Math.floor(random() * moves.length)]);
  }
});
