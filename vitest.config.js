import { defineConfig } from 'vitest/config';

// Timeouts only catch hangs; speed is the benchmarks' business.
export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    testTimeout: 180_000,
    hookTimeout: 180_000,
    maxWorkers: 2,
    setupFiles: ['test/support/seed.ts'],
  },
});
