import { appendFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { createScratch } from '../../../fixtures/scratch.ts';
import { INITIAL, observe, stance } from '../../../src/sessions/providers/codex/signals.ts';
import type { Signal } from '../../../src/sessions/providers/provider.ts';

const line = (payload: object) => `${JSON.stringify({ type: 'event_msg', payload })}\n`;

function codexInATurn() {
  const scratch = createScratch();
  onTestFinished(() => scratch.remove());
  const earlier =
    line({ type: 'task_started' }) + line({ type: 'task_complete', last_agent_message: 'an earlier reply' });
  const path = scratch.write('rollout.jsonl', earlier + line({ type: 'task_started' }));
  let state = INITIAL;
  const feed = (signal: Signal) => {
    const next = observe(state, signal);
    state = next.state;
    return next.facts?.filter(({ type }) => type === 'ended');
  };
  const report = (name: string) => feed({ type: 'status', fields: { state: name } });
  report('idle');
  report('working');
  feed({ type: 'hook', body: { hook_event_name: 'SessionStart', session_id: 'c', transcript_path: path } });
  return { feed, report, write: (text: string) => appendFileSync(path, text), stance: () => stance(state), path };
}

test('a turn that is done before its reply is on disk waits for the whole line', () => {
  const codex = codexInATurn();
  const complete = line({ type: 'task_complete', last_agent_message: 'the reply' });
  codex.write(complete.slice(0, 40));
  expect(codex.report('done')).toEqual([]);
  expect(codex.stance()).toMatchObject({ activity: 'working', listening: false, watches: { file: codex.path } });
  codex.write(complete.slice(40));
  expect(codex.feed({ type: 'refresh' })).toMatchObject([{ ending: { outcome: 'completed', text: 'the reply' } }]);
});

test('a reply that never reaches the disk fails the turn rather than giving the one before', () => {
  const codex = codexInATurn();
  codex.report('done');
  expect(codex.feed({ type: 'overdue' })).toMatchObject([{ ending: { outcome: 'failed' } }]);
});

test('a reply on disk does not end the turn before the status does', () => {
  const codex = codexInATurn();
  codex.write(
    line({ type: 'item_completed', item: { type: 'Plan', text: 'the plan' } }) +
      line({ type: 'task_complete', last_agent_message: null }),
  );
  expect(codex.feed({ type: 'refresh' })).toEqual([]);
  expect(codex.report('done')).toMatchObject([{ ending: { text: 'the plan' } }]);
});
