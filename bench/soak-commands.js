// Stops the other long commands at random moments, and demands the result of a clean run:
// `node bench/soak-commands.js GAMES.pgn [KILLS] [COMMAND...]`. The trainer needs PyTorch in `PYTHON`.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { sha256 } from '../dist/io/hash.js';
import { seededRandom } from '../dist/random.js';
import { inProject, round, run, withScratch } from './support.js';

const SIGNALS = ['SIGKILL', 'SIGHUP', 'SIGKILL', 'SIGTERM', 'SIGKILL', 'SIGINT'];
const CLI = [process.execPath, inProject('bin/gen-policy.js')];
const [games, wanted = 50, ...chosen] = process.argv.slice(2);
const random = seededRandom('soak');

/** The signal goes to the whole process group, as from a terminal or a scheduler. */
async function attempt([program, ...args], cache, signal, seconds) {
  const began = performance.now();
  const env = { ...process.env, XDG_CACHE_HOME: cache, PYTHONPATH: inProject('python'), _: undefined };
  const child = spawn(program, [...args.map(String), '--json'], { env, detached: true });
  const timer = signal && setTimeout(() => process.kill(-child.pid, signal), 1000 * seconds);
  child.on('exit', () => clearTimeout(timer));
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
  if (code && code !== 128 + constants.signals[signal]) throw new Error(stderr);
  return { code, stdout, stderr, seconds: (performance.now() - began) / 1000 };
}

/** The keys of the results in a journal, or the rounds in a PGN file. */
function savedIn(folder) {
  const entries = existsSync(folder) ? readdirSync(folder, { recursive: true, withFileTypes: true }) : [];
  const files = entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
  return files.flatMap((path) => readFileSync(path, 'latin1').match(/(?<=\[")[\da-f]{32}|\[Round "\d+/g) ?? []);
}

async function soak(command, output, folder) {
  const resultOf = ({ stdout }) => {
    const { seconds: _, estimated_seconds: __, ...figures } = JSON.parse(stdout);
    return JSON.stringify([figures, output && sha256(readFileSync(join(folder, output)))]);
  };
  const clean = await attempt(command, folder);
  const expected = resultOf(clean);
  const result = { kills: 0, runs: 0, identical: 0, savedThenLost: 0, savedTwice: 0, seconds: round(clean.seconds) };
  while (result.kills < wanted) {
    rmSync(folder, { recursive: true, force: true });
    for (let before = [], savedStep = 0; ; result.kills++) {
      const signal = result.kills < wanted ? SIGNALS[result.kills % SIGNALS.length] : undefined;
      const ended = await attempt(command, folder, signal, random() * 0.7 * clean.seconds);
      for (const [, event, digits] of ended.stderr.matchAll(/(from|Saved|Stopped at) step ([\d,]+)/g)) {
        const step = Number(digits.replaceAll(',', ''));
        if (event === 'from') result.savedThenLost += Math.max(0, savedStep - step);
        savedStep = step;
      }
      // A run that is killed after it has printed its result is complete.
      if (ended.code === 0 || (ended.stdout && !JSON.parse(ended.stdout).error)) {
        result.runs++;
        result.identical += resultOf(ended) === expected;
        break;
      }
      const saved = savedIn(folder);
      result.savedThenLost += before.filter((key) => !saved.includes(key)).length;
      result.savedTwice += saved.length - new Set(saved).size;
      before = saved;
    }
  }
  return result;
}

await withScratch(async (scratch) => {
  const [plan, dataset, data, folder] = ['plan.parquet', 'dataset', 'data', 'work'].map((name) => join(scratch, name));
  await run(['plan', games, '--max-games', 60, '--per-game', 5, '--output', plan]);
  await run(['--input-plan', plan, '--output', dataset, '--nodes', 1000, '--splits', '8,1,1']);
  await run(['export', dataset, '--vocab', 'lc0', '--with', 'board', '--output', data]);
  const trainer = [
    process.env.PYTHON ?? 'python3',
    '-m',
    'gen_policy',
    'board',
    data,
    '--size',
    'tiny',
    '--workers',
    1,
  ];
  const commands = {
    match: [
      [...CLI, 'match', 'bundled', 'random', '--nodes', 1000, '--games', 60, '--pgn', join(folder, 'a.pgn')],
      'a.pgn',
    ],
    rate: [[...CLI, 'rate', games, '--max-games', 12]],
    audit: [[...CLI, 'audit', dataset, '--nodes-per-move', 2000]],
    evaluate: [[...CLI, 'evaluate', dataset, '--split', 'all', '--engine', 'bundled', '--nodes', 20000]],
    train: [
      [...trainer, '--steps', 900, '--batch-size', 32, '--checkpoint-seconds', 1, '--output', folder],
      'model.onnx',
    ],
  };
  for (const name of chosen.length ? chosen : Object.keys(commands)) {
    const [command, output] = commands[name];
    rmSync(folder, { recursive: true, force: true });
    const result = await soak(command, output, folder);
    console.log(name, JSON.stringify(result));
    if (result.identical < result.runs || result.savedThenLost) process.exitCode = 1;
  }
});
