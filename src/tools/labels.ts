import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import * as labels from '../sessions/labels.ts';
import { oneLine } from '../sessions/messages.ts';
import { endOfSnooze } from '../sessions/snoozes.ts';
import { flag, hexColor, oneOf, sessionTarget, sessionTitle, someOf } from './fields.ts';
import { defineTool, type Tool } from './tool.ts';

const labelling = { toolset: 'labels', effect: 'write', access: 'manage', repeatable: true } as const;

const clear = flag('Remove it.');
const words = z.string().max(200).transform(oneLine);
const linkText = z.string().max(2000);

const rename = defineTool({
  ...labelling,
  name: 'rename',
  summary: "Set a session's title, or go back to the derived one.",
  input: z
    .strictObject({ target: sessionTarget, title: sessionTitle.optional(), clear })
    .check(oneOf('title', 'clear'), someOf('title', 'clear')),
  output: z.object({
    title: z.string(),
    pinned: z.boolean().describe('False if the title is derived: none was given, or only the name of its kind.'),
  }),
  cli: { positionals: ['target', 'title'], examples: ['rename 3f2a "api tests"'] },
  run: ({ title }, call) => labels.rename(call.target(), title),
});

interface OneLabel extends Pick<Tool, 'name' | 'summary'> {
  label: 'job' | 'state' | 'color' | 'pillColor';
  field: string;
  value: z.ZodType<string, string>;
  example: string;
}

const oneLabel = ({ name, summary, label, field, value, example }: OneLabel): Tool =>
  defineTool({
    ...labelling,
    name,
    summary,
    input: z
      .strictObject({ target: sessionTarget, [field]: value.optional(), clear })
      .check(oneOf(field, 'clear'), someOf(field, 'clear')),
    output: labels.labelViewSchema.pick({ job: true, state: true, color: true, pillColor: true }),
    cli: { positionals: ['target', field], examples: [example] },
    run(input: Record<string, unknown>, call) {
      const { job, state, color, pillColor } = labels.label(call.target(), {
        [label]: String(input[field] ?? '') || undefined,
      });
      return { job, state, color, pillColor };
    },
  });

const ONE_LABEL: OneLabel[] = [
  {
    name: 'job_set',
    summary: 'Label what a session is working on.',
    label: 'job',
    field: 'name',
    value: words,
    example: 'job-set api release',
  },
  {
    name: 'state_set',
    summary: "Label the phase that a session's job is in.",
    label: 'state',
    field: 'text',
    value: words,
    example: 'state-set api "code review"',
  },
  {
    name: 'color',
    summary: "Tint a session's card.",
    label: 'color',
    field: 'color',
    value: hexColor,
    example: 'color api "#3fb87f"',
  },
  {
    name: 'pill_color',
    summary: "Colour a session's job label, in place of the colour that the job's name gives it.",
    label: 'pillColor',
    field: 'color',
    value: hexColor,
    example: 'pill-color api "#ffffff"',
  },
];

const card = defineTool({
  ...labelling,
  repeatable: false,
  name: 'card',
  summary: "Store whether a session's card is one line or full size.",
  input: z
    .strictObject({
      target: sessionTarget,
      compact: flag('One line.'),
      normal: flag('Full size.'),
      toggle: flag('The other one. This is the default.'),
    })
    .check(oneOf('compact', 'normal', 'toggle')),
  output: z.object({ compact: z.boolean() }),
  cli: { positionals: ['target'], examples: ['card api --compact'] },
  run({ compact, normal }, call) {
    const wanted = compact ?? (!normal && !labels.labelsOf(call.target()).compact);
    return { compact: labels.label(call.target(), { compact: wanted }).compact };
  },
});

const snooze = defineTool({
  ...labelling,
  name: 'snooze',
  summary: 'Keep a session quiet for a while. It works on, and afterwards is marked unread and notifies you.',
  input: z
    .strictObject({
      target: sessionTarget,
      for: z.string().max(100).optional().describe('Such as 15m, 1h30m or 2d; or tomorrow, which is the next 9:00.'),
      clear: flag('End it now.'),
    })
    .check(oneOf('for', 'clear'), someOf('for', 'clear')),
  output: z.object({ snoozedUntil: z.number().nullable() }),
  cli: { positionals: ['target'], examples: ['snooze api --for 1h30m'] },
  async run(request, { target, caller, snoozes, startedAt }) {
    const until =
      request.for === undefined ? undefined : await endOfSnooze(request.for, startedAt, await caller.environment());
    snoozes.set(target(), until);
    return { snoozedUntil: until ?? null };
  },
});

const linking = { ...labelling, output: labels.labelViewSchema.pick({ links: true }) };
const linksIn = ({ links }: labels.LabelView): Pick<labels.LabelView, 'links'> => ({ links });

const linkAdd = defineTool({
  ...linking,
  name: 'link_add',
  summary: 'Attach a named http or https link to a session, or change the one of that name.',
  input: z.strictObject({ target: sessionTarget, name: linkText, url: linkText }),
  cli: {
    positionals: ['target', 'name', 'url'],
    print: 'links',
    examples: ['link-add api ticket https://example.com/482'],
  },
  run: ({ name, url }, { target }) =>
    linksIn(labels.setLinks(target(), [...labels.linkPairsOf(target()), [name, url]])),
});

const linkList = defineTool({
  ...linking,
  name: 'link_list',
  summary: "List a session's links.",
  effect: 'read',
  access: 'observe',
  input: z.strictObject({ target: sessionTarget }),
  cli: { positionals: ['target'], print: 'links' },
  run: (_input, { target }) => linksIn(labels.labelsOf(target())),
});

const linkSet = defineTool({
  ...linking,
  name: 'link_set',
  summary: "Replace all of a session's links.",
  input: z.strictObject({
    target: sessionTarget,
    pairs: z.array(linkText).optional().describe('A name and its URL, then the next name and URL. None clears them.'),
  }),
  cli: { positionals: ['target', 'pairs'], print: 'links', examples: ['link-set api ticket https://example.com/482'] },
  run({ pairs: all = [] }, { target }) {
    if (all.length % 2) throw new MaestroError('invalid_input', `The link "${all.at(-1)}" has no URL after its name.`);
    const pairs = all.flatMap((name, index): [string, string][] => (index % 2 ? [] : [[name, all[index + 1] ?? '']]));
    return linksIn(labels.setLinks(target(), pairs));
  },
});

const linkRm = defineTool({
  ...linking,
  repeatable: false,
  name: 'link_rm',
  summary: 'Remove a link from a session.',
  input: z.strictObject({ target: sessionTarget, name: linkText }),
  cli: { positionals: ['target', 'name'], print: 'links' },
  run: ({ name }, { target }) => linksIn(labels.removeLink(target(), name)),
});

export const LABEL_TOOLS = [rename, ...ONE_LABEL.map(oneLabel), card, snooze, linkAdd, linkList, linkSet, linkRm];
