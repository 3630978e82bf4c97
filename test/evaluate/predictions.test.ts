import { gzipSync } from 'node:zlib';
import { util } from 'apache-arrow';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { writeDurably } from '../../src/io/durable.js';
import { BOOL, cellValue, INT32, listOf, STRING, structOf } from '../../src/io/table/columns.js';
import { encodeParquet } from '../../src/io/table/parquet-write.js';
import { Vocabulary } from '../../src/players/vocabulary.js';
import { ENGINES, label, manifestOf, newFile, newPath, QUICK, rowsOf, run, runJson } from '../support/index.js';
import { played } from '../support/played.js';
import { MATE } from '../support/scored-folders.js';
import { wrapEngine } from '../support/wrap-engine.js';

const [OPEN, CASTLES] = ['d4 d5', 'e4 e5 Nf3 Nf6 Be2 Be7'].map((line) => played(line).position.fen);
const target = newFile('target.csv', ['fen,played_move', `${OPEN},c2c4`, `${CASTLES},e1g1`]);
const jsonLines = (...rows) =>
  newFile(
    'rows.jsonl',
    rows.map((row) => JSON.stringify(row)),
  );
const score = (file, of = target, ...flags) => runJson(['evaluate', of, '--predictions', file, ...flags]);
const refusal = async (file) => (await run(['evaluate', target, '--predictions', file], { code: 2 })).stderr;

const HALF = { kind: 'float', bits: 16 };
const DECIMAL = { kind: 'decimal', bits: 128, precision: 9, scale: 2 };
const half = util.float64ToUint16;

function decimal(number) {
  const hundredths = BigInt(Math.round(100 * number));
  return Buffer.from(BigInt64Array.of(hundredths, hundredths < 0 ? -1n : 0n).buffer).toString('base64');
}

async function parquet(fields, rows, path = newPath('rows.parquet')) {
  const layout = { columns: structOf(fields).fields, metadata: {}, cell: (row, at) => row[at] };
  await writeDurably(path, encodeParquet(layout, [rows]));
  return path;
}

describe('a file of predictions', () => {
  const RIGHT = {
    rows: 2,
    played_move_agreement: 1,
    played_move_log_likelihood: expect.closeTo(Math.log(0.75), 5),
    legal_top_move: 1,
    legal_probability: 1,
  };
  const long = [`${OPEN},c2c4,0.75`, `${CASTLES},O-O,0.75`, `${OPEN},a2a3,0.25`, `${CASTLES},a2a3,0.25`];
  const both = (make) => [make(OPEN, 'c2c4'), make(CASTLES, 'e1g1')];
  const masking = (key, mask, of = (p) => p) =>
    jsonLines(
      ...both((fen, move) => ({ fen, moves: ['a1a8', move, 'a2a3', 'h1h8'], [key]: [mask, of(0.75), of(0.25), mask] })),
    );

  it.each(
    Object.entries({
      'a row for each move, in any order': () => newFile('p.csv', ['fen,move,probability', ...long]),
      "a spreadsheet's, packed": () =>
        newFile(
          'p.csv.gz',
          gzipSync(
            ['\ufeffFEN;Move;Prob', ...long.map((row) => row.replaceAll(',', ';').replace('.', ','))].join('\r\n'),
          ),
        ),
      "pandas' lists": () =>
        newFile('p.csv', [
          ',fen,moves,probabilities',
          ...both((fen, move) => `0,${fen},"['${move}', 'a2a3']",[0.75 0.25]`),
        ]),
      "pandas' dictionaries": () =>
        newFile('p.csv', [
          'fen,policy',
          ...both((fen, move) => `${fen},"{'a2a3': np.float32(0.25), '${move}': np.float32(0.75)}"`),
        ]),
      'move_probs beside the played move': () =>
        jsonLines(...both((fen, move) => ({ fen, move: 'a2a3', move_probs: { a2a3: 0.25, [move]: 0.75 } }))),
      'castling in both spellings': () =>
        jsonLines(
          { fen: OPEN, policy: { c4: 0.75, a3: 0.25 } },
          { fen: CASTLES, policy: { e1g1: 0.5, e1h1: 0.25, a3: 0.25 } },
        ),
      'half floats': () =>
        parquet(
          { fen: STRING, moves: listOf(STRING), probabilities: listOf(HALF) },
          both((fen, move) => [fen, [move, 'a2a3'], [half(0.75), half(0.25)]]),
        ),
      decimals: () =>
        parquet({ fen: STRING, policy: structOf({ c4: DECIMAL, 'O-O': DECIMAL, a3: DECIMAL }) }, [
          [OPEN, { c4: decimal(0.75), a3: decimal(0.25) }],
          [CASTLES, { 'O-O': decimal(0.75), a3: decimal(0.25) }],
        ]),
      'a mask of probability 0': () => masking('probabilities', 0),
      "Lc0's mask of -1": () => masking('probabilities', -1),
      'a mask of null': () => masking('logits', null, Math.log),
      'a mask of minus infinity': () => masking('logits', '-inf', Math.log),
      'a mask of -1e9': () => masking('logits', -1e9, Math.log),
    }),
  )('is read as %s', async (_, make) => {
    expect(await score(await make())).toMatchObject(RIGHT);
  });

  it('takes logits that were multiplied by a mask', async () => {
    const vocabulary = new Vocabulary('lc0');
    const rows = both((fen, move) => {
      const [logits, legal] = [new Array(1858).fill(0), [...played([], fen).legalMoves.keys()]];
      for (const [at, id] of vocabulary.idsOfMoves(fen, legal, false).entries())
        logits[id] = legal[at] === move ? -1 : -9;
      return { fen, logits };
    });
    expect(await score(jsonLines(...rows), target, '--vocab', 'lc0')).toMatchObject({
      legal_top_move: 1,
      legal_probability: 1,
    });
  });

  it('takes moves with their numbers', async () => {
    const file = newFile('p.csv', ['fen,move', `${OPEN},2.c4`, `${CASTLES},4. 0-0`]);
    expect(await score(file)).toMatchObject({ played_move_agreement: 1, legal_top_move: 1 });
  });

  it('is refused if two columns could be the prediction, or none', async () => {
    expect(await refusal(jsonLines({ fen: OPEN, move: 'c2c4', output: { a2a3: 1 } }))).toMatch(
      /line 1: either "move" or "output"/,
    );
    expect(await refusal(jsonLines({ fen: OPEN, answer: 'c2c4' }))).toMatch(/has no "policy", .* or "move"/);
  });

  it("gives a position's predictions to its rows in turn, and warns of any left over", async () => {
    const twice = newFile('twice.csv', ['fen,played_move', `${OPEN},c2c4`, `${OPEN},g1f3`]);
    const file = jsonLines({ fen: OPEN, move: 'c2c4' }, { fen: OPEN, move: 'g1f3' });
    const { stdout, stderr } = await run(['evaluate', twice, '--predictions', file, '--json']);
    expect([JSON.parse(stdout).played_move_agreement, stderr]).toEqual([1, '']);
    expect((await run(['evaluate', target, '--predictions', file])).stderr).toMatch(/1 prediction went unused/);
  });
});

