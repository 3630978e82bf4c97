import { Chess } from 'chessops/chess';
import { parseFen } from 'chessops/fen';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { START_FEN } from '../../src/chess/position.js';
import { gameId } from '../../src/games/game.js';
import { inStandardSan } from '../../src/games/standard-san.js';
import { gamesOf } from '../support/games.js';
import { pgnOf, randomGame } from '../support/index.js';
import { SPELLINGS, spelled } from '../support/spellings.js';

const bare = (sans) => sans.map((san) => `${san.replace(/[x=+#-]/g, '')} `).join('');
const { shouted: _, ...USUAL } = SPELLINGS;

it('gives a game the id of its standard SAN, in any mix of spellings', () =>
  fc.assert(
    fc.property(fc.nat(), fc.array(fc.constantFrom(...Object.values(USUAL)), { minLength: 1 }), (seed, ways) => {
      const game = randomGame(seed, 240);
      let ply = 0;
      const [read] = gamesOf(pgnOf(spelled(game, (san, uci) => ways[ply++ % ways.length](san, uci))));
      expect(inStandardSan(read.line.moves)).toBe(bare(game.sans));
      expect(read.id).toBe(gameId(START_FEN, bare(game.sans)));
    }),
  ));

it.each([
  ['a pinned knight', 'e4 e6 d4 Bb4 Nc3 d5 Nge2', 'e4 e6 d4 Bb4 Nc3 d5 Ne2'],
  ['a knight that is free', 'e4 e6 Nc3 Bb4 Nge2', 'e4 e6 Nc3 Bb4 Nge2'],
  ['both castlings', 'e4 d5 Nf3 Qd6 Be2 Bd7 e1g1 Nc6 Rfe1 e8a8', 'e4 d5 Nf3 Qd6 Be2 Bd7 OO Nc6 Re1 OOO'],
  ['en passant and a promotion', 'ee4 a6 e5 d5 e5d6 a5 dc7 Qd8d3 cb8q', 'e4 a6 e5 d5 ed6 a5 dc7 Qd3 cb8Q'],
])('respells %s', (_, written, standard) => expect(inStandardSan(`${written} `)).toBe(`${standard} `));

it('replays what it cannot respell: odd spellings, set-up positions and Chess960', () => {
  const idOf = (...args) => gamesOf(pgnOf(...args), { chess960: true })[0].id;
  const game = randomGame(3, 60);
  expect(idOf(spelled(game, SPELLINGS.shouted))).toBe(idOf(game.sans));
  const FEN = game.fens[20];
  const rest = spelled({ ucis: game.ucis.slice(20) }, SPELLINGS.long, Chess.fromSetup(parseFen(FEN).unwrap()).unwrap());
  expect(idOf(rest, { FEN })).toBe(gameId(FEN, bare(game.sans.slice(20))));
  const odd = { FEN: 'rk5r/8/8/8/8/8/8/RK5R w AHah - 0 1', Variant: 'Chess960' };
  expect(idOf(['b1h1', 'Rhh2'], odd)).toBe(idOf(['O-O', 'Rh2'], odd));
});

it('comes to an end on any moves', () =>
  fc.assert(
    fc.property(fc.array(fc.stringMatching(/^([NBRQK]?[a-h]?[1-8]?[a-h][1-8][Qk]?|OOO?|\w{1,6})$/)), (moves) => {
      const standard = inStandardSan(moves.map((move) => `${move} `).join(''));
      expect(standard?.split(' ').length ?? moves.length + 1).toBe(moves.length + 1);
    }),
  ));

it('gives up on castling that cannot be done', () => {
  expect(inStandardSan(`${'OO '.repeat(300)}Nge2 `)).toBeUndefined();
});
