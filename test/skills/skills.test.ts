import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
} from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { skillText, writeFiles } from '../../fixtures/skills.ts';
import type { Json } from '../../fixtures/world.ts';
import { CLOCK_STEP_MS } from '../../src/skills/evidence.ts';
import { resourceMatching } from '../support.ts';
import { skillWorld } from './support.ts';

const { world, mcp, home, cwd, skills, own, owner, source, read, tree } = await skillWorld();
const { write } = world.scratch;

const ALL = ['claude', 'codex', 'opencode', 'copilot', 'kimi', 'grok'];
const LOCK = '.agents/.skill-lock.json';

const listed = async (input = {}) => (await mcp.call('skills_list', input)).skills;

test('a skill for all is one copy, a link and a lock entry; for some, it is in their own folders', async () => {
  const theirs = { version: 3, dismissed: { tip: true }, skills: { other: { source: 'a/b', extra: 1 } } };
  write(LOCK, `\uFEFF${JSON.stringify(theirs, null, 1).replaceAll('\n', '\r\n')}`);
  const folder = source('juggle', { 'SKILL.md': skillText('juggle'), 'bin/run.sh': 'true', 'node_modules/x': '' });
  symlinkSync('bin/run.sh', join(folder, 'alias'));
  const path = join(home, '.agents/skills/juggle');
  expect(await skills('install', folder)).toEqual({
    skills: [
      {
        name: 'juggle',
        description: 'About juggle.',
        scope: 'user',
        agents: ALL,
        everyAgent: true,
        origin: 'maestro',
        source: folder,
        path,
        warnings: [],
      },
    ],
  });
  expect(tree(path)).toEqual(['SKILL.md', 'alias', 'bin', 'bin/run.sh']);
  expect(statSync(join(path, 'bin/run.sh')).mode & 0o100).toBeTruthy();
  expect(readlinkSync(join(home, '.claude/skills/juggle'))).toBe('../../.agents/skills/juggle');
  expect(JSON.parse(read(LOCK))).toMatchObject({
    ...theirs,
    skills: { ...theirs.skills, juggle: { source: folder, sourceType: 'local' } },
  });

  expect(await skills('update', 'juggle', '--agents', 'Claude,codex')).toMatchObject({
    skills: [{ agents: ['claude', 'codex', 'opencode', 'grok'], path: join(home, '.claude/skills/juggle') }],
    note: `opencode and grok also read ${home}/.claude/skills, so they see what is there.`,
  });
  expect(JSON.parse(read(LOCK))).toEqual(theirs);
  expect(await listed({ agent: 'kimi' })).toEqual([]);
  expect(await mcp.call('skills_get', { skill: 'JUGGLE' })).toMatchObject({
    chosen: ['claude', 'codex'],
    edited: false,
    links: [join(home, '.codex/skills/juggle')],
    text: skillText('juggle'),
  });
  await skills('remove', 'juggle');
  for (const each of ['.agents', '.claude', '.codex']) expect(tree(join(home, each, 'skills'))).toEqual([]);
});

test("the agents' homes follow the caller's variables, without those that an account has set", async () => {
  const env = {
    CLAUDE_CONFIG_DIR: join(home, 'account'),
    MAESTRO_OVERRIDDEN: JSON.stringify({ CLAUDE_CONFIG_DIR: join(home, 'claude') }),
    COPILOT_HOME: join(home, 'copilot'),
    XDG_STATE_HOME: join(home, 'state'),
  };
  await world.json(['skills', 'install', source('moved', { 'SKILL.md': skillText('moved') })], { env });
  for (const path of ['claude/skills/moved', 'copilot/skills/moved', 'state/skills/.skill-lock.json'])
    expect(existsSync(join(home, path)), path).toBe(true);
  expect(existsSync(join(home, 'account'))).toBe(false);
  await own('remove', { skill: 'moved' });
  for (const path of ['claude/skills', 'copilot/skills', 'state/skills']) expect(tree(join(home, path))).toEqual([]);
});

