import fc from 'fast-check';
import { expect, it } from 'vitest';
import { UCI_MOVE, ZERO_WEIGHT_REASONS } from '../../src/chess/moves.js';
import { packLabel, unpackLabel } from '../../src/recipe/label.js';

const uci = fc.stringMatching(UCI_MOVE);
const score = fc.oneof(fc.record({ cp: fc.integer() }), fc.record({ mate: fc.integer({ min: -32767, max: 32767 }) }));
const searchedMove = fc.record({
  uci,
  score,
  nodes: fc.maxSafeNat(),
  depth: fc.nat(32767),
  seldepth: fc.nat(32767),
  bound: fc.constantFrom(null, 'lower', 'upper'),
});
const label = fc.record({
  searched: fc.array(searchedMove),
  unsearched: fc.array(fc.record({ uci, score })),
  pv: fc.array(uci),
  wdl: fc.option(fc.record({ win: fc.nat(1000), draw: fc.nat(1000), loss: fc.nat(1000) })),
  zeroWeight: fc.constantFrom(null, ...ZERO_WEIGHT_REASONS),
});

it('gives back any label', () =>
  fc.assert(fc.property(label, (one) => void expect(unpackLabel(packLabel(one))).toEqual(one))));

it('has room for the largest label', () => {
  const searched = fc.sample(searchedMove, 256);
  const largest = { searched, unsearched: [], pv: fc.sample(uci, 256), wdl: null, zeroWeight: null };
  expect(unpackLabel(packLabel(largest))).toEqual(largest);
});
