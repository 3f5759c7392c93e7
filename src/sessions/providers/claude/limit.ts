// When a usage limit lifts. Only the transcript has that exactly.
import { statSync } from 'node:fs';
import * as z from 'zod';
import { parseJson, readLines } from '../../../base/lines.ts';
import { resetTime } from '../resets.ts';

const TAIL_BYTES = 1024 * 1024;

const entrySchema = z.object({
  message: z.object({ content: z.array(z.object({ text: z.string() })) }),
  quotaLimits: z.object({ resetsAt: z.number() }),
});

/** The words name the time, so they tell this limit's entry from an earlier one's. */
export function readReset(transcript: string, words: string): number | undefined {
  const size = statSync(transcript, { throwIfNoEntry: false })?.size;
  if (!size) return undefined;
  const entry = [...readLines(transcript, Math.max(size - TAIL_BYTES, 0))]
    .flatMap(({ text }) => (text.includes('"quotaLimits"') && entrySchema.safeParse(parseJson(text)).data) || [])
    .findLast(({ message }) => message.content.some(({ text }) => text.includes(words)));
  return resetTime(entry?.quotaLimits.resetsAt);
}