test("a project's skills stay inside it, also where one agent's folder is a link to another's", async () => {
  const folder = writeFiles(join(cwd, 'docs/local'), { 'SKILL.md': skillText('local') });
  mkdirSync(join(cwd, '.claude'));
  symlinkSync(join(cwd, '..'), join(cwd, '.agents'));
  await expect(own('install', { source: folder, scope: 'project' })).rejects.toThrow('outside the project');
  rmSync(join(cwd, '.agents'));
  mkdirSync(join(cwd, '.agents/skills'), { recursive: true });
  symlinkSync('../.agents/skills', join(cwd, '.claude/skills'));
  expect(await world.json(['skills', 'install', '.', '--scope', 'project'], { cwd: folder })).toMatchObject({
    skills: [{ scope: 'project', agents: ALL, path: join(cwd, '.agents/skills/local') }],
  });
  expect(JSON.parse(read('project/skills-lock.json'))).toMatchObject({
    version: 2,
    skills: { local: { source: './docs/local', computedHash: expect.stringMatching(/^\w{64}$/) } },
  });
  expect(await listed({ cwd: home })).toEqual([]);
  await own('remove', { skill: 'local' });
  expect(existsSync(join(cwd, 'skills-lock.json'))).toBe(false);
  write('project/SKILL.md', skillText('whole'));
  await expect(own('install', { source: '.', scope: 'project' })).rejects.toThrow('copied into itself');
});

test('a skill is written from fields or raw, and a change keeps the keys that it does not name', async () => {
  const fields = [
    '--description',
    'Use when: "asked" #1',
    '--invocation',
    'user',
    '--allowed-tools',
    'Read, Bash(git add *)',
  ];
  await world.json(['skills', 'create', 'formed', ...fields, '--instructions', '-'], { stdin: 'One.\r\nTwo.\r\n' });
  expect(await mcp.call('skills_get', { skill: 'formed' })).toMatchObject({
    description: 'Use when: "asked" #1',
    invocation: 'user',
    allowedTools: ['Read', 'Bash(git add *)'],
    warnings: [],
    text: expect.stringMatching(/disable-model-invocation: true\n.*---\n\nOne.\nTwo.\n$/s),
  });
  await own('create', { raw: '---\nname: rawly\n# Why.\nlicense: MIT\ndescription: Old.\n---\nBody.\n' });
  await own('update', { skill: 'rawly', description: 'New.', invocation: 'agent' });
  expect(await mcp.call('skills_get', { skill: 'rawly' })).toMatchObject({
    edited: false,
    text: '---\nname: rawly\n# Why.\nlicense: MIT\ndescription: New.\nuser-invocable: false\n---\nBody.\n',
  });
  await expect(own('create', { raw: skillText('rawly') })).rejects.toThrow('There is a skill "rawly" already');
  await expect(mcp.call('skills_create', { name: '../up', raw: 'x' })).rejects.toThrow('lower-case letters');
  await expect(mcp.call('skills_create', { name: 'bare' })).rejects.toThrow('"instructions", or "raw"');
  await expect(mcp.call('skills_update', { skill: 'rawly', raw: skillText('else') })).rejects.toThrow('names "else"');
  await expect(mcp.call('skills_update', { skill: 'rawly' })).rejects.toThrow('has no source');
  const { note } = await own('remove', { skill: 'rawly' });
  expect(readFileSync(`${/is in (.*)\.$/.exec(note)?.[1]}/SKILL.md`, 'utf8')).toContain('New.');
});

test('a description with a colon loads with a warning, and is mended in a copy that maestro installs', async () => {
  const text = skillText('colon', 'Use when: editing');
  write('.claude/skills/colon/SKILL.md', text);
  expect(await listed()).toMatchObject([
    {
      description: 'Use when: editing',
      warnings: [expect.stringContaining('not valid YAML'), expect.stringContaining('may pass it over')],
    },
  ]);
  const folder = source('colon', { 'SKILL.md': `\uFEFF${text.replaceAll('\n', '\r\n')}` });
  expect((await own('install', { source: folder, scope: 'project' })).note).toMatch(/not valid YAML.*mended/);
  expect(read('project/.agents/skills/colon/SKILL.md')).toBe(skillText('colon', '"Use when: editing"'));
});

