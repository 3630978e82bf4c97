// The routes by which what is held out could reach training, each with its exact result.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { forge } from '../support/forge.js';
import {
  copyOf,
  editManifest,
  hashOf,
  label,
  linesOf,
  manifestOf,
  newFile,
  newPath,
  pgnOf,
  ROOT,
  randomGame,
  rowsOf,
  run,
  runJson,
  tableOf,
} from '../support/index.js';
import { SPELLINGS, spelled } from '../support/spellings.js';

const played = Array.from({ length: 36 }, (_, seed) => randomGame(seed, 30));
const linkOf = (n) => `https://lichess.org/game${1000 + n}`;
const tagsOf = (n) => ({ White: `Berg, ${n % 9}`, Black: `Berg,${(n + 1 + Math.floor(n / 9)) % 9}`, Site: linkOf(n) });
const games = newFile('games.pgn', played.map(({ sans }, n) => pgnOf(sans, tagsOf(n))).join(''));
const BY_PLAYER = ['--split-by', 'player', '--splits', '3,1,1'];
const WHOLE = ['--per-game', 'all', '--keep-duplicates'];

async function make(...args) {
  const path = newPath(args[0] === 'plan' ? 'plan.parquet' : 'out');
  const { stdout, stderr } = await run([...args, '--output', path, '--json']);
  return { path, stderr, ...JSON.parse(stdout), table: args[0] === 'plan' ? await tableOf(path) : undefined };
}
const refusal = async (...args) => (await run([...args, '--output', newPath('o.parquet')], { code: 2 })).stderr;
const splitsOfGames = (rows) => Object.fromEntries(rows.map((row) => [row.source_game_id, row.split]));
const tokenSplits = (folder) =>
  Object.fromEntries(
    ['train', 'validation', 'test'].flatMap((split) =>
      linesOf(join(folder, `${split}.ids.txt`)).map((id) => [id, split]),
    ),
  );
const overlapOf = async (a, b) => (await runJson(['stats', a, '--overlap', b])).overlap;

const suite = newFile('suite.fen', [played[0].fens[1], played[1].fens[24]]);
const playerPlan = await make('plan', games, '--per-game', 1, '--min-ply', 6, ...BY_PLAYER, '--exclude', suite);
const byPlayer = await label(playerPlan.path);
const byGame = await label((await make('plan', games, '--per-game', 1, '--splits', '3,1,1', '--name-players')).path);
const tokens = await make('tokenize', games, ...BY_PLAYER);

it('passes one record down to all that is derived', async () => {
  const { holdout } = playerPlan;
  expect(holdout).toMatchObject({
    split_by: 'player',
    splits: [3, 1, 1],
    split_seed: 0,
    excluded: [{ sha256: hashOf(suite) }],
  });
  const selected = await make('select', byPlayer, '--rows', 9);
  const retargeted = await make('retarget', selected.path, '--temperature', 1);
  const exported = await make('export', retargeted.path, '--vocab', 'lc0');
  for (const folder of [byPlayer, exported.path, await label(selected.path)])
    expect(manifestOf(folder).holdout).toEqual(holdout);
  const saved = newFile('saved again.fen', readFileSync(suite, 'utf8').replaceAll('\n', '\r\n'));
  expect((await make('plan', games, '--keep', selected.path, '--exclude', saved)).holdout).toMatchObject({
    split_by: 'player',
    splits: [3, 1, 1],
  });
  expect((await make('plan', join(byPlayer, manifestOf(byPlayer).shards[0].file))).holdout).toEqual(holdout);
});

it.each([
  [/leaves out suite.fen, but new rows.*Give --exclude again/, () => ['plan', games, '--keep', byPlayer]],
  [/leaves out suite.fen, but new rows/, () => ['plan', games, playerPlan.path]],
  [/leaves out suite.fen, but the rows of/, () => ['select', byPlayer, byGame, '--splits', '1,1,1']],
  [/--split-by game would leak/, () => ['plan', games, '--keep', byPlayer, '--split-by', 'game']],
  [/--split-by player was given, but .* two splits/, () => ['plan', games, '--keep', byGame, '--split-by', 'player']],
  [/is split by player, but .* two splits/, () => ['select', byPlayer, byGame]],
  [/another seed would train on/, () => ['plan', games, '--keep', byGame, '--split-seed', 1]],
  [/each may train on/, async () => ['select', byGame, (await make('select', byGame, '--splits', '1,1,1')).path]],
  [
    /these datasets disagree/,
    async () => {
      const { source_game_id } = (await rowsOf(byGame)).find(({ split }) => split === 'test');
      return [
        'select',
        byGame,
        await label(newFile('own.csv', ['fen,split,game', `${played[0].fens[29]},train,${source_game_id}`])),
      ];
    },
  ],
  [/only games can be split by player/, () => ['plan', suite, '--split-by', 'player']],
  [/self-play games have no players/, () => ['plan', '--self-play', 1, '--split-by', 'player']],
  [/name no player/, async () => ['select', await label(suite), ...BY_PLAYER]],
  [
    /Join its files first/,
    () => {
      const folder = newPath();
      for (const [name, source] of Object.entries({ a: byPlayer, b: byGame }))
        cpSync(source, join(folder, name), { recursive: true });
      return ['--input-plan', folder];
    },
  ],
])('refuses: %s', async (message, command) => expect(await refusal(...(await command()))).toMatch(message));

