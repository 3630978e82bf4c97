// Labelling with real engines, as a share of what the engines alone could do.

import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { locateEngine } from '../dist/engine/locate.js';
import { usableResources } from '../dist/io/resources.js';
import { measureLimit } from './bare-engine.js';
import { measurePublished } from './published.js';
import { middleBy, range, round, run, shuffledPositions } from './support.js';

const RECIPES = { default: { multipv: 8, nodes: 10_000 }, fast: { multipv: 1, nodes: 2000 } };

/** All figures are of the repeat with the middle share. */
async function measureRecipe({ plan: source, repeats, seconds }, stockfish, recipe, scratch) {
  const { cores } = await usableResources();
  const limitOn = (fens) => measureLimit(locateEngine(stockfish, 1), recipe, fens, cores);
  const rough = await limitOn((await shuffledPositions(source, 1000)).slice(0, 100 * cores));
  const fens = await shuffledPositions(source, Math.ceil(rough.rate * seconds));
  const [plan, output] = [join(scratch, 'speed.fen'), join(scratch, 'speed')];
  writeFileSync(plan, fens.join('\n'));
  const flags = ['--stockfish', stockfish, '--multipv', recipe.multipv, '--nodes', recipe.nodes];
  const quarter = Math.ceil(fens.length / 4);
  const results = [];
  for (let repeat = 0; repeat < repeats; repeat++) {
    rmSync(output, { recursive: true, force: true });
    // On both sides of the run, so that a drift in the machine's speed cancels out.
    const before = await limitOn(fens.slice(0, quarter));
    const ours = await run(['--input-plan', plan, '--output', output, ...flags]);
    const after = await limitOn(fens.slice(-quarter));
    const [rate, limit] = [fens.length / ours.seconds, 2 / (1 / before.rate + 1 / after.rate)];
    results.push({
      'rows/s': round(rate),
      limit: round(limit),
      '% of limit': round((100 * rate) / limit),
      'own % of cores': round((100 * ours.cpuSeconds) / ours.seconds / cores),
      'engine MB': Math.round(after.megabytes),
      'own MB': ours.peakMb,
    });
  }
  const shareOf = (result) => result['% of limit'];
  const published =
    recipe === RECIPES.default &&
    (await measurePublished(locateEngine(stockfish, cores), fens, cores, scratch, seconds / 5));
  return {
    ...middleBy(results, shareOf),
    'all shares': range(results.map(shareOf)),
    ...(published && { 'published rows/s': round(published) }),
  };
}

export async function measureLabelling(settings, scratch) {
  const table = {};
  for (const [engine, stockfish] of Object.entries(settings.engines)) {
    for (const [name, recipe] of Object.entries(RECIPES))
      table[`${engine}, ${name}`] = await measureRecipe(settings, stockfish, recipe, scratch);
  }
  return table;
}
