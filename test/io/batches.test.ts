import fc from 'fast-check';
import { expect, it } from 'vitest';
import { regroup } from '../../src/io/batches.js';
import { collect } from '../support/index.js';

const sum = (items) => items.reduce((total, item) => total + item, 0);

it('groups items by count, cuts only groups that are too large, and does not depend on the batches', async () => {
  const grouping = { items: 6, mostBytes: 150, pieceBytes: 40, bytesOf: (item) => item };
  const batches = fc.array(fc.array(fc.integer({ min: 1, max: 60 }), { maxLength: 9 }));
  await fc.assert(
    fc.asyncProperty(batches, async (given) => {
      const items = given.flat();
      const groups = await collect(regroup(given, grouping));
      expect(groups).toEqual(await collect(regroup([items], grouping)));
      while (items.length) {
        const whole = items.splice(0, 6);
        const pieces = [groups.shift()];
        while (pieces.flat().length < whole.length) pieces.push(groups.shift());
        expect(pieces.flat()).toEqual(whole);
        if (sum(whole) <= 150) expect(pieces).toHaveLength(1);
        else for (const piece of pieces) expect(sum(piece.slice(0, -1))).toBeLessThan(40);
      }
      expect(groups).toEqual([]);
    }),
  );
});
