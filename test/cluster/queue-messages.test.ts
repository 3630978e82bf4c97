import { expect, it } from 'vitest';
import { parseJob } from '../../src/cluster/messages.js';
import { DEFAULT_RECIPE } from '../../src/recipe/recipe.js';
import { positions } from '../support/index.js';

const fens = positions(1);

it('takes only legal, normalised positions as a job', () => {
  expect(parseJob({ requests: [{ fen: fens[0] }] }, DEFAULT_RECIPE)).toEqual([{ fen: fens[0] }]);
  for (const job of [
    null,
    { requests: [{ fen: `${fens[0]}\nquit` }] },
    { requests: [{ fen: fens[0].replace(' ', '\n') }] },
    { requests: [{ fen: fens[0], played: 'e2e4\nquit' }] },
    { requests: [], stockfish: 'x' },
  ]) {
    expect(parseJob(job, DEFAULT_RECIPE)).toBeUndefined();
  }
});
