import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { explain } from '../../src/games/explain.js';
import { FILTER_PRESETS, terminationOf } from '../../src/games/filters.js';
import { findGameStart, QUOTE_BYTES } from '../../src/games/pgn.js';
import { speedOf } from '../../src/games/speed.js';
import { gamesOf, movesOf } from '../support/games.js';
import { pgnOf, randomGame } from '../support/index.js';

const mainLines = (text) => gamesOf(text).map(movesOf);
const KINGS = '[FEN "4k3/8/8/8/8/8/4P3/4K3 w - - 0 1"]';

describe('PGN', () => {
  it.each([
    ['[FEN "k7/4P3/8/8/8/8/8/4K2R w K - 0 1"]\n1. e8Q+ Kb7 2. 0-0 0-1', ['e7e8q a8b7 e1g1']],
    ['1. e4!? $14 (1. d4 (1. c4 {a ) b}) d5) 1... e5 ; Nf3 {\n2.Nc3 1/2-1/2', ['e2e4 e7e5 b1c3']],
    ['1.e4 a6 2.e5 d5 3.exd6e.p. +- ♞f6 ½-½', ['e2e4 a7a6 e4e5 d7d5 e5d6 g8f6']],
    ['[Event "a"]\n1. e4 *\n[Event "b"]\n\n\n[Site "x"]\n\n1. d4\n\n\nd5 *', ['e2e4', 'd2d4 d7d5']],
    ['\ufeff[Event "a "b" \\"]\r\r1. e4 *\r\r[Event "b"]\r\rg1f3 *', ['e2e4', 'g1f3']],
    ['My games\n\n[Event "a"]\n\n[Event "b"]\n\n1. e4 1-0 {done}\n\n1. c4 0-1', ['no_moves', 'e2e4', 'c2c4']],
    [
      '[Event "a"]\n\n1. e4 {lost brace e5 *\n\n[Event "b"]\n\n1. e4 {\n[%clk 0:01:00]} e6 *',
      ['illegal_move', 'e2e4 e7e6'],
    ],
    [
      '1. e4 e6 2. d4 Bb4+ 3. Nf3 *\n1. e4 e5 2. e5 *\n1. d4 e6 2. Nc3 Bb4 3. Ne4 *',
      ['illegal_move', 'illegal_move', 'illegal_move'],
    ],
    ['1. e4 -- 2. d4 *\n1. e4 e4 *', ['illegal_move', 'illegal_move']],
    [
      '1. e4 a6 2. e5 d5 3. exd6ep+ e5 *\n1. e4 a6 2. e5 d5 3. exd6 e.p e5 *',
      Array(2).fill('e2e4 a7a6 e4e5 d7d5 e5d6 e7e5'),
    ],
    ['Openings\n1. e4 c5\n\n1. d4 Nf6\n1. c4\n1. Nf3 {x} 1. d5', ['e2e4 c7c5', 'd2d4 g8f6', 'c2c4', 'g1f3 d7d5']],
    ['e4 c5\nd4 Nf6\n\nc4 e6\n', ['e2e4 c7c5', 'd2d4 g8f6', 'c2c4 e7e6']],
    ['1. e4 e5 1. Nf3 {5. x} Nc6 3. Bb5 *', ['e2e4 e7e5 g1f3 b8c6 f1b5']],
    ['e4 e5 2. Nf3 *', ['e2e4 e7e5 g1f3']],
    ['e4 c5\nd4 Nf6 *', ['e2e4 c7c5 d2d4 g8f6']],
    ['1. e4 {lost e5 *\n1. d4 (1. c4 d5 *\n1. c4 *', ['illegal_move', 'illegal_move', 'c2c4']],
    ['1. e4 2. e5 3. Nf3 *\n1. e4 e5 7. Nf3 Nc6 3. Bb5 *', ['e2e4 e7e5 g1f3', 'e2e4 e7e5 g1f3 b8c6 f1b5']],
    ['1. e4 e5 3. Bc4 Bc5 *\n1. e4 e5 1-0 2. Nf3 Nc6', ['illegal_move', 'e2e4 e7e5', 'illegal_move']],
    ['1. Кf3 *\n1. ¤f3 *\n1. N\u200bf3 *\n1. ♘ f3 *', ['illegal_move', 'illegal_move', 'g1f3', 'g1f3']],
    ['1. e4 {a {b} } e5 *\n1. e4 e5 is best} Nf3 *', ['e2e4 e7e5', 'illegal_move']],
    [`${KINGS}\n1. e4 Kd7\n1. e3`, ['e2e4 e8d7', 'bad_tags']],
    [`[White "a"]\n${KINGS}\n\n[White "b"]\n\n1. e4 e5 *`, ['no_moves', 'e2e4 e7e5']],
    [`[Event "a"]\n${KINGS}\n[Event "b"]\n\n1. e4 *`, ['bad_tags']],
    ['[SetUp "1"]\n\n1. e4 *\n\n[Variant "From Position"]\n\n1. e4 *', ['bad_fen', 'bad_fen']],
    [`[Event "a"]\n\n1. e4 e5 2. N${KINGS}\n[Event "b"]\n\n1. Kd2 *`, ['e2e4 e7e5', 'e1d2']],
    [`1. e4 ${'('.repeat(500)}`, ['too_deep']],
    [`[Event "a"]\n\n1. e4 {${'x'.repeat(2 << 20)}} *`, ['too_large']],
  ])('reads main line %#', (text, lines) => expect(mainLines(text)).toEqual(lines));

  it('gives annotated and plain copies the same moves and id', () => {
    const notes = fc.constantFrom(
      '',
      '!?',
      ' $3',
      ' {a (b 1-0}',
      ' (1. d4 {)} (1... e5) d5)',
      ' ;x\n',
      '\r\n\r\n',
      ' +/-',
    );
    fc.assert(
      fc.property(fc.nat(30), fc.array(notes, { minLength: 1 }), (seed, chosen) => {
        const { sans, ucis } = randomGame(seed, 80);
        const annotated = pgnOf(sans, { Site: 'elsewhere' }, (ply) => chosen[ply % chosen.length]);
        expect(mainLines(annotated)).toEqual([ucis.join(' ')]);
        expect(gamesOf(annotated)[0].id).toBe(gamesOf(pgnOf(sans))[0].id);
      }),
    );
  });

  it.each(['\n', '\r\n', '\r'])('is cut only between games, wherever the search begins (%j)', (newline) => {
    const game = '[Event "a"]\n% a note\n[FEN "b"] \n\n[WhiteElo "1"]\n\n1. e4 { [%clk 0:01:00] }\ne5 1-0\n\n';
    const one = game.replaceAll('\n', newline);
    for (let from = 0; from < one.length; from++)
      expect((from + findGameStart(one.repeat(1000).slice(from))) % one.length, `from ${from}`).toBe(0);
  });

  it.each(['1. e4 e5 2. Nf3 1-0\n', '1. e4 e5\n2. Nf3\n', '1. e4 {or\n1. d4} e5\n\n', 'e4 e5 Nf3\n'])(
    'reads and cuts a large file of games without tags (%j)',
    (one) => {
      const count = Math.ceil(1.1e6 / one.length);
      expect(gamesOf(one.repeat(count)).filter((game) => game.id).length).toBe(count);
      for (let from = 0; from < one.length; from++)
        expect((from + findGameStart(one.repeat(count).slice(from, 2 * QUOTE_BYTES))) % one.length).toBe(0);
    },
  );

  it.each([
    ['1. d4 d5\n2. Sf3 Lf5', 4, 'Sf3', /no English piece letter/],
    ['1. e4 e6\n2. d4 Bb4+\n3. Nf3!', 5, 'Nf3!', /illegal or ambiguous in rnbqk1nr.* w KQkq - 1 3$/],
    ['1. e4 e5\n2. e5', 4, 'e5', /illegal/],
    ['1. e4 e5\n2. Z0', 4, 'Z0', /null move/],
    ['1. e4 resigns', 3, 'resigns', /is not a move/],
    ['1. e4 e5\n5. Nf3', 4, 'Nf3', /numbers jump/],
    ['1. e4\n{ lost\ne5', 4, null, /comment opens here/],
  ])('explains %j', (moves, line, move, cause) => {
    const [game] = gamesOf(`[Event "a"]\n\n${moves} *`);
    expect(explain({ reason: 'illegal_move', ...game })).toMatchObject({
      line,
      move,
      cause: expect.stringMatching(cause),
    });
  });

  it('gets past any noise to the next game', () => {
    const noise = fc.string({ unit: fc.constantFrom(...'[]{}()"\\;%$*-./019eNOx \n\ré'), maxLength: 60 });
    fc.assert(
      fc.property(
        noise,
        (text) => void expect(mainLines(`[Event "a"]\n\n1. e4 ${text}\n\n[Event "b"]\n\n1. h3 *`).at(-1)).toBe('h2h3'),
      ),
      { numRuns: 2000 },
    );
  });
});

