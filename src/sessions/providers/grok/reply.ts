// A turn's reply. The transcript joins responses that no tool call parts, as when a hook of the user's has sent the model
// back to work. The history that Grok keeps for the model has them apart, but does not say which turn they belong to.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { parseJson, readLines } from '../../../base/lines.ts';
import { transcriptIn } from './folder.ts';
import { readLastWords } from './transcript.ts';
import type { Conversation } from './turns.ts';

const responseSchema = z.object({ content: z.string().min(1) });

/** Where in the transcript the model stopped, and after how many responses. */
export interface Stop {
  at: number;
  responses?: number;
}

function readResponses(folder: string): string[] {
  const path = join(folder, 'chat_history.jsonl');
  const responses: string[] = [];
  for (const { text } of existsSync(path) ? readLines(path, 0) : []) {
    const response = text.startsWith('{"type":"assistant"') && responseSchema.safeParse(parseJson(text)).data;
    if (response) responses.push(response.content);
  }
  return responses;
}

/** The last of the responses that, joined, give the words. */
function lastPartOf(words: string, responses: string[]): string | undefined {
  return responses.findLast((_, last) => {
    let rest = words;
    for (let index = last; rest && index >= 0 && rest.endsWith(responses[index] ?? ''); index--)
      rest = rest.slice(0, -(responses[index] ?? '').length);
    return rest === '';
  });
}

export function readReply({ folder, turn }: Conversation, { at, responses }: Stop): string {
  const words = readLastWords(transcriptIn(folder), turn?.start ?? at, at);
  return words && responses !== 1 ? (lastPartOf(words, readResponses(folder)) ?? words) : words;
}
