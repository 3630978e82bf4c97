// Lc0's training records, version 6, in the classical input format. All is from the mover's side, and little-endian.

import { pipeline } from 'node:stream';
import { createGzip } from 'node:zlib';
import type { SquareSet } from 'chessops/squareSet';
import { gameOfRow } from '../../chess/played-game.js';
import { winChance } from '../../chess/score.js';
import { fail, must, ok, type Result } from '../../errors.js';
import { clamp } from '../../numbers.js';
import { lc0Input } from '../../players/model/encodings.js';
import { Vocabulary } from '../../players/vocabulary.js';
import type { Example, RecordFormat } from './record.js';

const RECORD_BYTES = 8356;
const [VERSION, CLASSICAL_INPUT] = [6, 1];

/** Where each field that we set begins. The others stay 0. */
const AT = {
  policy: 8,
  planes: 7440,
  castling: 8272,
  black: 8276,
  clock: 8277,
  root_q: 8280,
  best_q: 8284,
  root_d: 8288,
  best_d: 8292,
  result_q: 8308,
  result_d: 8312,
  played_q: 8316,
  played_d: 8320,
  orig: 8328,
  visits: 8340,
  played_idx: 8344,
  best_idx: 8346,
};

/** A packed record has the bytes from the planes on, and then an id and a probability for each legal move. */
const TAIL_BYTES = RECORD_BYTES - AT.planes;
const MOVE_BYTES = 6;

/** The trainer shuffles files and then samples from each, so they should be small. */
const CHUNK_ROWS = 1000;
/** The Hub allows 10,000 files in a folder, and each shard of the source may end in a short one. */
const MOST_CHUNKS = 5000;
const RECORDS_PER_WRITE = 64;
/** The default, 6, takes two thirds longer for files that are 5% smaller. */
const GZIP_LEVEL = 4;

/** Earlier moves need only lead to the row's position. Checking that each is legal takes a fifth of the time. */
const SHOWN_PLIES = 8;

const vocabulary = new Vocabulary('lc0');

/** File a is a byte's highest bit. */
const REVERSED = Uint8Array.from({ length: 256 }, (_, byte) =>
  Number.parseInt([...byte.toString(2).padStart(8, '0')].reverse().join(''), 2),
);

/** Multiples of this are exact in float32, so the reader's (1 - d - q) / 2 is never below 0. */
const STEP = 2 ** -24;

/** q is the chance of a win less that of a loss, and d the chance of a draw. */
function expectation({ row: { root_wdl: wdl }, best }: Example): [q: number, d: number] {
  const shares = wdl ? [wdl.win, wdl.draw, wdl.loss] : [winChance(best.score), 0, 1 - winChance(best.score)];
  const total = shares.reduce((sum, share) => sum + share);
  const [win = 0, , loss = 0] = shares.map((share) => STEP * Math.floor(share / total / STEP));
  return [win - loss, 1 - win - loss];
}

function pack(example: Example): Result<Uint8Array> {
  const { row, best, outcome, chess960 } = example;
  const game = gameOfRow(row.fen, row.history, row.start_fen, chess960, SHOWN_PLIES);
  if (!game.ok) return fail(`${game.reason}. Correct the plan`);
  const moves = row.teacher_moves;
  const packed = Buffer.allocUnsafe(TAIL_BYTES + MOVE_BYTES * moves.length).fill(0);
  const { planes, castling, isBlack, halfmoves } = lc0Input(game.value);
  const flip = isBlack ? 7 : 0;
  for (let plane = 0; plane < planes.length; plane++) {
    const { lo, hi } = planes[plane] as SquareSet;
    if (!(lo | hi)) continue;
    for (let rank = 0; rank < 8; rank++)
      packed[8 * plane + (rank ^ flip)] = REVERSED[((rank < 4 ? lo : hi) >>> (8 * (rank & 3))) & 255] as number;
  }
  const at = (field: keyof typeof AT): number => AT[field] - AT.planes;
  packed.set([...castling.map(Number), Number(isBlack), Math.min(halfmoves, 255)], at('castling'));

  const [q, d] = expectation(example);
  for (const field of ['root_q', 'best_q', 'played_q'] as const) packed.writeFloatLE(q, at(field));
  for (const field of ['root_d', 'best_d', 'played_d'] as const) packed.writeFloatLE(d, at(field));
  packed.writeFloatLE(outcome ?? q, at('result_q'));
  packed.writeFloatLE(outcome === null ? d : Number(outcome === 0), at('result_d'));
  for (let field = 0; field < 3; field++) packed.writeFloatLE(Number.NaN, at('orig') + 4 * field);

  const ucis = moves.map((move) => move.move_uci);
  const ids = vocabulary.idsOfMoves(row.fen, ucis, chess960);
  const bestPlace = ucis.indexOf(best.uci);
  packed.writeUInt32LE(clamp(must(moves[bestPlace]).nodes ?? 0, 0, 2 ** 32 - 1), at('visits'));
  packed.writeUInt16LE(must(ids[ucis.indexOf(String(row.played_move))] ?? ids[bestPlace]), at('played_idx'));
  packed.writeUInt16LE(must(ids[bestPlace]), at('best_idx'));
  for (const [place, { policy_probability }] of moves.entries()) {
    packed.writeUInt16LE(ids[place] as number, TAIL_BYTES + MOVE_BYTES * place);
    packed.writeFloatLE(policy_probability, TAIL_BYTES + MOVE_BYTES * place + 2);
  }
  return ok(packed);
}

