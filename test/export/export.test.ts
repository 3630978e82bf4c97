import { appendFileSync, cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { utilityOf } from '../../src/chess/score.js';
import { scoreOf } from '../../src/dataset/row.js';
import { ENCODINGS } from '../../src/players/model/encodings.js';
import { encodeTactics } from '../../src/players/tactics/encode.js';
import { Vocabulary } from '../../src/players/vocabulary.js';
import { cardOf } from '../support/card.js';
import { hashOf, label, manifestOf, newFile, newPath, QUICK, rowsOf, run, tableOf } from '../support/index.js';
import { played } from '../support/played.js';
import { AWKWARD, moveOf } from '../support/vocabulary.js';

const MATED = 'R5k1/5ppp/8/8/8/8/8/4K3 b - - 1 1';
const plan = newFile('plan.csv', [
  'fen,split,player_elo,weight',
  ...[...AWKWARD, MATED].map((fen, n) => `${fen},${n % 3 ? 'train' : 'test'},${1500 + n},7`),
]);
const exporting = (folder, output, options) => run(['export', folder, '--vocab', 'lc0', '--output', output], options);
const exportedRows = async (folder) =>
  (await Promise.all(manifestOf(folder).shards.map(({ file }) => tableOf(join(folder, file))))).flat();
let folder;

beforeAll(async () => {
  folder = await label(plan, [...QUICK, '--shard-rows', 3, '--license', 'cc0-1.0']);
});

it("keeps every row's policy, under a manifest that verify checks", async () => {
  const output = newPath();
  expect((await exporting(folder, output)).stderr).toMatch(/column "weight" is replaced/);
  const manifest = manifestOf(output);
  const tokens = JSON.parse(readFileSync(join(output, 'vocab.json'), 'utf8'));
  const exported = await exportedRows(output);
  expect(exported).toHaveLength(6);
  for (const { plan_index, fen, teacher_moves, ...source } of await rowsOf(folder)) {
    const row = exported.find((row) => row.plan_index === plan_index);
    const move = (id) => (id === null ? null : moveOf('lc0', tokens[id], fen));
    expect(Object.fromEntries(row.legal_move_ids.map((id, at) => [move(id), row.probabilities[at]]))).toEqual(
      Object.fromEntries(teacher_moves.map((move) => [move.move_uci, move.policy_probability])),
    );
    expect(row.legal_move_ids).toEqual(row.legal_move_ids.toSorted((a, b) => a - b));
    expect([move(row.best_move_id), row.value, row.weight, row.split, row.player_elo]).toEqual([
      source.best_move,
      source.root_value,
      source.sample_weight,
      source.split,
      1500 + plan_index,
    ]);
  }
  expect(manifest).toMatchObject({
    license: 'cc0-1.0',
    parent: { manifest_sha256: hashOf(join(folder, 'manifest.json')) },
  });
  expect(cardOf(output)).toContain('path: "data/test-*.parquet"');
  await run(['verify', output]);
  await run(['verify', output, '--replay', 1], { code: 2 });
  expect((await run(['stats', output], { code: 2 })).stderr).toMatch(/holds an export/);
  await exporting(folder, output, { code: 2 });
  appendFileSync(join(output, 'vocab.json'), ' ');
  expect((await run(['verify', output], { code: 1 })).stdout).toMatch(/vocab.json is damaged/);
});

it('adds boards, scores, WDL, the played move and the outcome, each for the side to move', async () => {
  const lines = [
    'r3k2r/8/8/8/8/8/8/R3K2R b KQkq - 29 40,O-O,0-1',
    '4k3/1P6/8/8/8/8/8/4K3 w - - 57 90,b8=N,½-½',
    '4k3/8/8/8/3pP3/8/8/4K3 b - e3 0 9,dxe3,1-0',
    '6k1/5ppp/8/8/8/8/8/R3K3 w - - 0 1,,1-0',
    `${MATED},,*`,
  ];
  const games = newFile('games.csv', ['fen,played_move,result,board', ...lines.map((line) => `${line},mine`)]);
  const source = await label(games, [
    ...QUICK,
    '--prefer-mates',
    '--cap-unsearched',
    '--multipv',
    2,
    '--splits',
    '1,0,0',
  ]);
  const [output, plain] = [newPath(), newPath()];
  const added = ['--with', 'outcome, Board,wdl', '--with', 'scores,played_move_id'];
  const { stderr } = await run(['export', source, '--vocab', 'lc0', '--output', output, ...added]);
  expect(stderr).toMatch(/column "board" is replaced/);
  const [rows, labelled] = [await exportedRows(output), await rowsOf(source)];
  const [tokens, lc0] = [JSON.parse(readFileSync(join(output, 'vocab.json'), 'utf8')), new Vocabulary('lc0')];
  expect(rows.map((row) => tokens[row.played_move_id])).toEqual(['e1h1', 'b7b8', 'd5e6', undefined, undefined]);
  expect(rows.map((row) => row.outcome)).toEqual([1, 0, -1, 1, null]);
  for (const [at, { fen, board, scores, probabilities, wdl }] of rows.entries()) {
    expect(Float32Array.from(Buffer.from(board, 'base64'), (byte) => byte / 100)).toEqual(
      ENCODINGS.board.encode(played([], fen)),
    );
    const weights = scores.map((q) => Math.exp(q / 0.12));
    const total = weights.reduce((a, b) => a + b, 0);
    expect(probabilities).toEqual(weights.map((weight) => expect.closeTo(weight / total, 5)));
    const given = labelled[at].root_wdl;
    expect(wdl).toEqual(given && [given.win, given.draw, given.loss].map((share) => Math.fround(share / 1000)));
  }
  for (const [at, { fen, legal_move_ids: ids, tactics, utilities }] of rows.entries()) {
    const game = played([], fen);
    const moves = ids.map((id) =>
      [...game.legalMoves.keys()].find((uci) => lc0.idsOfMoves(fen, [uci], false)[0] === id),
    );
    const inOrder = moves.map((uci) => game.legalMoves.get(uci));
    expect(tactics).toBe(Buffer.from(encodeTactics(game.chess, inOrder).buffer).toString('base64'));
    for (const move of labelled[at].teacher_moves.filter(({ searched }) => searched))
      expect(utilities[moves.indexOf(move.move_uci)]).toBeCloseTo(utilityOf(scoreOf(move)), 5);
  }
  expect(rows[3].wdl).toEqual([1, 0, 0]);
  expect(cardOf(output)).toContain('--with board,scores,wdl,played_move_id,outcome');
  await run(['verify', output]);

  await exporting(source, plain);
  expect(manifestOf(plain)).not.toHaveProperty('additions');
  expect((await exportedRows(plain))[0].board).toBe('mine');
});

it('refuses an addition that it cannot make, and leaves nothing', async () => {
  const numbered = await label(newFile('numbered.csv', ['fen,result', `${AWKWARD[0]},1`]));
  for (const [source, list, message] of [
    [folder, 'board,planes', /Choose among board, scores/],
    [folder, 'played_move_id', /has no played_move column/],
    [numbered, 'outcome', /row 0: result "1" is not 1-0.*leave outcome out of --with/],
  ]) {
    const output = newPath();
    const { stderr } = await run(['export', source, '--vocab', 'lc0', '--output', output, '--with', list], { code: 2 });
    expect([stderr, existsSync(output)]).toEqual([expect.stringMatching(message), false]);
  }
});

it('refuses a damaged dataset, and leaves nothing', async () => {
  const [copy, output] = [newPath(), newPath()];
  cpSync(folder, copy, { recursive: true });
  appendFileSync(join(copy, manifestOf(copy).shards[1].file), 'x');
  expect((await exporting(copy, output, { code: 2 })).stderr).toMatch(/is damaged/);
  expect(existsSync(output)).toBe(false);
});
