// Help for the CLI's verbs.
import type { Field, ToolCard } from '../base/client/contract.ts';
import { flagsOf, kebab } from './arguments.ts';
import { columns } from './layout.ts';

const indent = (text: string): string => text.replace(/^/gm, '  ');

export function usageOf(card: ToolCard): string {
  const { positionals = [], several } = card.cli;
  const words = positionals.map((name) => {
    if (several) return `<${name}>...`;
    return card.fields.find((field) => field.name === name)?.required ? `<${name}>` : `[${name}]`;
  });
  return ['maestro', card.verb, ...words, ...(flagsOf(card).length > 0 ? ['[flags]'] : [])].join(' ');
}

export function spellingOf(card: ToolCard, { name, type }: Field): string {
  if (card.cli.positionals?.includes(name)) return `<${name}>`;
  if (name === card.cli.several) return `<${card.cli.positionals?.at(-1)}>...`;
  return `--${kebab(name)}${type === 'boolean' ? '' : ` <${type === 'number' ? 'number' : 'text'}>`}`;
}

export function meaningOf(card: ToolCard, { name, description, choices }: Field): string {
  const stdin = card.cli.stdin?.includes(name) && '"-" reads it from stdin.';
  return [choices && `One of: ${choices.join(', ')}.`, description, stdin].filter(Boolean).join(' ');
}

export function verbHelp(card: ToolCard): string {
  const rows = card.fields.map((field) => [spellingOf(card, field), meaningOf(card, field)]);
  if (card.toolset !== 'local') rows.push(['--json', 'Print the reply as JSON.']);
  const examples = card.cli.examples?.map((example) => `maestro ${example}`).join('\n');
  return [
    usageOf(card),
    card.summary,
    rows.length > 0 && indent(columns(rows)),
    examples && `Examples:\n${indent(examples)}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function overviewHelp(verbs: ToolCard[]): string {
  return `maestro runs coding agents and shells in real terminals, for you and for one another.

${indent(columns(verbs.map(({ verb, summary }) => [verb, summary])))}

"maestro help <verb>" explains a verb, and "maestro help <words>" searches the manual.
Exit codes: 0 done, 1 failed, 2 wrong usage, 3 a wait that did not match.`;
}
