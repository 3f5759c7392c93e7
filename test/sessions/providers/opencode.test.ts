import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isMessageOf, messageIdOf } from '../../../src/sessions/providers/opencode/ids.ts';
import { modeOf, type Rule, verdictOn } from '../../../src/sessions/providers/opencode/modes.ts';
import { observe, stance } from '../../../src/sessions/providers/opencode/signals.ts';
import type { Entry, OpencodeEvent, OpencodeState, Reply } from '../../../src/sessions/providers/opencode/state.ts';
import type { Fact, Signal } from '../../../src/sessions/providers/provider.ts';
import { SEEDED } from '../../support.ts';

const TURN = '0b9f6c1e-52aa-4c0e-9d51-7e2f30a1c4d8';

/** Each signal meets the state as a new daemon would read it from disk. */
function machine(changes: Partial<OpencodeState> = {}) {
  let state: OpencodeState = {
    port: 1,
    spec: {},
    tui: 'ready',
    connected: true,
    shown: 'ses',
    followed: 'ses',
    seen: { id: '', at: 0 },
    ...changes,
  };
  const facts: Fact[] = [];
  const feed = (signal: Signal) => {
    const next = observe(JSON.parse(JSON.stringify(state)), signal);
    state = next.state;
    facts.push(...(next.facts ?? []));
  };
  const emit = (body: OpencodeEvent) => feed({ type: 'event', body });
  const read = (entries: Entry[], busy = false) =>
    emit({ type: 'reading', reading: { conversation: 'ses', busy, entries } });
  return { feed, emit, read, facts, stance: () => stance(state) };
}

const user = (at: number, id = `msg_${at}`, kind: 'prompt' | 'upkeep' | 'empty' = 'prompt'): Entry => ({
  id,
  at,
  kind,
  text: `prompt ${at}`,
  choice: {},
});

const reply = (at: number, parent: Entry, outcome?: Reply['outcome']): Reply => ({
  id: `msg_${at}`,
  at,
  kind: 'reply',
  parentId: parent.id,
  text: `reply ${at}`,
  completedAt: at,
  outcome,
});

const turns = fc.array(
  fc.record({
    toolCalls: fc.nat(2),
    steered: fc.boolean(),
    compacts: fc.boolean(),
    outcome: fc.constantFrom('completed', 'failed', 'interrupted'),
  }),
  { minLength: 1, maxLength: 5 },
);

test('each turn starts and ends once, whichever readings are missed or repeated', () => {
  fc.assert(
    fc.property(turns, fc.infiniteStream(fc.nat(2)), (plan, repeats) => {
      const opencode = machine();
      const entries: Entry[] = [];
      const expected: Fact[] = [];
      const offer = (now: Entry[], busy: boolean) => {
        for (let left = repeats.next().value; left > 0; left--) opencode.read([...now], busy);
      };
      let at = 0;
      const add = <Each extends Entry>(entry: Each): Each => {
        if (entry.kind === 'reply')
          offer([...entries, { ...entry, completedAt: undefined }], entry.outcome !== 'failed');
        entries.push(entry);
        offer(entries, true);
        return entry;
      };
      for (const { toolCalls, steered, compacts, outcome } of plan) {
        let asked = user(++at);
        offer([...entries, user(at, asked.id, 'empty')], false);
        offer([...entries, asked], false);
        add(asked);
        expected.push({ type: 'started', byItself: false }, { type: 'prompt', text: asked.text });
        for (let call = 0; call < toolCalls; call++) add(reply(++at, asked));
        if (steered) asked = add(user(++at));
        const { text } = add(reply(++at, asked, outcome));
        if (compacts && outcome === 'completed') {
          const upkeep = add(user(++at, undefined, 'upkeep'));
          add(reply(++at, upkeep, 'completed'));
        }
        offer(entries, false);
        expected.push({ type: 'ended', ending: { outcome, text } });
      }
      opencode.read(entries);
      expect(opencode.facts).toEqual(expected);
      expect(opencode.stance()).toMatchObject({ activity: 'idle', listening: true, awaits: undefined });
    }),
    SEEDED,
  );
});