it('records no shares that dealt nothing', async () => {
  const given = newFile('given.csv', ['fen,split', `${played[0].fens[5]},test`]);
  expect((await make('plan', given, '--splits', '1,1,1')).holdout).toEqual({ given_splits: true, excluded: [] });
  expect(manifestOf(await label(given)).holdout).toEqual({ given_splits: true, excluded: [] });
  expect((await make('plan', given, games)).holdout).toMatchObject({ splits: [96, 2, 2], given_splits: true });
});

it('gives each game one split in a plan, in tokens and when dealt anew, by player', async () => {
  const [ofTokens, ofPlan] = [tokenSplits(tokens.path), splitsOfGames(playerPlan.table)];
  expect([Object.keys(ofTokens).length, new Set(Object.values(ofPlan)).size]).toEqual([36, 2]);
  expect(ofTokens).toMatchObject(ofPlan);
  const name = playerPlan.table.find(({ split }) => split === 'train').player;
  const own = await make('plan', games, ...BY_PLAYER, '--player', name);
  expect(ofTokens).toMatchObject(splitsOfGames(own.table));
  expect(own.games_rejected.held_out_opponent).toBeGreaterThan(0);
  const flags = ['--splits', '1,1,1', '--split-seed', 2];
  const [dealt, again] = [
    await make('select', byPlayer, ...flags),
    await make('tokenize', games, '--split-by', 'player', ...flags),
  ];
  expect(tokenSplits(again.path)).toMatchObject(splitsOfGames(await rowsOf(dealt.path)));
  expect(await overlapOf(dealt.path, again.path)).toMatchObject({
    games: dealt.rows,
    games_in_other_split: 0,
    players_in_other_split: 0,
  });
  const turned = await make('select', byGame, ...BY_PLAYER);
  expect([manifestOf(turned.path).holdout.split_by, (await runJson(['verify', turned.path])).ok]).toEqual([
    'player',
    true,
  ]);
});

const puzzle = newFile('puzzles.csv', [
  'PuzzleId,FEN,Moves,GameUrl',
  `abcde,${played[2].fens[8]},${played[2].ucis[8]},${linkOf(2)}/black#8`,
]);
const ownIds = newFile('own.csv', ['fen,Game', `${played[2].fens[25]},first`]);

it.each([
  ['a copy in another spelling', () => newFile('copy.pgn', pgnOf(spelled(played[2], SPELLINGS.uci)))],
  ['a plan', async () => (await make('plan', newFile('one.pgn', pgnOf(played[2].sans)), '--per-game', 1)).path],
  ['a token folder', async () => (await make('tokenize', newFile('one.pgn', pgnOf(played[2].sans)))).path],
  ['a puzzle', () => puzzle],
  ['a list with ids of its own', () => ownIds],
])('leaves out the whole game of %s', async (_, makeTestSet) => {
  const flags = ['--exclude', await makeTestSet()];
  const { table, excluded_games } = await make('plan', games, '--min-ply', 4, ...flags);
  expect([excluded_games, new Set(table.map(({ site }) => site))]).toEqual([
    1,
    new Set(played.flatMap((_, n) => (n === 2 ? [] : linkOf(n)))),
  ]);
  expect((await make('tokenize', games, ...flags)).games_rejected).toEqual({ excluded_game: 1 });
});

it('leaves out what follows a late position of a suite, but not what follows an opening', async () => {
  const two = newFile('two.pgn', pgnOf(played[0].sans) + pgnOf(played[1].sans));
  const all = await make('plan', two, ...WHOLE, '--history', '--splits', '1,0,0');
  const expected = [...played[0].fens.toSpliced(1, 1), ...played[1].fens.slice(0, 24)];
  for (const source of [[two], [all.path], ['--keep', all.path]]) {
    const rest = await make('plan', ...source, ...WHOLE, '--history', '--exclude', suite);
    expect(rest.table.map(({ fen }) => fen)).toEqual(expected);
    expect(rest).toMatchObject({ excluded_rows: 2, excluded_games: 0, excluded_history_rows: 5 });
  }
  const { left_out } = await make('select', await label(all.path), '--keep-duplicates', '--exclude', suite);
  expect(left_out).toMatchObject({ excluded: 2, excluded_game: 0, excluded_history: 5 });
  expect((await make('plan', two, ...WHOLE, '--exclude', suite)).rows).toBe(58);
  expect((await make('tokenize', two, '--exclude', suite)).games_rejected).toEqual({ excluded_position: 1 });
});

