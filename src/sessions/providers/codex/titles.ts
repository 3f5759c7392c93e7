// The file in which Codex lists the titles of all conversations.
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { parseJson, readLines } from '../../../base/lines.ts';

/** How far the file has been read. */
export interface Titles {
  path: string;
  offset: number;
}

const lineSchema = z.object({ id: z.string(), thread_name: z.string() });

export function titlesFromNow(codexHome: string): Titles {
  const path = join(codexHome, 'session_index.jsonl');
  return { path, offset: statSync(path, { throwIfNoEntry: false })?.size ?? 0 };
}

/** Reads on, for the conversation whose id is in the name of its rollout. */
export function readTitle({ path, offset }: Titles, rolloutPath: string): { titles: Titles; title?: string } {
  const titles = { path, offset };
  let title: string | undefined;
  for (const { text, end } of existsSync(path) ? readLines(path, offset) : []) {
    const line = lineSchema.safeParse(parseJson(text)).data;
    if (line && rolloutPath.includes(line.id)) title = line.thread_name;
    titles.offset = end;
  }
  return { titles, title };
}
