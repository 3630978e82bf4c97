import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { encodeTactics, MOVE_BYTES, POSITION_BYTES } from '../../src/players/tactics/encode.js';
import { randomGame } from '../support/index.js';
import { played } from '../support/played.js';
import { CASES } from '../support/special-moves.js';

/** Places among a move's bytes. */
const AT = { checkers: 13, evasions: 14, exchange: 17, mateAfterReply: 31, theirMate: 89, theirFewMoves: 90 };

function movesOf({ chess, legalMoves }) {
  const bytes = encodeTactics(chess, [...legalMoves.values()]).subarray(POSITION_BYTES);
  const rowOf = (at) => bytes.subarray(at * MOVE_BYTES, (at + 1) * MOVE_BYTES);
  return new Map([...legalMoves.keys()].map((uci, at) => [uci, rowOf(at)]));
}

/** The encoding promotes only to a queen in a reply, and neither castles nor takes en passant there. */
const plainReplies = ({ chess, legalMoves }) =>
  [...legalMoves]
    .filter(
      ([uci, { from, to }]) => !/[rbn]$/.test(uci.slice(4)) && !(to === chess.epSquare && chess.board.pawn.has(from)),
    )
    .filter(([, { to }]) => !chess.board[chess.turn].has(to))
    .map(([uci]) => uci);

it('sees the checks, the answers to them and the mates that the rules give', () => {
  const seen = { checks: 0, mates: 0 };
  fc.assert(
    fc.property(fc.nat(1000), fc.integer({ min: 10, max: 200 }), (seed, plies) => {
      const game = played(randomGame(seed, plies).ucis);
      for (const [uci, bytes] of movesOf(game)) {
        const next = game.after(uci);
        const replies = plainReplies(next);
        const mates = replies.filter((reply) => next.after(reply).chess.isCheckmate()).length;
        expect(bytes[AT.checkers]).toBe(next.chess.ctx().checkers.size());
        expect(Math.min(8, bytes[AT.evasions])).toBe(next.chess.isCheck() ? Math.min(8, replies.length) : 0);
        expect(bytes[AT.theirMate], `${game.position.fen} ${uci}`).toBe(mates ? 3 + mates : 0);
        seen.checks += bytes[AT.checkers];
        seen.mates += mates;
      }
    }),
    { numRuns: 80 },
  );
  expect(Math.min(seen.checks, seen.mates)).toBeGreaterThan(5);
});

it.each([
  ['a loose knight', '4k3/8/8/4n3/8/8/4R3/4K3 w - - 0 1', 'e2e5', 'exchange', 3],
  ['a rook for a defended knight', '4k3/8/3p4/4n3/8/8/4R3/4K3 w - - 0 1', 'e2e5', 'exchange', -2],
  ['that the defender is pinned', '5k2/8/3p4/4n3/8/B7/4R3/4K3 w - - 0 1', 'e2e5', 'exchange', 3],
  ['a pawn taken en passant', '4k3/8/8/3Pp3/8/8/8/4K3 w - e6 0 9', 'd5e6', 'exchange', 1],
  ['the check of a castling rook', '5k2/8/8/8/8/8/8/4K2R w K - 0 1', 'e1g1', 'checkers', 1],
  ['a stalemate', '7k/8/4Q1K1/8/8/8/8/8 w - - 0 1', 'e6f7', 'theirFewMoves', 4],
  ['a mate after the recapture', '3r2k1/5ppp/8/8/8/8/4R3/K3R3 w - - 0 1', 'e2e8', 'mateAfterReply', 4],
])('sees %s', (_, fen, uci, term, value) => {
  expect(movesOf(played([], fen)).get(uci)[AT[term]]).toBe(value);
});

it('gives Black the bytes that White has in the mirrored game', () => {
  const start = 'rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR b KQkq - 0 1';
  const mirror = (uci) => uci.replace(/\d/g, (rank) => String(9 - Number(rank)));
  fc.assert(
    fc.property(fc.nat(1000), fc.nat(140), (seed, plies) => {
      const { ucis } = randomGame(seed, plies);
      const [game, other] = [played(ucis), played(ucis.map(mirror), start)];
      const mirrored = [...game.legalMoves.keys()].map((uci) => other.legalMoves.get(mirror(uci)));
      expect(encodeTactics(other.chess, mirrored)).toEqual(encodeTactics(game.chess, [...game.legalMoves.values()]));
    }),
    { numRuns: 30 },
  );
});

it('keeps every byte as trained models know it', () => {
  const games = [
    ...CASES.map(({ fen }) => played([], fen)),
    ...Array.from({ length: 60 }, (_, seed) => played(randomGame(seed, 3 * seed).ucis)),
    played([], '1r2k3/8/8/8/8/8/8/1R2K3 w Bb - 0 1', true),
  ];
  const hash = createHash('sha256');
  for (const { chess, legalMoves } of games) hash.update(encodeTactics(chess, [...legalMoves.values()]));
  expect(hash.digest('hex').slice(0, 16)).toBe('3b70cf72fc3f40e6');
});
