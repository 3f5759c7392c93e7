// Input fields that several tools share.
import * as z from 'zod';
import { MODES } from '../base/modes.ts';

export const DEFAULT_TIMEOUT_SECONDS = 300;

export const sessionTarget = z.string().trim().min(1).describe('Its id, the start of its id, or its title.');

export const callKey = z.string().min(1).max(200).optional().describe('A repeat with the same key acts once.');

export const timeoutSeconds = z
  .number()
  .min(0)
  .optional()
  .describe(`Seconds. Default ${DEFAULT_TIMEOUT_SECONDS}; 0 is for ever.`);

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

/** For `.check()`: at most one of the fields may be set. */
export const oneOf =
  (...fields: string[]) =>
  ({ value, issues }: z.core.ParsePayload<Record<string, unknown>>): void => {
    const given = fields.filter((field) => value[field] !== undefined && value[field] !== false);
    if (given.length > 1)
      issues.push({ code: 'custom', input: value, message: `give only one of ${given.join(', ')}` });
  };
