import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import { cleanText } from '../sessions/messages.ts';
import {
  INVOCATIONS,
  MAX_DESCRIPTION_CHARS,
  MAX_MANIFEST_BYTES,
  MAX_NAME_CHARS,
  NAME_RULE,
  STRICT_NAME,
  toolsIn,
} from '../skills/manifest.ts';
import { AGENT_KINDS, SCOPES } from '../skills/places.ts';
import { skillDetail, skillDetailSchema, skillRow, skillRowSchema } from '../skills/rows.ts';
import { matchSchema, search } from '../skills/search.ts';
import type { Outcome } from '../skills/skills.ts';
import { parseSource } from '../skills/sources.ts';
import { flag, oneOf } from './fields.ts';
import { moreOf, rowsOf } from './paging.ts';
import { type Call, defineTool } from './tool.ts';

const DEFAULT_MATCHES = 20;
/** One page of the catalog. */
const MAX_MATCHES = 200;

const aboutSkills = { toolset: 'skills', access: 'anyone' } as const;

const splitAtCommas = (given: string[]): string[] =>
  given.flatMap((each) => each.split(',').map((word) => word.trim())).filter(Boolean);

function kindsIn(given: string[]): string[] | 'all' {
  const kinds = splitAtCommas(given).map((kind) => kind.toLowerCase());
  const unknown = kinds.length === 0 ? '' : kinds.find((kind) => kind !== 'all' && !AGENT_KINDS.includes(kind));
  if (unknown === undefined) return kinds.includes('all') ? 'all' : AGENT_KINDS.filter((kind) => kinds.includes(kind));
  throw new MaestroError(
    'invalid_input',
    `There is no agent "${unknown}". Choose from: ${AGENT_KINDS.join(', ')}, all.`,
  );
}

const skill = z.string().trim().min(1).describe("A skill's name.");
const cursor = z.int().min(0).optional();
const paged = { cursor: z.int().optional(), more: z.string().optional() };
const where = {
  scope: z.enum(SCOPES).optional(),
  cwd: z.string().min(1).optional().describe('A folder of the project. Default: yours.'),
};
const placing = {
  agents: z
    .array(z.string())
    .transform(kindsIn)
    .optional()
    .describe(`Of ${AGENT_KINDS.join(', ')}; or all, later ones included, which is the default.`),
  ...where,
  scope: where.scope.describe('Default user.'),
};
const force = flag('Go on if it has been edited. A copy is kept.');
const fields = {
  description: z
    .string()
    .transform(cleanText)
    .pipe(z.string().trim().min(1).max(MAX_DESCRIPTION_CHARS))
    .optional()
    .describe('What it does, and when to use it.'),
  instructions: z.string().max(MAX_MANIFEST_BYTES).regex(/\S/, 'it is empty').transform(cleanText).optional(),
  allowedTools: z
    .array(z.string().max(1000))
    .max(200)
    .transform(toolsIn)
    .optional()
    .describe('What it may use unasked, such as Bash(git add *).'),
  invocation: z.enum(INVOCATIONS).optional().describe('Who may invoke it: the agent, the user by /name, or both.'),
  raw: z.string().max(MAX_MANIFEST_BYTES).optional().describe('A whole SKILL.md.'),
};

const outcomeSchema = z.object({ skills: z.array(skillRowSchema), note: z.string().optional() });

const noteOf = (notes: string[]): string | undefined => notes.join('\n') || undefined;

function replyOf({ pageChars }: Call, { skills, notes }: Outcome): z.infer<typeof outcomeSchema> {
  const { rows, cursor } = rowsOf(skills, skillRow, pageChars);
  return { skills: rows, note: noteOf(cursor ? [...notes, `And ${skills.length - cursor} more skills.`] : notes) };
}

/** A next page that is asked for this soon continues the same listing, so that an edit cannot shift the rows under it. */
const NEXT_PAGE_MS = 30_000;

/** By connection. */
const listings = new WeakMap<object, { seen: Outcome['skills']; next: object; until: number }>();

const list = defineTool({
  ...aboutSkills,
  name: 'skills_list',
  summary: "List the skills in your agents' folders and in the project's, whoever put them there.",
  effect: 'read',
  input: z.strictObject({
    agent: z.enum(AGENT_KINDS).optional().describe('Only those that it sees.'),
    ...where,
    cursor,
  }),
  output: z.object({ skills: z.array(skillRowSchema), ...paged }),
  cli: { verb: 'skills list', print: 'skills', examples: ['skills list --scope project'] },
  async run(request, call) {
    const { environment: connection } = call.caller;
    const begun = listings.get(connection);
    const goesOn = begun && isDeepStrictEqual(begun.next, request) && performance.now() < begun.until;
    const seen = goesOn
      ? begun.seen
      : call.skills
          .list(await call.skills.viewOf(call, request))
          .filter(({ agents }) => !request.agent || agents.includes(request.agent));
    const { rows, cursor } = rowsOf(seen, skillRow, call.pageChars, request.cursor);
    if (cursor === undefined) listings.delete(connection);
    else listings.set(connection, { seen, next: { ...request, cursor }, until: performance.now() + NEXT_PAGE_MS });
    return { skills: rows, cursor, more: moreOf('skills_list', request, { cursor }) };
  },
});

