import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { createScratch } from '../../../fixtures/scratch.ts';
import { changes, merged, OURS } from '../../../src/sessions/providers/kimi/settings.ts';
import { initialState, type KimiState, observe, stance } from '../../../src/sessions/providers/kimi/signals.ts';
import { wireAt } from '../../../src/sessions/providers/kimi/wire.ts';
import type { Fact, Signal } from '../../../src/sessions/providers/provider.ts';
import { SEEDED } from '../../support.ts';

const scratch = createScratch();
afterAll(() => scratch.remove());

const status = (state: string, fields = {}): Signal => ({ type: 'status', fields: { state, ...fields } });
const line = (record: object) => `${JSON.stringify({ ...record, time: 1 })}\n`;
const said = (stepUuid: string, text: string) =>
  line({ type: 'context.append_loop_event', event: { type: 'content.part', stepUuid, part: { type: 'text', text } } });

const ENDS = {
  completed: { report: 'done', outcome: 'completed' },
  cancelled: { report: 'idle', outcome: 'interrupted' },
  failed: { report: 'error', outcome: 'failed' },
};

const turnText = (reply: string, reason: string) =>
  line({ type: 'turn.prompt', origin: { kind: 'user' }, input: [] }) +
  said('a', 'Let me see.') +
  said('b', reply) +
  said('b', '!') +
  line({ type: 'turn.ended', reason, error: { message: 'it broke' } });

function restingKimi() {
  const path = join(scratch.root, 'wire.jsonl');
  writeFileSync(path, '');
  const wire = wireAt(path, 0);
  let state: KimiState = { ...initialState({ home: scratch.home, modes: wire.modes, wire }), phase: 'resting' };
  const facts: Fact[] = [];
  return {
    facts,
    stance: () => stance(state),
    write: (bytes: string | Buffer) => appendFileSync(path, bytes),
    feed(...signals: Signal[]) {
      for (const signal of signals) {
        const next = observe(state, signal);
        // As a new daemon would find it.
        state = JSON.parse(JSON.stringify(next.state));
        facts.push(...(next.facts ?? []).filter(({ type }) => type === 'started' || type === 'ended'));
      }
    },
  };
}

const turns = fc.array(
  fc.record({
    reply: fc.string({ unit: 'grapheme' }),
    reason: fc.constantFrom('completed', 'cancelled', 'failed'),
    cuts: fc.tuple(fc.nat(800), fc.nat(800)),
  }),
  { minLength: 1, maxLength: 4 },
);

test('each turn starts and ends once with its own reply, however far the wire is behind the status', () => {
  const property = fc.property(turns, (given) => {
    const kimi = restingKimi();
    for (const { reply, reason, cuts } of given) {
      const bytes = Buffer.from(turnText(reply, reason));
      const [first, second] = cuts.toSorted((a, b) => a - b).map((cut) => Math.min(cut, bytes.length - 1));
      kimi.feed({ type: 'input', turnId: 't' });
      kimi.write(bytes.subarray(0, first));
      kimi.feed(status('working'), { type: 'refresh' });
      kimi.write(bytes.subarray(first, second));
      kimi.feed(status(ENDS[reason].report));
      expect(kimi.stance()).toMatchObject({ activity: 'working', listening: false });
      kimi.write(bytes.subarray(second));
      kimi.feed({ type: 'refresh' });
      const text = { completed: `${reply}!`, cancelled: '', failed: 'it broke' }[reason];
      expect(kimi.facts.splice(0)).toEqual([
        { type: 'started', byItself: false },
        { type: 'ended', ending: { outcome: ENDS[reason].outcome, text } },
      ]);
      expect(kimi.stance().listening).toBe(true);
    }
  });
  fc.assert(property, SEEDED);
});

test('a replay against a wire that is already whole gives each turn once, and comes to rest', () => {
  const property = fc.property(turns, (given) => {
    const kimi = restingKimi();
    for (const { reply, reason } of given) kimi.write(turnText(reply, reason));
    kimi.feed(status('idle'));
    expect(kimi.facts).toEqual([]);
    kimi.feed({ type: 'input', turnId: 't' });
    for (const { reason } of given) kimi.feed(status('working'), status(ENDS[reason].report));
    expect(kimi.facts.map((fact) => (fact.type === 'ended' ? fact.ending.outcome : fact.type))).toEqual(
      given.flatMap(({ reason }) => ['started', ENDS[reason].outcome]),
    );
    kimi.facts.length = 0;
    if (kimi.stance().awaits) kimi.feed({ type: 'overdue' });
    expect(kimi.facts.filter(({ type }) => type === 'started')).toEqual([]);
    expect(kimi.stance().listening).toBe(true);
  });
  fc.assert(property, SEEDED);
});

test('a turn that never reaches the wire fails rather than giving the reply before', () => {
  const kimi = restingKimi();
  kimi.write(turnText('earlier', 'completed'));
  kimi.feed(status('working'), status('done'));
  kimi.facts.length = 0;
  kimi.feed({ type: 'input', turnId: 't' }, status('working'), status('done'), status('idle'), { type: 'overdue' });
  expect(kimi.facts).toMatchObject([{ type: 'started' }, { ending: { outcome: 'failed' } }]);
});

test('a dialog holds messages, and is described by the one request that is open, in any order of hooks', () => {
  const hook = (name: string, id: string): Signal => ({
    type: 'hook',
    body: { hook_event_name: name, id, tool_name: 'Bash', tool_input: { command: id } },
  });
  const blocked = status('blocked', { kind: 'permission', msg: 'Approval required' });
  const rest = [hook('PermissionResult', 'a'), hook('PermissionRequest', 'b'), blocked];
  const property = fc.property(fc.shuffledSubarray(rest, { minLength: 3 }), (order) => {
    const kimi = restingKimi();
    kimi.feed(status('working'), blocked, hook('PermissionRequest', 'a'), status('working'));
    for (const signal of order) {
      kimi.feed(signal);
      expect(kimi.stance().listening).toBe(false);
      expect(kimi.stance().dialog?.text).not.toBe('approve Bash: a');
    }
    expect(kimi.stance().dialog).toEqual({ kind: 'permission', text: 'approve Bash: b', ref: 'b' });
    kimi.feed(hook('PermissionRequest', 'c'));
    expect(kimi.stance().dialog?.text).toBe('');
  });
  fc.assert(property, SEEDED);
});

test('the changes to a settings file are what was added to it, and never what maestro put in', () => {
  const key = fc.constantFrom('a', 'b', 'c');
  const table = fc.dictionary(key, fc.dictionary(key, fc.nat(2), { minKeys: 1, noNullPrototype: true }));
  const property = fc.property(table, table, (before, added) => {
    const after = merged(before, added);
    const changed = changes({ ...before, hooks: [OURS] }, { ...after, hooks: [OURS, 'theirs'] });
    expect(merged(before, changed)).toEqual({ ...after, hooks: ['theirs'] });
    expect(changes(after, after)).toEqual({});
  });
  fc.assert(property, SEEDED);
});
