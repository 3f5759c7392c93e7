import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PROJECT_ROOT } from '../../fixtures/scratch.ts';
import { ServiceManager } from '../../fixtures/service-manager.ts';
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

test('install.sh installs a copy that outlives the checkout, with its unit and completions, and upgrades it', async () => {
  const world = newWorld();
  const { home } = world.scratch;
  const manager = new ServiceManager(world, process.platform);
  const clone = freshClone(world);
  symlinkSync(join(PROJECT_ROOT, 'node_modules'), join(clone, 'node_modules'));
  const install = (...args: string[]) =>
    world.run('sh', [join(clone, 'install.sh'), ...args], {
      env: { npm_config_update_notifier: 'false', SHELL: '/bin/fish' },
    });
  const has = (path: string) => existsSync(join(home, path));

  const refusal = { code: 2, stdout: '', stderr: expect.stringContaining('"tcsh"') };
  expect(await install('--shell', 'bash', '--shell', 'tcsh')).toMatchObject(refusal);
  expect([has('.local'), existsSync(join(clone, 'dist'))]).toEqual([false, false]);

  const said = /cannot be reached.*\n {2}(systemctl|launchctl) .*\.local\/bin is not on your PATH/s;
  expect(await install()).toMatchObject({ code: 0, stdout: expect.stringMatching(said) });
  const completions = ['.config/fish/completions/maestro.fish', '.local/share/zsh/site-functions/_maestro'];
  expect(completions.map(has)).toEqual([true, false]);
  expect(statSync(join(home, '../maestro/config.json')).mode & 0o777).toBe(0o600);
  const maestro = join(home, '.local/bin/maestro');
  const id = (await world.run(maestro, ['open', '--prompt', 'kept=yes'])).stdout.trim();

  await manager.listen();
  run(clone, 'npm', 'pkg', 'set', 'version=99.0.0');
  expect(await install('--shell', 'zsh', '--shell=bash')).toMatchObject({ code: 0 });
  expect([...completions, '.local/share/bash-completion/completions/maestro'].map(has)).toEqual([true, true, true]);
  rmSync(clone, { recursive: true });
  const json = async (...args: string[]) => JSON.parse((await world.run(maestro, args)).stdout);
  expect(await json('daemon', 'status')).toMatchObject({ version: '99.0.0', pid: manager.daemon?.pid });
  expect((await json('send', id, 'echo $kept $(maestro --version)', '--wait')).result.text).toBe('yes 99.0.0');
  // The checkout's own CLI is now another version than the daemon.
  expect((await world.json(['status'])).warnings).toEqual([expect.stringContaining('version 99.0.0')]);
});
