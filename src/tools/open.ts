import * as z from 'zod';
import { oneLine } from '../sessions/messages.ts';
import { DEFAULT_KIND, PROVIDERS } from '../sessions/providers/index.ts';
import type { Session } from '../sessions/session.ts';
import { agentChoices, callKey, flag, oneOf, sessionTarget, sessionTitle } from './fields.ts';
import { type Call, defineTool } from './tool.ts';

const input = z
  .strictObject({
    kind: z
      .enum(PROVIDERS.map(({ kind }) => kind))
      .optional()
      .describe(`Default ${DEFAULT_KIND}.`),
    prompt: z.string().optional().describe('The first message.'),
    title: sessionTitle.optional(),
    cwd: z.string().min(1).optional().describe('Default: yours.'),
    model: agentChoices.model.describe("Default, and @user: the user's own choice."),
    effort: agentChoices.effort.describe('Such as low or high.'),
    mode: agentChoices.mode.describe('What it may do unasked. Default and limit for an agent: its own.'),
    account: z.string().min(1).optional(),
    worktree: flag('In a new git worktree: help worktrees.'),
    branch: z.string().min(1).optional().describe("The worktree's."),
    parent: sessionTarget.optional().describe('Place it under this session.'),
    child: flag("Under your session: an agent's default."),
    sibling: flag('Beside your session.'),
    trust: flag('Owner only: trust this repository from now on.'),
    notify: flag('Get its results and questions as messages, so you can end your turn.'),
    key: callKey,
  })
  .check(oneOf('parent', 'child', 'sibling'));

/** What `child` and `sibling` are relative to: the caller's own session, or from outside any, the one in focus. */
const anchorOf = ({ child, sibling }: z.infer<typeof input>, { caller, windows }: Call): Session | undefined =>
  caller.session ?? (child || sibling ? windows.focusOf(windows.find()) : undefined);

function parentOf(request: z.infer<typeof input>, call: Call): Session | undefined {
  const { parent, child, sibling } = request;
  const { caller, tree, rights } = call;
  const anchor = anchorOf(request, call);
  if (sibling) return tree.liveById(anchor?.record.parentId);
  if (!parent) return (child ?? caller.role === 'session') ? anchor : undefined;
  const named = call.find(parent);
  rights.assert(caller, 'manage', named);
  return named;
}

export const open = defineTool({
  name: 'open',
  toolset: 'core',
  summary: 'Start an agent or a shell in a new terminal. Returns at once; then use wait, or notify.',
  effect: 'write',
  access: 'anyone',
  repeatable: true,
  input,
  output: z.object({
    id: z.string(),
    turnId: z.string().optional().describe("The first message's turn."),
    note: z.string().optional(),
  }),
  cli: {
    print: 'id',
    stdin: ['prompt'],
    examples: ['open --kind claude --trust --title "api tests" --prompt "Run the API tests and fix what fails."'],
  },
  async run(request, call) {
    const { caller } = call;
    const anchor = anchorOf(request, call);
    const { session, turnId } = await call.sessions.open(caller, {
      ...request,
      // An outside agent means its own folder, wherever the person is looking.
      cwd: request.cwd ?? (caller.role === 'owner' && !caller.session ? anchor?.cwd : undefined),
      kind: request.kind ?? DEFAULT_KIND,
      title: oneLine(request.title ?? '') || undefined,
      parent: parentOf(request, call),
      key: call.key(),
    });
    const notes = [
      request.trust !== undefined && caller.role !== 'owner' && 'Only the owner can set trust, so it is unchanged.',
      (request.child || request.sibling) &&
        !anchor &&
        'You are not in a session and none is in focus, so it is at the top level.',
    ];
    return { id: session.id, turnId, note: notes.filter(Boolean).join(' ') || undefined };
  },
});
