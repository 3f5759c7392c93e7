// A skill as callers see it.
import { basename } from 'node:path';
import * as z from 'zod';
import { digestOfFolder, pathsIn, readManifestFile } from './contents.ts';
import type { Found } from './inventory.ts';
import { decode, INVOCATIONS, MAX_DESCRIPTION_CHARS, readManifest, type Yaml } from './manifest.ts';
import { AGENT_KINDS, SCOPES } from './places.ts';

const MAX_FILES_SHOWN = 100;

export const skillRowSchema = z.object({
  name: z.string(),
  description: z.string(),
  scope: z.enum(SCOPES),
  agents: z.array(z.string()).describe('The kinds that see it.'),
  everyAgent: z.boolean(),
  origin: z.enum(['maestro', 'skills-cli', 'hand']).describe('Who put it there. maestro changes only its own.'),
  source: z.string().nullable(),
  path: z.string(),
  warnings: z.array(z.string()),
});

export const skillDetailSchema = skillRowSchema.extend({
  chosen: z
    .array(z.string())
    .optional()
    .describe("For one of maestro's: the agents that it was installed for, or all."),
  edited: z.boolean().optional().describe("For one of maestro's: it has changed since."),
  invocation: z.enum(INVOCATIONS).optional(),
  allowedTools: z.array(z.string()).optional(),
  links: z.array(z.string()),
  files: z.array(z.string()).describe(`The first ${MAX_FILES_SHOWN}.`),
  text: z.string().describe('Its SKILL.md.'),
});

export type SkillRow = z.infer<typeof skillRowSchema>;

export function skillRow({ name, description, place, agents, record, lockSource, paths, warnings }: Found): SkillRow {
  return {
    name,
    description: description.slice(0, 2 * MAX_DESCRIPTION_CHARS),
    scope: place.project ? 'project' : 'user',
    agents,
    everyAgent: agents.length === AGENT_KINDS.length,
    origin: record ? 'maestro' : lockSource === undefined ? 'hand' : 'skills-cli',
    source: record?.origin?.source ?? (lockSource || null),
    path: paths[0],
    warnings,
  };
}

export function skillDetail(yaml: Yaml, found: Found): z.infer<typeof skillDetailSchema> {
  const { record, manifest, description } = found;
  const [folder, ...links] = found.paths;
  const text = decode(readManifestFile(manifest)).replace(/^\uFEFF/, '');
  const fields = description ? readManifest(yaml, text, basename(folder)) : undefined;
  return {
    ...skillRow(found),
    ...(record && { chosen: record.agents ?? ['all'], edited: digestOfFolder(folder) !== record.digest }),
    invocation: fields?.invocation,
    allowedTools: fields?.allowedTools,
    links,
    files: pathsIn(folder)
      .filter((path) => !path.startsWith('.git/'))
      .sort()
      .slice(0, MAX_FILES_SHOWN),
    text,
  };
}