it('finds the game of a stored row by its link', async () => {
  expect((await make('select', byGame, '--exclude', puzzle)).left_out).toMatchObject({ excluded: 0, excluded_game: 1 });
  expect((await make('plan', puzzle, games)).games_rejected).toEqual({ already_planned: 1 });
});

it('excludes the other games of the players that a test set holds out', async () => {
  const [held, trained] = ['test', 'train'].map((name) => playerPlan.table.find(({ split }) => split === name).player);
  const others = newFile(
    'others.pgn',
    [{ Black: held.toUpperCase() }, { White: trained }].map((tags, n) => pgnOf(randomGame(98 + n, 30).sans, tags)),
  );
  for (const [command, testSet] of [
    ['plan', byPlayer],
    ['plan', tokens.path],
    ['tokenize', playerPlan.path],
  ])
    expect((await make(command, others, '--exclude', testSet)).games_rejected).toEqual({ excluded_game: 1 });
  expect((await make('plan', others, '--exclude', byGame)).games_rejected).toEqual({});
  expect(await refusal('select', byGame, '--exclude', byPlayer)).toMatch(/does not name both.*plan GAMES --exclude/);
});

it('gives new rows the history and the player that kept rows have', async () => {
  const first = await make('plan', games, '--rows', 2, '--history', '--name-players', '--min-ply', 1);
  const { table } = await make('plan', games, '--rows', 6, '--keep', first.path, '--min-ply', 1);
  expect((await make('plan', games, '--rows', 6, '--keep', first.path)).stderr).toMatch(/drawn with --min-ply, and/);
  expect(table.filter(({ history, player }) => history?.length && player)).toHaveLength(6);
});

