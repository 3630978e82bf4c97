import { spawn } from 'node:child_process';
import { createHash, randomUUID } from 'node:crypto';
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Chess } from 'chessops/chess';
import { makeSanAndPlay } from 'chessops/san';
import PQueue from 'p-queue';
import { expect, inject, vi } from 'vitest';
import { legalMoves } from '../../src/chess/moves.js';
import { makePositionFen } from '../../src/chess/position.js';
import { SILENT } from '../../src/context.js';
import { readBatches, rowsOf as rowsOfBatch } from '../../src/dataset/read.js';
import { installedStockfish } from '../../src/engine/locate.js';
import { inspectParquet, readParquet } from '../../src/io/table/parquet-read.js';
import { seededRandom } from '../../src/random.js';
import { QUICK_START } from './global-setup.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const BIN = join(ROOT, 'bin/gen-policy.js');
export const fixture = (name) => join(ROOT, 'test/fixtures/v1', name);
export const FAKE = ['--stockfish', join(ROOT, 'test/support/fake-engine.js')];
const NATIVE = installedStockfish()?.program;
export const ENGINES = NATIVE ? [NATIVE, 'bundled'] : ['bundled'];
/** A real engine, and settings that keep tests short. */
export const QUICK = ['--stockfish', ENGINES[0], '--nodes', '300', '--workers', '1'];
export const QUIET = { log: SILENT, signal: new AbortController().signal };

const scratch = inject('scratch');

export const newPath = (name = 'out') => join(mkdtempSync(join(scratch, 'case-')), name);

export function newFile(name, content) {
  const path = newPath(name);
  writeFileSync(path, Array.isArray(content) ? `${content.join('\n')}\n` : content);
  return path;
}

const environment = ({ fake = {}, env }) => ({
  _: undefined,
  npm_command: undefined,
  // So that no test goes on from another's unfinished work.
  XDG_CACHE_HOME: join(scratch, `cache-${randomUUID()}`),
  XDG_DATA_HOME: join(scratch, `data-${randomUUID()}`),
  FAKE: JSON.stringify(fake),
  ...env,
});

/** As `input`, it leaves standard input open. */
export const IDLE = Symbol('idle');

export const commandOf = (args) => [process.execPath, ...QUICK_START, BIN, ...args.map(String)];

/** Starts the command as a real process, for signals, standard input and preloads. `shell` runs before it, for limits. */
export function start(args, { input, cwd, shell, ...options } = {}) {
  const command = commandOf(args);
  const [program, ...rest] = shell ? ['sh', '-c', `${shell}; exec "$@"`, 'sh', ...command] : command;
  const child = spawn(program, rest, { cwd, env: { ...process.env, ...environment(options) } });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].on('data', (chunk) => (output[name] += chunk));
  if (input !== IDLE) child.stdin.end(input);
  const done = new Promise((resolve) => child.on('close', (code, signal) => resolve({ ...output, code, signal })));
  return { child, output, done };
}

async function runHere(args, options) {
  const { runCommandLine } = await import('../../dist/cli/main.js');
  const output = { stdout: '', stderr: '' };
  const [stdout, stderr] = ['stdout', 'stderr'].map(
    (name) =>
      new Writable({
        write(chunk, _, done) {
          output[name] += chunk;
          done();
        },
      }),
  );
  const cwd = process.cwd();
  for (const [name, value] of Object.entries(environment(options))) vi.stubEnv(name, value);
  process.chdir(options.cwd ?? cwd);
  try {
    const code = await runCommandLine({ args: args.map(String), stdout, stderr, onSignal: () => undefined });
    return { ...output, code };
  } finally {
    process.chdir(cwd);
    vi.unstubAllEnvs();
  }
}

/** Commands in this process share its environment and its folder, so they take turns. */
const turns = new PQueue({ concurrency: 1 });

/** Runs the command to its end, in this process if it can, and expects the exit `code`, or one of several, and no stack trace. */
export async function run(args, options = {}) {
  const needsProcess =
    options.input || options.shell || Object.keys(options.env ?? {}).some((name) => name.startsWith('NODE_'));
  const result = await (needsProcess ? start(args, options).done : turns.add(() => runHere(args, options)));
  expect(result.code, result.stderr + result.stdout).toBeOneOf([options.code ?? 0].flat());
  expect(result.stderr).not.toMatch(/\n\s+at /);
  return result;
}

