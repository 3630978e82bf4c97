import { appendFileSync, cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseSquare } from 'chessops/util';
import fc from 'fast-check';
import { beforeAll, describe, expect, it } from 'vitest';
import { legalMoves } from '../src/chess/moves.js';
import { START_FEN, trustedPosition } from '../src/chess/position.js';
import { sha256 } from '../src/io/hash.js';
import { VOCABULARY_NAMES, Vocabulary } from '../src/players/vocabulary.js';
import {
  hashOf,
  label,
  manifestOf,
  newFile,
  newPath,
  QUICK,
  randomGame,
  rowsOf,
  run,
  tableOf,
} from './support/index.js';

const AWKWARD = [
  'r3k2r/1P4P1/8/8/8/8/1p4p1/R3K2R w KQkq - 0 1',
  'r3k2r/1P4P1/8/8/8/8/1p4p1/R3K2R b KQkq - 0 1',
  // Rooks that move as a castling king does, and one that moves as a promoting pawn does.
  '4r3/1R6/7k/8/8/K7/6r1/4R3 w - - 0 1',
  '4r3/1R6/7k/8/8/K7/6r1/4R3 b - - 0 1',
  '4k3/8/8/8/3pP3/8/8/4K3 b - e3 0 1',
];

/** The way back, as the manual describes it. */
function moveOf(name, token, fen, chess960 = false) {
  const mirrors = ['lc0', 'maia2', 'fastelo'].includes(name) && fen.includes(' b ');
  const uci = mirrors ? token.replace(/\d/g, (rank) => 9 - rank) : token;
  const { role } = trustedPosition(fen, chess960).chess.board.get(parseSquare(uci.slice(0, 2)));
  if (name !== 'lc0') return uci;
  if (role === 'pawn' && /[18]$/.test(uci)) return `${uci}n`;
  return role === 'king' && !chess960 ? uci.replace(/^e(.)h/, 'e$1g').replace(/^e(.)a/, 'e$1c') : uci;
}

describe('vocabularies', () => {
  it.each([
    ['chessbench', 1968, 317, '0c85cec259a31318'],
    ['philidor', 1971, 1034, 'f43be3bb70d329f6'],
    ['lc0', 1858, 322, '4a901f4985172549'],
    ['maia2', 1880, 311, '35df6667cd1fed17'],
    ['fastelo', 1880, 979, 'ed1858ac544ac371'],
  ])('%s is the published one', (name, size, e2e4, hash) => {
    const vocabulary = new Vocabulary(name);
    const { tokens } = vocabulary;
    expect([tokens.length, vocabulary.idOfMove(START_FEN, 'e2e4', false)]).toEqual([size, e2e4]);
    expect(sha256(tokens.join('\n')).slice(0, 16)).toBe(hash);
  });

  it.each(VOCABULARY_NAMES)('%s takes every legal move to its own id and back', (name) => {
    const vocabulary = new Vocabulary(name);
    function roundTrip(fen, chess960) {
      const moves = [...legalMoves(trustedPosition(fen, chess960)).keys()];
      const tokens = moves.map((uci) => vocabulary.tokens[vocabulary.idOfMove(fen, uci, chess960)]);
      expect(tokens.map((token) => moveOf(name, token, fen, chess960))).toEqual(moves);
    }
    for (const fen of AWKWARD) roundTrip(fen, false);
    for (const turn of 'wb') roundTrip(`1r2k1r1/8/8/8/8/8/8/1R2K1R1 ${turn} KQkq - 0 1`, true);
    fc.assert(
      fc.property(fc.nat(), (seed) => {
        for (const fen of randomGame(seed, 200).fens.filter((_, ply) => ply % 7 === 0)) roundTrip(fen, false);
      }),
      { numRuns: 5 },
    );
  });

  it("spells lc0's castling as king takes rook, but not a rook's move from e1", () => {
    const lc0 = new Vocabulary('lc0');
    const token = (fen, uci) => lc0.tokens[lc0.idOfMove(fen, uci, false)];
    expect([token(AWKWARD[1], 'e8c8'), token(AWKWARD[2], 'e1g1'), token(AWKWARD[1], 'b2a1n')]).toEqual([
      'e1a1',
      'e1g1',
      'b7a8',
    ]);
  });
});

describe('export', () => {
  const MATED = 'R5k1/5ppp/8/8/8/8/8/4K3 b - - 1 1';
  const plan = newFile('plan.csv', [
    'fen,split,player_elo,weight',
    ...[...AWKWARD, MATED].map((fen, n) => `${fen},${n % 3 ? 'train' : 'test'},${1500 + n},7`),
  ]);
  const exporting = (folder, output, options) => run(['export', folder, '--vocab', 'lc0', '--output', output], options);
  let folder;

  beforeAll(async () => {
    folder = await label(plan, [...QUICK, '--shard-rows', 3, '--license', 'cc0-1.0']);
  });

  it("keeps every row's policy, under a manifest that verify checks", async () => {
    const output = newPath();
    expect((await exporting(folder, output)).stderr).toMatch(/column "weight" is replaced/);
    const manifest = manifestOf(output);
    const tokens = JSON.parse(readFileSync(join(output, 'vocab.json'), 'utf8'));
    const exported = (await Promise.all(manifest.shards.map(({ file }) => tableOf(join(output, file))))).flat();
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
    expect(readFileSync(join(output, 'README.md'), 'utf8')).toContain('path: "data/test-*.parquet"');
    await run(['verify', output]);
    await run(['verify', output, '--replay', 1], { code: 2 });
    expect((await run(['stats', output], { code: 2 })).stderr).toMatch(/holds an export/);
    await exporting(folder, output, { code: 2 });
    appendFileSync(join(output, 'vocab.json'), ' ');
    expect((await run(['verify', output], { code: 1 })).stdout).toMatch(/vocab.json is damaged/);
  });

  it('refuses a damaged dataset, and leaves nothing', async () => {
    const [copy, output] = [newPath(), newPath()];
    cpSync(folder, copy, { recursive: true });
    appendFileSync(join(copy, manifestOf(copy).shards[1].file), 'x');
    expect((await exporting(copy, output, { code: 2 })).stderr).toMatch(/is damaged/);
    expect(existsSync(output)).toBe(false);
  });
});
