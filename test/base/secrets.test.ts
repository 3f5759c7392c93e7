import { rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { newUser, VALUE } from './secrets-support.ts';

test('with no keychain a secret lies in one private file, until it is replaced or deleted', async () => {
  const { env, open, login, filesWithValue } = newUser();
  expect(await open().set('__proto__', VALUE, env)).toBe('file');
  const [file = '', ...others] = filesWithValue();
  expect([statSync(file).mode & 0o777, statSync(dirname(file)).mode & 0o777, others]).toEqual([0o600, 0o700, []]);

  const secrets = open();
  expect([await secrets.get('__proto__'), await secrets.get('other')]).toEqual([VALUE, undefined]);
  const autolaunch = { ...env, DBUS_SESSION_BUS_ADDRESS: 'autolaunch:' };
  await Promise.all([
    secrets.set('__proto__', '', autolaunch),
    secrets.set('../b', VALUE, env),
    secrets.delete('../b'),
  ]);
  for (const each of [secrets, open()])
    expect([await each.get('__proto__'), await each.get('../b')]).toEqual(['', undefined]);
  expect(filesWithValue()).toEqual([]);
  expect(login).not.toHaveBeenCalled();
});

test('a lost file is an error and not a missing secret, and doctor tells of it', async () => {
  const { env, open, filesWithValue, doctor } = newUser();
  await open().set('hook', VALUE, env);
  for (const file of filesWithValue()) rmSync(file);
  await expect(open().get('hook')).rejects.toMatchObject({ code: 'unreadable_state' });
  expect(await doctor()).toMatchObject({
    status: 'warn',
    detail: expect.stringMatching(/^1 of 1 stored cannot be read. New secrets go to private files in /),
    remedy: expect.stringContaining('"hook"'),
  });
});
