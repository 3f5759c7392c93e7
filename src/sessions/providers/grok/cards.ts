// Grok's dialogs, which it calls cards. A hook announces one, the transcript says what it asks, and the screen shows for
// how long it is open.
import * as z from 'zod';
import type { Screen } from '../../terminal/protocol.ts';
import { ownQuestion, permissionText } from '../dialogs.ts';
import type { Dialog } from '../provider.ts';
import { awaitsPermission, findFolder, transcriptIn } from './folder.ts';
import { showsCard, showsComposer } from './screen.ts';
import { type Call, readOpenCalls } from './transcript.ts';
import type { Conversation } from './turns.ts';

export interface Card {
  dialog: Dialog;
  /** It has been on the screen. */
  seen?: boolean;
  /** Nothing more will be learnt of what it asks. */
  described?: boolean;
}

const mcpCallSchema = z.object({ tool_name: z.string(), tool_input: z.unknown() });

export function announcedCard(notificationType: string, message: string, ref: string): Card | undefined {
  if (notificationType === 'elicitation_dialog') return { dialog: { kind: 'question', text: '', ref } };
  if (notificationType !== 'permission_prompt') return undefined;
  return { dialog: { kind: 'permission', text: '', ref }, described: message.startsWith('Plan ') };
}

/** The hook names the main conversation even when a subagent asks, so each one's files have to be looked at. */
function askingCalls({ kind }: Dialog, { folder, turn, subagents }: Conversation, store: string): Call[] {
  const folders = [folder, ...subagents.flatMap((id) => findFolder(store, id) ?? [])];
  return folders.flatMap((each) => {
    if (kind === 'permission' && !awaitsPermission(each)) return [];
    const calls = readOpenCalls(transcriptIn(each), each === folder ? (turn?.start ?? 0) : 0);
    if (kind === 'question') return calls.filter(({ tool }) => tool === 'ask_user_question');
    return calls.slice(-1).map((call) => (call.updated ? { tool: '', input: undefined } : call));
  });
}

export function describeCard(card: Card, conversation: Conversation, store: string): Card {
  if (card.described) return card;
  const [call, ...others] = askingCalls(card.dialog, conversation, store);
  // Of several, only the screen can say which one an answer would go to.
  if (others.length > 0) return { ...card, described: true };
  if (!call?.tool) return card;
  const { kind, ref } = card.dialog;
  const mcp = call.tool === 'use_tool' ? mcpCallSchema.safeParse(call.input).data : undefined;
  const dialog =
    kind === 'question'
      ? ownQuestion(call.input, ref)
      : {
          kind,
          ref,
          text: mcp ? permissionText(mcp.tool_name, mcp.tool_input) : permissionText(call.tool, call.input),
        };
  return { ...card, dialog, described: true };
}

/** A card takes the composer's place. Where neither shows, a person has opened something over them. */
export function followCard(card: Card, screen: Screen): Card | undefined {
  if (showsCard(screen)) return { ...card, seen: true };
  return card.seen && showsComposer(screen) ? undefined : card;
}
