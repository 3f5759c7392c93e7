import { appendFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { createScratch } from '../../../fixtures/scratch.ts';
import { conversationFrom } from '../../../src/sessions/providers/copilot/conversation.ts';
import { type CopilotState, observe, stance } from '../../../src/sessions/providers/copilot/signals.ts';
import type { Fact, Signal } from '../../../src/sessions/providers/provider.ts';
import { SEEDED } from '../../support.ts';

type Logged = [type: string, data?: object, agentId?: string];

const prompt: Logged[] = [['user.message', { content: 'go' }], ['assistant.turn_start']];
const reply = (content: string): Logged[] => [['assistant.message', { content }], ['assistant.turn_end']];
const stop = (output?: object): Logged[] => [
  ['hook.start', { hookType: 'agentStop' }],
  ['hook.end', { hookType: 'agentStop', output }],
];
const request = (requestId: string): Logged => [
  'permission.requested',
  { requestId, permissionRequest: { kind: 'shell', fullCommandText: `touch ${requestId}` } },
];

/** Each way that a turn can go, and what it comes to. */
const TURNS: ((text: string) => [Logged[], string, string])[] = [
  (text) => [[...prompt, ...reply(text), ...stop()], 'completed', text],
  (text) => [
    [...prompt, ...reply('no'), ...stop({ decision: 'block' }), ...prompt, ...reply(text), ...stop()],
    'completed',
    text,
  ],
  (text) => [[...prompt, ['assistant.turn_end'], ['session.error', { message: text }]], 'failed', text],
  () => [[...prompt, request('x'), ['abort'], ['permission.completed', { requestId: 'x' }]], 'interrupted', ''],
  (text) => [
    [
      ...prompt,
      ['subagent.started', {}, 'sub'],
      ...reply('launched'),
      ...stop(),
      ['assistant.message', { content: "the subagent's" }, 'sub'],
      ['subagent.completed', {}, 'sub'],
      ['assistant.turn_start'],
      ...reply(text),
      ...stop(),
    ],
    'completed',
    text,
  ],
  (text) => [
    [
      ['hook.end', { hookType: 'userPromptSubmitted', output: { handled: true } }],
      ['user.message', { content: 'go' }],
      ['assistant.message', { content: text }],
    ],
    'completed',
    text,
  ],
];

function composer(footer: string): Signal {
  const rows = ['────', '❯', '────', footer];
  return {
    type: 'screen',
    screen: { rows, cursorRowSolid: rows[1] ?? '', cursorRow: 1, cursorColumn: 2, revision: 0 },
  };
}

function copilots() {
  const scratch = createScratch();
  onTestFinished(() => scratch.remove());
  let count = 0;
  return () => {
    const logs = join(scratch.root, String(count++));
    let clock = 0;
    let state: CopilotState = {
      phase: 'ready',
      hasTools: true,
      trusted: true,
      narrowing: false,
      baseMode: 'ask',
      logs,
      conversation: conversationFrom('one', 0),
    };
    const facts: Fact[] = [];
    return {
      facts,
      stance: () => stance(state),
      endings: () => facts.flatMap((fact) => (fact.type === 'ended' ? [[fact.ending.outcome, fact.ending.text]] : [])),
      hook: (sessionId = 'one', name = 'prompt'): Signal => ({
        type: 'hook',
        name,
        body: { sessionId, timestamp: ++clock, trigger: 'manual' },
      }),
      lines: (events: Logged[]) =>
        events
          .map(
            ([type, data = {}, agentId]) =>
              `${JSON.stringify({ type, data, agentId, timestamp: new Date(++clock) })}\n`,
          )
          .join(''),
      write(text: string | Buffer, id = 'one') {
        mkdirSync(join(logs, id), { recursive: true });
        appendFileSync(join(logs, id, 'events.jsonl'), text);
      },
      feed(signal: Signal = { type: 'refresh' }) {
        const next = observe(state, signal);
        // As a new daemon would find it.
        state = JSON.parse(JSON.stringify(next.state));
        facts.push(...(next.facts ?? []));
      },
    };
  };
}

test('each turn ends once and as it should, however the log is cut and however late its hook comes', () => {
  const newCopilot = copilots();
  const turn = fc.record({
    course: fc.constantFrom(...TURNS),
    text: fc.string({ unit: 'grapheme' }),
    cuts: fc.array(fc.nat(1500), { maxLength: 4 }),
    hookAt: fc.nat(5),
  });
  const property = fc.property(fc.array(turn, { minLength: 1, maxLength: 4 }), (turns) => {
    const copilot = newCopilot();
    const expected: string[][] = [];
    for (const { course, text, cuts, hookAt } of turns) {
      const [events, ...ending] = course(text);
      const hook = copilot.hook();
      const bytes = Buffer.from(copilot.lines(events));
      const ends = [...cuts.toSorted((a, b) => a - b), Infinity];
      for (const [index, end] of ends.entries()) {
        if (index === hookAt) copilot.feed(hook);
        copilot.write(bytes.subarray(ends[index - 1], end));
        copilot.feed();
        if (index >= hookAt && copilot.endings().length === expected.length)
          expect(copilot.stance().listening).toBe(false);
      }
      if (hookAt >= ends.length) copilot.feed(hook);
      expected.push(ending);
      copilot.feed(composer(' ◎ Working'));
      expect(copilot.stance().listening).toBe(false);
      copilot.feed(composer(' Interactive'));
      expect(copilot.endings()).toEqual(expected);
      expect(copilot.stance()).toMatchObject({ activity: 'idle', listening: true });
    }
  });
  fc.assert(property, { ...SEEDED, numRuns: 100 });
});

test("another conversation's history gives its mode, and no turn or dialog", () => {
  const copilot = copilots()();
  const allowed: Logged = ['session.permissions_changed', { allowAllPermissionMode: 'on' }];
  copilot.write(copilot.lines([allowed, ...prompt, ...reply('old'), ...stop(), ...prompt, request('x')]), 'two');
  copilot.feed(copilot.hook('two'));
  expect(copilot.stance()).toMatchObject({ activity: 'working', dialog: undefined });
  copilot.write(copilot.lines([...prompt, ...reply('new'), ...stop()]), 'two');
  copilot.feed(composer(''));
  expect(copilot.endings()).toEqual([['completed', 'new']]);
  expect(copilot.facts.findLast(({ type }) => type === 'details')).toMatchObject({
    details: { conversationId: 'two', mode: 'full' },
  });
});

test('a compaction that reaches the log only with the first prompt does not end that turn', () => {
  const copilot = copilots()();
  const started = copilot.lines([['session.compaction_start', { trigger: 'manual' }]]);
  copilot.feed(copilot.hook('one', 'compact'));
  const failed = copilot.lines([['session.compaction_complete', { success: false, error: 'Nothing to compact.' }]]);
  copilot.feed(copilot.hook());
  copilot.write(started + failed + copilot.lines([...prompt, ...reply('hi'), ...stop()]));
  copilot.feed(composer(''));
  expect(copilot.endings()).toEqual([
    ['completed', ''],
    ['completed', 'hi'],
  ]);
});

test('of two open requests neither is named, since an answer might go to the other', () => {
  const copilot = copilots()();
  copilot.write(copilot.lines([...prompt, request('x'), request('y')]));
  copilot.feed();
  expect(copilot.stance().dialog).toMatchObject({ kind: 'permission', text: '' });
  copilot.write(copilot.lines([['permission.completed', { requestId: 'x' }]]));
  copilot.feed();
  expect(copilot.stance().dialog).toMatchObject({ text: 'approve shell: touch y', ref: 'y' });
});

test('after a trust dialog, it takes no message until its servers have been reloaded, or that is overdue', () => {
  const showing = (row: string): Signal => ({
    type: 'screen',
    screen: { rows: [row, '───', '❯', '───'], cursorRow: 2, cursorColumn: 2, cursorRowSolid: '❯', revision: 1 },
  });
  const launched: CopilotState = {
    phase: 'starting',
    hasTools: true,
    trusted: true,
    narrowing: false,
    baseMode: 'ask',
    logs: '/nowhere',
    conversation: conversationFrom('id', 0),
  };
  const listensAfter = (...signals: Signal[]) =>
    stance(signals.reduce((state, signal) => observe(state, signal).state, launched)).listening;
  const trusted = [showing('│ Confirm folder trust   │'), showing(''), showing('')];
  expect(listensAfter(showing(''))).toBe(true);
  expect(listensAfter(...trusted)).toBe(false);
  expect(listensAfter(...trusted, showing(' ● MCP Servers reloaded: 1 server connected'))).toBe(true);
  expect(listensAfter(...trusted, { type: 'overdue' })).toBe(true);
});
