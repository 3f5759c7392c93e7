import { expect, test } from 'vitest';
import { agentWorld, jsonIn } from './support.ts';

test('a session with write access changes a setting that gives power only as the owner allows', async () => {
  const { world, script, open } = await agentWorld();
  await world.json(['config', 'agentAwareness.settingsAccess', 'write']);
  const id = await open('claude', '--mode', 'ask');
  const outcomes = async (marker: string, ...calls: [string, object][]) => {
    script.on(
      marker,
      ...calls.map(([tool, given]) => ({ maestro: { name: 'call', input: { tool, arguments: given } } })),
    );
    await world.json(['send', id, marker, '--wait']);
    const replies = (await script.seen(marker, calls.length)).toolResults.slice(-calls.length).map(jsonIn);
    return replies.map(({ error, value }) => error?.code ?? value);
  };

  expect(
    await outcomes(
      'Tune it.',
      ['settings_set', { key: 'terminal.fontSize', value: 15 }],
      ['settings_set', { key: 'limits.depth', value: 9 }],
      ['settings_defaults', { dir: '.' }],
    ),
  ).toEqual([15, 'needs_approval', 'forbidden']);
  const [question] = await world.json(['questions']);
  await world.json(['answer', question.id, 'always']);
  expect(
    await outcomes(
      'Go on.',
      ['settings_set', { key: 'limits.depth', value: 8 }],
      ['settings_set', { key: 'limits.agents', value: 99 }],
    ),
  ).toEqual([8, 'needs_approval']);
});
