// A plan of any size, and an engine that labels it at once but prints as much as Stockfish.

import { withoutClocks } from '../dist/chess/position.js';
import { writeDurably } from '../dist/io/durable.js';
import { STRING, structOf } from '../dist/io/table/columns.js';
import { encodeParquet } from '../dist/io/table/parquet-write.js';
import { distinctPositions, FAKE_ENGINE, SAMPLE } from './support.js';

export const INSTANT_ENGINE = { stockfish: FAKE_ENGINE, env: { FAKE: JSON.stringify({ lines: 12 }) } };

/** Every row is its own game, with a given split and a FEN that no other row has. */
export async function writeLargePlan(path, rows) {
  const boards = (await distinctPositions(SAMPLE, 5000)).map(withoutClocks);
  function* batches() {
    for (let first = 0; first < rows; first += 10_000)
      yield Array.from({ length: Math.min(10_000, rows - first) }, (_, at) => first + at);
  }
  const cells = [
    (row) => `${boards[row % boards.length]} 0 ${1 + Math.floor(row / boards.length)}`,
    (row) => (row % 50 ? 'train' : 'test'),
    (row) => `game ${row}`,
  ];
  const { fields: columns } = structOf({ fen: STRING, split: STRING, source_game_id: STRING });
  await writeDurably(
    path,
    encodeParquet(
      { columns, metadata: {}, cell: (row, column) => cells[column](row), rowGroupRows: 100_000 },
      batches(),
    ),
  );
}
