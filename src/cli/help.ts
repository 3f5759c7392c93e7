// Help for the CLI's verbs.
import type { Field, ToolCard } from '../base/client/contract.ts';
import { flagsOf, kebab } from './arguments.ts';
import { columns, GAP, indent, wrapped } from './grid.ts';

/** By toolset, in the order shown. Any other follows under its own name. */
const HEADINGS: Record<string, string> = {
  core: 'Everyday',
  sessions: 'Sessions',
  labels: 'Labels and links',
  windows: 'Windows',
  automations: 'Automations',
  runs: 'Runs',
  workflows: 'Workflows',
  accounts: 'Accounts',
  processes: 'Processes',
  settings: 'Settings',
  support: 'Support',
  daemon: 'Daemon and set-up',
};

/** Where the verbs that have no tool are shown, by their first word. */
const LOCAL_GROUPS: Record<string, string> = {
  tree: 'core',
  attach: 'core',
  runs: 'runs',
  start: 'runs',
  init: 'runs',
  sample: 'runs',
};

const groupOf = ({ toolset, verb }: ToolCard): string =>
  toolset === 'local' ? (LOCAL_GROUPS[verb.split(' ')[0] ?? ''] ?? 'daemon') : toolset;

export function usageOf(card: ToolCard): string {
  const { positionals = [], several } = card.cli;
  const words = positionals.map((name) => {
    if (several) return `<${name}>...`;
    return card.fields.find((field) => field.name === name)?.required ? `<${name}>` : `[${name}]`;
  });
  return ['maestro', card.verb, ...words, ...(flagsOf(card).length > 0 ? ['[flags]'] : [])].join(' ');
}

export function spellingOf(card: ToolCard, { name, type, short }: Field): string {
  if (card.cli.positionals?.includes(name)) return `<${name}>`;
  if (name === card.cli.several) return `<${card.cli.positionals?.at(-1)}>...`;
  return `${short ? `-${short}, ` : ''}--${kebab(name)}${type === 'boolean' ? '' : ` <${type === 'number' ? 'number' : 'text'}>`}`;
}

export function meaningOf(card: ToolCard, { name, description, choices }: Field): string {
  const stdin = card.cli.stdin?.includes(name) && '"-" reads it from stdin.';
  return [choices && `One of: ${choices.join(', ')}.`, description, stdin].filter(Boolean).join(' ');
}

function verbHelp(card: ToolCard, width: number): string {
  const rows = card.fields.map((field) => [spellingOf(card, field), meaningOf(card, field)]);
  if (card.toolset !== 'local') rows.push(['--json', 'Print the reply as JSON.']);
  const examples = card.cli.examples?.map((example) => `maestro ${example}`).join('\n');
  return [
    usageOf(card),
    wrapped(card.summary, width).join('\n'),
    rows.length > 0 && indent(columns(rows, width - GAP.length)),
    examples && `Examples:\n${indent(examples)}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

const firstSentence = (summary: string): string => summary.replace(/(?<=\.) [A-Z].*/s, '');

/** The verbs of one noun, such as `daemon`. */
const familyHelp = (verbs: ToolCard[], width: number): string =>
  `${indent(
    columns(
      verbs.map(({ verb, summary }) => [verb, summary]),
      width - GAP.length,
    ),
  )}

"maestro help <verb>" explains one.`;

function overviewHelp(verbs: ToolCard[], width: number): string {
  const groups = [...new Set([...Object.keys(HEADINGS), ...verbs.map(groupOf)])].flatMap((group) => {
    const rows = verbs
      .filter((card) => groupOf(card) === group)
      .map(({ verb, summary }) => [verb, firstSentence(summary)]);
    return rows.length > 0 ? `${HEADINGS[group] ?? group}\n${indent(columns(rows, width - GAP.length))}` : [];
  });
  return `maestro runs coding agents and shells in real terminals.

${groups.join('\n\n')}

"maestro <plan.md>" runs a plan, and the flags of "run" need no verb either.
"maestro --plan <description>" has a plan written.
"maestro help <verb>" explains a verb, and "maestro help --all" every one.
"maestro help <words>" searches the manual.
Before a verb, for that call: --set <key>=<value>, --config-dir <dir>, --no-color.
Exit codes: 0 done, 1 failed, 2 wrong usage, 3 a wait that did not match.`;
}

/** Undefined if the words name no verb and no noun. */
export function helpOn(verbs: ToolCard[], topic: string, width: number): string | undefined {
  if (topic === '') return overviewHelp(verbs, width);
  if (topic === '--all') return verbs.map((card) => verbHelp(card, width)).join('\n\n\n');
  const card = verbs.find(({ verb }) => verb === topic);
  const family = verbs.filter(({ verb }) => verb.startsWith(`${topic} `));
  const parts = [card && verbHelp(card, width), family.length > 0 && familyHelp(family, width)];
  return parts.filter(Boolean).join('\n\n') || undefined;
}
