import fc from 'fast-check';
import { expect, test } from 'vitest';
import { encode } from '../../../src/sessions/providers/claude/input.ts';
import { isMaestroCall } from '../../../src/sessions/providers/claude/requests.ts';
import { INITIAL, observe, stance } from '../../../src/sessions/providers/claude/signals.ts';
import type { Fact, Signal } from '../../../src/sessions/providers/provider.ts';
import { SEEDED } from '../../support.ts';

const status = (state: string, fields = {}): Signal => ({ type: 'status', fields: { state, ...fields } });
const hook = (name: string, fields = {}): Signal => ({
  type: 'hook',
  body: { hook_event_name: name, prompt_id: 'p', ...fields },
});
const stop = (text: string, ...types: string[]) =>
  hook('Stop', { last_assistant_message: text, background_tasks: types.map((type) => ({ type, description: type })) });
const START = [hook('UserPromptSubmit'), status('working')];

function replay(signals: Signal[]) {
  let state = INITIAL;
  const facts: Fact[] = [];
  for (const signal of [status('idle'), { type: 'tools-listed' } as const, ...signals]) {
    const next = observe(state, signal);
    state = JSON.parse(JSON.stringify(next.state));
    facts.push(...(next.facts ?? []));
  }
  return { stance: stance(state), endings: facts.flatMap((fact) => (fact.type === 'ended' ? [fact.ending] : [])) };
}

/** The signals in each inner list may come in any order. */
const TURNS = [
  { steps: [START, [stop('reply'), status('done')]], ending: { outcome: 'completed', text: 'reply' } },
  { steps: [START, [status('idle')]], ending: { outcome: 'interrupted' } },
  { steps: [START, [status('blocked', { kind: 'permission' })], [status('idle')]], ending: { outcome: 'interrupted' } },
  {
    steps: [START, [hook('StopFailure', { last_assistant_message: 'oops' }), status('error', { msg: 'oops' })]],
    ending: { outcome: 'failed', text: 'oops' },
  },
  {
    steps: [START, [stop('too soon')], [stop('after the blocking hook')], [status('done')]],
    ending: { text: 'after the blocking hook' },
  },
  {
    steps: [START, [stop('launched', 'subagent')], [status('working')], START, [stop('final'), status('done')]],
    ending: { text: 'final' },
  },
  {
    steps: [START, [stop('serving', 'shell')], [status('working', { msg: '1 shell still running' })]],
    ending: { text: 'serving', background: ['shell'] },
  },
];

const NOISE = [
  hook('SubagentStop', { agent_id: 'a', last_assistant_message: 'not the reply' }),
  hook('Stop', { agent_id: 'a', last_assistant_message: 'not the reply' }),
  hook('StopFailure', { prompt_id: 'an earlier prompt' }),
  status('working', { id: 'task' }),
  status('clear', { id: 'task' }),
  { type: 'hook', body: null } as const,
];

test("each turn ends once, with its own result, in any order of neighbouring signals and amid subagents' hooks", () => {
  const turn = fc.constantFrom(...TURNS).chain(({ steps, ending }) => {
    const noisy = steps.map((step) =>
      fc
        .subarray(NOISE)
        .chain((noise) => fc.shuffledSubarray([...step, ...noise], { minLength: step.length + noise.length })),
    );
    return fc.tuple(...noisy).map((signals) => ({ signals: signals.flat(), ending }));
  });
  const property = fc.property(fc.array(turn, { maxLength: 5 }), (turns) => {
    const { stance: after, endings } = replay(turns.flatMap(({ signals }) => signals));
    expect(endings).toMatchObject(turns.map(({ ending }) => ending));
    expect(after).toMatchObject({ activity: 'idle', listening: true });
  });
  fc.assert(property, SEEDED);
});

test('a turn whose reply never comes fails rather than hangs', () => {
  expect(replay([...START, status('done')]).stance).toMatchObject({
    activity: 'working',
    awaits: { ms: expect.any(Number) },
  });
  expect(replay([...START, status('done'), { type: 'overdue' }]).endings).toMatchObject([{ outcome: 'failed' }]);
});

test('a turn that is too quick for any status report ends with its reply', () => {
  const quick = [hook('UserPromptSubmit'), stop('reply')];
  expect(replay(quick).endings).toEqual([]);
  expect(replay([...quick, { type: 'overdue' }]).endings).toMatchObject([{ text: 'reply' }]);
  expect(replay([...START, stop('too soon')]).stance.awaits).toBeUndefined();
});

test('any message is typed whole, in pastes small enough not to be wrapped', () => {
  const unit = fc.constantFrom('a', '\n', '🎉'.repeat(250), 'word '.repeat(70), '.png', 'x.JPG');
  const property = fc.property(fc.string({ unit, minLength: 1, maxLength: 30 }), (text) => {
    const pastes = [...encode({ text }).matchAll(/\x1b\[200~(.*?)\x1b\[201~/gs)].map(([, content = '']) => content);
    expect(pastes.join('')).toBe(`${text} `);
    for (const content of pastes) {
      expect(content.length).toBeLessThanOrEqual(800);
      expect(content).not.toMatch(/(\n.*){3}|\.(png|jpg)|\p{Cs}/isu);
    }
  });
  fc.assert(property, SEEDED);
});

test('only commands that can do nothing but call maestro are allowed unasked', () => {
  const allowed = (command: string) => isMaestroCall('Bash', { command });
  expect(
    allowed(`SID=$(maestro open --prompt 'a $b; c') && maestro wait "$SID"\nmaestro read $MAESTRO_SESSION_ID`),
  ).toBe(true);
  const others = [
    'GID=$(maestro read kid)',
    'PATH=$(maestro read kid)',
    'maestro read "$AWS_ACCESS_KEY_ID"',
    'maestro read "$ID[SID]"',
    'maestro read $SID > out',
    'maestro read "$SID$(id)"',
    'maestro read $SID | sh',
    'maestro read $SID `id`',
    'SID=$(maestro list) id',
    'maestro daemon stop $SID',
  ];
  expect(others.filter(allowed)).toEqual([]);
});
