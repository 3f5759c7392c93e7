import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** These start first, so that no worker is left alone with one at the end. Vitest itself goes by a file's size. */
const SLOWEST = [
  /agents\/opencode|package\/install/,
  /agents\/(kimi|copilot|grok|claude|codex|versions)/,
  /sessions\/shell|cli\/attach|server\/(daemon|transports)/,
];

class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => [...SLOWEST, /./].findIndex((each) => each.test(moduleId));
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

// The limits only end a hung test. No test waits on the clock for its result.
const limits = { testTimeout: 60_000, hookTimeout: 60_000, expect: { poll: { timeout: 30_000 } } };

export default defineConfig({
  test: {
    maxWorkers: 2,
    sequence: { sequencer: SlowestFirst },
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
