// The open dialogs of a program that reports its status with OSC 7501.
import type { Question } from '../model.ts';

/** By the id of the status record that reported them. The program's own record has none. */
export type Dialogs = Record<string, Question>;

const KINDS: Record<string, Question['kind']> = { permission: 'permission', question: 'question', auth: 'auth' };

/** `describe` adds what the provider knows beyond the report. */
export function trackDialogs(
  dialogs: Dialogs,
  fields: Record<string, string>,
  describe: Partial<Question> = {},
): Dialogs {
  const { id = '', state, kind = '', msg } = fields;
  const { [id]: _closed, ...others } = dialogs;
  if (state !== 'blocked') return others;
  return { ...others, [id]: { kind: KINDS[kind] ?? 'screen', text: msg ?? '', ...describe } };
}

export const firstDialog = (dialogs: Dialogs): Question | undefined => Object.values(dialogs)[0];
