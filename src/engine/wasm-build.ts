// What `wasm-host.ts` knows about the inside of one build of the bundled engine, and the check that a file is that build.

import { closeSync, openSync, readFileSync, readSync } from 'node:fs';
import { statIfPresent } from '../io/files.js';
import { sha256 } from '../io/hash.js';

/** The minified names of its imports and exports. */
export const NAMES = { copy: 'i', sleep: 'k', write: 'p', memory: 'r' };
/** Tables of the network, by address and length, that the engine only ever copies whole: they can stay in the file. */
export const WEIGHTS = new Map([
  [37_788, 61_243_392],
  [62_073_005, 4_669_440],
]);

/** The names and addresses above are all in the launcher and the code, so the 99 MB of data need not be hashed. */
const BUILD = {
  launcherSha256: '72772f8bdd7353e4e24245d946bb831f56bcccf02fa16a779c1b92a6c00e5cc2',
  wasmBytes: 99_102_793,
  codeBytes: 579_871,
  codeSha256: 'cd2a2c628980e9b8f324f360f1b6b4cb6823c5e26a75230f64eafb18c04bb4d1',
};

export function isKnownWasmBuild(launcher: string, wasm: string): boolean {
  if (statIfPresent(wasm)?.size !== BUILD.wasmBytes) return false;
  const code = Buffer.alloc(BUILD.codeBytes);
  const descriptor = openSync(wasm, 'r');
  try {
    readSync(descriptor, code);
  } finally {
    closeSync(descriptor);
  }
  return sha256(code) === BUILD.codeSha256 && sha256(readFileSync(launcher)) === BUILD.launcherSha256;
}
