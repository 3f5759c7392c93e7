import { expect, test } from 'vitest';
import { claude } from '../../../src/sessions/providers/claude/index.ts';
import type { Fact, Provider, Signal } from '../../../src/sessions/providers/provider.ts';
import { hostStance, observeHost } from '../../../src/sessions/providers/shell/guest.ts';
import type { ShellState } from '../../../src/sessions/providers/shell/signals.ts';

const REPORTS = {
  idle: { state: 'idle' },
  working: { state: 'working' },
  done: { state: 'done' },
  serving: { state: 'working', msg: '1 shell still running' },
  error: { state: 'error', msg: 'it broke' },
  signedOut: { state: 'blocked', kind: 'auth', msg: 'sign in' },
  permission: { state: 'blocked', kind: 'permission', msg: 'touch x' },
  question: { state: 'blocked', kind: 'question', msg: 'Which?' },
};

type Report = keyof typeof REPORTS;

const ENDINGS = {
  idle: { outcome: 'interrupted', text: '' },
  done: { outcome: 'completed', text: '' },
  serving: { outcome: 'completed', text: '' },
  error: { outcome: 'failed', text: 'it broke' },
  signedOut: { outcome: 'failed', text: 'sign in' },
};

const RESTS = Object.keys(ENDINGS) as (keyof typeof ENDINGS)[];

/** Claude Code in a shell, which last reported `rest` and has just been given a message. */
function messagedGuest(rest: Report) {
  const guest = { kind: 'claude', phase: 'idle' as const, dialogs: {}, confirmed: true };
  let state: ShellState = { phase: 'running', dialect: 'bash', scratch: '', guest };
  let last: Report | undefined;
  const facts: Fact[] = [];
  const signal = (given: Signal) => {
    const next = observeHost(state, given, [claude as Provider]);
    state = next.state;
    facts.push(...(next.facts ?? []).filter(({ type }) => type !== 'leftover'));
  };
  /** It reports only what differs from the frame before. */
  const draw = (report: Report) => {
    if (report !== last) signal({ type: 'status', fields: { app: 'claude-code', ...REPORTS[report] } });
    last = report;
  };
  const show = (...rows: string[]) => {
    const screen = { rows: [...rows, '───', '❯', '───'], cursorRow: rows.length + 1, cursorColumn: 2 };
    if (hostStance(state).awaits) signal({ type: 'overdue' });
    if (hostStance(state).watches?.screen)
      signal({ type: 'screen', screen: { ...screen, cursorRowSolid: '❯', revision: 1 } });
  };
  draw(rest);
  facts.length = 0;
  signal({ type: 'input', turnId: 'turn', text: 'the message' });
  return { draw, show, facts, stance: () => hostStance(state) };
}

const subsequences = ([first, ...others]: Report[]): Report[][] =>
  first ? subsequences(others).flatMap((rest) => [rest, [first, ...rest]]) : [[]];

test.each(RESTS)('after %s, a message is one turn with its outcome, whichever states fall between frames', (rest) => {
  for (const drawn of subsequences(['working', 'permission', 'working', 'question', 'working']))
    for (const end of RESTS) {
      // An interrupt before the first frame cannot be told from a message that was never taken.
      if (drawn.length === 0 && end === 'idle') continue;
      const { draw, show, facts, stance } = messagedGuest(rest);
      const story = [rest, ...drawn, end].join();
      for (const report of drawn) {
        draw(report);
        expect(facts, story).toEqual([{ type: 'started' }]);
        expect(stance().listening, story).toBe(false);
        expect(stance().dialog?.kind ?? 'working', story).toBe(report);
      }
      draw(end);
      show('❯ the message');
      expect(facts, story).toMatchObject([{ type: 'started' }, { type: 'ended', ending: ENDINGS[end] }]);
      expect(stance().listening, story).toBe(true);
    }
});

test.each(RESTS)('after %s, silence is no turn while the screen lacks the message', (rest) => {
  const { show, facts } = messagedGuest(rest);
  show('❯ an earlier one');
  expect(facts).toEqual([]);
});
