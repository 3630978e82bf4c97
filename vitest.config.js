import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';
import { QUICK_START } from './test/support/global-setup.ts';

const SLOW = /sample|python|guides|crashes|large-input|faulty-engine|built-in-models|engine-change/;

/** Starts the slow files first, so that none is left to run alone at the end. */
class SlowFirst extends BaseSequencer {
  async sort(files) {
    const slow = (file) => Number(SLOW.test(file.moduleId.split('/test/').at(-1)));
    return (await super.sort(files)).sort((a, b) => slow(b) - slow(a));
  }
}

// Timeouts only catch hangs; speed is the benchmarks' business.
export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    testTimeout: 180_000,
    hookTimeout: 180_000,
    // More than the cores of a small machine, since many tests wait for a lock or a lease to lapse.
    maxWorkers: 3,
    // Files share their worker's modules, since loading Arrow anew for each would take longer than most tests.
    isolate: false,
    sequence: { sequencer: SlowFirst },
    execArgv: QUICK_START,
    server: { deps: { external: [/\/dist\//] } },
    globalSetup: ['test/support/global-setup.ts'],
    setupFiles: ['test/support/seed.ts'],
  },
});
