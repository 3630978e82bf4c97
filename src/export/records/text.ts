// The two text formats for value networks: Stockfish's `.plain`, and the bullet trainer's.

import type { Score } from '../../chess/score.js';
import { ok } from '../../errors.js';
import { clamp } from '../../numbers.js';
import { formatCount } from '../../text.js';
import { isWhiteToMove } from '../outcome.js';
import type { RecordFormat } from './record.js';

/** Stockfish's own value of a mate. Other scores stay well below it, and all fit 16 bits. */
const MATE = 32_000;
const MOST_SCORE = 30_000;
const MOST_PLIES = 1000;

/**
 * Since 15.1, Stockfish prints 100 centipawns where it wins half its games. That is 361 internal units in 15.1.
 * Later versions vary it with the material, but one factor keeps the meaning of a score the same for all of them.
 */
const UNITS_PER_PAWN = 361;

/** From the side to move. */
function scoreIn(unitsPerPawn: number, score: Score): number {
  if ('cp' in score) {
    const units = Math.min(MOST_SCORE, Math.round((Math.abs(score.cp) * unitsPerPawn) / 100));
    return Math.sign(score.cp) * units;
  }
  const plies = score.mate > 0 ? 2 * score.mate - 1 : -2 * score.mate;
  return Math.sign(score.mate) * (MATE - clamp(plies, 1, MOST_PLIES));
}

const plyOf = (fen: string): number => 2 * (Number(fen.slice(fen.lastIndexOf(' '))) - 1) + (isWhiteToMove(fen) ? 0 : 1);

async function* encode(records: AsyncIterable<string[]>): AsyncGenerator<string> {
  for await (const lines of records) yield lines.join('');
}

const MATES = `A mate is ${formatCount(MATE)} less its distance in plies, and any other score is cut to ${formatCount(MOST_SCORE)}.`;

export const PLAIN: RecordFormat<string> = {
  ending: '.plain',
  title: "Stockfish's .plain text",
  hasPolicy: false,
  noChess960: 'its readers know only standard castling',
  unknownResult:
    'They have `result 0`, as a draw has. Train on the scores alone, with lambda 1 and no skipping of positions by their result',
  loading: (folders) => [
    "Convert each split with Stockfish's tools branch, for nnue-pytorch:",
    ...Array.from(
      folders,
      ([split, folder]) => `  cat ${folder}*.plain > ${split}.plain; stockfish convert ${split}.plain ${split}.binpack`,
    ),
  ],
  fields: [
    ['`fen`', 'The position'],
    ['`move`', "The engine's best move, in UCI. Castling is `e1g1`."],
    ['`score`', `Its score for the side to move, in internal units: ${UNITS_PER_PAWN} to 100 centipawns. ${MATES}`],
    ['`ply`', "Half-moves since the game's start, by the FEN's move number"],
    ['`result`', 'For the side to move: 1 won, 0 drawn, -1 lost'],
  ],
  pack({ row: { fen }, best, outcome }) {
    const score = scoreIn(UNITS_PER_PAWN, best.score);
    return ok(`fen ${fen}\nmove ${best.uci}\nscore ${score}\nply ${plyOf(fen)}\nresult ${outcome ?? 0}\ne\n`);
  },
  encode,
};

export const BULLET: RecordFormat<string> = {
  ending: '.txt',
  title: "the bullet trainer's text",
  hasPolicy: false,
  unknownResult: 'They have the result 0.5, as a draw has. Train on the scores alone, with a WDL proportion of 0',
  loading: (folders) => [
    "Join each split's files, and give the result to bullet's text loader or its converter:",
    ...Array.from(folders, ([split, folder]) => `  cat ${folder}*.txt > ${split}.txt`),
  ],
  fields: [
    ['FEN', 'The position'],
    ['Score', `The best move's score for White, in centipawns. ${MATES}`],
    ['Result', 'For White: 1.0 won, 0.5 drawn, 0.0 lost'],
  ],
  pack({ row: { fen }, best, outcome }) {
    const side = isWhiteToMove(fen) ? 1 : -1;
    return ok(`${fen} | ${side * scoreIn(100, best.score)} | ${((1 + side * (outcome ?? 0)) / 2).toFixed(1)}\n`);
  },
  encode,
};
