// The catalogs of models, from the real agents.
import { expect, test } from 'vitest';
import type { Json } from '../../fixtures/world.ts';
import { agentWorld } from './support.ts';

test('each agent names models, and an effort that the chosen one lacks is refused', async () => {
  const { world } = await agentWorld();
  const { executors } = await world.json(['workflow', 'get']);
  expect(executors.filter(({ installed, models }: Json) => !installed || models.length === 0)).toEqual([]);
  const stages = JSON.stringify([{ id: 'planning', executor: 'codex', model: 'gpt-5.5', effort: 'max' }]);
  expect((await world.cli(['config', 'stages', stages])).stderr).toContain('gpt-5.5 has no effort "max"');
});
