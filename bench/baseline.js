// Comparisons with an earlier commit, which is built from this repository's history.

import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { inProject, middleBy, range, round } from './support.js';

/** Gives the path of that commit's command. */
export function buildCommit(commit, folder) {
  const archive = execFileSync('git', ['archive', commit], { cwd: inProject('.'), maxBuffer: Infinity });
  execFileSync('tar', ['-x'], { cwd: folder, input: archive });
  execFileSync('npm', ['ci', '--no-audit', '--no-fund'], { cwd: folder });
  return join(folder, 'bin/gen-policy.js');
}

/**
 * Runs `measure(bin)` with the baseline and with our own command in turn, since a machine's speed drifts.
 * All figures are of the repeat with the middle gain. `costOf` gives the figure that is compared.
 */
export async function compare({ baseline, repeats }, measure, costOf) {
  const pairs = [];
  for (let repeat = 0; repeat < repeats; repeat++) {
    const before = baseline && (await measure(baseline));
    const now = await measure();
    pairs.push({ before, now, gain: before && costOf(before) / costOf(now) });
  }
  const { before, now, gain } = middleBy(pairs, (pair) => pair.gain ?? costOf(pair.now));
  const gains = pairs.map((pair) => pair.gain);
  return {
    now: round(costOf(now), 2),
    ...(before && { baseline: round(costOf(before), 2), gain: round(gain), 'all gains': range(gains) }),
    'peak MB': Math.max(...pairs.map((pair) => pair.now.peakMb)),
  };
}
