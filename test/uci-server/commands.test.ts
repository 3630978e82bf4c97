import fc from 'fast-check';
import { expect, it } from 'vitest';
import { START_FEN } from '../../src/chess/position.js';
import { parseBestMove } from '../../src/engine/parse.js';
import { parseGo, parsePositionCommand, parseSetOption } from '../../src/uci-server/protocol.js';
import { ServerSearch } from '../../src/uci-server/search.js';
import { randomGame } from '../support/index.js';
import { played } from '../support/played.js';

it('reaches a position from any earlier one of its game', () => {
  fc.assert(
    fc.property(fc.nat(1000), fc.nat(39), (seed, from) => {
      const { fens, ucis } = randomGame(seed, 40);
      const start = Math.min(from, fens.length - 1);
      const words = [...(start ? ['fen', ...fens[start].split(' ')] : ['startpos']), 'moves', ...ucis.slice(start, -1)];
      expect(parsePositionCommand(words, false).value.position.fen).toBe(fens.at(-1));
    }),
  );
});

it('gives a legal position or a reason for any words', () => {
  const word = fc.oneof(
    fc.constantFrom('fen', 'startpos', 'moves', 'e2e4', 'e1g1', '0000', ...START_FEN.split(' ')),
    fc.string(),
  );
  fc.assert(
    fc.property(fc.array(word), (words) => {
      const game = parsePositionCommand(words, false);
      expect(game.ok ? game.value.legalMoves.size : game.reason.length).toBeGreaterThan(0);
    }),
  );
});

it('reads go and setoption in any order of their words', () => {
  const parts = [
    'ponder',
    'wtime 10',
    'btime -5',
    'winc 2',
    'movestogo 7',
    'nodes 90',
    'movetime x',
    'searchmoves e2e4 a7a8q',
  ];
  fc.assert(
    fc.property(fc.shuffledSubarray(parts, { minLength: parts.length }), (order) => {
      const expected = {
        infinite: false,
        ponder: true,
        searchMoves: ['e2e4', 'a7a8q'],
        clockMs: { white: 10, black: -5 },
        incrementMs: { white: 2 },
        movesToGo: 7,
        nodes: 90,
      };
      expect(parseGo(order.join(' ').split(' '))).toEqual(expected);
    }),
  );
  expect(parseSetOption('name Move Overhead value a b'.split(' '))).toEqual({ name: 'Move Overhead', value: 'a b' });
});

it("takes an engine's score from its best line, and not from its remarks", () => {
  const lines = ['multipv 1 score mate -2 pv a2a3', 'multipv 2 score cp 5 pv b2b3', 'string score cp 9'];
  const output = `${lines.map((line) => `info ${line}\n`).join('')}bestmove b2b3 ponder a7a6`;
  expect(parseBestMove(output)).toEqual({ move: 'b2b3', score: { mate: -2 } });
});

it.each([
  ['a clock that is nearly out', 'wtime 30 btime 99999', () => undefined],
  ['stop', 'infinite', (search) => search.stop()],
  ['ponderhit', 'ponder wtime 0', (search) => search.startClock()],
])('answers by material after %s, if the predictor never does', async (_, go, then) => {
  const said = [];
  const predictor = { predict: () => new Promise(() => undefined) };
  const setup = {
    player: Promise.resolve({ predictor, temperature: 1 }),
    random: Math.random,
    multipv: 1,
    overheadMs: 10,
    say: (line) => said.push(line),
  };
  const search = new ServerSearch(played('e4 e5 Nf3 Qh4'), parseGo(go.split(' ')), setup);
  then(search);
  await search.done;
  expect(said).toEqual([expect.stringContaining('too late'), expect.stringContaining('score cp'), 'bestmove f3h4']);
});