describe('a row without a legal answer', () => {
  // The alphabet's first move is the played and the solving one.
  const fen = OPEN;
  const first = [...played([], fen).legalMoves.keys()][0];
  const plan = newFile('plan.csv', ['fen,played_move,bm', `${fen},${first},${first}`]);

  it.each([{ move: 'h1h8' }, { move: null }, { move: '' }, { policy: {} }, { policy: { h1h8: 1, [first]: 0 } }])(
    'gets no credit for %j',
    async (answer) => {
      expect(await score(jsonLines({ fen, ...answer }), plan, '--worst', 1)).toMatchObject({
        rows: 1,
        unanswered_rows: 1,
        played_move_agreement: 0,
        solved: 0,
        legal_top_move: 0,
        worst: [{ move: '(none)' }],
      });
    },
  );

  it('is measured against labels as a forfeit, also among policies', async () => {
    const dataset = await label(newFile('plan.fen', [MATE, OPEN]));
    const file = jsonLines({ fen: MATE, move: null }, { fen: OPEN, policy: { c2c4: 1 } });
    const { worst, ...figures } = await score(file, dataset, '--split', 'all', '--worst', 1);
    expect(figures).not.toHaveProperty('kl_rows');
    expect(worst).toMatchObject([{ top_move_agreement: 0, top_move_loss: 100, expected_loss: 100, blunder_rate: 1 }]);
    expect(worst[0].kl).toBeGreaterThan(80);
  });
});

