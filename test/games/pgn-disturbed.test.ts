// Disturbs real-looking PGN, and demands the clean file's games or a counted rejection, wherever batches are cut.
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { findGameStart, QUOTE_BYTES } from '../../src/games/pgn.js';
import { gamesOf, outcomeOf } from '../support/games.js';
import { randomGame } from '../support/index.js';

/** From here, nearly any short game replays from the usual start too, so a lost FEN would not show as an illegal move. */
const ODDS = 'rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w Kq - 0 1';
const POOL = Array.from({ length: 40 }, (_, seed) => randomGame(seed, 4 + (seed % 7)).sans);

const game = fc
  .record({
    seed: fc.nat(POOL.length - 1),
    special: fc.constantFrom({}, { FEN: ODDS }, { SetUp: '1', FEN: ODDS }, { Variant: 'Atomic' }),
    rating: fc.integer({ min: 1000, max: 2500 }),
    turn: fc.nat(8),
    hasClocks: fc.boolean(),
    gap: fc.constantFrom(' ', '\n'),
  })
  .map(({ seed, special, rating, turn, hasClocks, gap }) => {
    const usual = {
      Event: 'Open',
      Site: 'Town',
      White: 'A',
      Black: 'B',
      Result: '1-0',
      WhiteElo: rating,
      BlackElo: rating + 1,
    };
    const lines = Object.entries({ ...usual, ...special }).map(([name, value]) => `[${name} "${value}"]`);
    const moves = POOL[seed].map((san, ply) => {
      const number = ply % 2 ? (hasClocks ? `${(ply + 1) / 2}... ` : '') : `${ply / 2 + 1}. `;
      return `${number}${san}${hasClocks ? ' { [%clk 0:03:00] }' : ''}`;
    });
    // Any tag may come first.
    return { tags: [...lines.slice(turn % lines.length), ...lines.slice(0, turn % lines.length)], moves, gap };
  });

const textOf = ({ tags, moves, gap }) => `${tags.join('\n')}\n\n${moves.join(gap)} 1-0\n\n`;

const edit = (part, change) => (game, place) => {
  const at = place % game[part].length;
  return { ...game, [part]: game[part].with(at, change(game[part][at])) };
};
const insert = (line) => (game, place) => ({
  ...game,
  tags: game.tags.toSpliced(place % (game.tags.length + 1), 0, line),
});

/** Above the first tag, moves would be a game of their own. */
const append = (line) => edit('tags', (tag) => `${tag}\n${line}`);

const INVISIBLE = ['\u00a0', '\u200b', '\ufeff', '\u200e', '\u2060', '\u00ad', '\u3000', '\0', '\x1a', '\f', '\t'];
const ODD_TAGS = [
  '[Board-No "3"]',
  '[Operator: "club"]',
  '[Time Control "slow"]',
  '[1stMove "e4"]',
  '[Año "1999"]',
  '[Note no quotes]',
  "[Note 'single']",
  '[Note “curly”]',
  '[Note "no bracket"',
  '[Note "no quote]',
  '[Note "no end',
  'Note "no start"]',
  '[Note "a "b" c"] trailing words',
  '[Note "a {b"]',
  '[Note "a} b"]',
  '[Note "first\nsecond"]',
  '[Note "first\n\n1. d4 d5 1-0\nthird"]',
  '[Note "first\n[second] half"]',
  '[Note\n"next line"]',
  '[Note "value"\n]',
  '% an escaped line',
  '; [Event "in a comment"]',
  '',
];
const QUOTES = [
  '{ as in\n[Event "Earlier"]\n1. d4 Nf6 }',
  `{ compare:\n\n[Event "Earlier"]\n[FEN "${ODDS}"]\n\n1. d4 Nf6 1-0\n\n}`,
  '{\n[Event "One"]\n\n1. d4 1-0\n\n[Event "Two"]\n\n1. c4 0-1\n}',
  '{ see 1-0 [Event "Inline"] 1. d4 }',
  '{ see\n[WhiteElo "1"] }',
];

