import { expect, test } from 'vitest';
import { identityOf, type ProcessEntry } from '../../../src/base/process-table.ts';
import { ownersOf } from '../../../src/sessions/processes/owners.ts';
import { cpuBetween, Samples } from '../../../src/sessions/processes/samples.ts';

const entry = (pid: number, { mark, ...fields }: Partial<ProcessEntry> & { mark?: string } = {}): ProcessEntry => ({
  ...{ pid, parent: 1, group: pid, tty: undefined, start: 0, state: 'S', command: 'sleep' },
  ...{ cpuMs: 0, childrenCpuMs: 0, childrenFaults: 0, rssBytes: () => 0, variable: () => mark },
  ...fields,
});

const sample = (at: number, members: ProcessEntry[] = []) => ({
  at,
  entries: new Map(members.map((each) => [identityOf(each), each])),
  groups: new Map([['group', members]]),
});

test("a service that is still a session's child, all below it, and another home's processes have no owner", () => {
  const entries = [
    entry(2, { command: 'maestro-daemon' }),
    entry(3, { parent: 2, command: 'maestro-host' }),
    entry(4, { parent: 3, mark: 'ours:a' }),
    entry(5, { parent: 4, mark: 'ours:a', command: 'node /x/bin/maestro.js mcp' }),
    entry(6, { parent: 5, command: 'maestro-daemon' }),
    entry(7, { parent: 6, mark: 'ours:a', command: 'git merge' }),
    entry(8, { parent: 5, command: 'node /x/bin/service.js host' }),
    entry(9, { parent: 8 }),
    entry(10, { parent: 4, mark: 'theirs:b' }),
    entry(11, { parent: 10 }),
    entry(12, { parent: 4, mark: 'ours:a', command: 'node /app/bin/service.js daemon' }),
    entry(13, { parent: 14 }),
    entry(14, { parent: 13 }),
    entry(15, { start: 9 }),
  ];
  const programs = new Map([4, 15].map((pid) => [pid, 'a']));
  const owners = ownersOf(entries, {
    markPrefix: 'ours:',
    hostPid: 3,
    programs,
    keep: [],
    pursued: new Map([['15@0', 'a']]),
  });
  expect([...owners.keys()]).toEqual([4, 5, 12]);
});

test('a mark counts for an orphan, and not for a window that a running editor has opened with it', () => {
  const entries = [
    entry(2, { command: 'tini -s' }),
    entry(3, { parent: 2, command: 'maestro-host' }),
    entry(4, { command: '/usr/lib/systemd/systemd --user' }),
    entry(5, { command: 'editor' }),
    entry(6, { command: '', state: 'Z' }),
    ...[1, 2, 4, 5, 6].map((parent) => entry(10 + parent, { parent, mark: 'ours:a' })),
    entry(20, { parent: 15, mark: 'ours:a' }),
  ];
  const owners = ownersOf(entries, { markPrefix: 'ours:', hostPid: 3, programs: new Map(), keep: [] });
  expect([...owners.keys()]).toEqual([11, 12, 14, 16]);
});

test("a process on a container's terminal of the same number is not the session's", () => {
  const entries = [
    entry(4, { parent: 3, tty: '0', leader: 4 }),
    entry(5, { tty: '0', leader: 4 }),
    entry(6, { tty: '0', leader: 6 }),
    entry(7, { tty: '0', leader: 0 }),
    entry(8, { tty: '0' }),
  ];
  const owners = ownersOf(entries, { markPrefix: 'ours:', hostPid: 3, programs: new Map([[4, 'a']]), keep: [] });
  expect([...owners.keys()]).toEqual([4, 5, 8]);
});

test('CPU is summed over cores, and counts of a child that ended only what it used since the first sample', () => {
  const before = sample(0, [entry(1, { cpuMs: 500 }), entry(2, { cpuMs: 9000 })]);
  const busy = sample(1000, [entry(1, { cpuMs: 1500 }), entry(2, { cpuMs: 11_000 }), entry(3, { cpuMs: 120 })]);
  expect(cpuBetween(before, busy, 'group')).toEqual({ percent: 312, floor: false });
  const waited = sample(1000, [entry(1, { cpuMs: 500, childrenCpuMs: 9400, childrenFaults: 1 })]);
  expect(cpuBetween(before, waited, 'group')).toEqual({ percent: 40, floor: true });
  const reused = sample(1000, [entry(1, { cpuMs: 500 }), entry(2, { start: 1, cpuMs: 100 })]);
  expect(cpuBetween(before, reused, 'group')).toEqual({ percent: 10, floor: true });
});

test('calls in quick succession are compared with a sample that is neither too new nor too old', () => {
  const samples = new Samples();
  for (let at = 0; at <= 3000; at += 10) {
    samples.add(sample(at));
    const window = at - (samples.before(sample(at), 'group')?.at ?? at);
    expect(window).toBeGreaterThanOrEqual(Math.min(at, 250));
    expect(window).toBeLessThanOrEqual(500);
  }
  expect(samples.before(sample(60_000), 'group')).toBeUndefined();
});
