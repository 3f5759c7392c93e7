// What providers share in following and answering dialogs.
import * as z from 'zod';
import { MaestroError } from '../../base/errors.ts';
import type { Screen } from '../terminal/protocol.ts';
import type { Controls, Dialog, DialogPart } from './provider.ts';

/** By the id of the status record that reported them. The program's own record has none. */
export type Dialogs = Record<string, Dialog>;

const KINDS: Record<string, Dialog['kind']> = { permission: 'permission', question: 'question', auth: 'auth' };

/** Follows the dialogs of a program that reports its status with OSC 7501. `describe` adds to what the report says. */
export function trackDialogs(
  dialogs: Dialogs,
  fields: Record<string, string>,
  describe: Partial<Dialog> = {},
): Dialogs {
  const { id = '', state, kind = '', msg } = fields;
  const { [id]: _closed, ...others } = dialogs;
  if (state !== 'blocked') return others;
  const known = KINDS[kind];
  return { ...others, [id]: { kind: known ?? 'screen', text: (known && msg) || '', ...describe } };
}

export const firstDialog = (dialogs: Dialogs): Dialog | undefined => Object.values(dialogs)[0];

const MAX_SUBJECT_CHARS = 8000;

/** The text of a request to use a tool: a shell command as it is, and any other input as JSON. */
export function permissionText(tool: string, input: unknown): string {
  const isCommand = typeof input === 'object' && input !== null && 'command' in input;
  const subject = isCommand && typeof input.command === 'string' ? input.command : JSON.stringify(input);
  const rest = (subject?.length ?? 0) - MAX_SUBJECT_CHARS;
  if (rest <= 0) return `approve ${tool}: ${subject}`;
  return `approve ${tool}: ${subject.slice(0, MAX_SUBJECT_CHARS).toWellFormed()}\n[${rest} more characters, which only the terminal shows]`;
}

const questionsSchema = z.object({
  questions: z
    .array(z.object({ question: z.string(), options: z.array(z.object({ label: z.string() })).optional() }))
    .min(1),
});

export const numberedParts = (parts: DialogPart[]): string =>
  parts.map(({ text, options }, index) => `${index + 1}. ${text} (${options.join(', ')})`).join('\n');

/** An agent's own question, from the input of the tool with which it asks. */
export function ownQuestion(input: unknown, ref?: string): Dialog {
  const parts = questionsSchema
    .safeParse(input)
    .data?.questions.map(
      ({ question, options = [] }): DialogPart => ({ text: question, options: options.map(({ label }) => label) }),
    );
  if (!parts) return { kind: 'question', text: '', ref };
  return { kind: 'question', text: parts.length === 1 ? (parts[0]?.text ?? '') : numberedParts(parts), parts, ref };
}

/** For `screenWhen`. */
export const showing =
  (pattern: RegExp) =>
  ({ rows }: Screen): boolean =>
    rows.some((row) => pattern.test(row));

/** Agents ignore keys for the first moments of a dialog, and do not say when those are over. */
const KEY_RETRY_MS = 600;
const KEY_TRIES = 6;
/** About the height of a dialog. Further up, a clock may be ticking. */
const DIALOG_ROWS = 10;

/**
 * Presses the keys once the screen `shows` the dialog, and again for as long as they have plainly had no effect. It
 * never presses them on a screen that has changed, where they could mean something else.
 */
export async function insist(
  keys: string,
  shows: (screen: Screen) => boolean,
  controls: Controls<unknown>,
): Promise<undefined> {
  const lookOf = ({ rows }: Screen): string => rows.filter(Boolean).slice(-DIALOG_ROWS).join('\n');
  const look = lookOf(await controls.screenWhen(shows));
  for (let tries = 0; tries < KEY_TRIES; tries++) {
    await controls.type(keys);
    if (await controls.changes((screen) => lookOf(screen) !== look, KEY_RETRY_MS)) return;
  }
}

export const notAnswerable = (why: string): MaestroError =>
  new MaestroError('invalid_input', `${why} The owner settles it with "maestro attach" or "maestro send-key".`);
