// The keys that answer Copilot's dialogs.
import type { Screen } from '../../terminal/protocol.ts';
import { paste } from '../composer.ts';
import { showing } from '../dialogs.ts';
import type { Answer, Answered, Connection, Controls, Dialog, DialogPart } from '../provider.ts';
import { asksForTrust, type CopilotState } from './signals.ts';

const [ESCAPE, UP, DOWN, CLEAR_LINE] = ['\x1b', '\x1b[A', '\x1b[B', '\x05\x15'];

/** A bare "Yes" is for this once. Every choice that saves something says more. */
const YES = /^│ [❯ ] 1\. Yes +│$/;
const NO_WITH_REASON = /^│ [❯ ] (\d)\. No, and tell Copilot/;
const FORM_HEAD = /^ Copilot needs information/;
const FORM_KEYS = /enter accept/;
/** Of an option, which may be wrapped. */
const LABEL_CHARS = 40;

async function refuse({ rows }: Screen, reason: string, controls: Controls<unknown>): Promise<Answered> {
  const digit = rows.map((row) => NO_WITH_REASON.exec(row)?.[1]).findLast(Boolean);
  await controls.type(digit ?? ESCAPE);
  if (!digit) return undefined;
  await controls.screenWhen(showing(new RegExp(`^│ ❯ ${digit}\\. `)));
  await controls.type(`${paste(reason)}\r`);
  return { reasonGiven: true };
}

/** The rows of the open form, so that nothing in the conversation above it is taken for part of it. */
function formOn({ rows }: Screen): string[] {
  const form = rows.slice(
    Math.max(
      0,
      rows.findLastIndex((row) => FORM_HEAD.test(row)),
    ),
  );
  return form.some((row) => FORM_KEYS.test(row)) ? form : [];
}

/** A form of several fields has a row of tabs, with the current one in brackets. */
const tabsIn = (form: string[]): string => form.filter((row) => /\[.+\]/.test(row)).join('\n');

async function fillIn({ options }: DialogPart, reply: string, controls: Controls<unknown>): Promise<void> {
  const index = options.indexOf(reply);
  if (options.length > 0) {
    // The choice starts on the default, and stops at either end. The last one is "Other".
    await controls.type(index < 0 ? DOWN.repeat(options.length) : UP.repeat(options.length) + DOWN.repeat(index));
    const [word] = index < 0 ? ['Type your answer'] : reply.trim().slice(0, LABEL_CHARS).split(/\s/);
    await controls.screenWhen((screen) => formOn(screen).some((row) => row.trim().startsWith(`❯ ${word}`)));
  }
  await controls.type(index < 0 ? `${CLEAR_LINE}${paste(reply)}\r` : '\r');
}

async function fillInForm(parts: DialogPart[], replies: string[], controls: Controls<unknown>): Promise<void> {
  let tabs: string | undefined;
  for (const [index, part] of parts.entries()) {
    const screen = await controls.screenWhen((each) => formOn(each).length > 0 && tabsIn(formOn(each)) !== tabs);
    tabs = tabsIn(formOn(screen));
    await fillIn(part, replies[index] ?? '', controls);
  }
}

export async function answer(given: Answer, dialog: Dialog, controls: Controls<unknown>): Promise<Answered> {
  if ('replies' in given) return void (await fillInForm(dialog.parts ?? [], given.replies, controls));
  const screen = await controls.screenWhen(showing(YES));
  if (given.allow) return void (await controls.type('1'));
  return refuse(screen, given.reason ?? 'The user refused.', controls);
}

/**
 * Says yes, for this run alone, to the trust dialog of a folder that the owner has trusted. Copilot's only other ways
 * save the folder in the user's settings, or approve every tool.
 */
export function connect(controls: Controls<CopilotState>): Connection {
  let open = true;
  const due = (): boolean => open && controls.state().trusted && controls.state().phase === 'starting';
  const shown = (screen: Screen): boolean => asksForTrust(screen) && showing(/^│ ❯ 1\. Yes +│$/)(screen);
  const comesTo = (wanted: boolean): Promise<unknown> =>
    controls.screenWhen((screen) => !due() || shown(screen) === wanted).catch(() => undefined);
  async function trust(): Promise<void> {
    // A slow start outlasts the patience of one look.
    while (due()) {
      if (!(await comesTo(true)) || !due()) continue;
      // Unlike a digit, it does no harm should the dialog have just closed.
      await controls.type('\r');
      await comesTo(false);
    }
  }
  // It fails only if the program has gone.
  trust().catch(() => {});
  return {
    deliver: () => Promise.reject(new Error('Copilot takes messages as keys')),
    close() {
      open = false;
    },
  };
}
