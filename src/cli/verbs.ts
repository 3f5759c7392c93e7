// The CLI's verbs: one for each tool, and the few that act on this side of the socket.
import { distance } from 'fastest-levenshtein';
import type { Field, ToolCard } from '../base/client/contract.ts';
import { UsageError } from './arguments.ts';
import { CONFIG_VERBS } from './config.ts';
import { GUIDED_VERBS, withRunFlags } from './run/words.ts';

function localVerb(verb: string, summary: string, fields: Omit<Field, 'required'>[] = []): ToolCard {
  const optional = fields.map((field) => ({ ...field, required: false }));
  return { name: verb, verb, toolset: 'local', summary, fields: optional, replyFields: [], cli: {} };
}

/** What the shells' completion scripts call. */
export const COMPLETE = '__complete';

export const SHELLS = ['bash', 'zsh', 'fish'] as const;

const VERBOSE: Omit<Field, 'required'> = {
  name: 'verbose',
  type: 'boolean',
  description: 'Write every event to the log too, for as long as this daemon runs.',
};

export const LOCAL_VERBS: ToolCard[] = [
  localVerb(
    'tree',
    'Show the sessions by project, and who needs you. "maestro" alone does so, unless a plan is running here.',
  ),
  {
    ...localVerb('attach', "Watch and type in a session's terminal. Ctrl-^ d detaches, and Ctrl-^ ? shows the keys.", [
      { name: 'target', type: 'string', description: 'Default: one that needs input, the one in focus, or a list.' },
      { name: 'window', type: 'string', description: 'Follow its focus. Default, with no target: the focused window.' },
    ]),
    cli: { positionals: ['target'] },
  },
  {
    ...localVerb('runs join', "Follow a plan's run, or attach to the session of any other run."),
    fields: [{ name: 'run', type: 'string', required: true, description: "A run's id, or its start." }],
    cli: { positionals: ['run'] },
  },
  ...GUIDED_VERBS,
  ...CONFIG_VERBS,
  localVerb('daemon start', 'Start the daemon, by its unit if it has one. Any other verb does so when it needs to.', [
    VERBOSE,
  ]),
  localVerb('daemon restart', 'Replace the daemon, as after an upgrade. Sessions and waits carry on.', [VERBOSE]),
  localVerb('daemon logs', 'Print the end of the log.', [
    { name: 'lines', type: 'number', description: 'Default 200.' },
  ]),
  localVerb('daemon install', 'Have systemd or launchd run the daemon from login on. Sessions and waits carry on.'),
  localVerb('daemon uninstall', 'Stop the daemon and remove its unit. Sessions run on.'),
  {
    ...localVerb('completions', "Print a shell's completion script, or install it."),
    fields: [
      { name: 'shell', type: 'string', required: true, description: '', choices: [...SHELLS] },
      { name: 'install', type: 'boolean', required: false, description: 'Write it where the shell looks for it.' },
    ],
    cli: { positionals: ['shell'], print: 'script', examples: ['completions fish --install'] },
  },
  localVerb('mcp', 'Serve MCP on stdin and stdout, for an agent that you start yourself.', [
    {
      name: 'toolsets',
      type: 'string',
      description:
        'The toolsets to list, with commas between, or all. Default core, automations, runs, skills and servers.',
    },
  ]),
];

export const verbsOf = (cards: ToolCard[]): ToolCard[] => [
  ...cards.filter(({ cli }) => !cli.hidden).map(withRunFlags),
  ...LOCAL_VERBS,
];

const MAX_SUGGESTIONS = 8;

/** What other programs call things, with our verbs for them, the likeliest first. */
const OTHER_WORDS: [theirs: string[], ours: string[]][] = [
  [
    ['close', 'kill', 'end', 'quit'],
    ['archive', 'stash', 'delete'],
  ],
  [['stop'], ['archive', 'send-key', 'daemon stop']],
  [
    ['rm', 'remove'],
    ['delete', 'archive'],
  ],
  [
    ['ls', 'sessions'],
    ['list', 'tree'],
  ],
  [
    ['restore', 'undo'],
    ['unarchive', 'unstash', 'reopen'],
  ],
  [['new', 'create', 'spawn'], ['open']],
];

/** The verbs that mean the word, else those that have it in them, else those that are nearest to it. */
function nearTo(given: string, verbs: ToolCard[]): ToolCard[] {
  const meant = OTHER_WORDS.find(([theirs]) => theirs.includes(given))?.[1];
  if (meant) return meant.flatMap((ours) => verbs.filter(({ verb }) => verb === ours));
  const containing = verbs.filter(({ verb }) => given !== '' && verb.includes(given));
  const withSlips = (most: number): ToolCard[] =>
    verbs.filter(({ verb }) => most < given.length - 1 && distance(verb.split(' ')[0] ?? '', given) <= most);
  return ([containing, withSlips(1), withSlips(2)].find(({ length }) => length > 0) ?? []).slice(0, MAX_SUGGESTIONS);
}

export function findVerb(verbs: ToolCard[], argv: string[]): { card: ToolCard; rest: string[] } {
  for (const length of [2, 1]) {
    const card = verbs.find(({ verb }) => verb === argv.slice(0, length).join(' '));
    if (card) return { card, rest: argv.slice(card.verb.split(' ').length) };
  }
  const family = verbs.filter(({ verb }) => verb.startsWith(`${argv[0]} `));
  const given = argv.slice(0, family.length > 0 ? 2 : 1).join(' ');
  const near = family.length > 0 ? family : nearTo(given.toLowerCase(), verbs);
  const known = near.map(({ verb }) => verb).join(', ');
  const advice = family.length > 0 ? `The verbs are: ${known}.` : known && `Did you mean: ${known}?`;
  throw new UsageError(`There is no verb "${given}". ${advice || '"maestro help" lists them.'}`);
}