it.each(['game_id', 'GameId', 'game', 'Game URL'])('takes games from a column named %s', async (name) => {
  const lines = played
    .slice(0, 6)
    .flatMap(({ fens }, n) =>
      fens.slice(5, 9).map((fen, at) => `${fen},${name.includes('URL') ? `${linkOf(n)}#${at}` : n}`),
    );
  const { table, stderr } = await make('plan', newFile('own.csv', [`fen,${name}`, ...lines]), '--splits', '1,1,1');
  expect(stderr).toContain(`The column "${name}" of`);
  expect(new Set(table.map((row) => `${row.source_game_id} ${row.split}`)).size).toBe(6);
  expect(table[0]).toHaveProperty([name]);
});

it('counts the games and players that two folders share', async () => {
  expect(await overlapOf(byPlayer, tokens.path)).toMatchObject({
    games: playerPlan.rows,
    games_in_other_split: 0,
    players_in_other_split: 0,
  });
  const [ofTokens, rows] = [tokenSplits(tokens.path), await rowsOf(byGame)];
  const moved = rows.filter((row) => ofTokens[row.source_game_id] !== row.split).length;
  expect(moved).toBeGreaterThan(0);
  expect(await overlapOf(tokens.path, byGame)).toMatchObject({ games: rows.length, games_in_other_split: moved });
  expect(await overlapOf(byGame, games)).toMatchObject({ games: rows.length, players: 9, games_in_other_split: 0 });
  expect(await overlapOf(tokens.path, suite)).toMatchObject({
    rows: 1,
    positions_found: 2,
    games: null,
    players: null,
  });
});

it('fails a dataset, an export or tokens with a player or a game in two splits', async () => {
  const faultsOf = async (folder) => (await runJson(['verify', folder], { code: 1 })).faults.map(({ fault }) => fault);
  const heldOut = playerPlan.table.find(({ split }) => split === 'test');
  const forged = await forge(byPlayer, (rows) => Object.assign(rows[0], { player: heldOut.player.toUpperCase() }));
  for (const folder of [forged, (await make('export', forged, '--vocab', 'lc0')).path])
    expect(await faultsOf(folder)).toEqual(['a player is in two splits']);
  const mended = await make('select', forged);
  expect(mended.left_out.player_in_two_splits).toBeGreaterThan(0);
  await run(['verify', mended.path]);
  for (const [unit, ending] of Object.entries({ game: 'ids.txt', player: 'players.txt' })) {
    const folder = copyOf(tokens.path);
    const path = join(folder, `train.${ending}`);
    writeFileSync(
      path,
      `${linesOf(path)
        .with(0, linesOf(join(folder, `test.${ending}`))[0])
        .join('\n')}\n`,
    );
    editManifest(folder, ({ files }) =>
      Object.assign(
        files.find(({ file }) => path.endsWith(file)),
        { sha256: hashOf(path), bytes: readFileSync(path).length },
      ),
    );
    expect(await faultsOf(folder)).toEqual([`a ${unit} is in two splits`]);
  }
});

// Release 0.2.0 made these from games in UCI and with needless letters, whose players are named like "Player,1".
const old = (name) => join(ROOT, 'test/fixtures/0.2.0/spelled', name);
const standard = newFile(
  'standard.pgn',
  played
    .slice(0, 12)
    .map(({ sans }, n) =>
      pgnOf(sans, {
        White: `Player, ${n % 6}`,
        Black: `Player, ${(n + 1) % 6}`,
        WhiteElo: 1500 + n,
        BlackElo: 1600 + n,
      }),
    )
    .join(''),
);

it.each([
  ['the same export', old('games.pgn'), 12],
  ['another export', standard, 6],
])('recognises the games of a plan of 0.2.0 in %s', async (_, source, growing) => {
  const before = await tableOf(old('by-game.parquet'));
  const grown = await make('plan', source, '--keep', old('by-game.parquet'), '--per-game', 4);
  expect(grown.table.slice(0, 24)).toEqual(before);
  expect(splitsOfGames(grown.table)).toEqual(splitsOfGames(before));
  expect(new Set(grown.table.slice(24).map((row) => row.source_game_id)).size).toBe(growing);
  expect(
    (await runJson(['tokenize', source, '--exclude', old('by-game.parquet'), '--output', newPath()], { code: 2 }))
      .games_rejected,
  ).toEqual({ excluded_game: 12 });
  expect(await refusal('plan', source, '--exclude', old('by-game.parquet'))).toContain('give a test set away');
});

it('refuses to compare rows of 0.2.0 with new rows of the same games, whose ids differ', async () => {
  const fresh = await make('plan', old('games.pgn'), '--splits', '1,1,1', '--per-game', 1);
  expect(await refusal('plan', fresh.path, old('by-game.parquet'))).toMatch(/other ids. Grow the older one/);
  expect(await refusal('select', await label(fresh.path), '--exclude', old('by-game.parquet'))).toMatch(
    /other ids. Exclude it with/,
  );
  const exclude = ['--exclude', (await make('plan', old('by-game.parquet'), '--rows', 2)).path];
  const rest = await label((await make('plan', old('games.pgn'), '--per-game', 1, ...exclude)).path);
  expect((await make('select', rest, ...exclude)).left_out.excluded_game).toBe(0);
  expect((await run(['stats', rest, '--overlap', old('by-game.parquet')])).stderr).toContain('not counted as shared');
});

it('keeps the players of 0.2.0 in their splits, and asks about a selection that lost its unit', async () => {
  const more = newFile(
    'more.pgn',
    played
      .slice(12)
      .map(({ sans }, n) => pgnOf(sans, { White: `Player, ${n % 6}`, Black: `Player, ${n % 5}` }))
      .join(''),
  );
  const splitsOfPlayers = (rows) => new Set(rows.map(({ player, split }) => `${player.at(-1)} ${split}`));
  const before = splitsOfPlayers(await tableOf(old('by-player.parquet')));
  expect(await refusal('plan', more, '--keep', old('selected'))).toMatch(/does not say whether players are held out/);
  for (const kept of [[old('by-player.parquet')], [old('selected'), '--split-by', 'player']]) {
    const added = (await make('plan', more, '--keep', ...kept)).table.slice(24);
    expect(splitsOfPlayers(added.filter(({ player }) => [...before].some((one) => one[0] === player.at(-1))))).toEqual(
      before,
    );
  }
});

it('finishes a run of 0.2.0 that ignored a game column, and keeps each game in one split', async () => {
  const [output, flags] = [
    copyOf(old('half-finished')),
    ['--splits', '1,1,1', '--stockfish', 'bundled', '--nodes', 300_000, '--workers', 1],
  ];
  const { stdout } = await run(['--input-plan', old('game-column.csv'), '--output', output, ...flags, '--json']);
  expect([JSON.parse(stdout).new_rows, manifestOf(output).game_column]).toEqual([2, 'game_id']);
  expect(Object.keys(splitsOfGames(await rowsOf(output)))).toEqual(['g0', 'g1', 'g2']);
});
