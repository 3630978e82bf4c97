import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { spellMove } from '../../src/chess/moves.js';
import { PRESETS, speedOf } from '../../src/games/filters.js';
import { playMainLine, readGames } from '../../src/games/game.js';
import { findGameStart } from '../../src/games/pgn.js';
import { pgnOf, randomGame } from '../support/index.js';

const gamesOf = (text, filters = {}) => [...readGames(Buffer.from(text), filters, false)];

function mainLines(text) {
  return gamesOf(text).map((game) => {
    const moves = [];
    return game.id
      ? playMainLine(game, (chess, move) => moves.push(spellMove(chess, move, false)))
        ? moves.join(' ')
        : 'illegal_move'
      : game;
  });
}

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
      expect((from + findGameStart(one.repeat(3).slice(from))) % one.length, `from ${from}`).toBe(0);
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
  it("uses Lichess's speed classes", () => {
    const speeds = ['15+0', '30+0', '120+1', '120+2', '300+5', '900+15', '40/7200:3600', '-', '?'].map(speedOf);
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
    const [game] = gamesOf(pgnOf(randomGame(1, 20).sans, { ...good, ...tags }), { ...PRESETS.philidor, bots: false });
    expect(game.id ? undefined : game).toBe(reason);
  });
});