/** A record in which every move is illegal. */
const BLANK = Buffer.alloc(RECORD_BYTES);
BLANK.writeUInt32LE(VERSION, 0);
BLANK.writeUInt32LE(CLASSICAL_INPUT, 4);
for (let at = AT.policy; at < AT.planes; at += 4) BLANK.writeFloatLE(-1, at);

function unpack(records: readonly Uint8Array[]): Buffer {
  const bytes = Buffer.alloc(RECORD_BYTES * records.length, BLANK);
  for (const [number, packed] of records.entries()) {
    const start = RECORD_BYTES * number;
    bytes.set(packed.subarray(0, TAIL_BYTES), start + AT.planes);
    for (let at = TAIL_BYTES; at < packed.length; at += MOVE_BYTES) {
      const to = start + AT.policy + 4 * ((packed[at] as number) | ((packed[at + 1] as number) << 8));
      for (let byte = 0; byte < 4; byte++) bytes[to + byte] = packed[at + 2 + byte] as number;
    }
  }
  return bytes;
}

async function* unpacked(batches: AsyncIterable<Uint8Array[]>): AsyncGenerator<Buffer> {
  for await (const records of batches)
    for (let at = 0; at < records.length; at += RECORDS_PER_WRITE)
      yield unpack(records.slice(at, at + RECORDS_PER_WRITE));
}

export const LC0: RecordFormat<Uint8Array> = {
  ending: '.gz',
  title: "Lc0's training records",
  hasPolicy: true,
  unknownResult:
    "They have the engine's expectation in its place: `result_q` and `result_d` equal `best_q` and `best_d`",
  unknownWdl: "Their q follows from the score by Lichess's curve of win chance, and their d is 0",
  unknownHistory:
    'Each such position stands in for its own past. To mend that without a search, run the same `plan` with --history, ' +
    'without --keep and with a new --output, label it with --reuse of this dataset, and export it to a new folder',
  loading: (folders) => [
    "In lczero-training's YAML, set `moves_left_loss_weight` to 0, and put these under `dataset`:",
    ...[['train'], ['validation', 'test']].flatMap((splits, at) => {
      const folder = splits.map((split) => folders.get(split)).find(Boolean);
      return folder ? `  ${at ? 'input_test' : 'input_train'}: ${JSON.stringify(folder)}` : [];
    }),
    // It insists on a count of files, and then takes as many as there are.
    ...['num_chunks: 100000', 'train_ratio: 0.9', 'allow_less_chunks: true'].map((line) => `  ${line}`),
  ],
  fields: [
    ['Policy', 'In the `lc0` vocabulary; -1 for an illegal move. Forced moves are kept, for their value.'],
    [
      'Planes',
      'This position and, where the plan has `history`, the seven before it. Otherwise the position stands in for them.',
    ],
    [
      '`root_q`, `best_q`, `root_d`, `best_d`',
      "The engine's chance of a win less that of a loss, and of a draw. This is not the formula's q.",
    ],
    ['`result_q`, `result_d`', "The game's result"],
    ['`best_idx`, `played_idx`', "The engine's move, and the game's `played_move`, or else the engine's again"],
    ['`played_q`, `played_d`', 'As `best_q` and `best_d`, since only the best move has a WDL'],
    ['`visits`', 'Nodes of the search'],
    ['`plies_left`, `*_m`, `policy_kld`', '0, as they are unknown'],
    ['`orig_*`', 'NaN'],
  ],
  fileRows: (allRows) => Math.max(CHUNK_ROWS, Math.ceil(allRows / MOST_CHUNKS)),
  pack,
  // A failure reaches whoever reads the stream.
  encode: (batches) => pipeline(unpacked(batches), createGzip({ level: GZIP_LEVEL }), () => undefined),
};
