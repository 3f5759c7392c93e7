// The reference pages, written from the declarations of the tools, resources and settings.
import type { ToolCard } from '../src/base/client/contract.ts';
import { descriptionOf } from '../src/base/settings/catalog.ts';
import { KEYS } from '../src/base/settings/table.ts';
import { meaningOf, spellingOf, usageOf } from '../src/cli/help.ts';
import { withRunFlags } from '../src/cli/run/words.ts';
import { LOCAL_VERBS } from '../src/cli/verbs.ts';
import { RESOURCES } from '../src/resources/resources.ts';
import { cardOf } from '../src/tools/cards.ts';
import { CATALOG } from '../src/tools/catalog.ts';
import type { Tool } from '../src/tools/tool.ts';

const NOTICE = '<!-- Written by "npm run docs" from the source. Edit the declarations, not this page. -->';

const code = (text: string): string => `\`${text}\``;

function table(head: string[], rows: string[][]): string | undefined {
  if (rows.length === 0) return undefined;
  return [head, head.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n');
}

const page = (...parts: (string | undefined)[]): string => `${parts.filter(Boolean).join('\n\n')}\n`;

function section(card: ToolCard, tool?: Tool): (string | undefined)[] {
  const inputs = card.fields.map((field) => [
    ...(tool ? [field.local ? '' : code(field.name) + (field.required ? ' (required)' : '')] : []),
    card.cli.hidden ? '' : code(spellingOf(card, field)),
    meaningOf(card, field),
  ]);
  const replies = card.replyFields.map(({ name, required, description }) => [
    code(name) + (required ? '' : ' (optional)'),
    description,
  ]);
  const usage = [usageOf(card), ...(card.cli.examples ?? []).map((example) => `maestro ${example}`)];
  return [
    `### ${card.name}`,
    card.summary,
    tool && `Toolset ${code(tool.toolset)}, effect ${code(tool.effect)}, access ${code(tool.access)}.`,
    card.cli.hidden ? undefined : `\`\`\`\n${usage.join('\n')}\n\`\`\``,
    table([...(tool ? ['Input'] : []), 'CLI', 'Meaning'], inputs),
    table(['Reply', 'Meaning'], replies),
  ];
}

/** By path. */
export function referencePages(): Record<string, string> {
  const settings = KEYS.map((key) => {
    const { description, allowed, default: value, project, harmless } = descriptionOf(key);
    const marks = [project && 'project', harmless && 'harmless'].filter(Boolean).join(', ');
    return [code(key), code(JSON.stringify(value)), allowed.replace(/[\\|]/g, '\\$&'), marks, description];
  });
  return {
    'docs/reference.md': page(
      '# Reference: tools, verbs, resources and settings',
      NOTICE,
      'Each tool is also a CLI verb. [cli.md](cli.md) and [mcp.md](mcp.md) give the rules that they share, and\n[rights.md](rights.md) explains access.',
      '## Tools',
      ...[...CATALOG.values()].flatMap((tool) => section(withRunFlags(cardOf(tool)), tool)),
      '## Verbs with no tool',
      ...LOCAL_VERBS.flatMap((card) => section(card)),
      '## Resources',
      table(
        ['URI', 'Content'],
        RESOURCES.map(({ uri, description }) => [code(uri), description]),
      ),
      '## Settings',
      '[settings.md](settings.md) says where they go, and what the marks `project` and `harmless` allow.',
      table(['Key', 'Default', 'Takes', 'Marks', 'Meaning'], settings),
    ),
  };
}
