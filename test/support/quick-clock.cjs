// Preloaded into the command and its threads, so that waits for a heartbeat or for an engine pass ten times as fast.
const timers = require('node:timers/promises');

const { setTimeout } = timers;
const { setInterval } = globalThis;
timers.setTimeout = (ms, ...rest) => setTimeout(ms / 10, ...rest);
globalThis.setInterval = (tick, ms, ...rest) => setInterval(tick, ms / 10, ...rest);

require('node:module').syncBuiltinESMExports();
