// Single key presses, for dialogs and interrupts.
import { MaestroError } from '../base/errors.ts';
import type { Caller } from './caller.ts';
import { forbidden } from './rights.ts';
import type { Session } from './session.ts';

const NAMED_KEYS = new Map(
  Object.entries({
    enter: '\r',
    escape: '\x1b',
    tab: '\t',
    'shift-tab': '\x1b[Z',
    space: ' ',
    backspace: '\x7f',
    up: '\x1b[A',
    down: '\x1b[B',
    right: '\x1b[C',
    left: '\x1b[D',
  }),
);

export const KEY_NAMES = `${[...NAMED_KEYS.keys()].join(', ')}, ctrl-a to ctrl-z, or one character`;

/** These can only refuse or interrupt. */
const DECLINING = ['\x1b', '\x03'];

function bytesOf(key: string): string {
  if (/^\P{C}$/u.test(key)) return key;
  const name = key.toLowerCase();
  const letter = /^ctrl[-+]([a-z])$/.exec(name)?.[1];
  const bytes = letter ? String.fromCharCode(letter.charCodeAt(0) & 0x1f) : NAMED_KEYS.get(name);
  if (bytes) return bytes;
  throw new MaestroError('invalid_input', `There is no key "${key}". The keys are: ${KEY_NAMES}.`);
}

/** Escape and Ctrl-C in either encoding, and what a terminal reports by itself: focus, the mouse, answers to queries. */
const NO_TEXT =
  /^\x1b$|\x03|\x1b\[(27(;1)?u|99;5u|[IO]|<[\d;]+[Mm]|[?>][\d;]*(\$y|[cun])|[\d;]+[Rt])|\x1b[\]P][^\x07\x1b]*(\x07|\x1b\\)/g;

/** Whether keys from a person may change the text in a composer. */
export const mayBeText = (keys: string): boolean => keys.replace(NO_TEXT, '') !== '';

export async function pressKey(caller: Caller, session: Session, key: string): Promise<void> {
  const bytes = bytesOf(key);
  session.assertNotGone();
  const { process } = session;
  if (!process) throw new MaestroError('session_gone', `Session ${session.name} is dormant. A message wakes it.`);
  // A dialog could be open or about to open whenever an agent is not idle.
  const guarded = process.agent && caller.role !== 'owner' && !DECLINING.includes(bytes);
  const safe = !guarded || (process.stance.listening && !process.dialog);
  if (
    safe &&
    (await process.write({ data: bytes, typed: mayBeText(bytes), cursor: guarded ? process.cursor : undefined }))
  )
    return;
  session.assertNotGone();
  throw forbidden(
    `That key could answer a dialog in session ${session.name}, which only the owner may. escape and ctrl-c are open to you.`,
  );
}
