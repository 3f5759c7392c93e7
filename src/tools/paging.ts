// The one place where long text is cut to fit a reply.
import { redact } from '../base/redact.ts';

export interface Page {
  text: string;
  /** Where the next page starts. Absent on the last. */
  cursor?: number;
}

/** Redacts first: a token cut in two would no longer be recognised. */
export function pageOf(whole: string, limit: number, cursor = 0): Page {
  const text = redact(whole);
  let end = cursor + Math.max(Math.floor(limit), 2);
  if (end >= text.length) return { text: text.slice(cursor) };
  if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end--;
  return { text: text.slice(cursor, end), cursor: end };
}

/** Tells the caller how to get the next page. */
export const moreOf = (tool: string, input: object, { cursor }: Page): string | undefined =>
  cursor === undefined ? undefined : `The text goes on. Call ${tool} with ${JSON.stringify({ ...input, cursor })}.`;
