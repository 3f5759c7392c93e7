import * as z from 'zod';
import { copyToClipboard } from '../sessions/desktop/clipboard.ts';
import { sessionEnvironment } from '../sessions/environment.ts';
import {
  type Prompt,
  promptDetail,
  promptDetailSchema,
  promptRow,
  promptRowSchema,
  tagsIn,
} from '../skills/prompts.ts';
import { hasWords } from '../skills/search.ts';
import { flag, oneOf } from './fields.ts';
import { moreOf, rowsOf } from './paging.ts';
import { send } from './send.ts';
import { type Call, defineTool } from './tool.ts';

const aboutPrompts = { toolset: 'prompts', access: 'anyone' } as const;

const prompt = z.string().trim().min(1).describe("A prompt's name or id.");
const cwd = z.string().min(1).optional().describe('A folder of the project. Default: yours.');
const cursor = z.int().min(0).optional();
const paged = { cursor: z.int().optional(), more: z.string().optional() };
const name = z.string().max(100);
const tags = z.array(z.string().max(200)).max(50).optional();
const marks = {
  tags: tags.describe('They take the place of those that it has.'),
  favorite: flag('Keep it at the top.'),
  shared: flag('List it in every project.'),
};

const found = async (request: { prompt: string; cwd?: string }, { prompts, caller }: Call): Promise<Prompt> =>
  prompts.find(await prompts.readerOf(caller, request.cwd), request.prompt);

const list = defineTool({
  ...aboutPrompts,
  name: 'prompts_list',
  summary: "List this project's saved prompts and the shared ones, favorites first.",
  effect: 'read',
  input: z
    .strictObject({
      query: z.string().optional().describe('Words of its name, tags or text.'),
      favorites: flag('Only the favorites.'),
      shared: flag('Only the shared.'),
      project: flag("Only this project's own."),
      all: flag("Other projects' too."),
      tags: tags.describe('Only those that have all of these.'),
      cwd,
      cursor,
    })
    .check(oneOf('shared', 'project', 'all')),
  output: z.object({ prompts: z.array(promptRowSchema), ...paged }),
  cli: {
    verb: 'prompts list',
    positionals: ['query'],
    joinsWords: true,
    print: 'prompts',
    examples: ['prompts list --favorites --tags review'],
  },
  async run(request, { prompts, caller, pageChars }) {
    const { query = '', favorites, shared, project, all } = request;
    const wanted = tagsIn(request.tags ?? []);
    const matches = (each: Prompt): boolean =>
      (!favorites || each.favorite) &&
      (each.project ? !shared : !project) &&
      wanted.every((tag) => each.tags.includes(tag)) &&
      (!query || hasWords(query, each.name, each.text, ...each.tags));
    const listed = prompts.list(await prompts.readerOf(caller, request.cwd), all).filter(matches);
    const { rows, cursor } = rowsOf(listed, promptRow, pageChars, request.cursor);
    return { prompts: rows, cursor, more: moreOf('prompts_list', request, { cursor }) };
  },
});

const get = defineTool({
  ...aboutPrompts,
  name: 'prompts_get',
  summary: 'Give a saved prompt with its text.',
  effect: 'read',
  input: z.strictObject({ prompt, cwd, cursor }),
  output: promptDetailSchema.extend(paged),
  cli: { verb: 'prompts get', positionals: ['prompt'] },
  async run(request, call) {
    const detail = promptDetail(await found(request, call));
    const page = call.page(detail.text, { cursor: request.cursor });
    return { ...detail, ...page, more: moreOf('prompts_get', request, page) };
  },
});

const create = defineTool({
  ...aboutPrompts,
  name: 'prompts_create',
  summary: 'Save a prompt, for this project or for all.',
  effect: 'write',
  input: z.strictObject({ name, text: z.string(), ...marks, tags, cwd }),
  output: promptRowSchema,
  cli: {
    verb: 'prompts create',
    positionals: ['name', 'text'],
    stdin: ['text'],
    examples: [
      'prompts create review "Review the diff for bugs." --tags review --shared',
      'prompts create release - < release.md',
    ],
  },
  run: async (request, { prompts, caller }) =>
    promptRow(prompts.save(await prompts.readerOf(caller, request.cwd), request)),
});

const update = defineTool({
  ...aboutPrompts,
  name: 'prompts_update',
  summary: 'Change, star or share a saved prompt.',
  effect: 'write',
  input: z.strictObject({ prompt, name: name.optional(), text: z.string().optional(), ...marks, cwd }),
  output: promptRowSchema,
  cli: {
    verb: 'prompts update',
    positionals: ['prompt'],
    stdin: ['text'],
    examples: ['prompts update review --favorite --no-shared'],
  },
  async run(request, { prompts, caller }) {
    const reader = await prompts.readerOf(caller, request.cwd);
    return promptRow(prompts.save(reader, request, prompts.find(reader, request.prompt, true)));
  },
});

const remove = defineTool({
  ...aboutPrompts,
  name: 'prompts_delete',
  summary: 'Delete a saved prompt. A shared one goes from every project.',
  effect: 'destroy',
  input: z.strictObject({ prompt: prompt.describe('Its whole name, or its id.'), cwd }),
  output: z.object({ deleted: z.string(), name: z.string() }),
  cli: { verb: 'prompts delete', positionals: ['prompt'] },
  async run(request, { prompts, caller }) {
    const reader = await prompts.readerOf(caller, request.cwd);
    const doomed = prompts.find(reader, request.prompt, true);
    prompts.delete(reader, doomed);
    return { deleted: doomed.id, name: doomed.name };
  },
});

const copy = defineTool({
  ...aboutPrompts,
  name: 'prompts_copy',
  access: 'owner',
  summary: 'Put a saved prompt on the clipboard.',
  effect: 'write',
  repeatable: true,
  input: z.strictObject({ prompt, cwd }),
  output: z.object({ copied: z.string(), program: z.string() }),
  cli: { verb: 'prompts copy', positionals: ['prompt'] },
  async run(request, call) {
    const { name, text } = await found(request, call);
    const env = sessionEnvironment(await call.caller.environment(), call.home);
    return { copied: name, program: await copyToClipboard(text, env, '"maestro prompts get" shows the text.') };
  },
});

const sendSaved = defineTool({
  ...aboutPrompts,
  name: 'prompts_send',
  access: 'message',
  summary: 'Send a saved prompt to a session, as send does.',
  effect: 'write',
  repeatable: true,
  input: z.strictObject({
    prompt,
    ...send.input.shape,
    text: z.string().optional().describe('Added below the prompt.'),
    cwd,
  }),
  output: send.output,
  cli: {
    verb: 'prompts send',
    positionals: ['prompt', 'target', 'text'],
    stdin: ['text'],
    examples: ['prompts send review "api tests" --wait', 'prompts send review api "Only src/auth."'],
  },
  async run(request, call) {
    const { text } = await found(request, call);
    return send.run({ ...request, text: request.text ? `${text.trimEnd()}\n\n${request.text}` : text }, call);
  },
});

export const PROMPT_TOOLS = [list, get, create, update, remove, copy, sendSaved];
