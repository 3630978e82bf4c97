import { expect, it } from 'vitest';
import { parseSearch } from '../../src/engine/parse.js';
import { DEFAULT_RECIPE } from '../../src/recipe/recipe.js';
import { makeLabel, prepareRoot } from '../../src/teacher/label-position.js';
import { info } from '../support/info.js';

it('moves a searched stalemate to the place that a draw earns', () => {
  const root = prepareRoot({ fen: '7k/8/4Q1K1/8/8/8/8/8 w - - 0 1' }, DEFAULT_RECIPE);
  const lines = parseSearch(
    `${info(1, 'e6f7', 'cp 900')}${info(2, 'e6e1 h8g8', 'cp 800')}${info(3, 'e6g8', 'cp -9')}bestmove e6f7`,
  );
  const { searched, pv } = makeLabel(root, { lines, rest: [] }, DEFAULT_RECIPE);
  expect(searched.map(({ uci, score }) => [uci, score.cp])).toEqual([
    ['e6e1', 800],
    ['e6f7', 0],
    ['e6g8', -9],
  ]);
  expect(pv).toEqual(['e6e1', 'h8g8']);
});