const get = defineTool({
  ...aboutSkills,
  name: 'skills_get',
  summary: 'Give a skill in full, with its SKILL.md.',
  effect: 'read',
  input: z.strictObject({ skill, ...where, cursor }),
  output: skillDetailSchema.extend(paged),
  cli: { verb: 'skills get', positionals: ['skill'] },
  async run(request, call) {
    const view = await call.skills.viewOf(call, request);
    const detail = skillDetail(view.yaml, call.skills.find(view, request.skill));
    const page = call.page(detail.text, { cursor: request.cursor, share: 0.7 });
    return { ...detail, ...page, more: moreOf('skills_get', request, page) };
  },
});

const searchAll = defineTool({
  ...aboutSkills,
  name: 'skills_search',
  summary: 'Search the installed skills and the skills.sh catalog. With no query, give the most installed.',
  effect: 'read',
  input: z.strictObject({
    query: z.string().trim().max(200).optional(),
    limit: z.int().min(1).max(MAX_MATCHES).optional().describe(`Of each. Default ${DEFAULT_MATCHES}.`),
    cwd: where.cwd,
    cursor,
  }),
  output: z.object({ skills: z.array(matchSchema), note: z.string().optional(), ...paged }),
  cli: {
    verb: 'skills search',
    positionals: ['query'],
    joinsWords: true,
    print: 'skills',
    examples: ['skills search pdf'],
  },
  async run(request, call) {
    const { query = '', limit = DEFAULT_MATCHES } = request;
    const view = await call.skills.viewOf(call, request);
    const { matches, note } = await search(call, view, call.skills.list(view).map(skillRow), { query, limit });
    const { rows, cursor } = rowsOf(matches, (match) => match, call.pageChars, request.cursor);
    return { skills: rows, note, cursor, more: moreOf('skills_search', request, { cursor }) };
  },
});

const install = defineTool({
  ...aboutSkills,
  name: 'skills_install',
  summary: 'Install skills for every agent, or for some. An agent needs the owner to agree.',
  effect: 'write',
  input: z
    .strictObject({
      source: z
        .string()
        .max(4000)
        .transform(parseSource)
        .describe('owner/repo, with /path, @skill or #ref if need be; a git URL; the URL of a SKILL.md; or a folder.'),
      skills: z
        .array(z.string().max(200))
        .transform(splitAtCommas)
        .optional()
        .describe('Which, if the source has several.'),
      all: flag('All that the source has.'),
      ...placing,
      force,
    })
    .check(oneOf('skills', 'all')),
  output: outcomeSchema,
  cli: {
    verb: 'skills install',
    positionals: ['source', 'skills'],
    examples: ['skills install anthropics/skills@pdf', 'skills install ./release-notes --agents claude,codex'],
  },
  run: async ({ cwd, scope = 'user', ...request }, call) =>
    replyOf(call, await call.skills.install(await call.skills.viewOf(call, { cwd, scope }), request)),
});

const create = defineTool({
  ...aboutSkills,
  name: 'skills_create',
  summary:
    'Write a skill, from a name, a description and instructions, or as raw SKILL.md. An agent needs the owner to agree.',
  effect: 'write',
  input: z
    .strictObject({
      name: z.string().trim().max(MAX_NAME_CHARS).regex(STRICT_NAME, `expected ${NAME_RULE}`).optional(),
      ...fields,
      ...placing,
    })
    .check(({ value, issues }) => {
      if (value.raw === undefined && !(value.name && value.description && value.instructions))
        issues.push({
          code: 'custom',
          input: value,
          message: 'give a name, "description" and "instructions", or "raw"',
        });
    }),
  output: outcomeSchema,
  cli: {
    verb: 'skills create',
    positionals: ['name'],
    stdin: ['instructions', 'raw'],
    examples: [
      'skills create changelog --description "Use when asked for release notes." --instructions - < notes.md',
      'skills create --raw - < SKILL.md',
    ],
  },
  run: async ({ cwd, scope = 'user', ...request }, call) =>
    replyOf(call, call.skills.create(await call.skills.viewOf(call, { cwd, scope }), request)),
});

const update = defineTool({
  ...aboutSkills,
  name: 'skills_update',
  summary:
    "Change a skill's agents or fields. With neither, fetch it anew from its source. An agent needs the owner to agree.",
  effect: 'write',
  input: z.strictObject({
    skill: skill.optional().describe('Default: fetch all anew.'),
    agents: placing.agents.describe(`Of ${AGENT_KINDS.join(', ')}; or all.`),
    ...fields,
    ...where,
    force,
  }),
  output: outcomeSchema,
  cli: {
    verb: 'skills update',
    positionals: ['skill'],
    stdin: ['instructions', 'raw'],
    examples: ['skills update', 'skills update pdf --agents codex,kimi'],
  },
  async run({ skill, cwd, scope, force, ...changes }, call) {
    const view = await call.skills.viewOf(call, { cwd, scope });
    if (Object.keys(changes).length === 0) return replyOf(call, await call.skills.refresh(view, skill, { force }));
    if (skill === undefined) throw new MaestroError('invalid_input', 'Name the skill to change.');
    return replyOf(call, call.skills.amend(view, skill, changes));
  },
});

const remove = defineTool({
  ...aboutSkills,
  name: 'skills_remove',
  summary: 'Remove a skill that maestro installed, from every agent. An agent needs the owner to agree.',
  effect: 'destroy',
  input: z.strictObject({ skill, ...where, force }),
  output: z.object({ removed: z.string(), path: z.string(), note: z.string().optional() }),
  cli: { verb: 'skills remove', positionals: ['skill'] },
  async run(request, call) {
    const { record, notes } = call.skills.remove(await call.skills.viewOf(call, request), request.skill, request);
    return { removed: record.name, path: record.folder, note: noteOf(notes) };
  },
});

export const SKILL_TOOLS = [list, get, searchAll, install, create, update, remove];
