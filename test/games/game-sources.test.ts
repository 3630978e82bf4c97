import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { START_FEN } from '../../src/chess/position.js';
import { writeDurably } from '../../src/io/durable.js';
import { INT16, listOf, STRING, structOf } from '../../src/io/table/columns.js';
import { encodeParquet } from '../../src/io/table/parquet-write.js';
import { BZIP2, zipOf } from '../support/archives.js';
import { hashOf, newFile, newPath, pgnOf, positions, randomGame, run, shared, tableOf } from '../support/index.js';

async function plan(args, options) {
  const path = newPath('plan.parquet');
  const { stdout, stderr } = await run(['plan', ...args, '--output', path, '--workers', 1, '--json'], options);
  return { path, stderr, summary: JSON.parse(stdout), rows: existsSync(path) ? await tableOf(path) : undefined };
}

async function parquetOf(types, rows) {
  const [path, { fields: columns }] = [newPath('games.parquet'), structOf(types)];
  await writeDurably(path, encodeParquet({ columns, metadata: {}, cell: (row, column) => row[column] }, [rows]));
  return path;
}

describe('a table of games', () => {
  // The last is too fast and the one before lost on time, so that time control and termination must be read too.
  const games = Array.from({ length: 8 }, (_, n) => ({
    ...randomGame(n, 150),
    white: 1500 + n,
    black: 1600 + n,
    minutes: n === 7 ? 1 : 10,
    status: n === 6 ? 'outoftime' : n % 3 === 2 ? 'draw' : 'resign',
    winner: n % 3 === 2 ? undefined : ['white', 'black'][n % 3],
    result: ['1-0', '0-1', '1/2-1/2'][n % 3],
  }));
  const pgns = games.map(({ sans, white, black, minutes, status, result }) =>
    pgnOf(sans, {
      WhiteElo: white,
      BlackElo: black,
      Result: result,
      TimeControl: `${60 * minutes}+0`,
      Termination: status === 'outoftime' ? 'Time forfeit' : 'Normal',
    }),
  );
  const FILTERS = ['--speeds', 'rapid', '--terminations', 'normal', '--no-setup'];
  const pgn = newFile('games.pgn', pgns.join(''));
  const expected = shared(() => plan([pgn, ...FILTERS]));
  const kaggle = (gap, movesOf) => [
    ['id', 'victory_status', 'winner', 'increment_code', 'white_rating', 'black_rating', 'moves'].join(gap),
    ...games.map((game, n) =>
      [n, game.status, game.winner ?? 'draw', `${game.minutes}+0`, game.white, `${game.black}.0`, movesOf(game)].join(
        gap,
      ),
    ),
  ];
  const FORMS = {
    "Kaggle's CSV": () =>
      newFile(
        'games.csv',
        kaggle(',', ({ sans }) => sans.join(' ')),
      ),
    'a TSV of UCI, misnamed': () =>
      newFile(
        'games.pgn',
        kaggle('\t', ({ ucis }) => ucis.join(' ')),
      ),
    "pandas's lists": () =>
      newFile(
        'games.csv',
        kaggle(',', ({ sans }) => `"['${sans.join("', '")}']"`),
      ),
    'PGN in a cell': () =>
      newFile('games.csv', ['pgn,rated', ...pgns.map((text) => `"${text.replaceAll('"', '""')}",true`)]),
    "Lichess's API": () =>
      newFile(
        'games.ndjson',
        games.map(({ sans, white, black, minutes, status, winner }) => {
          const players = { white: { user: { name: 'a' }, rating: white }, black: { rating: black } };
          const clock = { initial: 60 * minutes, increment: 0 };
          return JSON.stringify({ variant: 'standard', status, winner, players, moves: sans.join(' '), clock });
        }),
      ),
    "chess.com's API": () =>
      newFile(
        'games.jsonl',
        games.map(({ sans, white, black, minutes, status, winner }) => {
          const loss = { outoftime: 'timeout', draw: 'agreed', resign: 'resigned' }[status];
          const side = (color, rating) => ({ rating, result: winner === color ? 'win' : loss });
          const sides = { white: side('white', white), black: side('black', black) };
          return JSON.stringify({
            pgn: pgnOf(sans),
            time_control: `${60 * minutes}`,
            rules: 'chess',
            initial_setup: START_FEN,
            ...sides,
          });
        }),
      ),
    'Parquet with lists of UCI': () =>
      parquetOf(
        {
          white_elo: INT16,
          black_elo: INT16,
          result: STRING,
          time_control: STRING,
          end_type: STRING,
          moves_uci: listOf(STRING),
        },
        games.map((game) => [game.white, game.black, game.result, `${60 * game.minutes}`, game.status, game.ucis]),
      ),
  };

  it.each(Object.keys(FORMS))('gives the plan of its PGN: %s', async (form) => {
    const [found, wanted] = [await plan([await FORMS[form](), ...FILTERS]), await expected()];
    expect(found.summary.games_rejected).toEqual({ speed: 1, termination: 1 });
    expect(found.rows).toEqual(wanted.rows);
  });

  it('is read from standard input, and by tokenize', async () => {
    const input = gzipSync(kaggle(';', ({ ucis }) => ucis.join(' ')).join('\r\n'));
    expect((await plan(['-', ...FILTERS], { input })).rows).toEqual((await expected()).rows);
    const [first, second] = [newPath(), newPath()];
    await run(['tokenize', pgn, '--output', first]);
    await run(['tokenize', await FORMS['Parquet with lists of UCI'](), '--output', second]);
    for (const name of ['train.bin', 'train.ids.txt'])
      expect(hashOf(join(second, name))).toBe(hashOf(join(first, name)));
  });

  it('starts a game where the table says, or leaves it out and names its line', async () => {
    const fen = '4k3/8/8/8/8/8/4P3/4K3 w - - 0 1';
    const lines = [
      { moves: 'e4', variant: 'fromPosition', initialFen: fen },
      { moves: 'e4', variant: 'fromPosition' },
      { moves: 'e4', variant: 'atomic' },
      { moves: [{ san: 'e4' }] },
      { moves: 'e2e4 e7e4' },
    ];
    const { rows, summary } = await plan([
      newFile('g.jsonl', [...lines.map((line) => JSON.stringify(line)), '{"moves": "e']),
    ]);
    expect(rows.map((row) => row.fen)).toEqual([fen]);
    expect(summary.games_rejected).toEqual({ bad_fen: 1, variant: 1, bad_row: 2, illegal_move: 1 });
    expect(summary.rejected_examples).toMatchObject({
      bad_fen: { line: 2 },
      bad_row: { line: 4 },
      illegal_move: { line: 5, move: 'e7e4' },
    });
  });

  it('stays a list of positions if it has a fen, unless Parquet gives games that start there', async () => {
    const { fens, sans } = games[0];
    const read = async (fen) =>
      (await plan([await parquetOf({ fen: STRING, movetext: STRING }, [[fen, sans.join(' ')]])])).summary;
    expect([await read(fens[99]), await read(fens[0])]).toMatchObject([{ positions_read: 1 }, { games_kept: 1 }]);
    const { stderr, summary } = await plan([newFile('g.csv', ['moves,fen', `e4,${fens[9]}`])]);
    expect([summary.rows, stderr]).toEqual([1, expect.stringContaining('To read its games')]);
  });
});

