import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import fc from 'fast-check';
import { chromium } from 'playwright-core';
import { beforeAll, describe, expect, it } from 'vitest';
import { scoreOrder } from '../src/chess/score.js';
import { BOOL, FLOAT32, INT32, listOf, STRING, structOf } from '../src/io/columns.js';
import { writeDurably } from '../src/io/durable.js';
import { encodeParquet } from '../src/io/parquet-write.js';
import { policyOf } from '../src/recipe/policy.js';
import { DEFAULT_RECIPE } from '../src/recipe/recipe.js';
import { shellWord } from '../src/text.js';
import {
  BIN,
  ENGINES,
  hashOf,
  label,
  manifestOf,
  newFile,
  newPath,
  positions,
  QUICK,
  rowsOf,
  run,
  runJson,
  shardHashes,
  tableOf,
} from './support/index.js';

import { ratedPlan } from './support/rated-plan.js';

const HOSTILE = '</script><img src=x onerror="document.title=1">';
const MATE = '6k1/5ppp/8/8/8/8/8/R3K3 w Q - 0 1';
const plan = newFile(
  'plan.jsonl',
  [MATE, ...positions(20), 'bad'].map((fen, n) =>
    JSON.stringify({ fen, source_game_id: n ? `g${n >> 1}` : HOSTILE, phase: n % 2 ? 'odd' : 'even' }),
  ),
);
const FLAGS = [...QUICK, '--skip-invalid', '--splits', '2,1,0', '--shard-rows', 8];
let folder;
let foreign;

beforeAll(async () => {
  folder = await label(plan, FLAGS);
  foreign = newPath();
  mkdirSync(foreign);
  const move = structOf({
    move_uci: STRING,
    score_cp: INT32,
    mate_distance: INT32,
    searched: BOOL,
    policy_probability: FLOAT32,
  });
  const moves = (...list) =>
    list.map(([move_uci, score_cp, mate_distance, searched, policy_probability]) => ({
      move_uci,
      score_cp,
      mate_distance,
      searched,
      policy_probability,
    }));
  const rows = [
    [MATE, moves(['a1a8', null, 1, true, 0.5], ['a1a2', 900, null, true, 0.5]), 'kept'],
    [MATE.replace('0 1', '5 9'), moves(['a1a2', 10, null, true, 0.25], ['a1a3', 500, null, false, 0.75]), 'too'],
  ];
  const layout = {
    columns: structOf({ fen: STRING, teacher_moves: listOf(move), own: STRING }).fields,
    metadata: {},
    cell: (row, column) => row[column],
  };
  for (const [at, name] of ['train-0', 'test-0'].entries())
    await writeDurably(join(foreign, `${name}.parquet`), encodeParquet(layout, [[rows[at]]]));
});

