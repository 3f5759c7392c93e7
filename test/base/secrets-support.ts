import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import type { Json } from '../../fixtures/world.ts';
import { findHome } from '../../src/base/home.ts';
import { Secrets } from '../../src/base/secrets.ts';
import { newWorld } from '../support.ts';

export const VALUE = 's3cret "é" 🔑\nsecond line\n';

/** The store runs in the test's process, which for that time is the scratch user's. */
export function newUser() {
  const world = newWorld();
  const { env } = world.scratch;
  vi.stubEnv('HOME', env.HOME).stubEnv('XDG_RUNTIME_DIR', undefined);
  onTestFinished(() => void vi.unstubAllEnvs());
  const home = findHome(env);
  const login = vi.fn(async () => ({}));
  return {
    world,
    env,
    home,
    login,
    /** As after a restart of the daemon. */
    open: (other = home) => new Secrets(other, login),
    filesWithValue: () =>
      readdirSync(home.stateDir, { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map(({ parentPath, name }) => join(parentPath, name))
        .filter((path) => readFileSync(path, 'utf8').includes('s3cret')),
    async doctor() {
      const { stdout } = await world.cli(['doctor'], { env: { PATH: env.HOME } });
      return JSON.parse(stdout).checks.find(({ name }: Json) => name === 'secrets');
    },
  };
}
