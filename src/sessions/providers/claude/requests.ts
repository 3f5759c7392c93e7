// Claude Code's requests for permission: which need nobody, and how the others are answered.
import * as z from 'zod';
import { insist, notAnswerable, ownQuestion, permissionText, showing } from '../dialogs.ts';
import type { Answer, Answered, Controls, Dialog } from '../provider.ts';

/** The daemon checks the caller's rights for these, so Claude Code need not ask as well. */
export const ALLOWED_VERBS =
  'open send wait read list id archive compact swap ask answer finish questions parked status-set help'.split(' ');

/** Their dialogs have a field for text. */
export const ASKING_TOOLS = ['AskUserQuestion', 'ExitPlanMode'];

const TRUST_TRIES = 5;
const TRUST_SETTLE_MS = 500;

/** A hook post that is held open. */
export interface Request {
  post: number;
  dialog: Dialog;
  /** A question's input, which its answer has to repeat. */
  input?: unknown;
}

const decision = (fields: object): object => ({
  hookSpecificOutput: { hookEventName: 'PermissionRequest', decision: fields },
});

export const ALLOWED = decision({ behavior: 'allow' });

/** Not any name: others hold secrets, and zsh runs what is assigned to GID or stands in a subscript. */
const ID_VARIABLE = '(?:S?ID|s?id)\\d?';
const ID_VALUE = `\\$(?:${ID_VARIABLE}|MAESTRO_SESSION_ID)(?![\\w[:])`;
/** A word in which the shell expands nothing but those. */
const WORD = `(?:[\\w./:=@-]|${ID_VALUE}|'[^']*'|"(?:[^"$\`\\\\]|${ID_VALUE})*")+`;
const CALL = `maestro (?:${ALLOWED_VERBS.join('|')})(?: +${WORD})*`;
const STATEMENT = `(?:${CALL}|${ID_VARIABLE}=\\$\\(${CALL}\\))`;
/** Claude Code's own rules cannot allow `SID=$(maestro open …) && maestro wait "$SID"`. */
const ONLY_MAESTRO = new RegExp(`^${STATEMENT}(?: *(?:&&|[;\\n])\\s*${STATEMENT})*$`);
const MAX_COMMAND_CHARS = 100_000;

const bashInput = z.object({
  command: z.string().max(MAX_COMMAND_CHARS),
  dangerouslyDisableSandbox: z.literal(false).optional(),
});

/** Such a call is pre-allowed, yet Claude Code asks about it in plan mode, or where the command has a `$`. */
export function isMaestroCall(tool: string, input: unknown): boolean {
  if (tool !== 'Bash') return /^mcp__maestro__[a-z]+$/.test(tool);
  const command = bashInput.safeParse(input).data?.command.trim() ?? '';
  return command.includes('$') && ONLY_MAESTRO.test(command);
}

export function requestOf(post: number, tool: string, input: unknown): Request {
  const ref = String(post);
  if (tool === 'AskUserQuestion') return { post, input, dialog: ownQuestion(input, ref) };
  return { post, dialog: { kind: 'permission', text: permissionText(tool, input), ref } };
}

function decisionFor(given: Answer, { dialog, input }: Request): object {
  if ('allow' in given)
    return given.allow ? ALLOWED : decision({ behavior: 'deny', message: given.reason ?? 'The user refused.' });
  const answers = Object.fromEntries((dialog.parts ?? []).map(({ text }, index) => [text, given.replies[index]]));
  return decision({ behavior: 'allow', updatedInput: { ...Object(input), answers } });
}

/** In its first moments the dialog takes an Enter by going back to "No", so a choice has to be seen to last. */
async function answerTrust(allow: boolean, controls: Controls<unknown>): Promise<undefined> {
  const [yes, no] = [showing(/^ *❯ (\d\. )?Yes/), showing(/^ *❯ (\d\. )?No/)];
  const [wanted, other] = allow ? [yes, no] : [no, yes];
  for (let tries = 0; tries < TRUST_TRIES; tries++) {
    const screen = await controls.screenWhen((each) => yes(each) || no(each));
    if (other(screen)) await insist(allow ? '\x1b[B' : '\x1b[A', other, controls);
    await controls.screenWhen(wanted);
    if (await controls.changes(other, TRUST_SETTLE_MS)) continue;
    await controls.type('\r');
    if (await controls.closes(TRUST_SETTLE_MS)) return;
  }
}

export async function answer(
  given: Answer,
  dialog: Dialog,
  controls: Controls<{ requests: Request[] }>,
): Promise<Answered> {
  const request = controls.state().requests.find(({ post }) => String(post) === dialog.ref);
  if (request) return { reasonGiven: await controls.replyToHook(request.post, decisionFor(given, request)) };
  if (!('allow' in given)) throw notAnswerable('Claude Code has not said what it asks.');
  if (dialog.kind === 'trust') return answerTrust(given.allow, controls);
  const focused = showing(/^ *❯ 1\. Yes$/);
  const screen = await controls.screenWhen((each) => focused(each) || showing(/Send or clear your message/)(each));
  if (!focused(screen)) throw notAnswerable("Somebody's draft in the composer would take the keys.");
  return insist(given.allow ? '\r' : '\x1b', focused, controls);
}
