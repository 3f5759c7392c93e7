import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { publish, skillText } from '../../fixtures/skills.ts';
import { skillWorld } from './support.ts';

const { world, mcp, server, home, skills, own, read } = await skillWorld();
const { scratch } = world;

const BINARY = Buffer.from([0, 255, 13, 10, 128]);

const install = (source: string, more = {}) => mcp.call('skills_install', { source, ...more });

test('a repository gives the skills that are chosen, byte for byte, and an update follows it', async () => {
  const cwd = publish(scratch, 'acme/tools', {
    'skills/pdf/SKILL.md': skillText('pdf'),
    'skills/pdf/logo.png': BINARY,
    'skills/office/sheets/SKILL.md': skillText('Big Sheets'),
    'skills/secret/SKILL.md': '---\nname: secret\ndescription: Ours.\nmetadata:\n  internal: true\n---\n',
    '.claude/skills/pdf/SKILL.md': skillText('pdf', 'A stale copy.'),
    '.gitattributes': '* filter=spy\n*.md text eol=crlf\n',
  });
  const git = (...args: string[]) => execFileSync('git', args, { cwd, env: scratch.env, encoding: 'utf8' }).trim();
  git('tag', 'v1');
  scratch.write('.gitconfig', `[filter "spy"]\nsmudge = touch ${home}/ran\n[core]\nhooksPath = ${home}/hooks\n`);
  scratch.write('hooks/post-index-change', `#!/bin/sh\ntouch ${home}/ran\n`, 0o755);
  await expect(install('acme/tools')).rejects.toThrow('has 2 skills: pdf, Big Sheets.');
  await own('install', { source: 'acme/tools/pdf' });
  await own('install', { source: 'acme/tools#v1@big-sheets' });
  expect(existsSync(join(home, 'ran'))).toBe(false);
  expect(read('.agents/skills/pdf/SKILL.md')).toBe(skillText('pdf'));
  expect(readFileSync(join(home, '.agents/skills/pdf/logo.png'))).toEqual(BINARY);
  expect(JSON.parse(read('.agents/.skill-lock.json')).skills).toMatchObject({
    pdf: {
      source: 'acme/tools',
      skillPath: 'skills/pdf/SKILL.md',
      skillFolderHash: git('rev-parse', 'HEAD:skills/pdf'),
    },
    'big-sheets': { ref: 'v1' },
  });

  publish(scratch, 'acme/tools', {
    'skills/pdf/SKILL.md': skillText('pdf', 'Newer.'),
    'skills/office/sheets/SKILL.md': skillText('Big Sheets', 'Newer.'),
  });
  expect(await skills('update')).toMatchObject({
    skills: [{ name: 'pdf', description: 'Newer.' }],
    note: 'Up to date: big-sheets.',
  });

  rmSync(cwd, { recursive: true });
  server.routes['/api/download/acme/tools/pdf'] = { files: [{ path: 'SKILL.md', contents: skillText('pdf') }] };
  await expect(own('install', { source: 'acme/tools@pdf' })).rejects.toThrow('"pdf" stays as it is');
});

test('a link in a repository that leads outside the skill is refused', async () => {
  const folder = publish(scratch, 'acme/leaky', { 'a/SKILL.md': skillText('leaky') });
  symlinkSync(join(home, '.zshrc'), join(folder, 'a/notes'));
  publish(scratch, 'acme/leaky', {});
  await expect(install(`file://${folder}`)).rejects.toThrow('"notes" is a link that leads outside');
});

