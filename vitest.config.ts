import { defineConfig } from 'vitest/config';

// The limits only end a hung test. No test waits on the clock for its result.
const limits = { testTimeout: 60_000, hookTimeout: 60_000, expect: { poll: { timeout: 30_000 } } };

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      { test: { ...limits, name: 'core', include: ['test/**/*.test.ts'], exclude: ['test/agents', 'test/package'] } },
      {
        test: {
          ...limits,
          name: 'shells',
          include: ['test/sessions/shell*.test.ts', 'test/base/process-readers.test.ts'],
          env: { EVERY_SHELL: '1' },
        },
      },
      { test: { ...limits, testTimeout: 120_000, name: 'agents', include: ['test/agents/*.test.ts'] } },
      { test: { name: 'package', include: ['test/package/*.test.ts'], testTimeout: 300_000 } },
    ],
  },
});
