// Input fields that several tools share.
import * as z from 'zod';
import { MODES } from '../base/modes.ts';
import { type Caller, folderNamed } from '../sessions/caller.ts';

export const DEFAULT_TIMEOUT_SECONDS = 300;

export const sessionTarget = z.string().trim().min(1).describe('An id, its start, or a title.');

export const automationName = z.string().trim().min(1).describe("An automation's name or id.");

export const sessionTitle = z.string().max(200);

export const windowName = z.string().trim().min(1).optional().describe("A window's id. Default: the focused one.");

export const hexColor = z
  .string()
  .trim()
  .toLowerCase()
  .regex(/^#?([\da-f]{3}){1,2}$/, 'expected a colour such as "#3fb87f"; in a shell, put quotes round it')
  .transform((color) => color.replace(/^#?/, '#'));

export const callKey = z.string().min(1).max(200).optional().describe('A repeat with this key acts once.');

export const timeoutSeconds = z
  .number()
  .min(0)
  .optional()
  .describe(`Seconds. Default ${DEFAULT_TIMEOUT_SECONDS}; 0: none.`);

export const flag = (meaning: string): z.ZodOptional<z.ZodBoolean> => z.boolean().optional().describe(meaning);

/** The parts of a launch spec that choose how an agent works. */
export const agentChoices = {
  model: z
    .string()
    .regex(/^[ -~]*$/)
    .optional(),
  effort: z.string().regex(/^\w+$/).optional(),
  mode: z.enum(MODES).optional(),
};

export const folderOf = async (given: string, { caller }: { caller: Caller }): Promise<string> =>
  folderNamed(given, caller, await caller.environment());

type Check = (payload: z.core.ParsePayload<Record<string, unknown>>) => void;

const givenOf = (fields: string[], value: Record<string, unknown>): string[] =>
  fields.filter((field) => value[field] !== undefined && value[field] !== false);

/** For `.check()`: at least one of the fields must be set. */
export const someOf =
  (...fields: string[]): Check =>
  ({ value, issues }) => {
    if (givenOf(fields, value).length === 0)
      issues.push({ code: 'custom', input: value, message: `give one of ${fields.join(', ')}` });
  };

/** For `.check()`: at most one of the fields may be set. */
export const oneOf =
  (...fields: string[]): Check =>
  ({ value, issues }) => {
    const given = givenOf(fields, value);
    if (given.length > 1)
      issues.push({ code: 'custom', input: value, message: `give only one of ${given.join(', ')}` });
  };
