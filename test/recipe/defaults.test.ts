import { expect, it } from 'vitest';
import { makeRecipe } from '../../src/recipe/recipe.js';
import { defaultShardRows } from '../../src/store/manifest.js';

it('scales the default hash and shard size', () => {
  expect([1, 65_536, 65_537, 1e6, 1e12].map((nodes) => makeRecipe({ nodes }).hash_mb)).toEqual([1, 1, 2, 16, 1024]);
  expect([1, 124e6, 125e6, 1e9].map(defaultShardRows)).toEqual([25_000, 25_000, 50_000, 225_000]);
});
