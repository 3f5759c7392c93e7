import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PROJECT_ROOT } from '../../fixtures/scratch.ts';
import type { World } from '../../fixtures/world.ts';
import { newWorld } from '../support.ts';

/** npm keeps this user's registry settings, but none from the `npm run` that started the tests. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_(local_)?prefix)/.test(name)),
);
env.PATH = (env.PATH ?? '')
  .split(':')
  .filter((entry) => !entry.includes('node_modules/.bin'))
  .join(':');

const run = (cwd: string, program: string, ...args: string[]) =>
  execFileSync(program, args, { cwd, env, encoding: 'utf8', stdio: 'pipe' });

/** The files that a clone would have, committed in a repository of their own. */
function freshClone({ scratch }: World) {
  const clone = join(scratch.root, 'clone');
  const files = run(PROJECT_ROOT, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard').split('\0');
  for (const file of files.filter((name) => name && existsSync(join(PROJECT_ROOT, name))))
    cpSync(join(PROJECT_ROOT, file), join(clone, file));
  run(clone, 'git', 'init');
  run(clone, 'git', 'add', '.');
  run(
    clone,
    'git',
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@example.com',
    '-c',
    'commit.gpgsign=false',
    'commit',
    '-m',
    'all',
  );
  return clone;
}

async function expectItWorks(world: World, maestro: string) {
  const id = (await world.run(maestro, ['open', '--prompt', 'maestro --version'])).stdout.trim();
  const { version } = JSON.parse(readFileSync(join(PROJECT_ROOT, 'package.json'), 'utf8'));
  const { stdout, stderr } = await world.run(maestro, ['wait', id]);
  expect(stderr).toBe('');
  expect(JSON.parse(stdout).result).toMatchObject({ text: version, exitCode: 0 });
  expect((await world.run(maestro, ['help', 'architecture'])).stdout).toMatch(/^# Architecture/);
}

test('the tarball installs with scripts off, so with no compiler, and runs outside the checkout', async () => {
  const world = newWorld();
  const { root } = world.scratch;
  const tarball = run(root, 'npm', 'pack', '--silent', `git+file://${freshClone(world)}`).trim();
  run(root, 'npm', 'install', '--global', '--ignore-scripts', '--prefix', join(root, 'prefix'), join(root, tarball));
  await expectItWorks(world, join(root, 'prefix/bin/maestro'));
});

test('a project installs it from a git URL', async () => {
  const world = newWorld();
  const project = join(world.scratch.root, 'dependent');
  mkdirSync(project);
  run(project, 'npm', 'init', '--yes');
  run(project, 'npm', 'install', `git+file://${freshClone(world)}`);
  await expectItWorks(world, join(project, 'node_modules/.bin/maestro'));
});

test('it installs globally from a git URL', async () => {
  const world = newWorld();
  const { root } = world.scratch;
  run(
    root,
    'npm',
    'install',
    '--global',
    '--install-links',
    '--prefix',
    join(root, 'prefix'),
    `git+file://${freshClone(world)}`,
  );
  await expectItWorks(world, join(root, 'prefix/bin/maestro'));
});

test("on a fresh clone, the README's demo does all its own set-up, and its install command works", async () => {
  const world = newWorld();
  const clone = freshClone(world);
  const output = run(clone, 'npm', 'run', 'demo');
  for (const shown of ['6 x 7 = 42', 'Hello, maestro', '["build done","tests done"]', '"text":"still here"', 'is gone'])
    expect(output).toContain(shown);
  expect(run(clone, 'git', 'status', '--porcelain')).toBe('');

  const prefix = join(world.scratch.root, 'prefix');
  run(clone, 'npm', 'install', '--global', '--prefix', prefix, '.');
  await expectItWorks(world, join(prefix, 'bin/maestro'));
});
