// A specialist's instructions in Markdown, whose front matter may say who follows them.
import * as z from 'zod';
import { messageOf } from '../../base/errors.ts';
import { mistake, readText } from './source.ts';

export interface AgentFile {
  instructions: string;
  kind?: string;
  model?: string;
  effort?: string;
}

const word = z.string().trim().nullish();
const headerSchema = z.object({ executor: word, model: word, effort: word });

async function readHeader(lines: string[], path: string): Promise<Omit<AgentFile, 'instructions'>> {
  const { parseDocument } = await import('yaml');
  // Without types, a model such as 4.10 stays as it is written.
  const document = parseDocument(lines.join('\n'), { schema: 'failsafe' });
  const [error] = document.errors;
  if (error) {
    const why = messageOf(error).replace(/ at line .*/s, '');
    throw mistake(`${path}:${(error.linePos?.[0].line ?? 0) + 1}`, `the front matter is not valid YAML (${why}).`);
  }
  const entries = Object.entries(document.toJS() ?? {}).map(([key, value]) => [key.toLowerCase(), value]);
  const { data } = headerSchema.safeParse(Object.fromEntries(entries));
  if (!data) throw mistake(`${path}:2`, 'executor, model and effort each take one word.');
  return {
    kind: data.executor?.toLowerCase() || undefined,
    // Claude Code's own agent files say "inherit" for no choice.
    model: (data.model !== 'inherit' && data.model) || undefined,
    effort: data.effort?.toLowerCase() || undefined,
  };
}

export async function readAgentFile(path: string): Promise<AgentFile> {
  const lines = readText(path)
    .trimStart()
    .split(/\r\n?|\n/);
  const isRule = (line = ''): boolean => line.trimEnd() === '---';
  const end = isRule(lines[0]) ? lines.findIndex((line, index) => index > 0 && isRule(line)) : undefined;
  if (end === -1) throw mistake(`${path}:1`, 'the front matter is not closed. End it with ---.');
  const instructions = (end ? lines.slice(end + 1) : lines).join('\n').trim();
  if (!instructions) throw mistake(`${path}:${lines.length}`, 'the file has no instructions.');
  return { instructions, ...(end && (await readHeader(lines.slice(1, end), path))) };
}