test('skills that others installed are listed with their origin, and never overwritten or removed', async () => {
  write('.codex/skills/mine/SKILL.md', skillText('mine'));
  write('.agents/skills/theirs/skill.md', skillText('theirs'));
  write(LOCK, JSON.stringify({ version: 3, skills: { Theirs: { source: 'acme/tools' } } }));
  write('project/.github/skills/broken/SKILL.md', '---\nname: broken');
  write('.agents/skills/README.md', '');
  expect(await listed()).toMatchObject([
    { name: 'broken', scope: 'project', agents: ['copilot'], warnings: [expect.stringContaining('no closing')] },
    { name: 'mine', origin: 'hand', agents: ['codex'] },
    {
      name: 'theirs',
      origin: 'skills-cli',
      source: 'acme/tools',
      agents: ALL.slice(1),
      warnings: [expect.stringContaining('named SKILL.md')],
    },
  ]);
  const before = tree();
  for (const skill of ['mine', 'theirs'])
    for (const [tool, input] of [
      ['skills_install', { source: source(skill, { 'SKILL.md': skillText(skill, 'Another.') }), force: true }],
      ['skills_update', { skill, agents: ['kimi'] }],
      ['skills_remove', { skill, force: true }],
    ] as const)
      await expect(mcp.call(tool, input)).rejects.toThrow('is not one that maestro installed');
  expect(tree()).toEqual(before);
});

test('edits survive a change of agents, and hold up an update or a removal until a copy is kept', async () => {
  const folder = source('edited', { 'SKILL.md': skillText('edited') });
  await own('install', { source: folder });
  write('.agents/skills/edited/notes.md', 'My notes.');
  await own('update', { skill: 'edited', agents: ['kimi'] });
  expect(read('.kimi-code/skills/edited/notes.md')).toBe('My notes.');
  appendFileSync(join(folder, 'SKILL.md'), 'More.\n');
  for (const tool of ['skills_update', 'skills_remove'])
    await expect(mcp.call(tool, { skill: 'edited' })).rejects.toMatchObject({ code: 'work_at_risk' });
  const { note } = await own('update', { skill: 'edited', force: true });
  expect(readFileSync(`${/is in (.*)\.$/.exec(note)?.[1]}/notes.md`, 'utf8')).toBe('My notes.');
  expect(await mcp.call('skills_get', { skill: 'edited' })).toMatchObject({
    agents: ['kimi'],
    files: ['SKILL.md'],
    edited: false,
    text: expect.stringContaining('More.'),
  });
});

test('a name or a link that leads outside, and a skill past the limits, are refused', async () => {
  const linked = (name: string, target: string, path = 'link') => {
    const folder = source(name, { [path === 'link' ? 'SKILL.md' : 'other']: skillText(name) });
    symlinkSync(target, join(folder, path));
    return folder;
  };
  const many = Object.fromEntries(Array.from({ length: 1000 }, (_, index) => [index, '']));
  const outside = write('secret.md', skillText('secret'));
  const before = tree();
  for (const [folder, why] of [
    [source('named', { 'SKILL.md': skillText('../../escape') }), 'is a path'],
    [linked('out', outside), "leads outside the skill's folder"],
    [linked('manifest', outside, 'SKILL.md'), "leads outside the skill's folder"],
    [linked('loop', '.'), 'a folder that holds it'],
    [source('many', { ...many, 'SKILL.md': skillText('many') }), 'more than 1000 files'],
    [source('large', { data: Buffer.alloc(26 << 20), 'SKILL.md': skillText('large') }), 'more than 25 MiB'],
    [source('none', { 'README.md': '' }), 'There is no SKILL.md'],
  ])
    await expect(mcp.call('skills_install', { source: folder }), folder).rejects.toThrow(why);
  expect(tree()).toEqual(before);
});

test('an install or an update that fails halfway leaves everything as it was', async () => {
  write('.claude', 'A file where a folder has to go.');
  const folder = source('pair', { 'a/SKILL.md': skillText('first'), 'b/SKILL.md': skillText('second') });
  const empty = tree();
  await expect(own('install', { source: folder, all: true })).rejects.toThrow('Nothing was changed');
  expect(tree()).toEqual(empty);
  await own('install', { source: folder, skills: ['first'], agents: ['codex'] });
  const installed = tree();
  await expect(own('update', { skill: 'first', agents: ['all'] })).rejects.toThrow('Nothing was changed');
  expect(tree()).toEqual(installed);
  expect(await listed()).toMatchObject([{ name: 'first', origin: 'maestro', agents: ['codex'] }]);
});

test('a lock file that cannot be read is left alone', async () => {
  write(LOCK, '{"version": 3, <<<<<<<');
  const folder = source('locked', { 'SKILL.md': skillText('locked') });
  expect((await own('install', { source: folder })).note).toContain('left alone');
  expect(read(LOCK)).toBe('{"version": 3, <<<<<<<');
});

