// The resources for skills and saved prompts.
import { promptRow } from '../skills/prompts.ts';
import { skillRow } from '../skills/rows.ts';
import type { Resource } from './resources.ts';

export const SKILL_RESOURCES: Resource[] = [
  {
    uri: 'maestro://skills',
    name: 'skills',
    description: "Your skills and your project's, as `skills_list` gives them.",
    mimeType: 'application/json',
    pattern: /^maestro:\/\/skills$/,
    read: async ({ skills, caller }) =>
      JSON.stringify({ skills: skills.list(await skills.viewOf({ caller })).map(skillRow) }),
    watch: ({ skills, caller }, _argument, changed) => skills.watch(caller, changed),
  },
  {
    uri: 'maestro://prompts',
    name: 'prompts',
    description: 'The saved prompts, as `prompts_list` gives them.',
    mimeType: 'application/json',
    pattern: /^maestro:\/\/prompts$/,
    read: async ({ prompts, caller }) =>
      JSON.stringify({ prompts: prompts.list(await prompts.readerOf(caller)).map(promptRow) }),
    watch: ({ prompts }, _argument, changed) => prompts.changed.add(changed),
  },
];
