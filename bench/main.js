// npm run bench -- [labelling] [own-cpu] [reading] [select] [quality] [evaluating] [rating] [options].
// By default it runs all. It reads /proc, so it needs Linux.

import { parseArgs } from 'node:util';
import { installedStockfish } from '../dist/engine/locate.js';
import { buildCommit } from './baseline.js';
import { measureEvaluating } from './evaluate.js';
import { measureLabelling } from './label.js';
import { measureOwnCpu } from './own-cpu.js';
import { measureQuality } from './quality.js';
import { measureRating } from './rating.js';
import { measureReading, measureSelecting } from './read.js';
import { hardware, SAMPLE, withScratch } from './support.js';

const DEFAULTS = {
  plan: SAMPLE,
  repeats: '3',
  // Of each labelling run.
  seconds: '40',
  // Of the dataset that is read. The instant engine labels half as many.
  rows: '200000',
  'quality-rows': '300',
  model: 'board',
  // Of each simulated player, against each bot.
  games: '20',
  // A commit to compare with, such as the one before a change.
  baseline: '',
};
const SECTIONS = {
  labelling: measureLabelling,
  'own-cpu': measureOwnCpu,
  reading: measureReading,
  select: measureSelecting,
  quality: measureQuality,
  evaluating: measureEvaluating,
  rating: measureRating,
};

const { values: flags, positionals } = parseArgs({
  options: Object.fromEntries(
    Object.entries(DEFAULTS).map(([name, value]) => [name, { type: 'string', default: value }]),
  ),
  allowPositionals: true,
});
const unknown = positionals.find((name) => !Object.hasOwn(SECTIONS, name));
if (unknown) throw new Error(`there is no benchmark "${unknown}"; choose from ${Object.keys(SECTIONS).join(', ')}`);
const chosen = positionals.length ? positionals : Object.keys(SECTIONS);
const found = installedStockfish();

await withScratch(async (baselineFolder) => {
  const isCompared = flags.baseline && chosen.some((name) => ['own-cpu', 'reading', 'select'].includes(name));
  const settings = {
    plan: flags.plan,
    model: flags.model,
    games: Number(flags.games),
    repeats: Number(flags.repeats),
    seconds: Number(flags.seconds),
    rows: Number(flags.rows),
    qualityRows: Number(flags['quality-rows']),
    engines: { ...(found && { native: found.program }), bundled: 'bundled' },
    baseline: isCompared ? buildCommit(flags.baseline, baselineFolder) : undefined,
  };
  console.log(hardware());
  for (const name of chosen) {
    console.log(`\n${name}`);
    console.table(await withScratch((scratch) => SECTIONS[name](settings, scratch)));
  }
});
