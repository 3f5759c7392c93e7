// Hands a message to opencode's server, past the composer and whatever a person has in it.
import * as z from 'zod';
import { MaestroError } from '../../../base/errors.ts';
import type { Message } from '../../model.ts';
import { modelOf, type SessionInfo, sessionSchema } from './conversation.ts';
import { isMessageOf, messageIdOf } from './ids.ts';
import { PLUGIN_COMMAND } from './plugin.ts';
import type { Server } from './server.ts';
import { assertUsable, choiceOf, type Setup } from './setup.ts';
import type { OpencodeEvent, OpencodeState } from './state.ts';

export interface Destination {
  server: Server;
  setup: Setup;
  state: OpencodeState;
  session?: SessionInfo;
  emit(event: OpencodeEvent): void;
  /** Resolves true once the TUI shows this conversation, and false if it does not in time. */
  shows(conversation: string): Promise<boolean>;
}

function splitModel(model: string): { providerID: string; modelID: string } {
  const [providerID = '', ...rest] = model.split('/');
  return { providerID, modelID: rest.join('/') };
}

/** The home screen has no conversation until its first prompt. */
async function openConversation({ server, shows }: Destination): Promise<string> {
  const { id } = sessionSchema.parse(await server.post('/session', {}));
  await server.post('/tui/select-session', { sessionID: id });
  if (await shows(id)) return id;
  throw new MaestroError('program_failed', 'opencode did not turn to the new conversation.');
}

/** The server has the commands that are prompts, and the TUI has the rest. */
async function isPromptCommand(server: Server, name: string): Promise<boolean> {
  return (await server.get('/command', z.array(z.object({ name: z.string() })))).some((each) => each.name === name);
}

/** For a compaction or a command that is a prompt, this resolves only when the turn is over. */
export async function post(
  to: Destination,
  { text, command, compact, staged }: Message,
  turnId: string,
): Promise<unknown> {
  const { server, setup, state, session, emit } = to;
  if (staged) return server.post('/tui/append-prompt', { text: !command && text.startsWith('/') ? ` ${text}` : text });
  const [, name = '', words = ''] = (command && /^\/(\S+)\s*(.*)$/s.exec(text)) || [];
  if (command && !(await isPromptCommand(server, name))) {
    if (words) throw new MaestroError('invalid_input', `opencode has no /${name} that takes words after it.`);
    const properties = { command: `${PLUGIN_COMMAND} ${turnId} ${name}` };
    return server.post('/tui/publish', { type: 'tui.command.execute', properties });
  }

  const choice = choiceOf(setup, state, session && modelOf(session));
  assertUsable(setup, state, choice);
  const model = choice.model ? splitModel(choice.model) : undefined;
  if (compact) {
    if (!state.shown || !model) throw new MaestroError('invalid_input', 'There is no conversation to compact.');
    emit({ type: 'posting' });
    return server.post(`/session/${state.shown}/summarize`, model);
  }

  const conversation = state.shown ?? (await openConversation(to));
  // Should an earlier daemon's request still arrive, the same ids make one message of the two.
  const messageID = state.posted && isMessageOf(turnId, state.posted) ? state.posted : messageIdOf(turnId, Date.now());
  emit({ type: 'posting', messageId: messageID });
  if (command)
    return server.post(`/session/${conversation}/command`, { ...choice, messageID, command: name, arguments: words });
  const parts = [{ id: messageID.replace('msg', 'prt'), type: 'text', text }];
  return server.post(`/session/${conversation}/prompt_async`, { ...choice, model, messageID, parts });
}