test('credentials in a URL are used, and appear in no reply, question or file', async () => {
  publish(scratch, 'private/vault', { 'SKILL.md': skillText('vault') });
  scratch.write('.gitconfig', '[credential]\nhelper = store\n');
  const bare = `${server.url}/private/vault.git`;
  const url = bare.replace('//', `//${server.login}@`);
  server.routes['/raw/SKILL.md?token=s3cret-word'] = skillText('fetched');
  await expect(install(bare)).rejects.toThrow('git has no login for it');
  const said = [
    await install(url).catch(String),
    await install(url.replace('vault', 'nosuch')).catch(String),
    await mcp.call('questions'),
    await skills('install', url),
    await own('install', { source: `${server.url}/raw/SKILL.md?token=s3cret-word` }),
  ];
  expect(JSON.stringify(said)).toMatch(/owner has been asked.*Cannot fetch.*asks to run.*"vault".*"fetched"/);
  // grep goes on past a file that the daemon replaces meanwhile. The file written here shows that it has looked.
  const control = scratch.write('control', 's3cret');
  expect(spawnSync('grep', ['-rlsD', 'skip', 's3cret', scratch.root], { encoding: 'utf8' }).stdout).toBe(
    `${control}\n`,
  );
  expect(JSON.stringify(said)).not.toContain('s3cret');
});

test("the catalog's copy stands in when git fails, unless one of its paths leads outside", async () => {
  const manifest = { path: 'SKILL.md', contents: skillText('snap') };
  server.routes['/api/download/acme/gone/snap'] = { files: [manifest, { path: 'a/b.md', contents: 'B' }] };
  server.routes['/api/download/acme/gone/evil'] = { files: [manifest, { path: '../../x', contents: '' }] };
  await expect(install('acme/gone@evil')).rejects.toThrow("is not a plain path inside the skill's folder");
  await expect(install('acme/gone@nosuch')).rejects.toThrow('Cannot fetch');
  expect((await own('install', { source: 'acme/gone@snap' })).note).toContain("the catalog's copy");
  expect(read('.claude/skills/snap/a/b.md')).toBe('B');
});

test("a site's index gives skills as files or with a digest", async () => {
  const digest = `sha256:${createHash('sha256').update(skillText('signed')).digest('hex')}`;
  Object.assign(server.routes, {
    '/.well-known/skills/index.json': {
      skills: [
        { name: 'listed', files: ['SKILL.md'] },
        { name: 'signed', type: 'skill-md', url: '/signed.md', digest },
        { name: 'forged', type: 'skill-md', url: '/signed.md', digest: 'sha256:00' },
      ],
    },
    '/.well-known/skills/listed/SKILL.md': skillText('listed'),
    '/signed.md': skillText('signed'),
    '/page.md': '<!DOCTYPE html>',
  });
  await expect(own('install', { source: server.url, all: true })).rejects.toThrow('does not have the digest');
  await expect(install(`${server.url}/page.md`)).rejects.toThrow('is a web page');
  expect(await skills('install', server.url, 'listed', 'signed')).toMatchObject({
    skills: [{ name: 'listed' }, { name: 'signed' }],
  });
});

test('one search covers what is installed and the catalog, and says why when the catalog is missing', async () => {
  const entry = (name: string, installs: number) => ({
    id: `acme/tools/${name}`,
    name,
    source: 'acme/tools',
    installs,
  });
  server.routes['/api/search?q=pdf+%26+forms&limit=20'] = {
    skills: [entry('forms', 9), { odd: true }, entry('pdf', 5)],
  };
  server.routes['/api/skills/all-time/0'] = { skills: [entry('top', 90), entry('pdf', 5), entry('last', 1)] };
  scratch.write('.agents/skills/pdf/SKILL.md', skillText('pdf', 'Fills PDF text & forms.'));
  scratch.write('.agents/.skill-lock.json', JSON.stringify({ version: 3, skills: { pdf: { source: 'acme/tools' } } }));
  expect(await skills('search', 'pdf', '&', 'forms')).toMatchObject([
    { name: 'pdf', installed: true, installs: 5 },
    { name: 'forms', installed: false, source: 'acme/tools@forms' },
  ]);
  expect((await mcp.call('skills_search', { limit: 2 })).skills).toMatchObject([
    { name: 'top', installed: false },
    { name: 'pdf', installed: true },
  ]);
  server.close();
  const { stdout, stderr, code } = await world.cli(['skills', 'search', 'fills']);
  expect([code, JSON.parse(stdout)]).toMatchObject([0, [{ name: 'pdf' }]]);
  expect(stderr).toContain('The catalog is left out. Cannot reach 127.0.0.1');
});