describe('filters', () => {
  const speed = (TimeControl, movetext = '', tags = {}) =>
    speedOf(new Map(Object.entries({ TimeControl, ...tags })), movetext);

  it.each([
    ['classical', '90+30', '1. d4 {[%clk 1:30:50]}'],
    ['rapid', '90+30', '1. d4 {[%clk 0:01:30]}', { BroadcastName: 'x' }],
    ['rapid', '90+30'],
    ['classical', '90+30', '', { Site: 'https://example.org/broadcast/x' }],
    ['blitz', '180+2', '', { BroadcastName: 'x' }],
    ['blitz', '3+2', '1. d4 {[%clk 0:03:00]}'],
    ['bullet', '0+1', '1. d4 {[%clk 0:00:03]}'],
    ['classical', '90 min/40 moves + 30 min + 30 sec'],
    ['rapid', '15m+10s'],
    ['blitz', `3'+2"`],
    ['correspondence', '1/86400'],
  ])('finds %s in %j, %j', (wanted, ...given) => expect(speed(...given)).toBe(wanted));

  it("reads chess.com's terminations, whatever the player is called", () => {
    const written = [
      'Time won by resignation',
      'Game drawn by 50-move rule',
      'mate won on time',
      'x won - game abandoned',
    ];
    expect(
      [...written, 'Game drawn by timeout vs insufficient material', 'Adjudication'].map(terminationOf).join(),
    ).toBe('normal,normal,time forfeit,abandoned,time forfeit,adjudication');
  });

  it("uses Lichess's speed classes", () => {
    const speeds = ['15+0', '30+0', '120+1', '120+2', '300+5', '900+15', '40/7200:3600', '-', '?'].map((text) =>
      speed(text),
    );
    expect(speeds.join()).toBe('ultrabullet,bullet,bullet,blitz,rapid,classical,classical,correspondence,unknown');
  });

  it.each([
    [{}, undefined],
    [{ BlackElo: 1799 }, 'rating'],
    [{ WhiteElo: '?' }, 'rating'],
    [{ TimeControl: '60+0' }, 'speed'],
    [{ Termination: 'Time forfeit' }, 'termination'],
    [{ FEN: '4k3/8/8/8/8/8/8/4K2R w K - 0 1' }, 'setup'],
    [{ Variant: 'Atomic' }, 'variant'],
    [{ Variant: 'chess 960' }, 'chess960'],
    [{ WhiteTitle: 'BOT' }, 'bot'],
  ])('judges %j', (tags, reason) => {
    const good = { WhiteElo: 1800, BlackElo: 2600, TimeControl: '180+0', Termination: 'Normal' };
    const [game] = gamesOf(pgnOf(randomGame(1, 20).sans, { ...good, ...tags }), {
      ...FILTER_PRESETS.philidor,
      bots: false,
    });
    expect(game.reason).toBe(reason);
  });
});
