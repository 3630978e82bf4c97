// These are the hashes that release 0.1.0 gives. They are never updated: the same command must give the same bytes.
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { label, ROOT, shardHashes } from '../support/index.js';

const RELEASED = {
  '--part 1/2': {
    'train-00000-of-00001.parquet': 'cd1d3adb7fb56dbbf738ea1c535f5f30233d41bbf3668208cb84c2599a6c2d83',
    'validation-00000-of-00001.parquet': '5ee1492b83b8c7f3b5237e0975593362d6d7294325f7dabd381f82b839657770',
    'test-00000-of-00001.parquet': '2b71886595faae47220c2a0b2fc584f5130d6c4132a3b9e0466a600c5c56cfea',
  },
  '--part 1/8 --child-eval static': {
    'train-00000-of-00001.parquet': '7d42db9445d0f9d8fe23c9e2555e670a5097645a407f147086fedbf21cbe2258',
    'validation-00000-of-00001.parquet': '15c0d76bfd68950d89ee23d8982327f09b6dfb8a0c3502ed089c609dbab01ea5',
    'test-00000-of-00001.parquet': '1d9411da196b9a4486f6c6bd0cff1d98df5b7c7318b467bf681983c4c2bdee47',
  },
};

it.each(Object.keys(RELEASED))('labels the sample plan into the released bytes, with %s', async (words) => {
  const flags = ['--stockfish', 'bundled', ...words.split(' ')];
  expect(shardHashes(await label(join(ROOT, 'plans/sample.parquet'), flags))).toEqual(RELEASED[words]);
});
