// `evaluate` against the bare runtime: the same model on every core, with no position to read, encode or measure.

import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { PlayedGame } from '../dist/chess/played-game.js';
import { modelPath } from '../dist/players/model/built-in.js';
import { BATCH_POSITIONS } from '../dist/players/model/model.js';
import { encodeTactics } from '../dist/players/tactics/encode.js';
import { middleBy, range, round, run } from './support.js';

const BARE_MS = 10_000;
/** It has about as many legal moves as the average position. */
const TYPICAL = PlayedGame.standard().replay('e4 e5 Nf3 Nc6 Bc4 Nf6'.split(' ')).value;

async function bareThread(model) {
  const { env, InferenceSession, Tensor } = await import('onnxruntime-web');
  env.wasm.numThreads = 1;
  const session = await InferenceSession.create(readFileSync(modelPath(model)));
  const [{ name, type, shape }] = session.inputMetadata;
  const row = type === 'int8' ? encodeTactics(TYPICAL.chess, [...TYPICAL.legalMoves.values()]) : undefined;
  const dims = [BATCH_POSITIONS, ...(row ? [row.length] : shape.slice(1))];
  const size = { length: dims.reduce((a, b) => a * b) };
  const numbers = row
    ? Int8Array.from(size, (_, at) => row[at % row.length])
    : Float32Array.from(size, (_, at) => Number(at % 23 === 0));
  const feeds = { [name]: new Tensor(numbers, dims) };
  await session.run(feeds);
  const start = performance.now();
  let rows = 0;
  for (; performance.now() - start < BARE_MS; rows += BATCH_POSITIONS) await session.run(feeds);
  parentPort.postMessage((1000 * rows) / (performance.now() - start));
}

async function bareRate(model) {
  const rateOfThread = () =>
    new Promise((resolve, reject) => {
      new Worker(new URL(import.meta.url), { workerData: model }).on('message', resolve).on('error', reject);
    });
  const rates = await Promise.all(Array.from({ length: availableParallelism() }, rateOfThread));
  return rates.reduce((a, b) => a + b);
}

/** `model` takes tactics or planes. */
export async function measureEvaluating({ model, repeats, seconds }, scratch) {
  const [pgn, plan] = [join(scratch, 'games.pgn'), join(scratch, 'plan.parquet')];
  const rows = Math.round(seconds * (await bareRate(model)));
  await run(['match', 'random', 'random', '--games', 2 * Math.ceil(rows / 80), '--pgn', pgn]);
  await run(['plan', pgn, '--history', '--max-ply', 80, '--per-game', 'all', '--rows', rows, '--output', plan]);
  const results = [];
  for (let repeat = 0; repeat < repeats; repeat++) {
    const before = await bareRate(model);
    const { json, seconds: taken, peakMb } = await run(['evaluate', plan, '--model', model]);
    const bare = (before + (await bareRate(model))) / 2;
    results.push({ rate: json.rows / taken, bare, share: (100 * json.rows) / taken / bare, peakMb });
  }
  const { rate, bare, share, peakMb } = middleBy(results, (result) => result.share);
  const all = range(results.map((result) => result.share));
  return { evaluate: { rows, 'rows/s': round(rate), bare: round(bare), '%': round(share), all, 'peak MB': peakMb } };
}

if (!isMainThread) await bareThread(workerData);
