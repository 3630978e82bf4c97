import { expect, it } from 'vitest';
import { PendingFile } from '../../src/export/tokens/pending-file.js';

it('keeps tokens and offsets in step across the blocks of a long input', () => {
  const isKept = (number) => number % 3 > 0;
  const all = Array.from({ length: 9000 }, (_, number) => ({
    number,
    split: number % 7 ? 'train' : 'test',
    id: number.toString(16).padStart(16, '0'),
    tokens: String.fromCharCode(number % 1971).repeat(1 + (number % 50)),
    players: number % 2 ? `é${number}\t` : '',
    ratings: [number, number + 1],
    result: (number % 3) - 1,
  }));
  const read = (ending, method = 'bytes') => {
    const file = new PendingFile(undefined, 'train', ending, isKept);
    for (let at = 0; at < all.length; at += 700) file.add(all.slice(at, at + 700), at);
    const bytes = Buffer.concat([...file[method]()]);
    file.close();
    return bytes;
  };
  const [tokens, offsets, ids] = [read('bin'), read('bin', 'offsets'), read('ids.txt')];
  const [ratings, results] = ['ratings.bin', 'result.bin'].map((ending) => [
    ...new Float32Array(Uint8Array.from(read(ending)).buffer),
  ]);
  const players = String(read('players.txt'));
  const kept = all.filter(({ number, split }) => isKept(number) && split === 'train');
  expect(players).toBe(kept.map((game) => `${game.players}\n`).join(''));
  expect([ratings, results]).toEqual([kept.flatMap((game) => game.ratings), kept.map((game) => game.result)]);
  const byteOf = (game) => 2 * Number(offsets.readBigUInt64LE(8 * game));
  const games = String(ids)
    .trim()
    .split('\n')
    .map((id, game) => id + tokens.toString('utf16le', byteOf(game), byteOf(game + 1)));
  expect(games).toEqual(kept.map(({ id, tokens }) => id + tokens));
});
