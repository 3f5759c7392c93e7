// Serves the saved prompts as MCP prompts, which agents offer as commands.
import type { Server } from '@modelcontextprotocol/sdk/server/index.js';
import {
  ErrorCode,
  GetPromptRequestSchema,
  ListPromptsRequestSchema,
  McpError,
} from '@modelcontextprotocol/sdk/types.js';
import { redact } from '../base/redact.ts';
import type { Caller } from '../sessions/caller.ts';
import { BeyondRights } from '../sessions/rights.ts';
import { commandOf, type Prompt, type Prompts, promptRow } from '../skills/prompts.ts';

export function servePrompts(server: Server, caller: Caller, prompts: Prompts): void {
  const isConfined = (): boolean => Boolean(caller.session?.record.confined);
  const visible = async (): Promise<Prompt[]> => {
    try {
      return isConfined() ? [] : prompts.list(await prompts.readerOf(caller));
    } catch (error) {
      if (error instanceof BeyondRights) return [];
      throw error;
    }
  };
  const descriptionOf = (prompt: Prompt): string => promptRow({ ...prompt, text: redact(prompt.text) }).preview;
  server.setRequestHandler(ListPromptsRequestSchema, async () => ({
    prompts: (await visible()).map((prompt) => ({
      name: commandOf(prompt),
      title: prompt.name,
      description: descriptionOf(prompt),
    })),
  }));
  server.setRequestHandler(GetPromptRequestSchema, async ({ params: { name } }) => {
    const prompt = (await visible()).find((each) => commandOf(each) === name || each.name === name);
    if (!prompt) throw new McpError(ErrorCode.InvalidParams, `There is no prompt "${name}".`);
    return {
      description: descriptionOf(prompt),
      messages: [{ role: 'user', content: { type: 'text', text: redact(prompt.text) } }],
    };
  });
  const unsubscribe = prompts.changed.add(() => isConfined() || server.sendPromptListChanged().catch(() => {}));
  const { onclose } = server;
  server.onclose = () => {
    unsubscribe();
    onclose?.();
  };
}
