// npm run bench -- [--plan PLAN] [--seconds 30] [--repeats 3] [--quality-rows 100]. It reads /proc, so it needs Linux.

import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { usableResources } from '../dist/io/resources.js';
import { fractionOf } from '../dist/random.js';
import { locateEngine } from '../dist/uci/locate.js';
import { measureLimit } from './bare-engine.js';
import { measurePublished } from './published.js';
import { measureQuality } from './quality.js';
import { distinctPositions, hardware, median, run, SAMPLE, withScratch } from './support.js';

const defaults = { plan: SAMPLE, seconds: '30', repeats: '3', 'quality-rows': '100' };
const options = Object.fromEntries(
  Object.entries(defaults).map(([name, value]) => [name, { type: 'string', default: value }]),
);
const { values: flags } = parseArgs({ options });
const { cores } = await usableResources();
const found = locateEngine(undefined, 1);
const engines = { ...(!found.wasm && { native: found.program }), bundled: 'bundled' };

/** Shuffled, so that any beginning of the list is a fair sample of it. */
async function shuffledPositions(count) {
  const keyed = (await distinctPositions(flags.plan, count)).map((fen) => [fractionOf(fen), fen]);
  return keyed.sort((a, b) => a[0] - b[0]).map(([, fen]) => fen);
}

async function measureSpeed(stockfish, scratch) {
  const command = locateEngine(stockfish, 1);
  const { rate: roughLimit } = await measureLimit(command, (await shuffledPositions(1000)).slice(0, 50 * cores), cores);
  const fens = await shuffledPositions(Math.ceil(1.1 * roughLimit * flags.seconds));
  const [plan, output] = [join(scratch, 'speed.fen'), join(scratch, 'speed')];
  writeFileSync(plan, fens.join('\n'));
  const repeats = [];
  for (let repeat = 0; repeat < flags.repeats; repeat++) {
    rmSync(output, { recursive: true, force: true });
    const ours = await run(['--input-plan', plan, '--output', output, '--stockfish', stockfish]);
    const limit = await measureLimit(command, fens.slice(0, fens.length / 4), cores);
    const published = await measurePublished(locateEngine(stockfish, cores), fens, cores, scratch, flags.seconds / 10);
    repeats.push({
      rows: fens.length,
      seconds: ours.seconds,
      'rows/s': fens.length / ours.seconds,
      limit: limit.rate,
      '% of limit': (100 * fens.length) / ours.seconds / limit.rate,
      'CLI % of cores': (100 * ours.cpuSeconds) / ours.seconds / cores,
      published,
      'engine MB': limit.megabytes,
      'CLI MB': ours.peakMb,
    });
  }
  return Object.fromEntries(
    Object.keys(repeats[0]).map((key) => [key, Number(median(repeats.map((one) => one[key])).toFixed(1))]),
  );
}

await withScratch(async (scratch) => {
  console.log(hardware());
  const speeds = {};
  for (const [name, stockfish] of Number(flags.repeats) ? Object.entries(engines) : [])
    speeds[name] = await measureSpeed(stockfish, scratch);
  console.table(speeds);
  const rows = Number(flags['quality-rows']);
  if (rows)
    console.table(
      await measureQuality(engines, (await shuffledPositions(Math.max(1000, rows))).slice(0, rows), scratch),
    );
});
