// Finding and calling the tools that a client's list leaves out, and reading the manual.
import { readdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import { packagePath } from '../base/install.ts';
import { jsonSchemaOf } from './cards.ts';
import { moreOf } from './paging.ts';
import { defineTool, type Tool } from './tool.ts';

interface DocPage {
  name: string;
  text: string;
}

const readDocs = (): DocPage[] =>
  readdirSync(packagePath('docs'))
    .filter((file) => file.endsWith('.md'))
    .map((file) => ({ name: basename(file, '.md'), text: readFileSync(packagePath('docs', file), 'utf8') }));

export function findTool(catalog: ReadonlyMap<string, Tool>, name: string): Tool {
  const tool = catalog.get(name);
  if (tool) return tool;
  throw new MaestroError(
    'unknown_tool',
    `There is no tool "${name}". The tools are: ${[...catalog.keys()].join(', ')}.`,
  );
}

function describeTool({ name, summary, effect, input, output }: Tool): string {
  const route = `Unless it is listed, run it through "${effect === 'read' ? 'query' : 'call'}".`;
  return `${name}: ${summary} ${route}\nInput: ${JSON.stringify(jsonSchemaOf(input))}\nReply: ${JSON.stringify(jsonSchemaOf(output))}`;
}

/** The entries that hold any of the words, those that hold most first. All of them if there are no words. */
function rank<Entry>(entries: Entry[], words: string[], textOf: (entry: Entry) => string): Entry[] {
  if (words.length === 0) return entries;
  return entries
    .map((entry) => ({ entry, hits: words.filter((word) => textOf(entry).toLowerCase().includes(word)).length }))
    .filter(({ hits }) => hits > 0)
    .sort((a, b) => b.hits - a.hits)
    .map(({ entry }) => entry);
}

function lookUp(topic: string, catalog: ReadonlyMap<string, Tool>): string {
  const tool = catalog.get(topic.replace(/[ -]/g, '_'));
  if (tool) return describeTool(tool);
  const docs = readDocs();
  const page = docs.find(({ name }) => name === topic);
  if (page) return page.text;
  const words = topic.split(/\s+/).filter(Boolean);
  const tools = rank([...catalog.values()], words, ({ name, summary }) => `${name} ${summary}`);
  const pages = rank(docs, words, ({ text }) => text);
  const lines = [
    ...tools.map(({ name, summary }) => `tool ${name}: ${summary}`),
    ...pages.map(({ name, text }) => `page ${name}: ${text.slice(2, text.indexOf('\n'))}`),
  ];
  if (lines.length === 0)
    throw new MaestroError('not_found', `Nothing matches "${topic}". "help" with no topic lists all there is.`);
  return `${lines.join('\n')}\nAsk for any of these by name.`;
}

export const help = defineTool({
  name: 'help',
  toolset: 'core',
  summary: 'Find any maestro tool, listed or not, or a page of the manual.',
  effect: 'read',
  access: 'anyone',
  input: z.strictObject({
    topic: z.string().optional().describe("A tool's name, a page's name, or words to search for. Default: the index."),
    cursor: z.int().min(0).optional(),
  }),
  output: z.object({ text: z.string(), cursor: z.int().optional(), more: z.string().optional() }),
  cli: { positionals: ['topic'], print: 'text', examples: ['help send', 'help rights'] },
  run({ topic = '', cursor }, call) {
    const page = call.page(lookUp(topic.trim().toLowerCase(), call.catalog), { cursor });
    return { ...page, more: moreOf('help', { topic }, page) };
  },
});

const indirectCall = {
  toolset: 'core',
  access: 'anyone',
  // The tool that it runs is judged for itself.
  repeatable: true,
  input: z.strictObject({ tool: z.string(), arguments: z.looseObject({}).optional() }),
  output: z.looseObject({}),
} as const;

export const query = defineTool({
  ...indirectCall,
  name: 'query',
  summary: 'Run a read-only tool that help found.',
  effect: 'read',
  cli: { positionals: ['tool', 'arguments'], stdin: ['arguments'], examples: [`query id '{"target": "api"}'`] },
  run(request, { catalog, invoke }) {
    const tool = findTool(catalog, request.tool);
    if (tool.effect !== 'read')
      throw new MaestroError('invalid_input', `${tool.name} changes things. Run it through "call".`);
    return invoke(tool, request.arguments ?? {});
  },
});

export const call = defineTool({
  ...indirectCall,
  name: 'call',
  summary: 'Run any tool that help found.',
  effect: 'destroy',
  cli: {
    positionals: ['tool', 'arguments'],
    stdin: ['arguments'],
    examples: [`call send_key '{"target": "api", "key": "escape"}'`],
  },
  run: (request, { catalog, invoke }) => invoke(findTool(catalog, request.tool), request.arguments ?? {}),
});
