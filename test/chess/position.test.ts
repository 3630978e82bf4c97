import { makeFen, parseFen } from 'chessops/fen';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { legalMoves, parseMove, spellMove } from '../../src/chess/moves.js';
import { parsePlainFen, parsePosition } from '../../src/chess/position.js';
import { randomGame } from '../support/index.js';

it.each([
  ['4k3/8/8/8/8/8/4R3/4K3 w - - 0 1', /not to move is in check/],
  ['4k3/8/8/8/8/8/8/8 w - - 0 1', /no white king/],
  ['4k3/8/8/8/8/P7/PPPPPPPP/4K3 w - - 0 1', /more pieces/],
  ['4k3/8/8/8/8/8/8/P3K3 w - - 0 1', /pawn stands/],
  ['4k3/8/8/8/8/8/8/4K3', /4 to 6 fields/],
  ['4k3/8/8/8/8/8/8/4K3 w - - 0 1\nquit', /4 to 6 fields/],
  ['4k3/8/8/8/8/8/8/4K3 w - - 99999 1', /clock/],
  ['4k3/8/8/8/8/8/8/4K3[Q] w - - 0 1', /variant/],
  ['1rk4r/8/8/8/8/8/8/1RK4R w HBhb - 0 1', /--chess960/],
])('refuses %s', (fen, cause) => expect(parsePosition(fen, false).reason).toMatch(cause));

it.each([
  ['r3k3/8/8/8/8/8/8/4K2R b KQkq - 0 1', 'r3k3/8/8/8/8/8/8/4K2R b Kq - 0 1', true],
  ['4k3/8/8/8/8/8/8/R2K3R w KQ - 0 1', '4k3/8/8/8/8/8/8/R2K3R w - - 0 1', true],
  [' 4k3/8/8/8/4P3/8/8/4K3  b - e3 ', '4k3/8/8/8/4P3/8/8/4K3 b - - 0 1', false],
  ['4k3/8/8/8/3pP3/8/8/4K3 b - e3 0 0', '4k3/8/8/8/3pP3/8/8/4K3 b - e3 0 1', false],
  ['4k3/8/8/8/8/8/8/R3K3 w - - 180 200', '4k3/8/8/8/8/8/8/R3K3 w - - 180 200', false],
])('normalises %s', (text, fen, droppedRights) =>
  expect(parsePosition(text, false).value).toMatchObject({ fen, droppedRights }),
);

it('spells castling one way, however it is written', () => {
  const position = parsePosition('r3k2r/8/8/8/8/8/8/R3K2R w KQkq - 0 1', false).value;
  expect(legalMoves(position).size).toBe(26);
  for (const text of ['e1h1', 'e1g1', 'O-O', '0-0', 'O-O+']) {
    expect(spellMove(position.chess, parseMove(position.chess, text), false)).toBe('e1g1');
  }
});

it('never throws on a mangled FEN, and what it accepts is a fixed point', () => {
  fc.assert(
    fc.property(fc.nat(20), fc.nat(70), fc.string({ maxLength: 2 }), (seed, at, text) => {
      const fen = randomGame(seed, 30).fens.at(-1);
      const parsed = parsePosition(fen.slice(0, at) + text + fen.slice(at + 1), false);
      if (parsed.ok) expect(parsePosition(parsed.value.fen, false).value.fen).toBe(parsed.value.fen);
      else expect(parsed.reason).toBeTruthy();
    }),
  );
});

it('reads and writes a plain FEN as chessops does, and leaves any other to it', () => {
  const noise = fc.string({ unit: fc.constantFrom(...'pKQq/18905 -wbe3~'), maxLength: 2 });
  fc.assert(
    fc.property(fc.nat(20), fc.nat(60), fc.nat(80), noise, (seed, ply, at, text) => {
      const { fens } = randomGame(seed, 60);
      const fen = fens[ply % fens.length];
      expect(makeFen(parsePlainFen(fen))).toBe(fen);
      const mangled = fen.slice(0, at) + text + fen.slice(at + 1);
      const setup = parsePlainFen(mangled);
      if (setup) expect(setup).toEqual(parseFen(mangled).unwrap());
      // A leading space takes the other way.
      expect(parsePosition(mangled, false)).toEqual(parsePosition(` ${mangled}`, false));
    }),
    { numRuns: 1000 },
  );
});
