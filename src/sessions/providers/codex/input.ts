// The keys that Codex is given: messages, and answers to its dialogs.
import type { Message } from '../../model.ts';
import type { Screen } from '../../terminal/protocol.ts';
import { paste, readRuledComposer, rulesRoundCursor } from '../composer.ts';
import { insist, notAnswerable, showing } from '../dialogs.ts';
import type { Answer, ComposerState, Controls, Dialog, Stash, Unstashable } from '../provider.ts';

export const readComposer = (screen: Screen): ComposerState => readRuledComposer(screen, /^›/);

export function encode({ text, command, compact, staged }: Message): string {
  if (staged) return paste(command ? text : ` ${text}`);
  // Codex trims both spaces. The first disarms "/" and "!", and the second closes a completion list.
  return `${paste(compact ? '/compact' : command ? text : ` ${text} `)}\r`;
}

/** Ctrl-E and Ctrl-U kill a line, and Ctrl-Y yanks it back. Kills do not add up, so only a single row is safe. */
export function stash(screen: Screen): Stash | Unstashable {
  const { top, bottom } = rulesRoundCursor(screen);
  return bottom === top + 2 ? { before: '\x05\x15', after: '\x19' } : 'draft-too-tall';
}

async function reply({ parts = [] }: Dialog, replies: string[], controls: Controls<unknown>): Promise<undefined> {
  for (const [index, { options }] of parts.entries()) {
    const text = replies[index] ?? '';
    const page = showing(new RegExp(`^ +Question ${index + 1}/${parts.length}\\b`));
    const untouched = (screen: Screen): boolean => page(screen) && showing(/^ +› 1\. /)(screen);
    if (options.includes(text)) await insist(String(options.indexOf(text) + 1), untouched, controls);
    else {
      // Up goes round to "None of the above", and Tab opens its note.
      await insist('\x1b[A', untouched, controls);
      await insist('\t', showing(/^ +› \d+\. None of the above/), controls);
      await controls.screenWhen(showing(/› Add notes/));
      await controls.type(`${paste(text)}\r`);
    }
  }
}

/** Codex draws a dialog only once the hook that announces it has returned, so it can be answered by keys alone. */
export async function answer(given: Answer, dialog: Dialog, controls: Controls<unknown>): Promise<undefined> {
  if ('replies' in given) return reply(dialog, given.replies, controls);
  const shown = (screen: Screen): boolean =>
    readComposer(screen) === 'hidden' && showing(/^\W*1\. (Yes|Allow|Trust)/)(screen);
  if (dialog.kind === 'trust') return insist(given.allow ? '1\r' : '2', shown, controls);
  if (given.allow) return insist('1', shown, controls);
  // An Escape in the dialog's first moments leaves it deaf to every key.
  const { rows } = await controls.screenWhen(shown);
  const refusal = rows.flatMap((row) => /^\W*(\d)\. (No|Deny|Decline|Cancel)\b/.exec(row)?.[1] ?? []).at(-1);
  if (!refusal) throw notAnswerable('The dialog has no choice that plainly refuses.');
  return insist(refusal, shown, controls);
}
