// These are the hashes that release 0.1.0 gives. They are never updated: the same command must give the same bytes.
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { label, ROOT, shardHashes } from '../support/index.js';

const RELEASED = {
  quiescence: {
    'train-00000-of-00001.parquet': 'd7360f1a33679b13c4a38fa3cd14e8034f74ee06897ca14135142d05c7e5a642',
    'validation-00000-of-00001.parquet': '798eda617aef2396a6f93a33b7a57c21b1d16d109910d8f546a1277ecfec9921',
    'test-00000-of-00001.parquet': '60bb0f675346deb10cee946cdb1558716025a20506c55d811ccd590d528281fe',
  },
  static: {
    'train-00000-of-00001.parquet': '8ac4f100a766232c929e49de369579e4b3fd6d04c3bfbd4eb765efd2685e5ce6',
    'validation-00000-of-00001.parquet': 'c96053801688774ed74fa5aa809cfa0f48b171c0c759ccead6b2e22beaeb1ce2',
    'test-00000-of-00001.parquet': '77e784baab08f65e09f50f19ff82c9f852b97c99a07d7a9e9b101b57f8073ce9',
  },
};

it.each(Object.keys(RELEASED))('labels the sample plan into the released bytes, with --child-eval %s', async (mode) => {
  const flags = ['--stockfish', 'bundled', '--child-eval', mode];
  expect(shardHashes(await label(join(ROOT, 'plans/sample.parquet'), flags))).toEqual(RELEASED[mode]);
});
