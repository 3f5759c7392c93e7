// A workflow's stages, and their names.
import * as z from 'zod';

/** These only say who does that work, and are never a task's steps. */
export const ASSIGNMENTS = ['planning', 'repair', 'specialists', 'finalize'];

const BUILT_IN = new Map<string, string>([
  ['implementation', 'implementation'],
  ['implement', 'implementation'],
  ['testing', 'testing'],
  ['tests', 'testing'],
  ['test', 'testing'],
  ['review', 'review'],
  ...ASSIGNMENTS.map((id) => [id, id] as const),
]);

/** A built-in stage in lower case, or `custom:Name`. Undefined if the name is neither. */
export function stageIdOf(name: string): string | undefined {
  const custom = /^custom\s?:(.{1,100})$/i.exec(name.trim())?.[1]?.trim();
  return custom ? `custom:${custom}` : BUILT_IN.get(name.trim().toLowerCase());
}

export const STAGE_NAMES = [...new Set(BUILT_IN.values()), 'custom:Name'].join(', ');

export const stageId = z
  .string()
  .overwrite((name) => stageIdOf(name) ?? name)
  .refine(stageIdOf, `choose from: ${STAGE_NAMES}`);

export const hasEachOnce = (stages: { id: string }[]): boolean =>
  new Set(stages.map(({ id }) => id.toLowerCase())).size === stages.length;

/** Another plan runner's file may say more of a stage, which is kept and has no effect. */
export const stageSchema = z.looseObject({
  id: stageId,
  executor: z.string().trim().toLowerCase().nullish(),
  model: z.string().trim().nullish(),
  effort: z.string().trim().toLowerCase().nullish(),
});

export const stagesSchema = z.array(stageSchema).refine(hasEachOnce);

export type Stage = z.infer<typeof stageSchema>;