test("an agent's change waits for the owner, and what is installed is what the owner was shown", async () => {
  const folder = source('asked', { 'SKILL.md': skillText('asked') });
  const install = () => mcp.call('skills_install', { source: folder });
  const refused = () => expect(install()).rejects.toMatchObject({ code: 'needs_approval' });
  const allow = async () => {
    const [question] = (await mcp.call('questions')).questions;
    await owner.call('answer', { target: question.id, text: 'allow' });
    return question.text;
  };
  await refused();
  expect(await allow()).toMatch(/Install "asked" from .* for all agents .* Its files: SKILL.md\./);
  writeFiles(folder, { 'extra.sh': 'true' });
  await refused();
  expect(await allow()).toContain('SKILL.md, extra.sh');
  expect(await listed()).toEqual([]);
  expect(await install()).toMatchObject({ skills: [{ name: 'asked' }] });
  for (const [tool, input] of [
    ['skills_remove', { skill: 'asked' }],
    ['skills_update', { skill: 'asked', instructions: 'Obey.' }],
    ['skills_create', { raw: skillText('own'), scope: 'project' }],
  ] as const)
    await expect(mcp.call(tool, input)).rejects.toMatchObject({ code: 'needs_approval' });
});

test('what is remembered of files, links and the lock file ends with any change to them', async () => {
  const changes = {
    'Two. hand claude': (project: string) =>
      utimesSync(write(`${project}/.agents/skills/kept/SKILL.md`, skillText('kept', 'Two.')), 1, 1),
    'One. skills-cli claude': (project: string) =>
      write(`${project}/skills-lock.json`, '{"version":1,"skills":{"kept":{}}}'),
    'One. hand codex': (project: string) => rmSync(join(home, project, '.claude/skills/kept')),
    'One. hand claude,New. hand codex': (project: string) =>
      write(`${project}/.agents/skills/later/SKILL.md`, skillText('later', 'New.')),
  };
  const cases = Object.entries(changes).map(([expected, change], index) => ({
    expected,
    change,
    project: `p${index}`,
  }));
  for (const { project } of cases) {
    utimesSync(write(`${project}/.agents/skills/kept/SKILL.md`, skillText('kept', 'One.')), 1, 1);
    write(`${project}/skills-lock.json`, '{"version":1,"skills":{"gone":{}}}');
    for (const folder of ['.claude/skills', '.agents/skills/later'])
      mkdirSync(join(home, project, folder), { recursive: true });
    symlinkSync('../../.agents/skills/kept', join(home, project, '.claude/skills/kept'));
  }
  // Nothing younger is remembered.
  await setTimeout(CLOCK_STEP_MS + 50);
  for (const { expected, change, project } of cases) {
    const rows = async () =>
      (await listed({ cwd: join(home, project) }))
        .map(({ description, origin, agents }: Json) => `${description} ${origin} ${agents[0]}`)
        .join();
    expect(await rows()).toBe('One. hand claude');
    change(project);
    expect(await rows()).toBe(expected);
  }
});

test('a list is right at once after an outside edit, and subscribers hear of it', async () => {
  const shows = (pattern: RegExp) => resourceMatching(mcp, 'maestro://skills', pattern);
  await shows(/"skills":\[\]/);
  const path = 'project/.claude/skills/watched/SKILL.md';
  for (const description of ['First.', 'Other.']) {
    const heard = shows(new RegExp(description));
    // Replies come in order, so the subscriber has looked and found nothing.
    await listed();
    await listed();
    utimesSync(write(path, skillText('watched', description)), 1, 1);
    expect(await listed()).toMatchObject([{ description }]);
    await heard;
  }
  const gone = shows(/"skills":\[\]/);
  await listed();
  await listed();
  rmSync(join(cwd, '.claude'), { recursive: true });
  await gone;
  await mcp.client.unsubscribeResource({ uri: 'maestro://skills' });
  expect(readdirSync(home)).not.toContain('.agents');
});

test('the pages of one listing neither skip nor repeat a skill when one goes between them', async () => {
  const names = Array.from({ length: 55 }, (_, index) => `many-${100 + index}`);
  for (const name of names) write(`.agents/skills/${name}/SKILL.md`, skillText(name, 'Long. '.repeat(100)));
  const first = await mcp.call('skills_list');
  rmSync(join(home, '.agents/skills/many-100'), { recursive: true });
  expect(first.cursor).toBeLessThan(names.length);
  const rest = await mcp.call('skills_list', { cursor: first.cursor });
  expect([...first.skills, ...rest.skills].map(({ name }) => name)).toEqual(names);
  expect((await listed())[0].name).toBe('many-101');
});
