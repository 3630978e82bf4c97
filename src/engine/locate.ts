import { accessSync, constants } from 'node:fs';
import { createRequire } from 'node:module';
import { delimiter, dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { hasCode, InputError } from '../errors.js';
import { statIfPresent } from '../io/files.js';
import { compiledUrl } from '../io/package.js';
import { isKnownWasmBuild } from './wasm-build.js';

export interface EngineCommand {
  program: string;
  args: string[];
  /** The file that holds the engine's code. */
  binary: string;
  wasm: boolean;
  /** For messages: `bundled`, or a path. */
  source: string;
  /** What one process is expected to need, apart from its hash. */
  memoryMb: number;
  warning?: string;
}

/** An official download is not named `stockfish`, so it is not found by itself. */
export const DOWNLOAD_HINT =
  'from stockfishchess.org/download, and give its path, as in `--stockfish ./stockfish/stockfish-linux-x86-64-universal`';

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'EACCES', 'ENOTDIR', 'ELOOP')) return false;
    throw error;
  }
  return statIfPresent(path)?.isFile() === true;
}

function findOnPath(name: string): string | undefined {
  const names = process.platform === 'win32' ? [`${name}.exe`, `${name}.bat`, `${name}.cmd`, name] : [name];
  const folders = [...(process.env.PATH ?? '').split(delimiter), '/usr/games'];
  return (
    folders
      // npm puts the bundled package's own, slower, `stockfish` launcher on the PATH of its scripts.
      .filter((folder) => folder && !/node_modules[\\/]\.bin[\\/]?$/.test(folder))
      .flatMap((folder) => names.map((one) => resolve(folder, one)))
      .find(isExecutable)
  );
}

function script(path: string): EngineCommand {
  const wasmFile = path.replace(/\.[cm]?js$/, '.wasm');
  const wasm = statIfPresent(wasmFile) !== undefined;
  return { program: process.execPath, args: [path], binary: wasm ? wasmFile : path, wasm, source: path, memoryMb: 600 };
}

function native(path: string): EngineCommand {
  // The binary is mostly its network, which the process holds twice: as stored and unpacked.
  const memoryMb = Math.max(150, (3.4 * (statIfPresent(path)?.size ?? 0)) / 2 ** 20);
  return { program: path, args: [], binary: path, wasm: false, source: path, memoryMb };
}

function findBundledFolder(): string | undefined {
  try {
    return join(dirname(createRequire(import.meta.url).resolve('stockfish/package.json')), 'bin');
  } catch (error) {
    if (hasCode(error, 'MODULE_NOT_FOUND')) return undefined;
    throw error;
  }
}

export const hasBundledEngine = (): boolean => findBundledFolder() !== undefined;

/** The engine of the `stockfish` package: in our own host where that fits, else in the package's launcher. */
export function bundledEngine(threads: number, folder = findBundledFolder()): EngineCommand {
  if (folder === undefined) {
    throw new InputError(
      `the bundled Stockfish is not installed. Install again with optional dependencies, or get one ${DOWNLOAD_HINT}.`,
    );
  }
  const launcher = join(folder, threads > 1 ? 'stockfish-19.js' : 'stockfish-19-single.js');
  const packaged = { ...script(launcher), source: 'bundled' };
  if (threads > 1) return packaged;
  if (isKnownWasmBuild(launcher, packaged.binary)) {
    return { ...packaged, args: [fileURLToPath(compiledUrl('engine/wasm-host.js')), launcher], memoryMb: 320 };
  }
  const warning =
    `the Stockfish in ${folder} is not the build that gen-policy was made for, so it runs in its own launcher, ` +
    'with about twice the memory. Install gen-policy again to restore it.';
  return { ...packaged, warning };
}

export function installedStockfish(): EngineCommand | undefined {
  const found = findOnPath('stockfish');
  return found ? native(found) : undefined;
}

/** A script for Node, an executable file, or a program on the PATH. */
export function findEngine(name: string): EngineCommand | undefined {
  if (statIfPresent(name)?.isFile() && /\.[cm]?js$/.test(name)) return script(resolve(name));
  const found = isExecutable(name) ? resolve(name) : /[\\/]/.test(name) ? undefined : findOnPath(name);
  return found ? native(found) : undefined;
}

/** `wanted` is a path, a program on the PATH, or `bundled`. */
export function locateEngine(wanted: string, threads: number, origin = '--stockfish'): EngineCommand {
  if (wanted === 'bundled') return bundledEngine(threads);
  const command = findEngine(wanted);
  if (command) return command;
  const problem = statIfPresent(wanted)?.isFile()
    ? 'is not executable; run `chmod +x` on it'
    : 'is not a file; give the path of a Stockfish';
  throw new InputError(`${origin} ${wanted} ${problem}, or use \`bundled\`.`);
}