it('shows a fresh position just as the stored row', async () => {
  const fresh = (await run(['show', MATE, ...QUICK])).stdout;
  expect(fresh).toMatch(/8 {2}\. \. \. \. \. \. k \.[\s\S]*\* +Ra8# +a1a8 +#1 .*█/);
  expect((await run(['show', folder, '--row', 0])).stdout).toContain(fresh);
  expect(await runJson(['show', folder, '--row', 13])).toMatchObject({ plan_index: 13, phase: 'odd' });
  expect((await run(['show', folder, '--row', 21], { code: 2 })).stderr).toMatch(/rejected.jsonl/);
});

describe('stats', () => {
  it('agrees with the manifest', async () => {
    const { splits, summary } = manifestOf(folder);
    expect(await runJson(['stats', folder])).toMatchObject({
      rows: 21,
      splits,
      phases: { even: { rows: 11 }, odd: { rows: 10, games: 10 } },
      legal_moves: { mean: summary.legal_moves / 21 },
      best_move_not_top: { rows: summary.best_move_not_top },
    });
  });

  it("measures another tool's folder", async () => {
    const stats = await runJson(['stats', foreign]);
    expect(stats).toMatchObject({
      splits: { train: { rows: 1 }, test: { rows: 1 } },
      searched_moves: { min: 1, max: 2, mean: 1.5 },
      unsearched_probability: { mean: 0.375 },
      with_mate_score: { rows: 1 },
      unsearched_top_move: { rows: 1 },
      best_move_not_top: { rows: 1 },
      shared_positions: 1,
    });
    expect(stats.policy_entropy.max).toBeCloseTo(Math.LN2);
  });
});

describe('retarget', () => {
  async function retarget(source, ...flags) {
    const output = newPath();
    await run(['retarget', source, '--output', output, ...flags]);
    return output;
  }

  it('gives the bytes of labelling with the new settings, and names its parent', async () => {
    const settings = ['--temperature', 0.3, '--cp-scale', 400];
    const output = await retarget(folder, ...settings);
    expect(shardHashes(output)).toEqual(shardHashes(await label(plan, [...FLAGS, ...settings])));
    expect(manifestOf(output)).toMatchObject({
      rejected_rows: 1,
      parent: { manifest_sha256: hashOf(join(folder, 'manifest.json')) },
    });
    await run(['retarget', folder, '--output', output], { code: 2 });
  });

  it("records its repairs, so that verify, replay and the card's command all follow them", async () => {
    const output = await retarget(folder, '--cap-unsearched', '--prefer-mates');
    expect((await rowsOf(output))[0].teacher_moves[0].policy_probability).toBeGreaterThan(0.99);
    await run(['verify', output, '--replay', 3, '--stockfish', ENGINES[0]]);
    const command = /```sh\n([^`]*)```/.exec(readFileSync(join(output, 'README.md'), 'utf8'))[1];
    const script = command
      .replaceAll('gen-policy ', `${shellWord(process.execPath)} ${shellWord(BIN)} `)
      .replace('--stockfish stockfish', `--stockfish ${shellWord(ENGINES[0])}`);
    execFileSync('sh', ['-ec', script], { cwd: dirname(plan), stdio: 'pipe' });
    expect(shardHashes(join(dirname(plan), 'dataset'))).toEqual(shardHashes(output));
  });

  it("repairs another tool's folder, and keeps its other columns", async () => {
    const [row] = await tableOf(join(await retarget(foreign, '--cap-unsearched'), 'data/test-00000-of-00001.parquet'));
    expect([row.own, row.teacher_moves.map((move) => move.policy_probability)]).toEqual(['too', [0.5, 0.5]]);
  });

  it('orders mates by speed and above any score, and holds unsearched moves down', () => {
    const score = fc.oneof(
      fc.record({ cp: fc.integer({ min: -30_000, max: 30_000 }) }),
      fc.record({ mate: fc.integer({ min: -60, max: 60 }).filter(Boolean) }),
    );
    fc.assert(
      fc.property(score, score, (a, b) => {
        const [p, q] = policyOf(
          [a, b].map((score) => ({ score, searched: true })),
          { ...DEFAULT_RECIPE, prefer_mates: true },
        );
        if ('mate' in a || 'mate' in b) expect(Math.sign(p - q)).toBe(Math.sign(scoreOrder(a) - scoreOrder(b)));
        const [searched, unsearched] = policyOf(
          [
            { score: a, searched: true },
            { score: b, searched: false },
          ],
          { ...DEFAULT_RECIPE, cap_unsearched: true },
        );
        expect(unsearched).toBeLessThanOrEqual(searched);
      }),
    );
  });
});

it('writes a report that works offline and keeps text as text', async ({ skip }) => {
  const executablePath =
    process.env.CHROMIUM ||
    spawnSync('sh', ['-c', 'command -v chromium || command -v chromium-browser'], { encoding: 'utf8' }).stdout.trim();
  if (!executablePath) skip('no Chromium on the PATH; set CHROMIUM to one');
  const browser = await chromium.launch({ executablePath });
  try {
    const page = await browser.newPage();
    const troubles = [];
    page.on('pageerror', (error) => troubles.push(error.message));
    page.on('request', (request) => /^(file|data):/.test(request.url()) || troubles.push(request.url()));
    for (const source of [foreign, folder]) {
      const output = newPath('report.html');
      await run(['report', source, '--output', output]);
      await page.goto(pathToFileURL(output).href);
      await page.waitForSelector('cg-container line', { state: 'attached' });
    }
    expect(await page.textContent('#caption')).toContain(HOSTILE);
    expect([await page.locator('img').count(), await page.locator('cg-board piece').count()]).toEqual([0, 6]);
    expect(await page.locator('canvas').count()).toBeGreaterThanOrEqual(7);
    const topShare = async () => Number.parseFloat(await page.textContent('#moves td:nth-child(4)'));
    const stored = await topShare();
    await page.locator('#temperature').fill('-2');
    expect(await topShare()).toBeGreaterThan(stored);
    await page.click('#next');
    expect(await page.textContent('#fen')).toBe(positions(1)[0]);
    expect(await page.locator('#human-play canvas').count()).toBe(0);

    const [rated, output] = [await label(ratedPlan(), [...QUICK, '--multipv', 'all']), newPath('report.html')];
    await run(['report', rated, '--output', output]);
    await page.goto(pathToFileURL(output).href);
    await page.waitForSelector('#fitted-temperature canvas');
    expect(
      await page.evaluate("Chart.getChart(document.querySelector('#human-loss canvas')).data.datasets[0].data"),
    ).toEqual((await runJson(['calibrate', rated])).bands.map((band) => band.human_loss));
    expect(troubles).toEqual([]);
  } finally {
    await browser.close();
  }
});
