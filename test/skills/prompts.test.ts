import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PromptListChangedNotificationSchema } from '@modelcontextprotocol/sdk/types.js';
import { afterAll, expect, test } from 'vitest';
import { deliver, exportAtLogin } from '../../fixtures/triggers.ts';
import { World } from '../../fixtures/world.ts';
import { deferred, readResource, resourceMatching } from '../support.ts';

const world = new World();
const { home } = world.scratch;
afterAll(() => world.close());
const mcp = await world.mcp('stdio', { toolsets: 'all' });

const create = (name: string, more = {}) => mcp.call('prompts_create', { name, text: `Do ${name}.`, ...more });
const names = async (input = {}) =>
  (await mcp.call('prompts_list', input)).prompts.map(({ name }: { name: string }) => name);

test('prompts belong to a project or to all, are starred and filtered, and outlast the daemon', async () => {
  await world.json(['prompts', 'create', 'Review', '-', '--tags', 'Code, daily'], { stdin: '\uFEFFOne.\r\nTwo.' });
  await create('everywhere', { shared: true, tags: ['daily'] });
  await create('starred', { favorite: true });
  const elsewhere = await create('review', { cwd: home });
  await world.json(['daemon', 'restart']);
  expect(await world.json(['prompts', 'list'])).toMatchObject([
    { name: 'starred' },
    { name: 'everywhere', shared: true },
    { name: 'Review', tags: ['code', 'daily'], preview: 'One. Two.' },
  ]);
  expect((await mcp.call('prompts_get', { prompt: 'rev' })).text).toBe('One.\nTwo.');
  expect(await names({ favorites: true })).toEqual(['starred']);
  expect(await names({ shared: true })).toEqual(['everywhere']);
  expect(await names({ project: true })).toEqual(['starred', 'Review']);
  expect(await names({ tags: ['DAILY', 'code'] })).toEqual(['Review']);
  expect(await names({ query: 'two' })).toEqual(['Review']);
  expect(await names({ cwd: home })).toEqual(['everywhere', 'review']);
  expect(await names({ all: true })).toHaveLength(4);

  await expect(create('REVIEW')).rejects.toThrow('There is a prompt "Review" already');
  await expect(create('blank', { text: ' \n' })).rejects.toThrow('text is empty');
  await expect(mcp.call('prompts_update', { prompt: 'review', shared: true })).rejects.toThrow(`already, in ${home}`);
  await expect(mcp.call('prompts_delete', { prompt: 'every' })).rejects.toMatchObject({ code: 'not_found' });
  await mcp.call('prompts_delete', { prompt: elsewhere.id });
  await mcp.call('prompts_update', { prompt: 'review', shared: true, favorite: true, tags: [] });
  await mcp.call('prompts_delete', { prompt: 'everywhere' });
  expect((await mcp.call('prompts_list', { cwd: home })).prompts).toMatchObject([{ name: 'Review', tags: [] }]);
});

test('they are MCP prompts and a resource, and clients hear of changes', async () => {
  const changed = deferred();
  mcp.client.setNotificationHandler(PromptListChangedNotificationSchema, changed.resolve);
  const heard = resourceMatching(mcp, 'maestro://prompts', /Ship it/);
  await readResource(mcp, 'maestro://prompts');
  await create('Ship it!');
  await Promise.all([changed.promise, heard]);
  expect((await mcp.client.listPrompts()).prompts).toContainEqual({
    name: 'ship-it',
    title: 'Ship it!',
    description: 'Do Ship it!.',
  });
  expect((await mcp.client.getPrompt({ name: 'ship-it' })).messages).toEqual([
    { role: 'user', content: { type: 'text', text: 'Do Ship it!.' } },
  ]);
  await expect(mcp.client.getPrompt({ name: 'ship' })).rejects.toThrow('There is no prompt "ship"');
});

test('a prompt is sent to a session, and copied to the clipboard by the owner alone', async () => {
  const text = 'echo "naïve $((6 * 7))"';
  await create('greet', { text });
  const { id } = await mcp.call('open');
  expect((await world.json(['prompts', 'send', 'greet', id, '--wait'])).result.text).toBe('naïve 42');

  for (const name of ['xclip', 'pbcopy'])
    world.scratch.write(`bin/${name}`, '#!/bin/sh\ncat > "$HOME/copied"\n', 0o755);
  const env = { PATH: `${join(home, 'bin')}:${world.scratch.env.PATH}`, DISPLAY: ':stand-in' };
  await world.json(['prompts', 'copy', 'greet'], { env });
  expect(readFileSync(join(home, 'copied'), 'utf8')).toBe(text);
  const remote = await world.cli(['prompts', 'copy', 'greet'], { env: { SSH_CONNECTION: 'yes' } });
  expect(remote.stderr).toContain('There is no display');
  await expect(mcp.call('prompts_copy', { prompt: 'greet' })).rejects.toMatchObject({ code: 'forbidden' });
});

test('a session that a webhook has started is served no prompt', async () => {
  await create('private', { shared: true });
  exportAtLogin(world.scratch);
  world.configure({ 'webhooks.port': 0 });
  const requests = [{ method: 'prompts/list' }, { method: 'prompts/get', params: { name: 'private' } }];
  const lines = requests.map((request, id) => `${JSON.stringify({ jsonrpc: '2.0', id, ...request })}\n`);
  const prompt = `maestro mcp < ${world.scratch.write('requests', lines.join(''))}`;
  const hook = await mcp.call('automations_create', {
    name: 'hook',
    kind: 'shell',
    webhook: true,
    worktree: false,
    prompt,
  });
  const { report } = await mcp.call('runs_wait', { run: (await deliver(hook)).body.runId });
  expect(report).toContain('"prompts":[]');
  expect(report).toContain('There is no prompt');
});
