// Writes Lichess-style games, all distinct, as multi-frame zstd: `node bench/make-games.js OUT.pgn.zst MEGABYTES`.
// Random play is slow, so a pool of random games is reused with ever different last moves, tags and clocks.

import { spawnSync } from 'node:child_process';
import { appendFileSync, statSync, writeFileSync } from 'node:fs';
import { Chess } from 'chessops/chess';
import { makeSanAndPlay } from 'chessops/san';
import { legalMoves } from '../dist/chess/moves.js';

const POOL = 8000;
let state = 1;

function below(limit) {
  state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
  return Math.floor((state / 2 ** 32) * limit);
}

const movesOf = (chess) => [...legalMoves({ chess, chess960: false }).values()];

function* endings(chess, sans, plies) {
  if (!plies) yield sans;
  for (const move of plies ? movesOf(chess) : []) {
    const child = chess.clone();
    yield* endings(child, [...sans, makeSanAndPlay(child, move)], plies - 1);
  }
}

function randomGame() {
  const chess = Chess.default();
  const sans = [];
  for (let left = 20 + below(88); left > 0 && !chess.isEnd(); left--) {
    const moves = movesOf(chess);
    sans.push(makeSanAndPlay(chess, moves[below(moves.length)]));
  }
  return endings(chess, sans, 3);
}

const word = () => below(36 ** 6).toString(36);
const two = (number) => String(number).padStart(2, '0');

function pgnOf(sans) {
  const base = [60, 180, 300, 600][below(4)];
  const rating = 800 + below(1800);
  const clocks = [base, base];
  const moves = sans.map((san, ply) => {
    const clock = Math.max(1, clocks[ply % 2] - below(base / 25));
    clocks[ply % 2] = clock;
    return `${(ply >> 1) + 1}${ply % 2 ? '...' : '.'} ${san} { [%clk 0:${two(Math.floor(clock / 60))}:${two(clock % 60)}] }`;
  });
  return `[Event "Rated Blitz game"]\n[Site "https://example.org/${word()}"]\n[Date "2025.05.01"]\n[Round "-"]
[White "${word()}"]\n[Black "${word()}"]\n[Result "1-0"]\n[UTCDate "2025.05.01"]\n[UTCTime "00:00:${two(below(60))}"]
[WhiteElo "${rating}"]\n[BlackElo "${rating + below(100)}"]\n[WhiteRatingDiff "+5"]\n[BlackRatingDiff "-5"]\n[ECO "A00"]
[Opening "Irregular Opening"]\n[TimeControl "${base}+0"]\n[Termination "Normal"]\n\n${moves.join(' ')} 1-0\n\n`;
}

const [path, megabytes] = process.argv.slice(2);
const pool = Array.from({ length: POOL }, randomGame);
writeFileSync(path, '');
while (statSync(path).size < megabytes * 1e6) {
  const games = pool.map((_, index) => {
    for (;;) {
      const { value } = pool[index].next();
      if (value) return pgnOf(value);
      pool[index] = randomGame();
    }
  });
  const frame = spawnSync('zstd', ['-3'], { input: games.join(''), maxBuffer: 2 ** 30 });
  if (frame.status !== 0) throw new Error('this script needs the zstd program');
  appendFileSync(path, frame.stdout);
}
