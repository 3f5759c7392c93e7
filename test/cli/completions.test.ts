import { expect, test } from 'vitest';
import { expectedAfter } from '../../src/cli/completions/candidates.ts';
import { listerOf } from '../../src/cli/completions/listers.ts';
import { findVerb, verbsOf } from '../../src/cli/verbs.ts';
import { cardOf } from '../../src/tools/cards.ts';
import { CATALOG } from '../../src/tools/catalog.ts';

const verbs = verbsOf([...CATALOG.values()].map(cardOf));
const after = (line: string) => expectedAfter(verbs, line.split(' '), '');

test.each([
  ['settings_show', ['settings get', 'settings set', 'settings unset', 'config']],
  ['accounts_list', ['accounts use', 'accounts rename', 'accounts remove', 'accounts reauth', 'open --account']],
  ['windows', ['move x --to-window', 'focus --window', 'close-window']],
  ['worktrees_list', ['worktrees remove', 'archive x --discard']],
  ['list', ['--set a=b send', '--set=a=b --config-dir x send', 'move x --before', 'unarchive']],
])('%s lists the values after %j', (tool, lines) => {
  for (const line of lines) {
    const expected = after(line);
    expect(expected, line).toMatchObject({ lister: { tool } });
    expect(CATALOG.get(tool)?.output.shape).toHaveProperty(expected.kind === 'listed' ? expected.lister.rows : '');
  }
});

test("a field is listed in any verb, unless the row is one noun's", () => {
  const { card } = findVerb(verbs, ['open']);
  const tools = ['automation', 'template', 'run', 'key', 'id'].map((field) => listerOf(card, field)?.tool);
  expect(tools).toEqual(['automations_list', 'automations_templates', 'runs_list', undefined, undefined]);
  expect(after('reap --worktree').kind).toBe('folders');
});

test.each([
  ['accounts strategy', 'rotate'],
  ['--set a=b', 'open'],
])('after %s comes %s, with no daemon', (line, word) => {
  expect(after(line)).toMatchObject({ candidates: expect.arrayContaining([expect.objectContaining({ word })]) });
});
