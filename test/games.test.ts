import { existsSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { spellMove } from '../src/chess/moves.js';
import { withoutClocks } from '../src/chess/position.js';
import { PRESETS, speedOf } from '../src/games/filters.js';
import { readGames } from '../src/games/game.js';
import { findGameStart } from '../src/games/pgn.js';
import { replay } from '../src/games/replay.js';
import { INT16, STRING, structOf } from '../src/io/columns.js';
import { writeDurably } from '../src/io/durable.js';
import { encodeParquet } from '../src/io/parquet-write.js';
import {
  ENGINES,
  FAKE,
  hashOf,
  label,
  newFile,
  newPath,
  pgnOf,
  positions,
  randomGame,
  rowsOf,
  run,
  runJson,
  tableOf,
} from './support/index.js';
import { zstdOf } from './support/zstd.js';

const gamesOf = (text, filters = {}) => [...readGames(Buffer.from(text), filters, false)];

function mainLines(text) {
  return gamesOf(text).map((game) => {
    const moves = [];
    return game.id
      ? replay(game, (chess, move) => moves.push(spellMove(chess, move, false)))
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

describe('gen-policy plan', () => {
  const games = Array.from({ length: 300 }, (_, seed) => randomGame(seed, 200));
  const tagsOf = (n) => ({
    Site: `s${n}`,
    WhiteElo: 1000 + 200 * (n % 3),
    BlackElo: 1001 + 200 * (n % 3),
    Result: '1-0',
  });
  // Padded, so that the file spans several batches.
  const text = games
    .map(({ sans }, n) =>
      pgnOf(sans, tagsOf(n), (ply) => ` { ${'.'.repeat(30)} [%clk 0:00:${Math.max(0, 59 - ply)}] }`),
    )
    .join('');
  const source = newFile('games.pgn', text);
  const countBy = (rows, key) =>
    Object.fromEntries(
      [...new Set(rows.map(key))].map((value) => [value, rows.filter((row) => key(row) === value).length]),
    );

  async function plan(args, options) {
    const path = newPath('plan.parquet');
    const summary = await runJson(['plan', ...args, '--output', path], options);
    return { path, summary, rows: existsSync(path) ? await tableOf(path) : undefined };
  }

  it('samples true rows from the whole input, the same for any workers or compression', async () => {
    const flags = ['--rows', 150, '--history'];
    const { path, rows, summary } = await plan([source, ...flags, '--workers', 1]);
    expect(summary).toMatchObject({ games_read: 300, games_kept: 300, rows: 150, games_rejected: {} });
    for (const row of rows) {
      const n = Number(row.site.slice(1));
      const [ply, { fens, ucis }] = [row.source_ply, games[n]];
      expect(row).toMatchObject({
        fen: fens[ply],
        played_move: ucis[ply],
        history: ucis.slice(0, ply),
        player_elo: tagsOf(n).WhiteElo + (ply % 2),
        result: '1-0',
      });
    }
    expect(Math.max(...Object.values(countBy(rows, (row) => row.site)))).toBe(3);
    expect(Number(rows.at(-1).site.slice(1))).toBeGreaterThan(250);
    expect(hashOf((await plan([newFile('g.pgn.zst', zstdOf(text)), ...flags, '--workers', 3])).path)).toBe(
      hashOf(path),
    );
    expect(hashOf((await plan(['-', ...flags], { input: gzipSync(text) })).path)).toBe(hashOf(path));
    const labelled = await rowsOf(await label(path, FAKE));
    expect(labelled.map((row) => row.split)).toEqual(rows.map((row) => row.split));
  });

  it("keeps each game's split under another seed", async () => {
    const [first, second] = await Promise.all(
      [1, 2].map((seed) => plan([source, '--seed', seed, '--splits', '1,1,1'])),
    );
    expect(second.rows).not.toEqual(first.rows);
    const splits = ({ rows }) => Object.fromEntries(rows.map((row) => [row.source_game_id, row.split]));
    expect(splits(second)).toEqual(splits(first));
  });

  it('fills quotas by phase and band within the limit per game, or says that it cannot', async () => {
    const { rows } = await plan([source, '--rows', 300, '--phases', '20,60,20', '--rating-bands']);
    expect(countBy(rows, (row) => row.phase)).toEqual({ opening: 60, middlegame: 180, endgame: 60 });
    expect(countBy(rows, (row) => Math.floor(row.player_elo / 200))).toEqual({ 5: 100, 6: 100, 7: 100 });
    expect(Math.max(...Object.values(countBy(rows, (row) => row.site)))).toBeLessThanOrEqual(3);
    const { stderr } = await run(['plan', source, '--rows', 50, '--max-games', 10, '--output', newPath('p.parquet')]);
    expect(stderr).toMatch(/cannot fill[\s\S]*only 30 of 50/);
  });

  it('filters positions by ply and clock', async () => {
    const { rows } = await plan([source, '--max-games', 2, '--per-game', 'all', '--min-ply', 10, '--min-clock', 49]);
    expect(rows.map((row) => row.source_ply)).toEqual([10, 11, 12, 10, 11, 12]);
  });

  it('keeps no position twice, counts a repeated game once, and goes on after a bad one', async () => {
    const file = newFile(
      't.pgn',
      ['d4 d5 Nf3 e6', 'Nf3 d5 d4 c6', 'd4 d5 Nf3! e6', 'e4 Ke7'].map((moves) => pgnOf(moves.split(' '))),
    );
    for (const flags of [[], ['--rows', 99]]) {
      const { rows, summary } = await plan([file, '--per-game', 9, ...flags]);
      expect(summary).toMatchObject({
        games_read: 4,
        games_kept: 2,
        games_rejected: { duplicate: 1, illegal_move: 1 },
      });
      expect([rows.length, new Set(rows.map((row) => withoutClocks(row.fen))).size]).toEqual([6, 6]);
    }
  });

  it('mixes Lichess Parquet, a position list and self-play by shares', async () => {
    const table = newPath('games.parquet');
    const { fields: columns } = structOf({ movetext: STRING, WhiteElo: INT16, BlackElo: INT16 });
    await writeDurably(
      table,
      encodeParquet({ columns, metadata: {}, cell: ({ sans }, column) => (column ? 1500 : sans.join(' ')) }, [
        games.slice(0, 20),
      ]),
    );
    const list = newFile('suite.epd', positions(40));
    const args = [
      list,
      '--source',
      `human=${table}`,
      '--self-play',
      2,
      '--stockfish',
      ENGINES[0],
      '--rows',
      20,
      '--shares',
      'human=5,positions=3,self-play=2',
    ];
    const [first, second] = [await plan(args), await plan([...args, '--workers', 1])];
    expect(first.summary.sources).toEqual({ human: 10, positions: 6, 'self-play': 4 });
    expect(first.rows.find((row) => row.source_category === 'human').player_elo).toBe(1500);
    expect(second.rows).toEqual(first.rows);
  });

  it('writes nothing from a truncated archive, or over a file of the user', async () => {
    const cut = await plan([newFile('cut.pgn.zst', zstdOf(text).subarray(0, -9))], { code: 2 });
    expect(cut).toMatchObject({
      rows: undefined,
      summary: { error: expect.stringContaining('cut.pgn.zst is truncated') },
    });
    await run(['plan', source, '--output', newFile('mine.parquet', 'mine')], { code: 2 });
  });
});
