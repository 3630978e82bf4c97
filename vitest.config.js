import { defineConfig } from 'vitest/config';
import { QUICK_START } from './test/support/global-setup.ts';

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
    execArgv: QUICK_START,
    server: { deps: { external: [/\/dist\//] } },
    globalSetup: ['test/support/global-setup.ts'],
    setupFiles: ['test/support/seed.ts'],
  },
});
