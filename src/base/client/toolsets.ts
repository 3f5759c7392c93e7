// The groups of tools that a client may choose to list.
import { MaestroError } from '../errors.ts';

const TOOLSETS = [
  'core',
  'sessions',
  'labels',
  'windows',
  'automations',
  'runs',
  'workflows',
  'skills',
  'prompts',
  'servers',
  'accounts',
  'processes',
  'settings',
  'support',
  'daemon',
] as const;

export type Toolset = (typeof TOOLSETS)[number];

/** What a client that maestro did not launch lists by default. */
export const OUTSIDE_TOOLSETS = 'core,automations,runs,skills,servers';

/** `choice` is names with commas between them, or `all`. */
export function chosenToolsets(choice = 'core'): Toolset[] {
  const names = choice.split(',').map((name) => name.trim().toLowerCase());
  const unknown = names.find((name) => name !== 'all' && !TOOLSETS.some((toolset) => toolset === name));
  if (unknown === undefined) return TOOLSETS.filter((toolset) => names.includes('all') || names.includes(toolset));
  throw new MaestroError(
    'invalid_input',
    `There is no toolset "${unknown}". Choose from: ${TOOLSETS.join(', ')}, all.`,
  );
}
