// Input that is large or odd. A hang shows as the test's timeout; speed is the benchmarks' business.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { writeDurably } from '../../src/io/durable.js';
import { STRING, structOf } from '../../src/io/table/columns.js';
import { inspectParquet, readParquet } from '../../src/io/table/parquet-read.js';
import { cellAt, encodeParquet } from '../../src/io/table/parquet-write.js';
import { FAKE, label, manifestOf, newFile, newPath, pgnOf, positions, run, runJson } from '../support/index.js';

async function planWithNotes(rows) {
  const path = newPath('plan.parquet');
  const { fields: columns } = structOf({ fen: STRING, note: STRING });
  await writeDurably(path, encodeParquet({ columns, metadata: {}, cell: cellAt }, [rows]));
  return path;
}

it('labels rows whose text adds up to more than a string can hold, and reads them in small batches', async () => {
  const note = 'x'.repeat(1e6);
  const plan = await planWithNotes(positions(550).map((fen) => [fen, note]));
  const folder = await label(plan, [...FAKE, '--splits', '1,0,0', '--checkpoint-rows', 1000]);
  let rows = 0;
  for await (const [notes] of readParquet(join(folder, manifestOf(folder).shards[0].file), { columns: ['note'] })) {
    expect([notes.length <= 20, notes.every((text) => text === note)]).toEqual([true, true]);
    rows += notes.length;
  }
  expect(rows).toBe(550);
});

it('refuses a row or a row group over its limit before any engine starts', async () => {
  const [fen, pids] = [positions(1)[0], newPath('pids')];
  const refusal = async (plan) =>
    (await run(['--input-plan', plan, '--output', newPath(), ...FAKE], { code: 2, fake: { pids } })).stderr;
  expect(await refusal(await planWithNotes([[fen, 'x'.repeat(68e6)]]))).toMatch(
    /row 0: the row takes 68.0 MB, over the limit of 64 MiB/,
  );

  // Only the footer is read, so a small file can stand in. This is its field for a chunk's compressed size, in Thrift.
  const plan = await planWithNotes([[fen, '']]);
  const field = (size) => {
    const bytes = [0x16];
    for (let left = 2 * size; left > 0; left = Math.floor(left / 128))
      bytes.push((left % 128) + (left >= 128 ? 128 : 0));
    return Buffer.from(bytes);
  };
  const file = readFileSync(plan);
  const own = field((await inspectParquet(plan)).groups[0].chunks[0].compressed);
  const at = file.indexOf(own, file.length - 8 - file.readUInt32LE(file.length - 8));
  const forged = Buffer.concat([file.subarray(0, at), field(2.2e9), file.subarray(at + own.length)]);
  forged.writeUInt32LE(file.readUInt32LE(file.length - 8) + forged.length - file.length, forged.length - 8);
  writeFileSync(plan, forged);
  expect(await refusal(plan)).toMatch(/row group 0 holds 2.2 GB, over the limit of 2.0 GB.*row_group_size/);
  expect(existsSync(pids)).toBe(false);
});

it('verifies a dataset whose rejected row was very long', async () => {
  const plan = newFile('plan.fen', [...positions(1), '"'.repeat(900_000).concat('x')]);
  await run(['verify', await label(plan, [...FAKE, '--skip-invalid'])]);
});

const RUN = 1_000_000;
const [first, second] = positions(2);
const game = pgnOf(['e4', 'e5']);

it.each([
  ['returns in a list', 'a.fen', `${first}\n${'\r'.repeat(RUN)}${second}\n`, 2],
  ['marks after a played move', 'a.csv', `fen,played_move\n${first},\n${second},${'!'.repeat(RUN)}x\n`, 1],
  ['a long word in a cell of two lines', 'a.csv', `fen,note\n${first},"a\n${'b'.repeat(RUN)}"\n`, 1],
  ['escaped quotes in JSON that does not end', 'a.jsonl', `{"fen":"${first}"}\n{"fen":"${'\\"'.repeat(RUN / 2)}\n`, 1],
  ['spaces after a tag', 'a.pgn', game.replace(']', `]${' '.repeat(RUN)}`), 2],
  ['lines before the first game', 'a.pgn', '\n'.repeat(10 * RUN) + game, 2],
  ['comments before the first game', 'a.pgn', ';\n'.repeat(5 * RUN) + game, 2],
])('reads a million %s', async (_, name, text, rows) => {
  expect(await runJson(['plan', newFile(name, text), '--output', newPath('plan.parquet')])).toMatchObject({ rows });
});