it('gives the file, line and move of the first game of each kind that it leaves out, in any batch', async () => {
  const filler = Array.from({ length: 40 }, (_, n) => pgnOf(randomGame(n, 9).sans, {}, () => ` {${'x'.repeat(4000)}}`));
  const text = [
    ...filler,
    '[Event "x"]\n\n1. d4 d5\n2. Sf3 *\n\n',
    pgnOf(['e4'], { Variant: 'Horde' }),
    filler[1],
  ].join('');
  const file = newFile('g.pgn', text.replaceAll('\n', '\r\n'));
  const { summary } = await plan([newFile('first.pgn', pgnOf(['c4'])), file]);
  expect(summary.rejected_examples).toMatchObject({
    illegal_move: { file, line: 164, move: 'Sf3', advice: expect.stringContaining('K, Q, R, B and N') },
    variant: { file, line: 166, move: null, cause: 'Variant is "Horde"' },
    duplicate: { file, line: 171, cause: `it repeats ${file}, line 5` },
  });
  const { stdout, stderr } = await run(['tokenize', newFile('de.pgn', pgnOf(['Sf3'])), '--output', newPath()], {
    code: 2,
  });
  for (const output of [stdout, stderr]) expect(output).toMatch(/de.pgn, line 3: "Sf3"/);
  expect(stdout + stderr).not.toMatch(/Loosen/);
});

it('warns of dropped castling rights, in games and in lists', async () => {
  const fen = 'nrbkqbrn/pppppppp/8/8/8/8/PPPPPPPP/BRKNQRNB w KQkq - 0 1';
  const { stderr } = await plan([newFile('g.pgn', pgnOf(['e4'], { FEN: fen })), newFile('l.epd', [fen])]);
  expect(stderr).toMatch(
    /dropped in 1 row of .*l.epd.*--chess960[\s\S]*dropped in 1 game, first at .*g.pgn, line 1.*--chess960/,
  );
});

it('reads ratings as spreadsheets write them, and warns of a rating or a result that it cannot read', async () => {
  const table = ['white_rating;result;moves', '1.979;½–½;e4', '1,5E+03;1;d4 d5', 'about 900;0-1;c4 c5', '-;;a3 a6'];
  const { rows, stderr } = await plan([newFile('g.csv', table), '--per-game', 'all']);
  expect(rows.map((row) => [row.player_elo ?? row.opponent_elo, row.result])).toEqual([
    [1979, '1/2-1/2'],
    [1500, '*'],
    [null, '0-1'],
    [null, '*'],
  ]);
  expect(stderr).toMatch(/a result .* 1 game, first at .*line 3: "1"[\s\S]*a rating .* 1 game, .*line 4: "about 900"/);
});

