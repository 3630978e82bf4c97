import { expect, it } from 'vitest';
import { parsePart } from '../../src/cluster/part.js';

it("reads Slurm's array, whatever its first index and step", () => {
  const slurm = (...values) =>
    Object.fromEntries(
      ['ID', 'MIN', 'MAX', 'COUNT', 'STEP'].map((name, at) => [`SLURM_ARRAY_TASK_${name}`, String(values[at])]),
    );
  expect(parsePart('auto', slurm(0, 0, 3, 4, 1))).toEqual({ index: 1, count: 4 });
  expect(parsePart('auto', slurm(15, 5, 15, 3, 5))).toEqual({ index: 3, count: 3 });
  expect(() => parsePart('auto', slurm(2, 1, 9, 3, 1))).toThrow(/evenly spaced/);
  for (const text of ['auto', 'auto/2', '0/2', '3/2', '2', 'x']) expect(() => parsePart(text, {})).toThrow(/--part/);
});
