import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { referencePages } from '../../scripts/reference.ts';
import { jsonSchemaOf, listingOf } from '../../src/tools/cards.ts';
import { CATALOG, toolsIn } from '../../src/tools/catalog.ts';
import { hasTarget } from '../../src/tools/tool.ts';
import { newWorld } from '../support.ts';

test.each([...CATALOG.values()])('$name has a snake_case name and a flat, strict schema', ({ name, input, cli }) => {
  const schema = jsonSchemaOf(input);
  expect(name).toMatch(/^[a-z]+(_[a-z]+)*$/);
  expect(schema).toMatchObject({ type: 'object', additionalProperties: false });
  expect(JSON.stringify(schema)).not.toMatch(/"(\$ref|anyOf|oneOf|allOf)"/);
  expect(Object.keys(input.shape)).toEqual(
    expect.arrayContaining([...(cli?.positionals ?? []), ...(cli?.stdin ?? [])]),
  );
});

test('a tool with a target says what it does to it', () => {
  // The target of answer may be a question, and it checks the rights itself.
  for (const { name, input, access } of [...CATALOG.values()].filter((tool) => tool.name !== 'answer')) {
    expect(hasTarget(access), name).toBe('target' in input.shape);
  }
});

test('the tools that an agent sees fit in 3,000 tokens, at three characters a token', () => {
  expect(JSON.stringify(toolsIn().map(listingOf)).length).toBeLessThan(9000);
});

test('the reference pages are those that "npm run docs" writes', () => {
  for (const [path, text] of Object.entries(referencePages())) expect(readFileSync(path, 'utf8'), path).toBe(text);
});

test('help finds unlisted tools and pages of the manual; query and call run the tools', async () => {
  const world = newWorld();
  const mcp = await world.mcp();
  const id = await world.open(['--title', 'found']);
  expect((await mcp.call('help')).text).toMatch(/tool send_key: .*page architecture: /s);
  expect((await mcp.call('help', { topic: 'interrupt menu' })).text).toMatch(/^tool send_key/);
  expect((await mcp.call('help', { topic: 'send-key' })).text).toContain('"required":["target","key"]');
  expect((await world.cli(['help', 'rights'])).stdout).toBe(`${readFileSync('docs/rights.md', 'utf8')}\n`);

  expect(await mcp.call('query', { tool: 'id', arguments: { target: 'found' } })).toEqual({ id });
  const press = { tool: 'send_key', arguments: { target: id, key: 'enter' } };
  await expect(mcp.call('query', press)).rejects.toThrow(/Run it through "call"/);
  expect(await mcp.call('call', press)).toEqual({ sent: true });
  expect(await world.json(['query', 'id', '{"target":"found"}'])).toEqual({ id });
  await expect(mcp.call('call', { tool: 'nosuch' })).rejects.toMatchObject({ code: 'unknown_tool' });
});

test('replies hold to their declared schemas', async () => {
  const mcp = await newWorld().mcp();
  const { id: target } = await mcp.call('open', { prompt: 'true' });
  const calls = [
    ['open', {}],
    ['send', { target, text: 'echo hi', wait: true }],
    ['wait', { target }],
    ['wait', { targets: [target] }],
    ['read', { target }],
    ['list', { full: true }],
    ['daemon_status', {}],
    ['archive', { target }],
  ] as const;
  for (const [name, input] of calls) {
    const reply = await mcp.call(name, input);
    expect(CATALOG.get(name)?.output.parse(reply), name).toEqual(reply);
  }
});
