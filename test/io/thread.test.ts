import { pathToFileURL } from 'node:url';
import { expect, it } from 'vitest';
import { compiledUrl } from '../../src/io/package.js';
import { Thread } from '../../src/io/thread.js';
import { newFile } from '../support/index.js';

function startThread(crashes) {
  const source = `import { serve } from ${JSON.stringify(compiledUrl('io/thread.js'))};
    serve({ double: (n) => 2 * n, hang: () => new Promise(() => {}), exit: (code) => process.exit(code) });`;
  return new Thread(pathToFileURL(newFile('thread.mjs', source)).href, { onCrash: (error) => crashes.push(error) });
}

it.each([0, 3])('fails open and later calls when the thread exits with code %i', async (code) => {
  const crashes = [];
  const thread = startThread(crashes);
  expect(await thread.call('double', 2)).toBe(4);
  const calls = await Promise.allSettled([thread.call('hang'), thread.call('exit', code)]);
  expect(crashes).toMatchObject([{ message: expect.stringContaining(`ended unexpectedly, with exit code ${code}`) }]);
  expect(calls.map(({ reason }) => reason)).toEqual([crashes[0], crashes[0]]);
  await expect(thread.call('double', 2)).rejects.toBe(crashes[0]);
});

it('does not take being stopped for a crash', async () => {
  const crashes = [];
  const thread = startThread(crashes);
  const open = expect(thread.call('hang')).rejects.toThrow('enough');
  await thread.stop(new Error('enough'));
  await open;
  expect(crashes).toEqual([]);
});
