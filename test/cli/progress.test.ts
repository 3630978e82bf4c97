import { expect, it } from 'vitest';
import { Progress } from '../../src/context.js';
import { collect } from '../support/index.js';

it("counts on from an earlier run's work, and stops between batches once interrupted", async () => {
  const controller = new AbortController();
  const progress = new Progress({ title: 'Reading', unit: 'rows', total: 20, done: 10 }, controller.signal);
  progress.advance(2, 'a remark');
  const batches = progress.track(['abc', 'de']);
  await batches.next();
  controller.abort(new Error('enough'));
  await expect(collect(batches)).rejects.toThrow('enough');
  expect(progress).toMatchObject({ done: 15, remark: 'a remark' });
});
