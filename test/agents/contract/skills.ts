import { join } from 'node:path';
import { expect } from 'vitest';
import { TEST_AGENTS } from '../../../fixtures/kinds/index.ts';
import { skillText, writeFiles } from '../../../fixtures/skills.ts';
import type { Json, World } from '../../../fixtures/world.ts';

const KINDS = TEST_AGENTS.map(({ kind }) => kind);

/** Each is passed over by at least one agent as it stands. */
const FLAWED = {
  'probe-saved': `\uFEFF\n${skillText('probe-saved').replaceAll('\n', '\r\n')}`,
  'probe-colon': skillText('probe-colon', 'Use when: editing'),
  'probe-nameless': '---\ndescription: Nameless.\nargument-hint: [file]\nuser-invocable: yes\nx: 1\nx: 2\n---\nGo.\n',
  'probe-wordy': skillText('probe-wordy', 'word '.repeat(220)),
};

/**
 * Installs skills in every way, for a test that starts an agent anyway. Resolves with a check that the agent has sent its
 * model just those that maestro says it sees, and none that was removed.
 */
export async function installProbes(world: World) {
  const owner = await world.owner();
  const create = (name: string, agents: string[], scope = 'user') =>
    owner.call('skills_create', { raw: skillText(name), agents, scope });
  const flawed = Object.fromEntries(Object.entries(FLAWED).map(([name, text]) => [`${name}/SKILL.md`, text]));
  await Promise.all([
    owner.call('skills_install', { source: writeFiles(join(world.scratch.root, 'source'), flawed), all: true }),
    ...['probe-pair', 'probe-removed', 'probe-moved'].map((name) => create(name, ['claude', 'codex'])),
    create('probe-everyone', ['all'], 'project'),
    ...KINDS.flatMap((kind) => ['user', 'project'].map((scope) => create(`probe-${scope}-${kind}`, [kind], scope))),
  ]);
  const namesFor = async (agent?: string): Promise<string[]> =>
    (await owner.call('skills_list', { agent })).skills.map(({ name }: Json) => name);
  const names = await namesFor();
  await owner.call('skills_remove', { skill: 'probe-removed' });
  await owner.call('skills_update', { skill: 'probe-moved', agents: ['kimi'] });
  return async (kind: string, body: unknown) => {
    const sent = JSON.stringify(body);
    const seen = names.filter((name) => sent.includes(name));
    expect(seen, kind).toEqual(await namesFor(kind));
    const own = [...Object.keys(FLAWED), 'probe-everyone', `probe-user-${kind}`, `probe-project-${kind}`];
    expect(seen, kind).toEqual(expect.arrayContaining(own));
    expect(
      ['probe-pair', 'probe-moved', 'probe-removed'].map((name) => seen.includes(name)),
      kind,
    ).toEqual([!['copilot', 'kimi'].includes(kind), kind === 'kimi', false]);
  };
}