test("a new daemon confirms a message that arrived and returns one that did not, and a person's is never its receipt", () => {
  fc.assert(
    fc.property(fc.boolean(), fc.boolean(), (arrived, typed) => {
      const opencode = machine();
      opencode.feed({ type: 'input', turnId: TURN });
      opencode.emit({ type: 'disconnected' });
      expect(opencode.stance()).toMatchObject({ activity: 'starting', listening: false });
      opencode.read([...(typed ? [user(1)] : []), ...(arrived ? [user(2, messageIdOf(TURN, 2))] : [])], true);
      opencode.emit({ type: 'connected', inherited: TURN });
      const receipts = opencode.facts.filter((fact) => fact.type === 'started' && !fact.byItself);
      expect(receipts).toHaveLength(arrived ? 1 : 0);
      expect(opencode.facts.filter(({ type }) => type === 'returned')).toHaveLength(arrived ? 0 : 1);
    }),
    SEEDED,
  );
});

test('a message that opencode never answers fails with its error, and not with the reply before', () => {
  const opencode = machine({ seen: { id: 'msg_1', at: 1 } });
  opencode.read([user(1), reply(2, user(1), 'completed'), user(3)]);
  opencode.emit({ type: 'error', text: 'Model not found' });
  expect(opencode.stance()).toMatchObject({ activity: 'working', awaits: { ms: expect.any(Number) } });
  opencode.feed({ type: 'overdue' });
  expect(opencode.facts.at(-1)).toEqual({ type: 'ended', ending: { outcome: 'failed', text: 'Model not found' } });
});

test('a turn is followed to its end when a person leaves its conversation, and takes no steer meanwhile', () => {
  const opencode = machine();
  opencode.read([user(1)], true);
  opencode.feed({ type: 'hook', body: {} });
  expect(opencode.stance()).toMatchObject({ activity: 'working', steerable: false });
  opencode.read([user(1), reply(2, user(1), 'completed')]);
  expect(opencode.facts.at(-1)).toMatchObject({ ending: { text: 'reply 2' } });
  expect(opencode.stance().listening).toBe(false);
  opencode.emit({ type: 'reading', reading: { busy: false, entries: [] } });
  expect(opencode.stance().listening).toBe(true);
});

test('in mode full, a request is a question only once it has outlasted the automatic approval', () => {
  const opencode = machine({ spec: { mode: 'full' } });
  opencode.emit({ type: 'dialog', dialog: { kind: 'permission', text: 'approve', ref: 'per_1' } });
  expect(opencode.stance()).toMatchObject({ dialog: undefined, listening: false });
  opencode.feed({ type: 'overdue' });
  expect(opencode.stance().dialog?.ref).toBe('per_1');
});

test("a message's id names its turn, and sorts among opencode's own by time", () => {
  const [time, theirs] = [1799062259254, 'msg_2e0778636001Muxx4pfGYUO3MY'];
  fc.assert(
    fc.property(fc.uuid(), fc.integer({ min: -1e9, max: 1e9 }), (turnId, offset) => {
      const id = messageIdOf(turnId, time + offset);
      expect([isMessageOf(turnId, id), isMessageOf(TURN, id), id.length]).toEqual([true, false, theirs.length]);
      expect(id > theirs).toBe(offset > 0);
    }),
    SEEDED,
  );
});

test("no rule of the user's makes maestro allow a command or a tool, or an edit in mode ask", () => {
  const rule = fc.record({
    permission: fc.constantFrom('*', 'bash', 'edit', 'db_*', 'webfetch'),
    pattern: fc.constantFrom('*', 'git *', 'x'),
    action: fc.constantFrom('allow', 'ask', 'deny'),
  });
  const ours = ['edit**', 'bash**'].map((permission): Rule => ({ permission, pattern: '*', action: 'ask' }));
  const request = fc.record({
    permission: fc.constantFrom('bash', 'edit', 'db_drop', 'webfetch'),
    patterns: fc.subarray(['git push', 'x', '*']),
  });
  fc.assert(
    fc.property(fc.array(rule), request, (theirs, asked) => {
      expect(verdictOn(asked, 'ask', [...theirs, ...ours], () => undefined)).not.toBe('allow');
      expect(modeOf([...theirs, ...ours], 'ask')).toBe('ask');
    }),
    SEEDED,
  );
});
