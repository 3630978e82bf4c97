import { expect, it } from 'vitest';
import { TokenSpool } from '../../src/export/tokens/spool.js';

it('keeps tokens and offsets in step across the blocks of a long input', () => {
  const isKept = (number) => number % 3 > 0;
  const all = Array.from({ length: 9000 }, (_, number) => ({
    number,
    id: number.toString(16).padStart(16, '0'),
    tokens: String.fromCharCode(number % 1971).repeat(1 + (number % 5)),
    players: number % 2 ? `é${number}\t` : '',
    ratings: [number, number + 1],
    result: (number % 3) - 1,
  }));
  const spool = new TokenSpool(undefined, isKept);
  for (let at = 0; at < all.length; at += 700) spool.add(all.slice(at, at + 700));
  const [tokens, offsets, ids] = [spool.tokenBytes(), spool.offsetBytes(), spool.idLines()].map((chunks) =>
    Buffer.concat([...chunks]),
  );
  const [ratings, results] = ['ratings', 'result'].map((name) => [
    ...new Float32Array(Uint8Array.from(Buffer.concat([...spool.additionBytes(name)])).buffer),
  ]);
  const players = String(Buffer.concat([...spool.playerLines()]));
  spool.close();
  const kept = all.filter(({ number }) => isKept(number));
  expect(players).toBe(kept.map((game) => `${game.players}\n`).join(''));
  expect([ratings, results]).toEqual([kept.flatMap((game) => game.ratings), kept.map((game) => game.result)]);
  const byteOf = (game) => 2 * Number(offsets.readBigUInt64LE(8 * game));
  const read = String(ids)
    .trim()
    .split('\n')
    .map((id, game) => id + tokens.toString('utf16le', byteOf(game), byteOf(game + 1)));
  expect(read).toEqual(kept.map(({ id, tokens }) => id + tokens));
});
