import * as z from 'zod';
import { oneLine } from '../sessions/messages.ts';
import { DEFAULT_KIND, PROVIDERS } from '../sessions/providers/index.ts';
import type { Session } from '../sessions/session.ts';
import { agentChoices, callKey, flag, oneOf, sessionTarget } from './fields.ts';
import { type Call, defineTool } from './tool.ts';

const MAX_TITLE_CHARS = 200;

const input = z
  .strictObject({
    kind: z
      .enum(PROVIDERS.map(({ kind }) => kind))
      .optional()
      .describe(`Default ${DEFAULT_KIND}.`),
    prompt: z.string().optional().describe('The first message.'),
    title: z.string().max(MAX_TITLE_CHARS).optional(),
    cwd: z.string().min(1).optional().describe('Default: yours.'),
    model: agentChoices.model.describe("Default, and @user: the user's own choice."),
    effort: agentChoices.effort.describe('Such as low or high.'),
    mode: agentChoices.mode.describe('What it may do unasked. Default and limit for an agent: its own.'),
    account: z.string().min(1).optional(),
    worktree: flag('In a new git worktree; see help merge.'),
    branch: z.string().min(1).optional().describe("The worktree's."),
    parent: sessionTarget.optional().describe('Place it under this session.'),
    child: flag('Place it under your session. The default for an agent.'),
    sibling: flag('Place it beside your session.'),
    trust: flag('Owner only: skip trust dialogs in this repository from now on.'),
    notify: flag('Its results and questions come to you as messages, so you can end your turn.'),
    key: callKey,
  })
  .check(oneOf('parent', 'child', 'sibling'));

function parentOf(
  { parent, child, sibling }: z.infer<typeof input>,
  { caller, tree, rights }: Call,
): Session | undefined {
  if (sibling) return tree.liveById(caller.session?.record.parentId);
  if (!parent) return (child ?? caller.role === 'session') ? caller.session : undefined;
  const named = tree.resolve(parent, (session) => rights.canSee(caller, session));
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
    const { session, turnId } = await call.sessions.open(caller, {
      ...request,
      kind: request.kind ?? DEFAULT_KIND,
      title: oneLine(request.title ?? '') || undefined,
      parent: parentOf(request, call),
      key: call.key(),
    });
    const notes = [
      request.trust !== undefined && caller.role !== 'owner' && 'Only the owner can set trust, so it is unchanged.',
      (request.child || request.sibling) && !caller.session && 'You are not in a session, so it is at the top level.',
    ];
    return { id: session.id, turnId, note: notes.filter(Boolean).join(' ') || undefined };
  },
});
