import { expect, it } from 'vitest';
import { KeySpill } from '../../src/io/spill.js';

it('groups keys that have spilled to disk', async () => {
  const spill = new KeySpill();
  for (let row = 0; row < 300_000; row++) spill.add(`key ${row % 100_000}`, 1, row);
  let groups = 0;
  await spill.forEachGroup((_, rows) => {
    if (rows.join() === [0, 1e5, 2e5].map((offset) => rows[0] + offset).join()) groups++;
  });
  spill.close();
  expect(groups).toBe(100_000);
});
