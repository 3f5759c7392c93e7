import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as yaml from 'yaml';
import { MaestroError } from '../../src/base/errors.ts';
import { folderNameOf, INVOCATIONS, readManifest, withFields } from '../../src/skills/manifest.ts';
import { parseSource } from '../../src/skills/sources.ts';
import { SEEDED } from '../support.ts';

const read = (text: string) => readManifest(yaml, text, 'folder');
const joined = (...pieces: string[]) =>
  fc.array(fc.constantFrom(...pieces), { maxLength: 10 }).map((all) => all.join(''));

/** Undefined for a refusal. Any other error fails the test. */
function unlessRefused<Value>(parse: () => Value) {
  try {
    return parse();
  } catch (error) {
    if (!(error instanceof MaestroError)) throw error;
    expect(error.message).not.toContain('hunter2');
    return undefined;
  }
}

const YAML_PIECES = [
  'a',
  'yes',
  '1.0',
  ': ',
  ' #',
  '"',
  "'",
  '[',
  ']',
  '{',
  '*',
  '&',
  '|',
  '- ',
  '---',
  'é😀',
  ' ',
  '\n',
  '\n  ',
];

test.each([
  ['description: Use when: editing\n  or: reading', { description: 'Use when: editing or: reading' }],
  ['description: "Quoted" and more\nargument-hint: [a] [b]', { description: '"Quoted" and more' }],
  ['description: >\n  Folded\n  text\nname: 1.0', { description: 'Folded text', name: '1.0' }],
  ['metadata:\n  note: a: b\n  internal: yes', { description: 'Title', name: 'folder', internal: true }],
  [
    'allowed-tools: [Read, "Bash(git add *)"]\nuser-invocable: No',
    { allowedTools: ['Read', 'Bash(git add *)'], invocation: 'agent' },
  ],
  ['description: Old\ndescription: New', { description: 'New', needsRepair: true }],
])('the frontmatter %j is read', (frontmatter, expected) => {
  expect(read(`---\n${frontmatter}\n---\n# Title\n`)).toMatchObject(expected);
});

test('fields that are written read back the same, also with CRLF, a BOM or blank lines before them', () => {
  const text = joined(...YAML_PIECES).map((each) => `${each.trim()}.`);
  const fields = fc.record({
    name: fc.constantFrom('a-b', '123', 'true'),
    description: text,
    invocation: fc.constantFrom(...INVOCATIONS),
    allowedTools: fc.array(fc.constantFrom('Read', 'Bash(git commit -m "a, b":*)'), { maxLength: 3 }),
    instructions: text.map((each) => `${each}\n`),
  });
  fc.assert(
    fc.property(fields, (given) => {
      const written = withFields(yaml, '', given);
      expect(read(written)).toMatchObject({ ...given, warnings: [], needsRepair: false });
      expect(read(`\uFEFF\n${written}`.replaceAll('\n', '\r\n'))).toMatchObject(given);
    }),
    SEEDED,
  );
});

test('any frontmatter is refused with a reason, or can be mended into strict YAML', () => {
  const line = fc.tuple(
    fc.constantFrom('name', 'description', 'argument-hint', 'user-invocable', 'x'),
    joined(...YAML_PIECES),
  );
  fc.assert(
    fc.property(fc.array(line, { maxLength: 4 }), (lines) => {
      const text = `---\n${lines.map(([key, value]) => `${key}: ${value}\n`).join('')}---\nBody.\n`;
      const { description } = unlessRefused(() => read(text)) ?? {};
      if (!description) return;
      const mended = withFields(yaml, text, { name: 'mended', description });
      expect(read(mended)).toMatchObject({ name: 'mended', description, needsRepair: false });
      expect(yaml.parseDocument(mended.slice(4, mended.indexOf('\n---\n'))).errors).toEqual([]);
    }),
    SEEDED,
  );
});

test('a name is refused, or gives one plain folder', () => {
  fc.assert(
    fc.property(joined('..', '.', '/', '\\', '-', 'A', ' ', '\0', '字', 'x'.repeat(63)), (name) => {
      expect(unlessRefused(() => folderNameOf(name, 'folder')) ?? 'refused').toMatch(/^\w[\w.-]{0,63}$/);
    }),
    SEEDED,
  );
});

test.each([
  ['acme/tools', { kind: 'git', onGithub: true, location: 'acme/tools' }],
  [' github:acme/tools.git/a/b/#v1.2@pdf ', { location: 'acme/tools', path: 'a/b', ref: 'v1.2', skill: 'pdf' }],
  ['acme/tools@Big Sheets', { location: 'acme/tools', skill: 'Big Sheets' }],
  ['https://skills.sh/acme/tools/pdf', { onGithub: true, location: 'acme/tools', path: 'pdf' }],
  [
    'github.com/acme/tools/blob/main/a%20b/SKILL.md',
    { location: 'https://github.com/acme/tools', ref: 'main', path: 'a b' },
  ],
  [
    'https://git.example/a/b/c/-/tree/dev/d',
    { kind: 'git', location: 'https://git.example/a/b/c', ref: 'dev', path: 'd' },
  ],
  ['gitlab:acme/tools', { kind: 'git', location: 'https://gitlab.com/acme/tools' }],
  ['git@git.example:acme/tools.git#dev', { kind: 'git', location: 'git@git.example:acme/tools.git', ref: 'dev' }],
  ['ssh://git@git.example:2222/tools', { kind: 'git', location: 'ssh://git@git.example:2222/tools' }],
  ['https://cdn.example/a/SKILL.md?token=t', { kind: 'file', text: 'https://cdn.example/a/SKILL.md' }],
  ['docs.example/pdf', { kind: 'site', location: 'https://docs.example/', skill: 'pdf' }],
  ['~/my #1', { kind: 'folder', location: '~/my #1' }],
])('the source %j is understood', (text, expected) => {
  expect(parseSource(text)).toMatchObject(expected);
});

test.each([
  '',
  '--upload-pack=x',
  'ext::sh -c x',
  'a/b#--force',
  'a/b/../../c',
  'ssh://-oProxyCommand=x/y',
  'https://a.example/b.zip',
])('the source %j is refused', (text) => expect(() => parseSource(text)).toThrow(/^The source/));

test('no source is taken for an option, climbs out, or shows a password, and its text means the same again', () => {
  const start = fc.constantFrom(
    '',
    'a/b',
    'github:',
    'https://u:hunter2@h.example/',
    'ssh://u:hunter2@h/',
    'git@h:',
    'https://github.com/a/b/tree/',
  );
  fc.assert(
    fc.property(
      start,
      joined('a', 'b.git', '/', '/', '..', '%2e', '%2f', '-', '#', '@', '?', ':', 'SKILL.md'),
      (first, rest) => {
        const source = unlessRefused(() => parseSource(first + rest));
        if (!source) return;
        const { location, ref, path, text } = source;
        expect(JSON.stringify([source, location])).not.toContain('hunter2');
        for (const word of [location, ref ?? '']) expect(word).not.toMatch(/^-/);
        expect(path?.split('/') ?? []).not.toContain('..');
        expect({ ...parseSource(text), secrets: 0, toJSON: 0 }).toEqual({ ...source, secrets: 0, toJSON: 0 });
      },
    ),
    { ...SEEDED, numRuns: 1000 },
  );
});
