import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { inOrder } from '../../src/io/in-order.js';
import { collect } from '../support/index.js';

const tasks = fc.array(fc.record({ turns: fc.nat(5), fails: fc.nat(5).map((draw) => draw === 0) }), { maxLength: 12 });

it('gives results and the first failure in order, with bounded work underway', () =>
  fc.assert(
    fc.asyncProperty(tasks, fc.integer({ min: 1, max: 4 }), async (list, width) => {
      const results = [];
      async function start([number, { turns, fails }]) {
        expect(number - results.length).toBeLessThan(width);
        for (let turn = 0; turn < turns; turn++) await setImmediate();
        if (fails) throw number;
        return number;
      }
      const ordered = inOrder(list.entries(), start, (underway) => underway.length < width);
      const failure = await collect(ordered, results).then(
        () => -1,
        (number) => number,
      );
      expect(failure).toBe(list.findIndex(({ fails }) => fails));
      expect(results).toEqual([...list.keys()].slice(0, failure < 0 ? undefined : failure));
    }),
  ));

it('finishes the work on earlier items before a failure of their source', async () => {
  function* items() {
    yield* [1, 2];
    throw new Error('no third');
  }
  const results = [];
  const ordered = inOrder(items(), setImmediate, () => true);
  await expect(collect(ordered, results)).rejects.toThrow('no third');
  expect(results).toEqual([1, 2]);
});
