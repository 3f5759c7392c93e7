// A turn's reply. The Stop hook clips a long one, and the transcript joins two responses that no tool call parts, as when
// a hook of the user's has sent the model back to work. Together they give it exactly.
import * as z from 'zod';
import { readJson } from '../../../base/lines.ts';
import { transcriptIn } from './folder.ts';
import { readLastWords } from './transcript.ts';
import type { Conversation } from './turns.ts';

const CLIPPED = /… \[\+\d+ chars\]$/;

const stopSchema = z.object({ promptId: z.string(), lastAssistantMessage: z.string() });

/** Where in the transcript the model stopped, and for which prompt. */
export interface Stop {
  at: number;
  promptId?: string;
}

export function readReply({ folder, stopFile, turn }: Conversation, { at, promptId }: Stop): string {
  const stop = stopSchema.safeParse(readJson(stopFile)).data;
  const reply = stop && stop.promptId === promptId ? stop.lastAssistantMessage : undefined;
  if (reply !== undefined && !CLIPPED.test(reply)) return reply;
  const words = readLastWords(transcriptIn(folder), turn?.start ?? at, at);
  return words.slice(Math.max(0, words.indexOf(reply?.replace(CLIPPED, '').trimEnd() ?? '')));
}