it('reads the archives in a folder, and names every file that it skips', async () => {
  const folder = newPath();
  mkdirSync(folder);
  const zip = zipOf({
    'w/1.pgn': pgnOf(['d4']),
    'book.epd': positions(2).join('\n'),
    'players.csv': 'a,b\n1,2',
    'read.me': '',
  });
  const files = { 'a.pgn.bz2': BZIP2, 'b.zip': zip, 'c.txt': pgnOf(['c4']), 'd.zip': zipOf({ games: pgnOf(['Nf3']) }) };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  const { summary, stderr } = await plan([folder]);
  expect(summary).toMatchObject({ games_read: 20_002, games_kept: 3, positions_read: 2 });
  expect(stderr).toMatch(
    /skipped 3 files.*\n.*c.txt, .*b.zip\/read.me: its name.*\n.*b.zip\/players.csv: it has no column/,
  );
  writeFileSync(join(folder, 'b.zip'), zip.subarray(0, -1));
  expect(await plan([folder], { code: 2 })).toMatchObject({
    rows: undefined,
    stderr: expect.stringContaining('b.zip is truncated'),
  });
});

it("keeps each list's own columns, and says when one changes its name or type", async () => {
  const [a, b, c] = positions(3);
  const puzzle = ['PuzzleId,FEN,Moves,Rating,Themes,GameId', `abcde,${START_FEN},e2e4 e7e5,1500,short,AbCd1234#1`];
  const { rows, stderr, path } = await plan([
    newFile('a.csv', ['fen,id,best_move,result', `${a},7,e2e4,0.5`]),
    newFile('b.epd', [`${b} bm Nf3 e4; am d4; id "x; y"; c0 "z";`, c]),
    newFile('c.csv', puzzle),
  ]);
  expect(rows).toMatchObject([
    { id: '7', best_move: 'e2e4', result: null, own_result: 0.5, bm: null },
    { id: 'x; y', bm: 'Nf3 e4', am: 'd4', Moves: null },
    { id: null, bm: null },
    { Moves: 'e2e4 e7e5', Rating: 1500, Themes: 'short', source_game_id: 'AbCd1234' },
  ]);
  expect(stderr).toMatch(/left out on 1 line[\s\S]*becomes "own_result"/);
  expect((await plan([path])).rows).toEqual(rows);
});

const gamesRead = async (source) => {
  const output = newPath('plan.parquet');
  await run(['plan', source, '--per-game', 'all', '--keep-duplicates', '--output', output]);
  return (await tableOf(output)).map(({ played_move, result }) => `${played_move} ${result}`);
};

it.each([
  ['odds.pgn', '[Variant "Odds Chess"]\n[FEN "4k3/4p3/8/8/8/8/4P3/4K3 w - - 0 1"]\n\n1. e4 e5 1/2-1/2\n'],
  ['decimal.pgn', '[Result "0.5-0.5"]\n\n1. e4 e5 0.5-0.5\n'],
  ['comma.pgn', '[Event "x"]\n\n1. e4 e5 0,5-0,5\n'],
  ['transcripts.csv', 'Result,Transcript\n1/2-1/2,;1.e4 e5\n'],
  [
    'month.json',
    `\ufeff${JSON.stringify({ games: [{ pgn: '[Result "1/2-1/2"]\n\n1. e4 e5', fen: '8/8' }] }, null, 2)}`,
  ],
])('reads %s', async (name, text) => {
  expect(await gamesRead(newFile(name, text))).toEqual(['e2e4 1/2-1/2', 'e7e5 1/2-1/2']);
});

it("reads a month of chess.com's games on one long line, and refuses one that is cut short", async () => {
  const games = Array.from({ length: 30 }, (_, seed) => ({
    pgn: pgnOf(randomGame(seed, 4).sans),
    tcn: 'x'.repeat(50_000),
  }));
  const text = JSON.stringify({ games });
  expect(await gamesRead(newFile('month.json', text))).toHaveLength(120);
  const args = ['plan', newFile('month.json', text.slice(0, -9)), '--output', newPath('plan.parquet')];
  expect((await run(args, { code: 2 })).stderr).toMatch(/month.json is not valid JSON \(it is cut short\)/);
});

it('does not write a plan over its own source, however that is reached', async () => {
  const [plan, link, folder] = [newPath('plan.parquet'), newPath('link.parquet'), newPath('folder')];
  await run(['plan', newFile('games.pgn', '1. e4 e5 *'), '--output', plan]);
  symlinkSync(plan, link);
  symlinkSync(dirname(plan), folder);
  for (const [source, output] of [
    [link, plan],
    [plan, join(folder, 'plan.parquet')],
  ])
    expect((await run(['plan', source, '--rows', 1, '--output', output], { code: 2 })).stderr).toMatch(/also a source/);
});