describe('half floats and decimals', () => {
  it('have the value that Arrow gives them', () => {
    fc.assert(
      fc.property(fc.nat(0xffff), fc.integer(), (bits, hundredths) => {
        expect(Number(cellValue(HALF, bits))).toBe(util.uint16ToFloat64(bits));
        expect(cellValue(DECIMAL, decimal(hundredths / 100))).toBe(hundredths / 100);
      }),
    );
  });

  it("give their values in a plan's ratings, a game's and a group's", async () => {
    const plan = await parquet({ fen: STRING, played_move: STRING, player_elo: HALF, rating: DECIMAL }, [
      [OPEN, 'c2c4', half(1500), decimal(900)],
    ]);
    const file = jsonLines({ fen: OPEN, move: 'c2c4' });
    const groupBy = async (column) => (await score(file, plan, '--by', column)).by.groups[0].group;
    expect([await groupBy('player_elo'), await groupBy('rating')]).toEqual(['1400-1599', '800-999']);
    const games = await parquet({ moves: STRING, white_elo: HALF, black_elo: DECIMAL }, [
      ['e4 e5', half(1500), decimal(1600)],
    ]);
    const flags = ['--min-elo', 1500, '--max-elo', 1600, '--output', newPath('plan.parquet')];
    expect((await runJson(['plan', games, ...flags])).games_kept).toBe(1);
  });

  it("give their values in another tool's labels, also after retarget", async () => {
    const [folder, output] = [newPath(''), newPath()];
    const move = structOf({
      move_uci: STRING,
      score_cp: HALF,
      mate_distance: INT32,
      searched: BOOL,
      policy_probability: HALF,
    });
    const moves = [...played([], OPEN).legalMoves.keys()].map((move_uci, at) => ({
      move_uci,
      score_cp: half(at ? -900 : 300),
      searched: true,
      policy_probability: half(at ? 0 : 1),
    }));
    await parquet({ fen: STRING, teacher_moves: listOf(move) }, [[OPEN, moves]], `${folder}/test.parquet`);
    await run(['retarget', folder, '--temperature', 0.05, '--output', output]);
    for (const labels of [folder, output]) {
      const result = await score(jsonLines({ fen: OPEN, policy: { a2a3: 0.5, a2a4: 0.5 } }), labels);
      expect(result).toMatchObject({ kl: expect.closeTo(Math.LN2, 4), expected_loss: expect.closeTo(35.8, 1) });
    }
  });
});

describe('suites and puzzles', () => {
  const epd = (fen, operations) => `${fen.split(' ', 4).join(' ')} ${operations}`;
  const answers = jsonLines({ fen: MATE, move: 'Ra8#' }, { fen: OPEN, move: 'Nf3' });

  it('takes a check sign apart from its move, and dm; and counts a mate that is none', async () => {
    const lines = [epd(MATE, 'bm Ra8 # ; id x'), epd(MATE, 'dm 1;'), epd(MATE, 'dm 3;'), epd(OPEN, 'bm #1;')];
    expect(await score(answers, newFile('s.epd', lines))).toMatchObject({
      rows: 2,
      solved: 1,
      skipped_rows: { no_answer: 2 },
    });
  });

  it.each(['c0 "c4=10, Nf3=7";', 'c7 "c4 Nf3"; c8 "10 7";', 'c0 "a note"; c8 "100 70"; c9 "c2c4 g1f3";'])(
    'gives the points of %s',
    async (operations) => {
      const suite = newFile('s.epd', [epd(OPEN, `bm c4; ${operations}`)]);
      expect(await score(answers, suite)).toMatchObject({ solved: 0, points: expect.closeTo(0.7, 6) });
    },
  );

  const before = '5k2/5ppp/8/8/8/8/8/R3K3 b Q - 0 1';
  const puzzles = newFile('puzzles.csv', [
    'FEN,Moves,Themes,kinds',
    `${before},"['f8g8', 'a1a8']",['mate' 'short'],"['a b', 'c']"`,
  ]);

  it('reads puzzles without ids, and lists as pandas writes them', async () => {
    const groupsBy = async (column) => (await score(answers, puzzles, '--by', column)).by.groups;
    expect(await groupsBy('Themes')).toMatchObject([{ group: 'mate', solved: 1 }, { group: 'short' }]);
    expect(await groupsBy('kinds')).toMatchObject([{ group: 'a b' }, { group: 'c' }]);
    const dataset = await label(puzzles);
    expect([(await rowsOf(dataset))[0].best_move, manifestOf(dataset).plan_reader]).toEqual(['a1a8', 3]);
    expect((await run(['--input-plan', puzzles, '--output', dataset, ...QUICK])).stdout).toMatch(/already complete/);
  });

  it('counts a puzzle as missed, even if the rest of its line has no predictions', async () => {
    const [fen, moves] = ['7k/8/8/8/8/8/8/RR5K b - - 0 1', 'h8g8 b1b7 g8f8 a1a8'];
    const file = jsonLines({ fen: played('h8g8', fen).position.fen, move: 'h1h2' });
    expect(await score(file, newFile('p.csv', ['PuzzleId,FEN,Moves', `a,${fen},${moves}`]))).toMatchObject({
      solved: 0,
    });
  });

  it('takes any white space from an engine, and a promotion in upper case', async () => {
    const engine = wrapEngine(ENGINES[0], 's/a7a8q/a7a8Q/g; s/ /\t /g; s/^/  /');
    const suite = newFile('s.epd', ['7k/P5pp/8/8/8/8/1r6/2K5 w - - bm a8=Q;']);
    const flags = ['--nodes', 2000, '--workers', 1];
    expect(await runJson(['evaluate', suite, '--engine', engine, ...flags])).toMatchObject({ solved: 1 });
    expect((await rowsOf(await label(suite, ['--stockfish', engine, ...flags])))[0].best_move).toBe('a7a8q');
  });
});
