// The keys that answer Grok's dialogs. Its hooks cannot.
import type { Screen } from '../../terminal/protocol.ts';
import { paste } from '../composer.ts';
import { notAnswerable, showing } from '../dialogs.ts';
import type { Answer, Controls, Dialog } from '../provider.ts';
import { keysRow, showsCard, showsPlan, showsTrust } from './screen.ts';

/** The numbers differ from dialog to dialog, and the other choices save a rule or stop all asking. */
const ALLOW_ONCE = /^ *┃ +(\d) \([○●]\) Yes(, proceed|, (send|allow) once)? *█?$/;
const REJECT = /^ *┃ +(\d) \([○●]\) No, reject\b/;
const OPTION_KEYS = '123456789abcdef';

const offers =
  (keys: RegExp) =>
  (screen: Screen): boolean =>
    keys.test(keysRow(screen));

/** Resolves once the card has the keyboard and offers these `keys`. A person may have left it to read the scrollback. */
async function focus(keys: RegExp, controls: Controls<unknown>): Promise<Screen> {
  if (offers(/Tab\/Space:/)(await controls.screenWhen(showsCard))) await controls.type('\t');
  return controls.screenWhen(offers(keys));
}

async function permit(allow: boolean, controls: Controls<unknown>): Promise<void> {
  const screen = await focus(/\b1\/\d:select|\ba:approve/, controls);
  if (showsPlan(screen)) return controls.type(allow ? 'a' : 'q');
  // The request's own text, which could imitate a choice, is above the choices.
  const digit = screen.rows.flatMap((row) => (allow ? ALLOW_ONCE : REJECT).exec(row)?.[1] ?? []).at(-1);
  if (!digit) throw notAnswerable('The dialog has no choice that maestro knows to be for this once.');
  await controls.type(digit);
}

async function reply({ parts = [] }: Dialog, replies: string[], controls: Controls<unknown>): Promise<void> {
  for (const [index, { options }] of parts.entries()) {
    const text = replies[index] ?? '';
    await focus(/Tab:next answer/, controls);
    const page = parts.length > 1 ? `\\[${index + 1}/${parts.length}\\] ` : '';
    const screen = await controls.screenWhen(showing(new RegExp(`^ *┃ +${page}↑/↓ navigate`)));
    // Where several may be ticked, an option's key does not submit, so its label goes as text.
    const key = showing(/^ *┃ +1 \[.\] /)(screen) ? undefined : OPTION_KEYS[options.indexOf(text)];
    await controls.type(key ?? 'z');
    if (key) continue;
    await controls.screenWhen(offers(/Esc:back/));
    await controls.type(`${paste(text)}\r`);
  }
}

export async function answer(given: Answer, dialog: Dialog, controls: Controls<unknown>): Promise<undefined> {
  if ('replies' in given) return void (await reply(dialog, given.replies, controls));
  if (dialog.kind !== 'trust') return void (await permit(given.allow, controls));
  await controls.screenWhen(showsTrust);
  await controls.type(given.allow ? 'y' : 'n');
}
