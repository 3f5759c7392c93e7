// The keys that Kimi Code is given: messages, and answers to its dialogs.
import type { Message } from '../../model.ts';
import type { Screen } from '../../terminal/protocol.ts';
import { paste } from '../composer.ts';
import { notAnswerable, showing } from '../dialogs.ts';
import type { Answer, Answered, ComposerState, Controls, Dialog, Stash, Unstashable } from '../provider.ts';

const ESCAPE = '\x1b';
/** The composer's first row. In shell mode the sign is "!". */
const PROMPT = /^ ?│ > /;
/** Stands for a long paste or an attachment, which the next submit forgets. */
const PLACEHOLDER = /\[\w+ #\d/;

/** The rows of the box that the cursor is in, without their dim text. */
function boxRoundCursor({ rows, cursorRowSolid, cursorRow }: Screen): string[] {
  const isEdge = (row: string): boolean => !/^ ?│/.test(row);
  const top = rows.findLastIndex((row, index) => index <= cursorRow && isEdge(row));
  const bottom = rows.findIndex((row, index) => index >= cursorRow && isEdge(row));
  return /^ ?[╭├]/.test(rows[top] ?? '') && /^ ?╰/.test(rows[bottom] ?? '')
    ? rows.with(cursorRow, cursorRowSolid).slice(top + 1, bottom)
    : [];
}

export function readComposer(screen: Screen): ComposerState {
  const [first, second] = boxRoundCursor(screen);
  if (first === undefined) return 'hidden';
  const blank = /^ ?│ > +│$/.test(first) && screen.cursorColumn === first.indexOf('>') + 2;
  return blank && second === undefined ? 'empty' : 'draft';
}

/** After the trust dialog the composer is drawn before a model is set. The footer comes last. */
export const isReady = (screen: Screen): boolean => readComposer(screen) !== 'hidden' && showing(/ context: /)(screen);

/** Ctrl-E and Ctrl-U kill a line, and Ctrl-Y yanks it back. */
export function stash(screen: Screen): Stash | Unstashable {
  const [first = '', second] = boxRoundCursor(screen);
  if (second !== undefined || PLACEHOLDER.test(first)) return 'draft-too-tall';
  return PROMPT.test(first) ? { before: '\x05\x15', after: '\x19' } : 'no-kill-ring';
}

/** Kimi Code trims the text after it has looked for "!", but before it looks for "/". */
const disarm = (text: string): string =>
  /^\s*\//.test(text) ? `[message] ${text}` : text.startsWith('!') ? ` ${text}` : text;

export function encode({ text, command, compact, staged }: Message): string {
  const words = compact ? `/compact ${text}` : command ? text : disarm(text);
  // The space closes a completion list and stops a final backslash from escaping the Enter.
  return staged ? paste(words) : `${paste(`${words} `)}\r`;
}

const RIGHT = '\x1b[C';
/** The hint goes when a person starts to type into one of the choices, where a digit would be text. */
const takesDigits = showing(/^ +↑.* (choose|toggle) /);

async function reply({ parts = [] }: Dialog, replies: string[], controls: Controls<unknown>): Promise<undefined> {
  let screen = await controls.screenWhen(takesDigits);
  if (showing(/^ +(\(✓\)|.*\(✓\).* Submit$)/)(screen))
    throw notAnswerable('Somebody has begun to answer in the terminal.');
  for (const [index, { text: question, options }] of parts.entries()) {
    const text = replies[index] ?? '';
    const opening = /^\S{0,20}/.exec(question.trim())?.[0];
    screen = await controls.screenWhen(
      (each) => each.revision > (index ? screen.revision : -1) && each.rows.some((row) => row.includes(`? ${opening}`)),
    );
    // The choice after the last option takes free text, on one line.
    const keys = options.includes(text)
      ? String(options.indexOf(text) + 1)
      : `${options.length + 1}${paste(text.replaceAll('\n', ' '))}\r`;
    // Where several may be chosen, choosing does not turn the page.
    await controls.type(showing(/ toggle /)(screen) ? keys + RIGHT : keys);
  }
  await controls.screenWhen(showing(/→ \[1\] Submit/));
  await controls.type('1');
}

async function answerTrust(allow: boolean, controls: Controls<unknown>): Promise<undefined> {
  const [yes, no] = [showing(/^ *❯ Trust and continue/), showing(/^ *❯ Exit/)];
  const screen = await controls.screenWhen((each) => yes(each) || no(each));
  await controls.type(allow ? `${no(screen) ? '\x1b[A' : ''}\r` : ESCAPE);
}

/** No hook of Kimi Code's can decide a request, so each is answered by keys. */
export async function answer(given: Answer, dialog: Dialog, controls: Controls<unknown>): Promise<Answered> {
  if ('replies' in given) return reply(dialog, given.replies, controls);
  if (dialog.kind === 'trust') return answerTrust(given.allow, controls);
  const screen = await controls.screenWhen(showing(/^ +↑.* [\d/]+ choose · ↵ confirm/));
  if (given.allow) {
    // The first choice for a goal changes the mode, and a plan may offer several approaches.
    if (!showing(/^[ ▶]+1\. Approve( once)?$/)(screen)) throw notAnswerable('This dialog has no plain approval.');
    return void (await controls.type('1'));
  }
  const { reason } = given;
  const reasonGiven = reason !== undefined && showing(/^[ ▶]+4\. Reject with feedback$/)(screen);
  await controls.type(reasonGiven ? `4${paste(reason.replaceAll('\n', ' '))}\r` : ESCAPE);
  return { reasonGiven };
}
