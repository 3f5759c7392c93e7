import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type Candidate, pick, STRATEGIES } from '../../src/sessions/accounts/strategies.ts';
import { limitReset } from '../../src/sessions/providers/codex/windows.ts';
import { newWorld, SEEDED } from '../support.ts';

const percent = fc.option(fc.integer({ min: 0, max: 99 }));
const candidate = fc.record({
  limited: fc.boolean(),
  resetsAt: fc.option(fc.integer({ min: 1, max: 9 })),
  fiveHour: percent,
  sevenDay: percent,
  silent: fc.boolean(),
  sessions: fc.nat(3),
  picked: fc.nat(5),
});
const candidates = fc
  .tuple(fc.array(candidate, { minLength: 1, maxLength: 6 }), fc.nat(6))
  .map(([all, active]): Candidate[] => all.map((each, index) => ({ ...each, active: index === active })));

test('no strategy picks a limited login while another has room, and with none, the one that is back first', () => {
  const holds = fc.property(fc.constantFrom(...STRATEGIES), candidates, (strategy, all) => {
    const open = all.filter(({ limited }) => !limited);
    const chosen = pick(strategy, all);
    if (strategy === 'ask' && open.length > 1) expect(chosen).toBeUndefined();
    else if (open.length > 0) expect(open).toContain(chosen);
    else expect(chosen?.resetsAt ?? Infinity).toBe(Math.min(...all.map(({ resetsAt }) => resetsAt ?? Infinity)));
  });
  fc.assert(holds, SEEDED);
});

test('each strategy keeps its promise', () => {
  const holds = fc.property(candidates, (all) => {
    const open = all.filter(({ limited }) => !limited);
    fc.pre(open.length > 0);
    expect(pick('useEvenly', all)?.sessions).toBe(Math.min(...open.map(({ sessions }) => sessions)));
    const start = all.findIndex(({ active }) => active);
    expect(pick('sequential', all)).toBe(all.find((each, index) => index >= start && !each.limited) ?? open[0]);
    for (const [strategy, window] of [
      ['mostAvailable5h', 'fiveHour'],
      ['mostAvailable7d', 'sevenDay'],
    ] as const) {
      const untried = open.filter((each) => each[window] === null && !each.silent);
      const known = open.flatMap((each) => each[window] ?? []);
      if (untried.length > 0) expect(untried).toContain(pick(strategy, all));
      else expect(pick(strategy, all)?.[window] ?? Infinity).toBe(Math.min(...known));
    }
    const round = (from: number) =>
      open.map((_each, index) => Object.assign(pick('rotate', all) ?? {}, { picked: from + index }));
    const first = round(10);
    expect(new Set(first)).toEqual(new Set(open));
    expect(round(20).map((each) => first.indexOf(each))).toEqual([...open.keys()]);
  });
  fc.assert(holds, SEEDED);
});

test("the end of a limit is read from Codex's words in its own time zone, and one long past is unknown", () => {
  const words = 'You’ve hit your usage limit. Try again at Mar 3rd, 2099 1:05 PM.';
  expect(limitReset(words, undefined, 'Asia/Tokyo')).toBe(Date.parse('2099-03-03T04:06:00Z'));
  expect(limitReset(words, undefined, 'JST-9')).toBe(Date.parse('2099-03-03T04:06:00Z'));
  expect(limitReset(words.replace('2099', '2001'), undefined, 'UTC')).toBeUndefined();
  expect(limitReset('Try again later.', undefined)).toBeUndefined();
  expect(limitReset(words, undefined, ':/no/such/zone')).toBeUndefined();
});

test('with no accounts nothing is known, agents only read, and bad input is refused by name', async () => {
  const world = newWorld();
  const mcp = await world.mcp('stdio', { toolsets: 'all' });
  expect(await mcp.call('accounts_list')).toEqual({ accounts: [] });
  expect((await mcp.call('accounts_usage', { provider: 'Codex' })).accounts).toMatchObject([
    { id: 'user', used5h: null, used7d: null, limited: false },
  ]);
  expect(await world.json(['accounts', 'capacity', '--provider', 'claude'])).toMatchObject([
    { hasRoom: true, accounts: 1, headroom5h: null },
  ]);
  for (const [name, input] of Object.entries({
    add: {},
    reauth: { id: 'a' },
    remove: { id: 'a' },
    rename: { id: 'a', nickname: 'b' },
    color: { id: 'a', hex: 'fff' },
    strategy: { strategy: 'rotate' },
    use: { id: 'user' },
    usage: { refresh: true },
    refresh: {},
    cancel_login: { sessionId: 'a' },
  }))
    await expect(mcp.call(`accounts_${name}`, input), name).rejects.toMatchObject({ code: 'forbidden' });

  for (const name of STRATEGIES)
    expect(await world.json(['accounts', 'strategy', name.toUpperCase()])).toEqual({ strategy: name });
  const refusal = async (line: string) => (await world.cli(line.split(' '))).stderr;
  expect(await refusal('accounts strategy best')).toContain('Choose from: useEvenly, mostAvailable5h');
  expect(await refusal('accounts add --provider grok')).toContain('grok has no accounts');
  expect(await refusal('open --account user')).toContain('shell has no accounts');
  expect(await refusal('accounts remove user')).toContain('your own login');
  expect(await refusal('accounts use work')).toContain('No account has the id or nickname "work"');
  expect(await refusal('accounts color work red')).toContain('expected a colour');
});
