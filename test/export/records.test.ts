// The trainers' own formats, read back by their published layouts and with none of the code that writes them.

import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { beforeAll, describe, expect, it } from 'vitest';
import { LC0 } from '../../src/export/records/lc0.js';
import { BULLET, PLAIN } from '../../src/export/records/text.js';
import { ENCODINGS } from '../../src/players/model/encodings.js';
import { Vocabulary } from '../../src/players/vocabulary.js';
import { cardOf } from '../support/card.js';
import { collect, fixture, label, manifestOf, newFile, newPath, QUICK, rowsOf, run } from '../support/index.js';
import { played } from '../support/played.js';
import { CASES, specialMoves } from '../support/special-moves.js';
import { moveOf } from '../support/vocabulary.js';

const FOR_WHITE = { '1-0': 1, '0-1': -1, '1/2-1/2': 0 };
const sideOf = (fen) => (fen.includes(' w ') ? 1 : -1);
const outcomeOf = ({ fen, result }) => (result in FOR_WHITE ? sideOf(fen) * FOR_WHITE[result] + 0 : null);
let folder;
/** Those with a move, in the order of an export. */
let rows;

beforeAll(async () => {
  folder = await specialMoves();
  const all = (await rowsOf(folder))
    .map((row) => ({ ...CASES[row.plan_index], ...row }))
    .filter((row) => row.best_move);
  rows = ['train', 'test'].flatMap((split) => all.filter((row) => row.split === split));
  for (const { best, best_move } of rows) if (best) expect(best_move).toBe(best);
});

async function exported(format, ...flags) {
  const output = newPath();
  const result = await run(['export', folder, '--format', format, '--output', output, ...flags]);
  const manifest = manifestOf(output);
  return { ...result, output, manifest, files: manifest.shards.map(({ file }) => readFileSync(join(output, file))) };
}

const named = (records, name) => records.filter((_, at) => rows[at].name === name);

function lc0Records(bytes) {
  expect(bytes.length % 8356).toBe(0);
  return Array.from({ length: bytes.length / 8356 }, (_, number) => {
    const record = bytes.subarray(8356 * number, 8356 * (number + 1));
    const floats = (from, count) => Array.from({ length: count }, (_, at) => record.readFloatLE(from + 4 * at));
    const bits = [...record.subarray(7440, 8272)].flatMap((byte) =>
      [7, 6, 5, 4, 3, 2, 1, 0].map((bit) => (byte >> bit) & 1),
    );
    const [root_q, best_q, root_d, best_d, , , plies_left, result_q, result_d] = floats(8280, 9);
    return {
      head: [record.readUInt32LE(0), record.readUInt32LE(4), record[8278], plies_left, record.readFloatLE(8328)],
      policy: floats(8, 1858),
      planes: [...bits, ...[...record.subarray(8272, 8278), 0, 1].flatMap((value) => Array(64).fill(value))],
      root: [root_q, root_d],
      best: [best_q, best_d],
      result: [result_q, result_d],
      moves: [record.readUInt16LE(8344), record.readUInt16LE(8346)],
    };
  });
}