/** After these, the game must be read as if nothing had happened. */
const HARMLESS = [
  ...ODD_TAGS.map(insert),
  ...QUOTES.map((comment) => edit('moves', (move) => `${move} ${comment}`)),
  ...INVISIBLE.flatMap((char) =>
    [/^/, /$/, /(?<=\[)/, /(?=")/, /(?<=")/, /(?="\])/, /(?=\]$)/].map((place) =>
      edit('tags', (tag) => tag.replace(place, char)),
    ),
  ),
  edit('tags', (tag) => tag.replace(/ (?=[^ ]*$)/, '\n')),
  edit('tags', (tag) => tag.replace(/\w+/, (name) => name.toLowerCase())),
  edit('tags', (tag) => tag.replace(' ', ': ')),
  edit('tags', (tag) => tag.replace(/"(.*)"/, '“$1”')),
  edit('tags', (tag) => tag.replaceAll('"', '')),
  edit('tags', (tag) => tag.slice(1)),
  edit('tags', (tag) => tag.slice(0, -1)),
  edit('tags', (tag) => `${tag} // checked`),
];

/** After these, it may be left out instead. */
const HARMFUL = [
  ...['stray words', '-----', '{ a comment }', '1-0', '*', '12.03.2020', '(', '{', '}', '[', '"', '[]'].map(insert),
  ...['1. e4', 'e4 was played', 'e4'].map(append),
  edit('tags', (tag) => `${tag}\n${tag}`),
  edit('tags', (tag) => tag.slice(0, -4)),
  edit('tags', (tag) => `${tag.slice(0, -4)}\n${tag.slice(-4)}`),
  edit('tags', (tag) => `x${tag}`),
  edit('moves', (move) => `${move} { never closed`),
  edit('moves', (move) => `${move} ( never closed`),
  edit('moves', (move) => move.replace('}', '')),
  edit('moves', (move) => move.replace('{', '')),
  edit('moves', (move) => `${move} { as in\n[Event "Earlier"]\n1. d4 {best} Nf6 }`),
];

const outcomes = (bytes) => gamesOf(bytes).map(outcomeOf);
const isKept = (outcome) => typeof outcome !== 'string';

function check(disturbances, judge) {
  const inputs = fc.record({
    games: fc.array(game, { minLength: 4, maxLength: 4 }),
    disturb: fc.nat(disturbances.length - 1),
    place: fc.nat(20),
    newline: fc.constantFrom('\n', '\r\n', '\r'),
    from: fc.nat(700),
  });
  const property = fc.property(inputs, ({ games, disturb, place, newline, from }) => {
    const text = games.with(1, disturbances[disturb](games[1], place)).map(textOf).join('');
    const bytes = Buffer.from(text.replaceAll('\n', newline));
    const found = outcomes(bytes);
    judge(found, outcomes(games.map(textOf).join('')), text);
    const cut = from + (findGameStart(bytes.toString('latin1', from) + ' '.repeat(QUOTE_BYTES)) ?? bytes.length);
    expect([...outcomes(bytes.subarray(0, cut)), ...outcomes(bytes.subarray(cut))], `${text} cut at ${cut}`).toEqual(
      found,
    );
  });
  fc.assert(property, { numRuns: 3000 });
}

it('reads a game whatever odd line is among its tags, and whatever tags its comments quote', () =>
  check(HARMLESS, (found, clean, text) => expect(found, text).toEqual(clean)));

it('gives the clean game or counts a rejection, and keeps the games around it', () =>
  check(HARMFUL, (found, clean, text) => {
    const kept = found.filter(isKept);
    const without = clean.toSpliced(1, 1).filter(isKept);
    expect([clean.filter(isKept), without], text).toContainEqual(kept);
    expect(found.length, text).toBeGreaterThanOrEqual(clean.length);
  }));
