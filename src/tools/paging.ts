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

/** As many items from `cursor` on as fit, and at least one. */
export function rowsOf<Item, Row>(
  items: Item[],
  rowOf: (item: Item) => Row,
  limit: number,
  cursor = 0,
): { rows: Row[]; cursor?: number } {
  const rows: Row[] = [];
  let size = 0;
  for (const item of items.slice(cursor)) {
    const row = rowOf(item);
    size += JSON.stringify(row).length + 1;
    if (size > limit && rows.length > 0) return { rows, cursor: cursor + rows.length };
    rows.push(row);
  }
  return { rows };
}

/** Tells the caller how to get the next page. */
export const moreOf = (tool: string, input: object, { cursor }: { cursor?: number | string }): string | undefined =>
  cursor === undefined ? undefined : `There is more. Call ${tool} with ${JSON.stringify({ ...input, cursor })}.`;
