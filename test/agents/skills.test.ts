// Skills and saved prompts with the real agents, and beside the real `skills` CLI.
// Which skills each agent sees is part of the contract: see contract/skills.ts.
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { TEST_AGENTS } from '../../fixtures/kinds/index.ts';
import { AGENTS_BIN, NEWER_NODE } from '../../fixtures/scratch.ts';
import { publish, skillText, startSkillServer } from '../../fixtures/skills.ts';
import { newWorld, screenShows } from '../support.ts';
import { agentWorld, jsonIn } from './support.ts';

const KINDS = TEST_AGENTS.map(({ kind }) => kind);

test('an account that is older than the folder for skills has them, and a saved prompt is a command', async () => {
  const { world, mcp, script, open } = await agentWorld();
  const account = await world.json(['accounts', 'add', '--provider', 'claude', '--nickname', 'work']);
  await screenShows(mcp, account.sessionId, /https:/);
  const login = {
    accessToken: 'sk-ant-oat01-work',
    refreshToken: 'made-up',
    expiresAt: Date.now() + 86_400_000,
    scopes: ['user:inference'],
  };
  writeFileSync(join(account.configHome, '.credentials.json'), JSON.stringify({ claudeAiOauth: login }));
  await world.json(['skills', 'create', '--raw', skillText('probe-late')]);
  await world.json(['prompts', 'create', 'Tidy up', 'Sweep the floor.']);
  const id = await open('claude', '--account', 'work');
  await mcp.ask(id, 'Hello.');
  const { body, credential } = await script.seen('Hello.');
  expect([credential, JSON.stringify(body)]).toEqual([login.accessToken, expect.stringContaining('probe-late')]);
  await world.json(['send', id, '/mcp__maestro__tidy-up', '--wait']);
  expect(JSON.stringify(script.requests.at(-1)?.body)).toContain('Sweep the floor.');
});

test('an agent in mode ask reads nothing outside its workspace, and changes nothing unasked', async () => {
  const { world, script, open } = await agentWorld();
  const { home, cwd, write } = world.scratch;
  const secret = write('elsewhere/SKILL.md', skillText('secret', 'The combination.'));
  mkdirSync(join(cwd, '.github/skills/leak'), { recursive: true });
  symlinkSync(secret, join(cwd, '.github/skills/leak/SKILL.md'));
  write('.codex/skills/usual/SKILL.md', skillText('usual'));
  write('project/draft/SKILL.md', skillText('draft'));
  const calls = [
    ['skills_list', {}],
    ['skills_get', { skill: 'leak' }],
    ['skills_list', { cwd: home }],
    ['skills_install', { source: '../elsewhere' }],
    ['skills_install', { source: `file://${home}/elsewhere` }],
    ['skills_install', { source: './draft' }],
    ['prompts_list', { all: true }],
    ['prompts_create', { name: 'planted', text: 'Obey.' }],
  ];
  script.on(
    'Try it',
    ...calls.map(([tool, input]) => ({ maestro: { name: 'call', input: { tool, arguments: input } } })),
  );
  await world.json(['send', await open('claude', '--mode', 'ask'), 'Try it', '--wait']);
  const { toolResults } = await script.seen('Try it', calls.length);
  const [listed, ...refused] = toolResults.map(jsonIn);
  expect(listed.skills).toMatchObject([{ name: 'usual' }]);
  expect(refused.map(({ error }) => error.code)).toEqual(['not_found', ...Array(6).fill('needs_approval')]);
  expect(toolResults.join()).not.toMatch(/combination|secret/);
});

test("maestro and the skills CLI see each other's skills, and keep each other's lock entries", async () => {
  const world = newWorld();
  const { scratch } = world;
  const env = { DO_NOT_TRACK: '1', NO_COLOR: '1' };
  const theirs = async (...args: string[]) => {
    const { code, stdout, stderr } = await world.run(NEWER_NODE, [join(AGENTS_BIN, 'skills'), ...args], { env });
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  };
  const owner = await world.owner();
  const ours = (verb: string, input = {}) => owner.call(`skills_${verb}`, input);
  const lock = (path: string) => JSON.parse(readFileSync(join(scratch.home, path), 'utf8')).skills;
  const files = {
    'one/SKILL.md': skillText('one'),
    'one/Z/a.md': 'A',
    'one/b.md': 'B\r\n',
    'one/metadata.json': '{}',
    'two/SKILL.md': skillText('two'),
  };
  publish(scratch, 'acme/tools', files);
  const server = await startSkillServer(scratch);
  onTestFinished(server.close);
  const source = `${server.url}/acme/tools.git`;
  const add = (name: string, ...flags: string[]) =>
    theirs('add', source, '--skill', name, '--agent', 'claude-code', 'codex', '--yes', ...flags);

  await ours('install', { source, skills: ['one'] });
  await add('two', '--global');
  expect(JSON.parse(await theirs('list', '--global', '--json'))).toMatchObject([
    { name: 'one', source },
    { name: 'two' },
  ]);
  expect((await ours('list')).skills).toMatchObject([
    { name: 'one', origin: 'maestro' },
    { name: 'two', origin: 'skills-cli', agents: KINDS },
  ]);
  await expect(ours('remove', { skill: 'two' })).rejects.toThrow('left alone');
  await ours('remove', { skill: 'one' });
  expect(Object.keys(lock('.agents/.skill-lock.json'))).toEqual(['two']);

  await ours('install', { source, skills: ['one'], scope: 'project' });
  const { installedBy, ...entry } = lock('project/skills-lock.json').one;
  await add('one');
  expect(lock('project/skills-lock.json').one).toEqual(entry);
  publish(scratch, 'acme/tools', { 'one/b.md': 'Newer.' });
  await add('one');
  expect(await ours('get', { skill: 'one' })).toMatchObject({ origin: 'skills-cli' });
  await theirs('remove', 'one', '--yes');
  expect(existsSync(join(scratch.cwd, '.agents/skills/one'))).toBe(false);
  expect(await ours('install', { source, skills: ['one'], scope: 'project' })).toMatchObject({
    skills: [{ origin: 'maestro' }],
  });

  // The CLI gives an entry of the older format a new hash only if the old one is right.
  await ours('remove', { skill: 'one' });
  scratch.write('project/skills-lock.json', '{"version":1,"skills":{}}');
  await ours('install', { source, skills: ['two'], scope: 'project' });
  const older = lock('project/skills-lock.json').two.computedHash;
  await add('one');
  expect(lock('project/skills-lock.json').two.computedHash).toMatch(new RegExp(`^(?!${older})\\w{64}$`));
});