describe('lc0', () => {
  const { tokens } = new Vocabulary('lc0');
  let made;
  let records;

  beforeAll(async () => {
    made = await exported('lc0');
    records = made.files.flatMap((file) => lc0Records(gunzipSync(file)));
  });

  it('has the planes that an Lc0 network is given in play, and the policy and values of each row', () => {
    expect(records).toHaveLength(CASES.length - 2);
    for (const [at, { head, policy, planes, root, best, result, moves }] of records.entries()) {
      const { fen, history, teacher_moves, root_wdl, best_move, played_move } = rows[at];
      const move = (id) => moveOf('lc0', tokens[id], fen);
      expect(head).toEqual([6, 1, 0, 0, Number.NaN]);
      expect(planes.join('')).toBe(ENCODINGS.lc0.encode(history ? played(history) : played([], fen)).join(''));
      expect(Object.fromEntries(policy.flatMap((share, id) => (share === -1 ? [] : [[move(id), share]])))).toEqual(
        Object.fromEntries(teacher_moves.map((one) => [one.move_uci, one.policy_probability])),
      );
      expect(moves.map(move)).toEqual([played_move ?? best_move, best_move]);
      const expected = [(root_wdl.win - root_wdl.loss) / 1000, root_wdl.draw / 1000];
      expect([root, best]).toEqual(Array(2).fill(expected.map((value) => expect.closeTo(value, 2))));
      const outcome = outcomeOf(rows[at]);
      expect(result).toEqual(outcome === null ? best : [outcome, Number(outcome === 0)]);
    }
  });

  it.each([
    ['castles short', 'e1h1', [0, 1, 0, 0], 1],
    ['castles long', 'e1a1', [1, 0, 0, 0], 1],
    ['promotes to a knight', 'f7f8', [0, 0, 0, 0], 1],
    ['promotes to a queen', 'a7a8q', [0, 0, 0, 0], 1],
    ['is mated', 'a1b1', [0, 0, 0, 0], -1],
  ])('gives Black the record of White when the mover %s', (name, token, castling, q) => {
    const both = named(records, name);
    expect(both.map(({ planes }) => planes[108 * 64]).sort()).toEqual([0, 1]);
    expect(both[0].planes.slice(0, 108 * 64)).toEqual(both[1].planes.slice(0, 108 * 64));
    for (const { planes, policy, best } of both) {
      expect(planes.slice(5 * 64, 6 * 64).indexOf(1)).toBe(name.startsWith('castles') ? 4 : 0);
      expect([104, 105, 106, 107].map((plane) => planes[64 * plane])).toEqual(castling);
      expect(policy[tokens.indexOf(token)]).toBeGreaterThan(0);
      expect(best).toEqual([q, 0]);
    }
  });

  it('has a folder for each split, counts what it lacks, and is verified', async () => {
    const { output, manifest, stderr } = made;
    expect(manifest.shards.map(({ file }) => file).at(-1)).toBe('data/test/test-00000-of-00001.gz');
    expect(manifest).toMatchObject({
      format: 'lc0',
      rows: 21,
      left_out: { no_moves: 2 },
      unknown_results: 4,
      unknown_wdl: 0,
    });
    for (const text of [stderr, cardOf(output)]) expect(text).toMatch(/4 of 21 rows have no `result`.*expectation/);
    expect(manifest.unknown_history).toBe(0);
    const bare = await run(['export', fixture('dataset'), '--format', 'lc0', '--output', newPath()]);
    expect(bare.stderr).toMatch(/24 of 24 rows have no `history`.*--reuse/);
    await run(['verify', output]);
    writeFileSync(join(output, 'data/train/more.gz'), '');
    appendFileSync(join(output, manifest.shards[0].file), 'x');
    expect((await run(['verify', output], { code: 1 })).stdout).toMatch(
      /gz is damaged.*\n.*more.gz is not in the manifest/,
    );
  });

  it.each([
    [0, 'e2e3'],
    [1, 'a7a6'],
    [2, 'd4d5'],
    [10, 'e1e3'],
  ])('refuses a history whose move %i is replaced by %s', (ply, uci) => {
    const row = rows.find(({ history }) => history?.length === 11);
    const wrong = { ...row, history: row.history.with(ply, uci) };
    const best = { uci: row.best_move, score: { cp: 0 } };
    expect(LC0.pack({ row, best, outcome: 1, chess960: false }).ok).toBe(true);
    expect(LC0.pack({ row: wrong, best, outcome: 1, chess960: false }).reason).toMatch(/history/);
  });

  it('never gives the reader a negative chance', async () => {
    const shares = fc.tuple(fc.nat(1000), fc.nat(1000), fc.integer({ min: -1, max: 1 }));
    const examples = fc.sample(shares, 300).map(([a, b, error]) => {
      const root_wdl =
        error && a < 500
          ? null
          : { win: Math.min(a, b), draw: Math.max(0, Math.abs(a - b) + error), loss: 1000 - Math.max(a, b) };
      return {
        row: { ...rows[0], root_wdl },
        best: { uci: rows[0].best_move, score: { cp: 9 * (a - b) } },
        outcome: null,
      };
    });
    const bytes = await collect(
      LC0.encode([examples.map((example) => LC0.pack({ ...example, chess960: false }).value)]),
    );
    const record = gunzipSync(Buffer.concat(bytes));
    for (let at = 0; at < record.length; at += 8356) {
      const [q, d] = [record.readFloatLE(at + 8284), record.readFloatLE(at + 8292)];
      expect(Math.min(1 - d + q, d, 1 - d - q)).toBeGreaterThanOrEqual(0);
    }
  });
});

