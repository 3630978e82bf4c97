import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Where } from '../../src/curate/select/where.js';
import { InputError } from '../../src/errors.js';
import { BOOL, FLOAT64, INT32, listOf, STRING, structOf } from '../../src/io/table/columns.js';
import { vectorOf } from '../../src/io/table/vector-cells.js';

const cents = (value) => Buffer.from(BigInt64Array.of(BigInt(value), value < 0 ? -1n : 0n).buffer).toString('base64');
const move = (policy_probability, mate_distance = null) => ({ policy_probability, mate_distance });
const TABLE = {
  elo: [INT32, [1500, 2000, null]],
  phase: [STRING, ['opening', 'endgame', null]],
  notes: [BOOL, [true, false, null]],
  moves: [listOf(STRING), [['e2e4', 'd2d4'], [], null]],
  wdl: [structOf({ win: INT32 }), [{ win: 1 }, { win: 900 }, null]],
  'Odd Name': [FLOAT64, ['Infinity', 0.5, 'NaN']],
  day: [{ kind: 'date', bits: 32, unit: 0 }, [0, 19_000, null]],
  at: [{ kind: 'timestamp', bits: 64, unit: 2, zone: null }, [0, 1.7e15, null]],
  price: [{ kind: 'decimal', bits: 128, precision: 9, scale: 2 }, [cents(-150), cents(1999), null]],
  teacher_moves: [
    listOf(structOf({ policy_probability: FLOAT64, mate_distance: INT32 })),
    [[move(0.5), move(0.5, -2)], [move(1, 3)], []],
  ],
};
const columns = Object.entries(TABLE).map(([name, [type]]) => ({ name, type }));
const vectors = new Map(Object.entries(TABLE).map(([name, [type, cells]]) => [name, vectorOf(type, cells)]));
const passing = (text) =>
  new Where(text, columns)
    .test(vectors, 3)
    .flatMap((passes, row) => (passes ? row : []))
    .join('');

it.each([
  ['phase == "endgame" and elo >= 2000', '1'],
  ["phase = 'opening' OR elo > 1999 && notes", '0'],
  ['elo < 2000', '0'],
  ['not elo < 2000', '12'],
  ['not elo + 1 > 1600 and notes', '0'],
  ['!(notes || elo == 2000)', '2'],
  ['phase != "opening"', '12'],
  ['elo == null', '2'],
  ['notes == False', '1'],
  ['abs(1750 - elo) * 2 == 500 and -elo % 400 == -300', '0'],
  ['phase in ["opening", "middlegame"]', '0'],
  ['elo not in (1500, 1600)', '12'],
  ['"end" in phase', '1'],
  ['"e2e4" in moves', '0'],
  ['moves == 0 or moves > 1', '01'],
  ['wdl.win > 500', '1'],
  ['column("Odd Name") > 0.6', '0'],
  ['day == "2022-01-08"', '1'],
  ['at >= "2023-11-14" and at < "2023-11-15"', '1'],
  ['price == -1.5 or price == 19.99', '01'],
  ['entropy > 0.69 and entropy < 0.7', '0'],
  ['top_probability < 2', '01'],
  ['has_mate', '1'],
  ['has_mate_score', '01'],
])('lets %s pass the rows %s', (text, rows) => expect(passing(text)).toBe(rows));

it.each(
  [
    ['rating > 1', /no "rating".*elo, phase.*wdl\.win.*entropy/],
    ['phase == endgame', /put it in quotes/],
    ['elo > "2000"', /cannot compare elo \(number\) with "2000" \(text\)/],
    ['1000 < elo < 2000', /cannot compare/],
    ['elo', /needs a condition/],
    ['elo > 1 & notes', /no operator &/],
    ['elo in ["a"]', /cannot look for/],
    ['elo >', /after > at character/],
    ['', /not one condition/],
    ['notes; notes', /not one condition/],
    ['constructor', /no "constructor"/],
    ['phase.constructor.constructor("process.exit(9)")()', /only functions/],
    ['phase["length"] > 1', /not one condition/],
    [`${'('.repeat(40_000)}notes${')'.repeat(40_000)}`, /--where/],
    [`notes${' or notes'.repeat(5000)}`, /over 200/],
    [`elo${'+1'.repeat(30_000)} > 0`, /over 200/],
  ].map((pair) => pair.toReversed()),
)('refuses with %s', (message, text) => {
  expect(() => passing(text)).toThrow(message);
  expect(() => passing(text)).toThrow(InputError);
});

it('either refuses any run of tokens as bad input, or gives an answer for every row', () => {
  const token = fc.constantFrom(
    ...'elo phase notes moves wdl . win ( ) [ ] , not and or in == < + - abs column null 1 "a"'.split(' '),
  );
  fc.assert(
    fc.property(fc.array(token, { maxLength: 6 }), (tokens) => {
      let where;
      try {
        where = new Where(tokens.join(' '), columns);
      } catch (error) {
        return error instanceof InputError;
      }
      return where.test(vectors, 3).every((passes) => typeof passes === 'boolean');
    }),
    { numRuns: 3000 },
  );
});
