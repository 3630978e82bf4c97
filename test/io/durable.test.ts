import { readFileSync, writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { writeDurably } from '../../src/io/durable.js';
import { newPath } from '../support/index.js';

it('leaves the old file when a write fails half-way', async () => {
  const path = newPath('file');
  writeFileSync(path, 'old');
  async function* failing() {
    yield 'new';
    throw new Error('no more');
  }
  await expect(writeDurably(path, failing())).rejects.toThrow('no more');
  expect(readFileSync(path, 'utf8')).toBe('old');
});
