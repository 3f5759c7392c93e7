// The CLI's verbs: one for each tool, and the few that act on this side of the socket.
import type { Field, ToolCard } from '../base/client/contract.ts';
import { UsageError } from './arguments.ts';
import { CONFIG_VERBS } from './config.ts';

function localVerb(verb: string, summary: string, fields: Omit<Field, 'required'>[] = []): ToolCard {
  const optional = fields.map((field) => ({ ...field, required: false }));
  return { name: verb, verb, toolset: 'local', summary, fields: optional, replyFields: [], cli: {} };
}

export const LOCAL_VERBS = [
  {
    ...localVerb('attach', "Watch and type in a session's terminal. Ctrl-^ d detaches, and Ctrl-^ ? shows the keys.", [
      { name: 'target', type: 'string', description: 'Default: one that needs input, the one in focus, or a list.' },
      { name: 'window', type: 'string', description: 'Follow its focus. Default, with no target: the focused window.' },
    ]),
    cli: { positionals: ['target'] },
  },
  ...CONFIG_VERBS,
  localVerb('daemon start', 'Start the daemon. Any other verb does so when it needs to.'),
  localVerb('daemon restart', 'Replace the daemon, as after an upgrade. Sessions and waits carry on.'),
  localVerb('daemon logs', 'Print the end of the log.', [
    { name: 'lines', type: 'number', description: 'Default 200.' },
  ]),
  localVerb('mcp', 'Serve MCP on stdin and stdout, for an agent that you start yourself.', [
    {
      name: 'toolsets',
      type: 'string',
      description: 'The toolsets to list, with commas between, or all. Default core.',
    },
  ]),
];

export const verbsOf = (cards: ToolCard[]): ToolCard[] => [...cards.filter(({ cli }) => !cli.hidden), ...LOCAL_VERBS];

export function findVerb(verbs: ToolCard[], argv: string[]): { card: ToolCard; rest: string[] } {
  for (const length of [2, 1]) {
    const card = verbs.find(({ verb }) => verb === argv.slice(0, length).join(' '));
    if (card) return { card, rest: argv.slice(card.verb.split(' ').length) };
  }
  const family = verbs.filter(({ verb }) => verb.startsWith(`${argv[0]} `));
  const given = argv.slice(0, family.length > 0 ? 2 : 1).join(' ');
  const known = (family.length > 0 ? family : verbs).map(({ verb }) => verb).join(', ');
  throw new UsageError(`There is no verb "${given}". The verbs are: ${known}.`);
}
