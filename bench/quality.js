// Label quality: how far each recipe's policy is from that of a far deeper search of every move.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { winChance } from '../dist/chess/score.js';
import { readRows } from '../dist/dataset/reader.js';
import { scoreOf, topMove } from '../dist/dataset/row.js';
import { readDatasetManifest } from '../dist/store/open.js';
import { run, shuffledPositions } from './support.js';

const RECIPES = { quiescence: [], static: ['--child-eval', 'static'], 'multipv all': ['--multipv', 'all'] };
const REFERENCE = ['--multipv', 'all', '--nodes', 400_000];

const winPoints = (move) => 100 * winChance(scoreOf(move));
const mean = (values) => Number((values.reduce((a, b) => a + b, 0) / values.length).toFixed(3));

function compare(moves, reference) {
  const own = new Map(moves.map((move) => [move.move_uci, move.policy_probability]));
  const best = Math.max(...reference.map(winPoints));
  const top = topMove(moves);
  const loss = best - winPoints(reference.find((move) => move.move_uci === top.move_uci));
  const kl = reference.reduce(
    (sum, { move_uci, policy_probability: p }) => sum + p * Math.log(p / own.get(move_uci)),
    0,
  );
  return {
    KL: kl,
    'top move loss': loss,
    'top move blunders %': 100 * (loss > 20),
    'top move unsearched %': 100 * !top.searched,
  };
}

export async function measureQuality({ engines, plan: source, qualityRows }, scratch) {
  const fens = (await shuffledPositions(source, Math.max(1000, qualityRows))).slice(0, qualityRows);
  const plan = join(scratch, 'quality.fen');
  writeFileSync(plan, fens.join('\n'));
  async function label(name, flags) {
    const folder = join(scratch, `quality ${name}`);
    await run(['--input-plan', plan, '--output', folder, '--splits', '1,0,0', ...flags]);
    const rows = [];
    for await (const batch of readRows(folder, await readDatasetManifest(folder)))
      rows.push(...batch.map((row) => row.teacher_moves));
    return rows.filter((moves) => moves.length);
  }
  const table = {};
  for (const [engine, stockfish] of Object.entries(engines)) {
    const reference = await label(engine, ['--stockfish', stockfish, ...REFERENCE]);
    for (const [recipe, flags] of Object.entries(RECIPES)) {
      const rows = await label(`${engine} ${recipe}`, ['--stockfish', stockfish, ...flags]);
      const results = rows.map((moves, index) => compare(moves, reference[index]));
      table[`${engine}, ${recipe}`] = Object.fromEntries(
        Object.keys(results[0]).map((key) => [key, mean(results.map((result) => result[key]))]),
      );
    }
  }
  return table;
}
