// Runs the bundled single-threaded Stockfish as a UCI process: `node wasm-host.js path/to/stockfish-19-single.js`.
// The package's own launcher keeps two spare copies of the 99 MB network, pauses searches for a timer,
// and writes each line apart. This host does none of that, at the price of not hearing `stop`.
// It fits one build only; see `wasm-build.ts`.

import { openSync, readSync } from 'node:fs';
import { createRequire } from 'node:module';
import { createInterface } from 'node:readline';
import { setFlagsFromString } from 'node:v8';
import { must } from '../errors.js';
import { NAMES, WEIGHTS } from './wasm-build.js';

interface Stockfish {
  ccall(name: 'command', returns: null, types: ['string'], args: [string]): void;
}

type Imports = { a: Record<string, (...args: number[]) => unknown> };

const DATA_SECTION = 11;

class ModuleFile {
  position = 0;
  private readonly descriptor: number;

  constructor(path: string) {
    this.descriptor = openSync(path, 'r');
  }

  readInto<Bytes extends Uint8Array>(bytes: Bytes): Bytes {
    this.position += readSync(this.descriptor, bytes, 0, bytes.length, this.position);
    return bytes;
  }

  /** Reads `count` LEB128 numbers. Opcodes below 128 read as numbers too. */
  numbers(count: number): number[] {
    const start = this.position;
    const bytes = this.readInto(Buffer.alloc(5 * count));
    const values: number[] = [];
    let used = 0;
    for (let value = 0, scale = 1; values.length < count; ) {
      const byte = bytes.readUInt8(used++);
      value += (byte & 127) * scale;
      scale *= 128;
      if (byte >= 128) continue;
      values.push(value);
      [value, scale] = [0, 1];
    }
    this.position = start + used;
    return values;
  }
}

interface Segment {
  address: number;
  length: number;
  /** In the file. */
  position: number;
}

/** Splits the module into its code and the places of its data, so that the data is never held twice. */
function parseModule(file: ModuleFile): { code: Uint8Array<ArrayBuffer>; segments: Segment[] } {
  let codeEnd = 8;
  for (;;) {
    file.position = codeEnd;
    const [id, size] = file.numbers(2);
    if (id === DATA_SECTION) break;
    codeEnd = file.position + must(size);
  }
  const segments = Array.from({ length: must(file.numbers(1)[0]) }, () => {
    // Each segment opens with: kind 0, i32.const, address, end, length.
    const [, , address = 0, , length = 0] = file.numbers(5);
    file.position += length;
    return { address, length, position: file.position - length };
  });
  file.position = 0;
  return { code: file.readInto(new Uint8Array(codeEnd)), segments };
}

function instantiate(path: string, imports: Imports): WebAssembly.Instance {
  const file = new ModuleFile(path);
  const { code, segments } = parseModule(file);
  const heap = (): Uint8Array => new Uint8Array((instance.exports[NAMES.memory] as WebAssembly.Memory).buffer);
  /** Reads the data that belongs at addresses `start` to `end` into memory at `target`. */
  function load(start: number, end: number, target: number): void {
    for (const { address, length, position } of segments) {
      const [from, to] = [Math.max(start, address), Math.min(end, address + length)];
      file.position = position + from - address;
      if (from < to) file.readInto(heap().subarray(target + from - start, target + to - start));
    }
  }
  const copy = must(imports.a[NAMES.copy]);
  imports.a[NAMES.copy] = (target = 0, start = 0, length = 0) => {
    if (WEIGHTS.get(start) !== length) return copy(target, start, length);
    heap().fill(0, target, target + length);
    return load(start, start + length, target);
  };
  const instance = new WebAssembly.Instance(new WebAssembly.Module(code), imports);
  let loaded = 0;
  for (const [start, length] of [...WEIGHTS, [Infinity, 0] as const]) {
    load(loaded, start, loaded);
    loaded = start + length;
  }
  return instance;
}

let output = '';

function collectOutput(memory: WebAssembly.Memory, [, vectors = 0, count = 0, writtenAt = 0]: number[]): number {
  const heap = Buffer.from(memory.buffer);
  const before = output.length;
  for (let at = vectors; at < vectors + 8 * count; at += 8) {
    const start = heap.readUInt32LE(at);
    output += heap.toString('latin1', start, start + heap.readUInt32LE(at + 4));
  }
  heap.writeUInt32LE(output.length - before, writtenAt);
  return 0;
}

function flush(): void {
  if (output) process.stdout.write(output, 'latin1');
  output = '';
}

// Optimised from the start: the engine is all hot code, and compiling it twice costs more than it saves.
setFlagsFromString('--no-liftoff');
// From Node 24, V8 inlines. That costs half a second at the start, and makes no search faster.
if (Number.parseInt(process.versions.node, 10) >= 24) setFlagsFromString('--no-wasm-inlining');
const script = must(process.argv[2]);
const makeFactory: () => (settings: object) => Promise<Stockfish> = createRequire(import.meta.url)(script);
const stockfish = await makeFactory()({
  arguments: [],
  instantiateWasm(imports: Imports, ready: (instance: WebAssembly.Instance) => void): WebAssembly.Exports {
    imports.a[NAMES.sleep] = () => undefined;
    imports.a[NAMES.write] = (...args) => collectOutput(instance.exports[NAMES.memory] as WebAssembly.Memory, args);
    const instance = instantiate(script.replace(/\.js$/, '.wasm'), imports);
    queueMicrotask(() => ready(instance));
    return instance.exports;
  },
});

createInterface({ input: process.stdin, terminal: false })
  .on('line', (line) => {
    if (line === 'quit') process.exit();
    try {
      stockfish.ccall('command', null, ['string'], [line]);
    } finally {
      flush();
    }
  })
  .on('close', () => process.exit());