it("writes .plain from the mover's side, in internal units", async () => {
  const { files, manifest } = await exported('plain');
  const text = files.join('');
  const records = [...text.matchAll(/fen (.+)\nmove (\w+)\nscore (-?\d+)\nply (\d+)\nresult (-1|0|1)\ne\n/g)];
  expect(records.map(([whole]) => whole).join('')).toBe(text);
  expect(records.map(([, fen, move, , , result]) => [fen, move, Number(result)])).toEqual(
    rows.map((row) => [row.fen, row.best_move, outcomeOf(row) ?? 0]),
  );
  const fields = (name, ...places) =>
    named(records, name)
      .map((record) => places.map((at) => record[at]).join(' '))
      .sort();
  expect(fields('promotes to a knight', 2, 3)).toEqual(['f2f1n 31999', 'f7f8n 31999']);
  expect(fields('castles short', 3, 4)).toEqual(['31999 58', '31999 59']);
  expect(fields('castles long', 2)).toEqual(
    named(rows, 'castles long')
      .map((row) => row.best_move)
      .sort(),
  );
  for (const score of fields('is mated', 3)) expect(Number(score)).toBeLessThan(-31_900);
  for (const [at, { teacher_moves }] of rows.entries()) {
    const { score_cp } = teacher_moves[0];
    if (score_cp !== null) expect(Math.abs(records[at][3] - 3.61 * score_cp)).toBeLessThan(0.51);
  }
  expect(manifest).toMatchObject({ unknown_results: 4, splits: { train: { rows: 16 }, test: { rows: 5 } } });
});

it("writes bullet's text from White's side, and can leave out tactics", async () => {
  const linesOf = ({ files }) =>
    files
      .join('')
      .trimEnd()
      .split('\n')
      .map((line) => line.split(' | '));
  const records = linesOf(await exported('bullet'));
  expect(records.map(([fen, , result]) => [fen, result])).toEqual(
    rows.map(({ fen, result }) => [fen, { '1-0': '1.0', '0-1': '0.0' }[result] ?? '0.5']),
  );
  for (const [at, { fen, name, teacher_moves }] of rows.entries()) {
    const [score, { score_cp, mate_distance }] = [Number(records[at][1]), teacher_moves[0]];
    if (mate_distance === 1) expect(score).toBe(31_999 * sideOf(fen));
    else if (!mate_distance) expect(score).toBe(score_cp * sideOf(fen) + 0);
    if (name === 'is ahead') expect(score * sideOf(fen)).toBeGreaterThan(300);
    if (name === 'is mated') expect(score * sideOf(fen)).toBeLessThan(-31_900);
  }

  const quiet = await exported('bullet', '--skip-tactics');
  const kept = linesOf(quiet).map(([fen]) => rows.find((row) => row.fen === fen).name);
  expect(kept).toContain('is ahead');
  for (const name of ['takes the queen', 'is in check', 'is mated', 'castles short']) expect(kept).not.toContain(name);
  const { left_out } = quiet.manifest;
  expect(left_out).toMatchObject({ no_moves: 2, in_check: 2, mate_score: 10 });
  expect(kept.length + Object.values(left_out).reduce((sum, count) => sum + count)).toBe(CASES.length);
});

it('keeps any score in 16 bits, on its own side of 0, and below a mate', () => {
  const scoreOf = (format, score) => {
    const text = format.pack({ row: { fen: CASES[0].fen }, best: { uci: 'e1g1', score }, outcome: 1 }).value;
    return Number(/(?:score|\|) (\S+)/.exec(text)[1]);
  };
  fc.assert(
    fc.property(
      fc.constantFrom(PLAIN, BULLET),
      fc.integer(),
      fc.integer({ min: 1, max: 32_767 }),
      (format, cp, mate) => {
        const [plain, winning, losing] = [{ cp }, { mate }, { mate: -mate }].map((score) => scoreOf(format, score));
        expect(Math.sign(plain)).toBe(Math.sign(cp));
        expect(Math.abs(plain)).toBeLessThan(Math.min(winning, -losing));
        expect(Math.max(winning, -losing)).toBeLessThan(32_000);
      },
    ),
  );
});

it('refuses flags and data that a format cannot follow', async () => {
  const chess960 = await label(newFile('960.fen', ['1r2k3/8/8/8/8/8/8/1R2K3 w Bb - 0 1']), [...QUICK, '--chess960']);
  for (const [args, message] of [
    [[folder], /parquet needs --vocab/],
    [[folder, '--vocab', 'lc0', '--skip-tactics'], /not for --format parquet/],
    [[folder, '--format', 'lc0', '--vocab', 'maia2'], /Leave out --vocab/],
    [[folder, '--format', 'plain', '--with', 'wdl'], /Leave out --with/],
    [[chess960, '--format', 'plain'], /Chess960, which --format plain cannot hold/],
  ]) {
    const output = newPath();
    expect((await run(['export', ...args, '--output', output], { code: 2 })).stderr).toMatch(message);
    expect(existsSync(output)).toBe(false);
  }
});
