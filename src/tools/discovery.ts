// Finding and calling the tools that a client's list leaves out, and reading the manual.
import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import { jsonSchemaOf } from './cards.ts';
import { readManual, type Section, sectionsOf } from './manual.ts';
import { moreOf } from './paging.ts';
import { defineTool, type Tool } from './tool.ts';

const MAX_ANSWERS = 3;
const MAX_FURTHER = 5;
const MAX_TOOLS_FOUND = 12;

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

const search = async <Entry extends Pick<Section, 'title' | 'text'>>(
  entries: Entry[],
  words: string,
): Promise<Entry[]> => (await import('./search.ts')).search(entries, words);

async function lookUp(topic: string, catalog: ReadonlyMap<string, Tool>): Promise<string> {
  const tool = catalog.get(topic.replace(/[ -]/g, '_'));
  if (tool) return describeTool(tool);
  const manual = readManual();
  const page = manual.find(({ name }) => name === topic);
  if (page) return page.text;
  const all = [...catalog.values()].map(({ name, summary }) => ({ title: name, text: summary }));
  const tools = topic ? (await search(all, topic)).slice(0, MAX_TOOLS_FOUND) : all;
  const pages = topic ? new Set((await search(manual.flatMap(sectionsOf), topic)).map((found) => found.page)) : manual;
  const lines = [
    ...tools.map(({ title, text }) => `tool ${title}: ${text}`),
    ...[...pages].map(({ name, title }) => `page ${name}: ${title}`),
  ];
  if (lines.length === 0)
    throw new MaestroError('not_found', `Nothing matches "${topic}". "help" with no topic lists all there is.`);
  return `${lines.join('\n')}\nAsk for any of these by name.`;
}

const textPage = z.object({ text: z.string(), cursor: z.int().optional(), more: z.string().optional() });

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
  output: textPage,
  cli: { positionals: ['topic'], print: 'text', examples: ['help send', 'help rights'] },
  async run({ topic = '', cursor }, call) {
    const page = call.page(await lookUp(topic.trim().toLowerCase(), call.catalog), { cursor });
    return { ...page, more: moreOf('help', { topic }, page) };
  },
});

const LOOKUP_VERBS = `Other ways to look things up:
  maestro docs <topic>       The whole page
  maestro docs "<question>"  The sections that answer it
  maestro help               Every verb
  maestro help <verb>        Its flags, with examples
  maestro settings list      Every setting, with its value
  maestro doctor             What is wrong with this installation`;

const placeOf = ({ page, title }: Section): string => `${page.name}: ${title}`;

async function answerFromManual(question: string): Promise<string> {
  const manual = readManual();
  if (!question) {
    const width = Math.max(...manual.map(({ name }) => name.length));
    return `Topics:\n${manual.map(({ name, title }) => `  ${name.padEnd(width)}  ${title}\n`).join('')}\n${LOOKUP_VERBS}`;
  }
  const page = manual.find(({ name }) => name === question.toLowerCase());
  if (page) return page.text;
  const found = await search(manual.flatMap(sectionsOf), question);
  if (found.length === 0)
    throw new MaestroError('not_found', `Nothing in the manual matches "${question}". "docs" alone lists the topics.`);
  const answers = found.slice(0, MAX_ANSWERS).map((section) => `## ${placeOf(section)}\n\n${section.text}`);
  const further = found.slice(MAX_ANSWERS, MAX_ANSWERS + MAX_FURTHER).map(placeOf);
  return [...answers, ...(further.length > 0 ? [`See also: ${further.join('; ')}.`] : [])].join('\n\n');
}

export const docs = defineTool({
  name: 'docs',
  toolset: 'support',
  summary: 'Answer a question about maestro from its manual, or list the topics.',
  effect: 'read',
  access: 'anyone',
  input: z.strictObject({
    query: z
      .string()
      .max(1000)
      .optional()
      .describe("A question in plain words, or a topic's name. Default: the index."),
    cursor: z.int().min(0).optional(),
  }),
  output: textPage,
  cli: {
    positionals: ['query'],
    joinsWords: true,
    print: 'text',
    examples: ['docs', 'docs "how do I restore a closed tab"'],
  },
  async run({ query = '', cursor }, call) {
    const page = call.page(await answerFromManual(query.trim()), { cursor });
    return { ...page, more: moreOf('docs', { query }, page) };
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