export const runJson = async (args, options) => JSON.parse((await run([...args, '--json'], options)).stdout);

/** With one engine, unless the flags ask for more. Starting another would take longer than most of these runs. */
export async function label(plan, flags = QUICK, options = {}) {
  const folder = newPath();
  const workers = flags.includes('--workers') ? [] : ['--workers', 1];
  await run(['--input-plan', plan, '--output', folder, ...flags, ...workers], options);
  return folder;
}

export function copyOf(folder) {
  const copy = newPath();
  cpSync(folder, copy, { recursive: true });
  return copy;
}

/** Makes something once for all the test files of a worker. */
export function shared(make) {
  let made;
  return () => (made ??= make());
}

export async function collect(stream, into = []) {
  for await (const item of stream) into.push(item);
  return into;
}

export async function until(condition) {
  while (!(await condition())) await setTimeout(10);
}

export const manifestOf = (folder) => JSON.parse(readFileSync(join(folder, 'manifest.json'), 'utf8'));

/** The manifest holds every other file's hash. Only the version that wrote it may differ. */
export const manifestText = (folder) =>
  readFileSync(join(folder, 'manifest.json'), 'utf8').replace(/"version": "[^"]*"/, '"version": ""');

export function editManifest(folder, edit) {
  const manifest = manifestOf(folder);
  edit(manifest);
  writeFileSync(join(folder, 'manifest.json'), JSON.stringify(manifest));
}

export const hashOf = (path) => createHash('sha256').update(readFileSync(path)).digest('hex');

export const shardHashes = (folder) =>
  Object.fromEntries(readdirSync(join(folder, 'data')).map((name) => [name, hashOf(join(folder, 'data', name))]));

export function checkpointsIn(folder) {
  const place = join(folder, '.work/checkpoints');
  return existsSync(place)
    ? readdirSync(place)
        .sort()
        .map((name) => join(place, name))
    : [];
}

export const linesOf = (path) => (existsSync(path) ? readFileSync(path, 'utf8').split('\n').filter(Boolean) : []);

export async function rowsOf(folder) {
  const rows = [];
  for (const { file } of manifestOf(folder).shards)
    for await (const batch of readBatches(join(folder, file))) rows.push(...rowsOfBatch(batch));
  return rows.sort((a, b) => a.plan_index - b.plan_index);
}

export async function tableOf(path) {
  const { columns } = await inspectParquet(path);
  const rows = [];
  for await (const batch of readParquet(path)) {
    rows.push(
      ...batch[0].map((_, row) => Object.fromEntries(columns.map(({ name }, column) => [name, batch[column][row]]))),
    );
  }
  return rows;
}

export function randomGame(seed, plies) {
  const random = seededRandom(`game ${seed}`);
  const chess = Chess.default();
  const game = { sans: [], ucis: [], fens: [] };
  while (game.sans.length < plies && !chess.isEnd()) {
    const moves = [...legalMoves({ chess, chess960: false })];
    const [uci, move] = moves[Math.floor(random() * moves.length)];
    game.fens.push(makePositionFen(chess));
    game.ucis.push(uci);
    game.sans.push(makeSanAndPlay(chess, move));
  }
  return game;
}

/** Distinct positions, the same on every call. */
export function positions(count) {
  const fens = new Set();
  for (let seed = 0; fens.size < count; seed++) for (const fen of randomGame(seed, 26).fens.slice(6)) fens.add(fen);
  return [...fens].slice(0, count);
}

export function pgnOf(sans, tags = {}, note = () => '') {
  const head = Object.entries({ Event: 'Test', ...tags }).map(([name, value]) => `[${name} "${value}"]\n`);
  return `${head.join('')}\n${sans.map((san, ply) => `${ply % 2 ? '' : `${ply / 2 + 1}. `}${san}${note(ply)}`).join(' ')} *\n\n`;
}

/** As `manifestText`, without what releases before 0.3.0 did not write. A selection's hash covers those keys too. */
export function releasedManifestText(folder) {
  const { holdout: _, ...manifest } = JSON.parse(manifestText(folder));
  for (const key of ['excluded_game', 'excluded_history', 'player_in_two_splits'])
    delete manifest.selection?.left_out[key];
  if (manifest.selection) delete manifest.input_plan.sha256;
  return JSON.stringify(manifest, null, 2);
}
