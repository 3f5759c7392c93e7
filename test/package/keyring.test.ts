import { spawn } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startKeyring } from '../../fixtures/keyring.ts';
import { PROJECT_ROOT, type Scratch } from '../../fixtures/scratch.ts';
import { findHome } from '../../src/base/home.ts';
import { packagePath } from '../../src/base/install.ts';
import { newUser, VALUE } from '../base/secrets-support.ts';
import { isAlive } from '../support.ts';

// Only built code knows where it is installed. The processes are real, and merely counted.
vi.mock('../../src/base/install.ts', () => ({ packagePath: vi.fn((path) => join(PROJECT_ROOT, path)) }));
vi.mock('node:child_process', async (original) => {
  const real = await original<typeof import('node:child_process')>();
  return { ...real, spawn: vi.fn(real.spawn) };
});
const spawned = vi.mocked(spawn);

async function keyringOf(scratch: Scratch) {
  const keyring = await startKeyring(scratch);
  onTestFinished(keyring.stop);
  return keyring;
}

test('a secret goes to the keyring and nowhere else, and is read once after a restart, with no caller', async () => {
  const { world, env, open, login, filesWithValue, doctor } = newUser();
  const keyring = await keyringOf(world.scratch);
  expect([await open().set('hook', 'old', env), await open().set('hook', VALUE, env)]).toEqual([
    'keychain',
    'keychain',
  ]);
  expect(JSON.stringify(spawned.mock.calls)).not.toContain('s3cret');
  expect(await doctor()).toMatchObject({ status: 'ok', detail: 'New secrets go to the keychain.' });
  expect([filesWithValue(), await keyring.count()]).toEqual([[], 1]);

  const secrets = open();
  spawned.mockClear();
  expect([await secrets.get('hook'), await secrets.get('hook')]).toEqual([VALUE, VALUE]);
  expect([spawned.mock.calls.length, login.mock.calls.length]).toEqual([1, 0]);
  await secrets.delete('hook');
  expect([await secrets.get('hook'), await keyring.count()]).toEqual([undefined, 0]);
});

test("neither another home nor a copy changes a home's secrets", async () => {
  const { world, env, home, open } = newUser();
  await keyringOf(world.scratch);
  await open().set('hook', VALUE, env);
  const copy = findHome({ MAESTRO_HOME: join(world.scratch.root, 'copy') });
  expect(await open(copy).get('hook')).toBeUndefined();
  cpSync(home.stateDir, copy.stateDir, { recursive: true });
  expect(await open(copy).get('hook')).toBe(VALUE);
  await open(copy).set('hook', 'changed', env);
  expect([await open().get('hook'), await open(copy).get('hook')]).toEqual([VALUE, 'changed']);
});

test('a locked keyring is an error for few processes, and after a reboot it is found and tidied', async () => {
  const { world, env, open, login } = newUser();
  const before = await keyringOf(world.scratch);
  for (const name of ['hook', 'gone']) await open().set(name, VALUE, env);
  await before.lock();

  const secrets = open();
  await secrets.delete('gone');
  expect(await secrets.set('meanwhile', VALUE, env)).toBe('file');
  spawned.mockClear();
  const refusal = /"hook" is in the keychain, .*locked/;
  await Promise.all(Array.from({ length: 50 }, () => expect(secrets.get('hook')).rejects.toThrow(refusal)));
  expect([spawned.mock.calls.length, login.mock.calls.length]).toEqual([1, 1]);

  await before.stop();
  const after = await keyringOf(world.scratch);
  login.mockResolvedValue(env);
  expect(await open().get('hook')).toBe(VALUE);
  expect(await after.count()).toBe(2);
  expect(await secrets.set('meanwhile', VALUE, env)).toBe('keychain');
  expect([await secrets.get('hook'), await after.count()]).toEqual([VALUE, 2]);
});

test('a keyring that hangs is given up on, and so is a keytar that is missing', async () => {
  const { world, env, open } = newUser();
  const keyring = await keyringOf(world.scratch);
  const alone = join(world.scratch.root, 'keychain.cjs');
  cpSync(packagePath('dist/keychain.cjs'), alone);
  vi.mocked(packagePath).mockReturnValueOnce(alone);
  expect(await open().keychainProblem(env)).toMatch(/keytar or libsecret is not installed/);

  process.kill(keyring.pid, 'SIGSTOP');
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const place = open().set('hook', VALUE, env);
  await vi.runAllTimersAsync();
  vi.useRealTimers();
  expect([await place, await open().get('hook')]).toEqual(['file', VALUE]);
  await expect.poll(() => isAlive(spawned.mock.results.at(-1)?.value.pid)).toBe(false);
});
