import { spawn } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { after, legalMoves } from '../dist/chess/moves.js';
import { makePositionFen, trustedPosition } from '../dist/chess/position.js';
import { Plan } from '../dist/plan/plan.js';
import { fractionOf } from '../dist/random.js';

export const inProject = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
export const SAMPLE = inProject('plans/sample.parquet');
export const FAKE_ENGINE = inProject('test/support/fake-engine.js');
export const hardware = () => `${cpus().length} cores of ${cpus()[0].model.trim()}, Node ${process.version}`;
export const middleBy = (items, keyOf) => items.toSorted((a, b) => keyOf(a) - keyOf(b))[items.length >> 1];
export const round = (value, digits = 1) => Number(value.toFixed(digits));
export const range = (values) => `${round(Math.min(...values))}-${round(Math.max(...values))}`;

export async function withScratch(work) {
  const folder = mkdtempSync(join(tmpdir(), 'gen-policy-bench-'));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Seconds of CPU that a Linux process or thread has used. */
export function cpuSeconds(procPath) {
  const fields = readFileSync(`${procPath}/stat`, 'utf8').split(') ')[1].split(' ');
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

/** Starts the real command. `done` gives its time, and what it reports of its own memory and CPU. */
export function start(args, { env, bin = inProject('bin/gen-policy.js') } = {}) {
  const began = performance.now();
  const command = ['--import', new URL('usage.js', import.meta.url).href, bin, ...args.map(String)];
  const child = spawn(process.execPath, [...command, '--json'], {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
  });
  const texts = ['', '', '', ''];
  for (const stream of [1, 2, 3]) child.stdio[stream].on('data', (chunk) => (texts[stream] += chunk));
  const done = new Promise((resolve) => {
    child.on('close', (code) => {
      const seconds = (performance.now() - began) / 1000;
      resolve({
        code,
        seconds,
        stderr: texts[2],
        ...(code !== null && { json: JSON.parse(texts[1]), ...JSON.parse(texts[3]) }),
      });
    });
  });
  return { child, done };
}

export async function run(args, options) {
  const result = await start(args, options).done;
  if (result.code !== 0) throw new Error(`gen-policy ${args.join(' ')} failed:\n${result.stderr}`);
  return result;
}

/** Distinct positions: the plan's own, and then as many of their children as it takes. */
export async function distinctPositions(path, count) {
  const plan = await Plan.open(path, { chess960: false }, new AbortController().signal);
  const fens = new Set();
  for await (const batch of plan.read([{ first: 0, end: Math.min(plan.rows, 2 * count) }]))
    for (const { fen } of batch) if (fen) fens.add(fen);
  for (let round = 0; fens.size < count; round++) {
    for (const fen of [...fens]) {
      const position = trustedPosition(fen, false);
      const moves = [...legalMoves(position).values()];
      if (moves.length && fens.size < count)
        fens.add(makePositionFen(after(position.chess, moves[(fens.size + round) % moves.length])));
    }
  }
  return [...fens].slice(0, count);
}

/** Shuffled, so that any part of the list is a fair sample of it. */
export async function shuffledPositions(path, count) {
  const keyed = (await distinctPositions(path, count)).map((fen) => [fractionOf(fen), fen]);
  return keyed.sort((a, b) => a[0] - b[0]).map(([, fen]) => fen);
}
