import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createScratch } from '../../fixtures/scratch.ts';
import { systemProcesses } from '../../src/base/processes.ts';
import { parseLsof, parsePs, psReader } from '../../src/base/ps-reader.ts';

/** The reader for macOS needs lsof, which "npm test" does without. */
const READERS = Object.entries({
  "the system's own reader": systemProcesses,
  ...(process.env.EVERY_SHELL && { 'the reader for macOS': psReader }),
});

test.each(READERS)('%s describes a real process, and knows it from a later one with its pid', async (_name, reader) => {
  const { root, remove } = createScratch();
  const cwd = join(root, 'wörk tree');
  mkdirSync(cwd);
  const server = createServer((socket) => socket.on('error', () => {})).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const script = `process.title; net.connect(${(server.address() as AddressInfo).port}, '127.0.0.1').resume()`;
  const env = { NOT_MARK: 'wrong', SPACED: 'a b', MARK: 'right' };
  const child = spawn(process.execPath, ['-e', script, 'MARK=argument'], { cwd, env, detached: true });
  onTestFinished(() => {
    child.kill();
    server.close();
    remove();
  });
  await once(server, 'connection');

  const pid = Number(child.pid);
  const found = reader.all().filter((entry) => entry.pid === pid);
  const [entry] = found;
  expect(entry).toMatchObject({ parent: process.pid, group: pid, tty: undefined });
  expect(entry?.command).toBe(`${process.execPath} -e ${script} MARK=argument`);
  expect([entry?.variable('MARK'), entry?.variable('ABSENT')]).toEqual(['right', undefined]);
  expect(entry?.rssBytes()).toBeGreaterThan(10 * 2 ** 20);
  expect(await reader.folders([pid])).toEqual(new Map([[pid, cwd]]));
  expect(await reader.clients([process.pid], [pid, process.ppid])).toEqual(new Map([[process.pid, [pid]]]));

  expect(reader.survivors(found)).toEqual(found);
  expect(reader.survivors(found.map((each) => ({ ...each, start: each.start - 1 })))).toEqual([]);
  child.kill();
  await once(child, 'exit');
  expect(reader.survivors(found)).toEqual([]);
  expect((await reader.folders([pid])).get(pid)).toBeFalsy();
});

test("output in the form of macOS's ps and lsof is read", () => {
  const table = [
    '    1     0     1 ??       Ss    13456 125:07.31 Fri Jan  1 08:00:02 2027     /sbin/launchd',
    '40211 40198 40211 ttys003  S+     2112   0:00.04 Mon Jan 11 14:03:59 2027     /Applications/My App.app/run --flag',
    '40212 40211 40211 ttys003  Z+        0   0:00.00 Mon Jan 11 14:04:00 2027     <defunct>',
  ].join('\n');
  const [launchd, app, ended] = parsePs(table, () => '40211 /Applications/My App.app/run --flag A=b c MARK=here\n');
  expect(launchd).toMatchObject({
    pid: 1,
    parent: 0,
    tty: undefined,
    cpuMs: 7_507_310,
    start: Date.UTC(2027, 0, 1, 8, 0, 2),
  });
  expect(app).toMatchObject({ tty: 'ttys003', state: 'S', cpuMs: 40, command: '/Applications/My App.app/run --flag' });
  expect([app?.variable('MARK'), launchd?.variable('MARK'), ended?.state]).toEqual(['here', undefined, 'Z']);
  expect(parseLsof('p7\nfcwd\nn/Users/me/w\\xc3\\xb6rk\np8\nf12\nn[::1]:5->[::1]:6\n')).toEqual([
    { pid: 7, name: '/Users/me/wörk' },
    { pid: 8, name: '[::1]:5->[::1]:6' },
  ]);
});
