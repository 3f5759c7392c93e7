// The command lines of plan runs: their verbs, the flags that no tool has, and the forms that need no verb.
import type { Field, ToolCard } from '../../base/client/contract.ts';
import { kebab, UsageError } from '../arguments.ts';

const flag = (name: string, type: Field['type'], description: string, more?: Partial<Field>): Field => ({
  name,
  type,
  description,
  required: false,
  local: true,
  ...more,
});

const FOLLOWING = [
  flag('background', 'boolean', 'Print the run and leave it going.'),
  flag('debug', 'boolean', "Plain lines in place of the live view, with every step's session and output.", {
    short: 'd',
  }),
  flag('noColor', 'boolean', 'Print no colours.'),
];

/** By verb: what the CLI adds to a tool's fields. */
const ADDED: Record<string, Field[]> = {
  run: [
    flag('status', 'boolean', "Print the report of this project's open or latest run, and start nothing."),
    flag('planTips', 'boolean', 'Print advice on writing plans, and start nothing.'),
    ...FOLLOWING,
  ],
  plan: FOLLOWING,
  'runs resume': FOLLOWING,
};

const SHORT: Record<string, string> = { maxIterations: 'm', review: 'r', tasksOnly: 't', baseRef: 'b' };

export function withRunFlags(card: ToolCard): ToolCard {
  const added = ADDED[card.verb];
  if (!added) return card;
  return { ...card, fields: [...card.fields.map((field) => ({ ...field, short: SHORT[field.name] })), ...added] };
}

const AGENT = [
  flag('provider', 'string', 'The executor, such as claude.'),
  flag('model', 'string', "Its model. Default: the executor's own."),
  flag('effort', 'string', 'Its effort.'),
];

const YES = flag('yes', 'boolean', 'Ask nothing, and take the default answers.', { short: 'y' });

const SET_UP = [
  ...AGENT,
  flag('workflow', 'string', 'Default standard.', { choices: ['standard', 'orchestrator', 'customize'] }),
  flag('parallel', 'boolean', 'Run independent tasks at once, in worktrees.'),
  flag('requirements', 'string', 'The file to plan from. Default prompt.md.'),
  flag('replace', 'boolean', 'Write plan.md anew, though there is one.'),
];

const guided = (verb: string, summary: string, fields: Field[], cli: ToolCard['cli']): ToolCard => ({
  name: verb,
  verb,
  toolset: 'local',
  summary,
  fields,
  replyFields: [],
  cli,
});

export const GUIDED_VERBS = [
  guided(
    'start',
    'Go from requirements to a finished run, with guidance. It reuses the settings, plan and progress that it finds.',
    [...SET_UP, flag('description', 'string', 'The requirements as text.'), YES, ...FOLLOWING],
    { examples: ['start', 'start --provider claude --description "Add a /greet route" --yes'] },
  ),
  guided(
    'init',
    "Set up this project's workflow, with guidance.",
    [
      ...SET_UP,
      flag('advanced', 'boolean', "Edit the stages, each one's agent, and how tasks run."),
      flag('template', 'string', 'Apply this saved workflow. With no name, choose one.'),
      flag('stages', 'string', 'With commas between, such as planning,implementation,custom:Docs.'),
      flag('orchestrator', 'string', '', { choices: ['off', 'plan', 'agent'] }),
      flag('maxRepairs', 'number', 'Repairs of one task in one run.'),
      YES,
    ],
    { examples: ['init', 'init --advanced', 'init --template', 'init --provider codex --parallel'] },
  ),
  guided(
    'sample',
    'Run a small sample plan in a new folder.',
    [
      flag('name', 'string', 'Default simple.', {
        choices: ['simple', 'advanced', 'orchestrator-plan', 'orchestrator-agent'],
      }),
      ...AGENT,
      flag('folder', 'string', 'Where to make it.'),
      YES,
      ...FOLLOWING,
    ],
    { positionals: ['name'], examples: ['sample', 'sample advanced --provider claude --effort low'] },
  ),
];

const DASHBOARD_FLAGS = ['-s', '--serve', '--replay', '-p', '--port', '-w', '--watch', '--docs', '--config'];

const nameOf = (word: string): string => word.split('=')[0] ?? '';

const isPlanFile = (word: string): boolean => /^[^-].*\.(md|markdown)$|^[^-\s]*\//is.test(word);

/** Whether the first word of a command line makes it one about a plan run, if about anything. */
export const mayBeRun = (word: string): boolean =>
  ['run', 'plan', 'start', 'init', 'sample'].includes(word) || word.startsWith('-') || isPlanFile(word);

/** The flags that stand for `run` where there is no verb. */
export const verblessFlags = (verbs: ToolCard[]): string[] =>
  (verbs.find(({ verb }) => verb === 'run')?.fields ?? []).flatMap(({ name, short }) => [
    `--${kebab(name)}`,
    ...(short ? [`-${short}`] : []),
  ]);

export const standsForRun = (verbs: ToolCard[], word: string): boolean =>
  isPlanFile(word) || (word.startsWith('-') && [...verblessFlags(verbs), ...DASHBOARD_FLAGS].includes(nameOf(word)));

function refuseDashboard(words: string[]): void {
  const found = words.map(nameOf).find((name) => DASHBOARD_FLAGS.includes(name));
  if (found)
    throw new UsageError(
      `${found} belongs to the web dashboard, which this version does not have. In a terminal, "maestro" follows a run, "maestro runs list" shows past ones, "maestro config" the settings, and "maestro help <words>" searches the manual.`,
    );
}

/** Gives `maestro plan.md`, `maestro --review` and `maestro --plan <description>` their verbs. */
export function inRunWords(verbs: ToolCard[], argv: string[]): string[] {
  const [first = '', ...others] = argv;

  if (first === 'init')
    return argv.map((word, at) => (word === '--template' && /^-|^$/.test(argv[at + 1] ?? '') ? '--template=' : word));
  if (first === 'run') refuseDashboard(others);
  const lead = first === '--json' ? (others[0] ?? '') : first;
  if (!standsForRun(verbs, lead)) return argv;
  refuseDashboard(argv);
  if (!argv.some((word) => nameOf(word) === '--plan')) return ['run', ...argv];
  if (argv.at(-1) === '--plan') throw new UsageError('--plan needs a description of what the plan is to achieve.');
  return ['plan', ...argv.map((word) => word.replace(/^--plan(?==|$)/, '--description'))];
}
