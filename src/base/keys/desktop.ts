// The settings of notifications, `reveal` and the log.
import * as z from 'zod';

const command = (meaning: string): z.ZodDefault<z.ZodArray<z.ZodString>> =>
  z
    .array(z.string().min(1))
    .default([])
    .describe(`${meaning}, and its arguments, where \`{path}\` stands for the folder. Empty: the first one found.`);

export const DESKTOP_KEYS = {
  'notifications.desktop': z
    .boolean()
    .default(true)
    .describe('Show a desktop notification when a session needs you, or an agent of yours finishes.')
    .meta({ harmless: true }),
  'notifications.gapSeconds': z
    .number()
    .min(0)
    .max(3600)
    .default(10)
    .describe('The least time between two desktop notifications. What happens meanwhile is told in one.')
    .meta({ harmless: true }),
  'reveal.finder': command('The file manager for `reveal`'),
  'reveal.terminal': command('The terminal for `reveal`'),
  'reveal.editor': command('The editor for `reveal`'),
  'logging.level': z
    .enum(['info', 'debug'])
    .default('info')
    .describe("`debug` adds every event to the log, and a terminal's size and screen to a `render-mark`."),
};
