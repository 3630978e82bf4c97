// Node 20 optimises WebAssembly seven times sooner than later versions do, which is a sixth of a short run's CPU.
// This must come before Parquet is loaded, and as late as can be: Node's own modules load slowly once a flag is set.

import { setFlagsFromString } from 'node:v8';

setFlagsFromString('--wasm-tiering-budget=13000000');
