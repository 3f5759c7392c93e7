import { appendFileSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { createScratch } from '../../../fixtures/scratch.ts';
import { makeFolder } from '../../../src/base/files.ts';
import { encode } from '../../../src/sessions/providers/grok/input.ts';
import { type GrokState, observe, stance } from '../../../src/sessions/providers/grok/signals.ts';
import type { Fact, Signal } from '../../../src/sessions/providers/provider.ts';
import { SEEDED } from '../../support.ts';

const scratch = createScratch();
afterAll(() => scratch.remove());

const START = 1000;

const line = (sessionUpdate: string, fields: object = {}, meta: object = {}) =>
  `${JSON.stringify({ params: { update: { sessionUpdate, ...fields }, _meta: { agentTimestampMs: START, ...meta } } })}\n`;
const prompt = (text: string, meta?: object) => line('user_message_chunk', { content: { text } }, meta);
const said = (text: string, streamStartMs = 2) => line('agent_message_chunk', { content: { text } }, { streamStartMs });
const over = (stop_reason = 'end_turn', meta?: object) =>
  line('turn_completed', { stop_reason, agent_result: 'broke' }, meta);
const call = (command: string) => line('tool_call', { toolCallId: command, title: 'shell', rawInput: { command } });

const hook = (hook_event_name: string, fields: object = {}, at = START): Signal => ({
  type: 'hook',
  body: { hook_event_name, sessionId: 'main', timestamp: new Date(at).toISOString(), ...fields },
});
const screen = (...rows: string[]): Signal => ({
  type: 'screen',
  screen: { rows, cursorRowSolid: rows[1] ?? '', cursorRow: 1, cursorColumn: 6, revision: 1 },
});
const COMPOSER = screen('  ╭──╮', '  │ ❯  │', '  ╰──╯');
const CARD = screen('  ┃  1 (○) Yes', '  ┃');
const ASKS = hook('Notification', { notificationType: 'permission_prompt' });

/** A Grok that is ready, and whose state is stored and read back after every signal. */
function readyGrok() {
  const store = mkdtempSync(join(scratch.root, 'store'));
  const folder = join(store, 'group/main');
  makeFolder(folder);
  let state: GrokState = { store, baseMode: 'ask' };
  const facts: Fact[] = [];
  const feed = (signal: Signal) => {
    const next = observe(state, signal);
    state = JSON.parse(JSON.stringify(next.state));
    facts.push(...(next.facts ?? []));
  };
  const append = (text: string | Buffer) => appendFileSync(join(folder, 'updates.jsonl'), text);
  const history = { agentTimestampMs: START - 1 };
  append(prompt('history', history) + over('end_turn', history));
  feed(hook('SessionStart'));
  feed({ type: 'tools-listed' });
  return {
    feed,
    append,
    folder,
    state: () => state,
    stance: () => stance(state),
    write(text: string | Buffer) {
      append(text);
      feed({ type: 'refresh' });
    },
    story: () =>
      facts.flatMap((fact): unknown[] =>
        fact.type === 'ended' ? [fact.ending] : fact.type === 'started' ? ['started'] : [],
      ),
  };
}

const turns = fc.array(
  fc.record({
    pieces: fc.array(fc.string({ unit: 'grapheme' }), { maxLength: 3 }),
    usesTool: fc.boolean(),
    reason: fc.constantFrom('end_turn', 'cancelled', 'error'),
  }),
  { maxLength: 4 },
);

test('each turn starts and ends once, with its own reply, wherever reads and stray signals cut the transcript', () => {
  const strays = fc.constantFrom<Signal>(
    { type: 'refresh' },
    { type: 'tools-listed' },
    hook('UserPromptSubmit'),
    COMPOSER,
    { type: 'overdue' },
  );
  fc.assert(
    fc.property(turns, fc.array(fc.tuple(fc.nat(400), strays)), (played, cuts) => {
      const grok = readyGrok();
      const texts = played.map(
        ({ pieces, usesTool, reason }) =>
          prompt('go') +
          (usesTool ? said('First,', 1) + call('ls') : '') +
          pieces.map((piece) => said(piece)).join('') +
          over(reason),
      );
      let rest = Buffer.from(texts.join(''));
      for (const [bytes, signal] of cuts) {
        grok.append(rest.subarray(0, bytes));
        rest = rest.subarray(bytes);
        grok.feed(signal);
        expect(grok.stance().listening).toBe(grok.story().at(-1) !== 'started');
      }
      grok.write(rest);
      const endings = played.map(({ pieces, reason }) => {
        if (reason === 'end_turn') return { outcome: 'completed', text: pieces.join('') };
        return reason === 'error' ? { outcome: 'failed', text: 'broke' } : { outcome: 'interrupted', text: '' };
      });
      expect(grok.story()).toEqual(endings.flatMap((ending) => ['started', ending]));
    }),
    { ...SEEDED, numRuns: 100 },
  );
});

test('a dialog is reported with its text in whichever order its hook, its records and its frame come', () => {
  fc.assert(
    fc.property(fc.shuffledSubarray([0, 1, 2, 3], { minLength: 4 }), (order) => {
      const grok = readyGrok();
      grok.write(prompt('go'));
      let frame = COMPOSER;
      const steps = [
        () => grok.feed(ASKS),
        () => grok.write(call('touch x')),
        () => writeFileSync(join(grok.folder, 'events.jsonl'), '{"type":"permission_requested"}\n'),
        () => {
          frame = CARD;
        },
      ];
      for (const index of order) {
        steps[index]?.();
        if (grok.stance().watches?.screen) grok.feed(frame);
        expect(grok.stance().listening).toBe(false);
        expect(grok.stance().dialog?.text).toBeOneOf([undefined, 'approve shell: touch x']);
      }
      expect(grok.stance().dialog).toMatchObject({ kind: 'permission' });
      grok.feed(COMPOSER);
      expect(grok.stance()).toMatchObject({ activity: 'working', dialog: undefined });
    }),
    { ...SEEDED, numRuns: 50 },
  );
});

test('the hook of a dialog that has already closed raises no question', () => {
  const grok = readyGrok();
  grok.write(prompt('go') + over('cancelled'));
  for (const signal of [ASKS, COMPOSER]) grok.feed(signal);
  expect(grok.stance().dialog).toBeUndefined();
  grok.feed({ type: 'overdue' });
  expect(grok.stance()).toMatchObject({ activity: 'idle', listening: true });
});

test('a turn that waits for a subagent ends with its first reply if the model is never woken', () => {
  const grok = readyGrok();
  grok.write(prompt('go') + line('subagent_spawned', { subagent_id: 's' }) + said('Launched.') + over());
  grok.feed({ type: 'overdue' });
  grok.write(line('subagent_finished', { subagent_id: 's' }));
  expect(grok.story()).toEqual(['started']);
  grok.feed({ type: 'overdue' });
  expect(grok.story()).toEqual(['started', { outcome: 'completed', text: 'Launched.' }]);
});

test('a turn whose end is never recorded fails when Grok says that it is idle, unless that was said before it', () => {
  const grok = readyGrok();
  grok.write(prompt('go', { agentTimestampMs: START + 10 }));
  grok.feed(hook('Notification', { notificationType: 'idle_prompt' }, START + 5));
  expect(grok.story()).toEqual(['started']);
  grok.feed(hook('Notification', { notificationType: 'idle_prompt' }, START + 20));
  expect(grok.story()).toMatchObject(['started', { outcome: 'failed' }]);
});

test('no text is typed so that it starts as a command or ends in an open mention', () => {
  const state = readyGrok().state();
  const word = fc.constantFrom('/', '!', ' ', '\n', '@', 'a', '\\', 'exit');
  fc.assert(
    fc.property(fc.array(word, { minLength: 1 }), (words) => {
      const typed = encode({ text: words.join('') }, state).slice('\x1b[200~'.length, -'\x1b[201~\r'.length);
      expect(typed).not.toMatch(/^\s*(\/|!\s|exit\s*$)|(@\S*|\\)$/);
    }),
    SEEDED,
  );
});
