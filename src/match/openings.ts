// The positions that the pairs of a match start from: a common opening, and a few quiet moves by chance.

import { castlingSide } from 'chessops/chess';
import { materialGain } from '../chess/material.js';
import { PlayedGame } from '../chess/played-game.js';
import { withoutClocks } from '../chess/position.js';
import { must } from '../errors.js';
import { hashNumber, seededRandom } from '../random.js';

/** Each ends with no piece or pawn left to be won. */
export const BOOK = [
  'e4 e5 Nf3 Nc6 Bb5 a6 Ba4 d6',
  'e4 e5 Nf3 Nc6 Bb5 Nf6 d3 Bc5',
  'e4 e5 Nf3 Nc6 Bc4 Bc5 d3 d6',
  'e4 e5 Nf3 Nc6 Bc4 Nf6 d3 Be7',
  'e4 e5 Nf3 Nc6 Nc3 Nf6',
  'e4 e5 Nf3 Nc6 d4 exd4 Nxd4 d6',
  'e4 e5 Nf3 d6 Bc4 Be7',
  'e4 e5 Nf3 Nf6 Nxe5 d6 Nf3 Nxe4',
  'e4 e5 Nc3 Nf6 g3 Bc5',
  'e4 e5 Bc4 Nf6 d3 c6',
  'e4 c5 Nf3 d6 d4 cxd4 Nxd4 Nf6 Nc3 a6',
  'e4 c5 Nf3 d6 d4 cxd4 Nxd4 Nf6 Nc3 g6',
  'e4 c5 Nf3 e6 d4 cxd4 Nxd4 a6',
  'e4 c5 Nf3 Nc6 Bb5 g6',
  'e4 c5 Nc3 Nc6 g3 g6',
  'e4 c5 c3 d5 exd5 Qxd5',
  'e4 e6 d4 d5 e5 c5 c3 Nc6',
  'e4 e6 d4 d5 exd5 exd5',
  'e4 e6 d4 d5 Nd2 dxe4 Nxe4 Nd7',
  'e4 c6 d4 d5 e5 Bf5',
  'e4 c6 d4 d5 exd5 cxd5',
  'e4 c6 d4 d5 Nc3 dxe4 Nxe4 Nd7',
  'e4 d5 exd5 Qxd5 Nc3 Qa5',
  'e4 d6 d4 Nf6 Nc3 g6',
  'e4 g6 d4 Bg7 Nc3 d6',
  'e4 Nf6 e5 Nd5 d4 d6',
  'd4 d5 c4 e6 Nc3 Nf6',
  'd4 d5 c4 e6 Nc3 Nf6 cxd5 exd5',
  'd4 d5 c4 c6 Nf3 Nf6 e3 Bf5',
  'd4 d5 c4 dxc4 Nf3 Nf6 e3 e6 Bxc4 a6',
  'd4 d5 Bf4 Nf6 e3 e6',
  'd4 d5 Nf3 Nf6 e3 e6 Bd3 Be7',
  'd4 Nf6 c4 e6 Nc3 Bb4',
  'd4 Nf6 c4 e6 Nf3 b6',
  'd4 Nf6 c4 e6 g3 Be7 Bg2 O-O',
  'd4 Nf6 c4 g6 Nc3 Bg7 e4 d6',
  'd4 Nf6 c4 g6 Nc3 d5 cxd5 Nxd5',
  'd4 Nf6 c4 c5 d5 e6 Nc3 exd5 cxd5 d6',
  'd4 Nf6 Bg5 d5',
  'd4 Nf6 Nf3 g6 Bf4 Bg7',
  'd4 f5 g3 Nf6 Bg2 e6',
  'c4 e5 Nc3 Nf6 g3 Nc6',
  'c4 c5 Nc3 Nc6 g3 g6',
  'c4 Nf6 Nc3 e6 Nf3 b6',
  'Nf3 d5 g3 Nf6 Bg2 c6',
  'Nf3 Nf6 c4 g6 b3 Bg7 Bb2 O-O',
  'b3 e5 Bb2 Nc6 e3 d6',
  'f4 d5 Nf3 g6 e3 Bg7',
];

const CHANCE_PLIES = 2;

const bestGain = ({ chess, legalMoves }: PlayedGame): number =>
  Math.max(0, ...Array.from(legalMoves.values(), (move) => materialGain(chess, move)));

/** It captures nothing, leaves the king alone but for castling, and lets the opponent win nothing at once. */
function isQuiet(game: PlayedGame, uci: string): boolean {
  const { chess } = game;
  const move = must(game.legalMoves.get(uci));
  const isPlain = castlingSide(chess, move) || !(chess.board.has(move.to) || chess.board.king.has(move.from));
  const next = game.after(uci);
  return Boolean(isPlain) && !next.chess.isCheck() && !next.ending && bestGain(next) === 0;
}

/** No two are the same position, since two deterministic players would only repeat a game. */
export function* openings(seed: number): Generator<PlayedGame, never> {
  const random = seededRandom(`${seed}:openings`);
  const lines = BOOK.map((line) => ({ line, place: random() })).sort((a, b) => a.place - b.place);
  const seen = new Set<number>();
  for (let pair = 0; ; pair++) {
    const opened = PlayedGame.standard().replay(must(lines[pair % lines.length]).line.split(' '));
    let game = must(opened.ok ? opened.value : undefined);
    for (let plies = 1; ; plies++) {
      const before = game;
      const moves = Array.from(game.legalMoves.keys(), (uci) => ({ uci, place: random() }));
      const quiet = moves.sort((a, b) => a.place - b.place).find(({ uci }) => isQuiet(before, uci));
      // Without a quiet move this pair takes the next line.
      if (!quiet) break;
      game = game.after(quiet.uci);
      const key = hashNumber(withoutClocks(game.position.fen));
      if (plies < CHANCE_PLIES || seen.has(key)) continue;
      seen.add(key);
      yield game;
      break;
    }
  }
}
