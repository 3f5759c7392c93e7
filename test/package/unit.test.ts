import { cpSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PROJECT_ROOT } from '../../fixtures/scratch.ts';
import { ServiceManager } from '../../fixtures/service-manager.ts';
import { newWorld } from '../support.ts';

test('the system’s own checker accepts the unit, and reads awkward paths as they are', async () => {
  const world = newWorld();
  new ServiceManager(world);
  const folder = join(world.scratch.root, `100%h $HOME it's "a" <b&c>`);
  mkdirSync(folder);
  for (const part of ['bin', 'dist']) cpSync(join(PROJECT_ROOT, part), join(folder, part), { recursive: true });
  symlinkSync(join(PROJECT_ROOT, 'node_modules'), join(folder, 'node_modules'));
  const env = { MAESTRO_HOME: join(folder, 'home') };
  const installed = await world.run(process.execPath, [join(folder, 'bin/maestro.js'), 'daemon', 'install'], { env });
  const { file } = JSON.parse(installed.stdout).unit;

  if (process.platform === 'darwin') {
    const { stdout } = await world.run('plutil', ['-convert', 'json', '-o', '-', file]);
    expect(JSON.parse(stdout)).toMatchObject({ EnvironmentVariables: env, AbandonProcessGroup: true });
    return;
  }
  const verify = (more = {}) => world.run('systemd-analyze', ['--user', 'verify', file], { env: more });
  expect(await verify()).toEqual({ code: 0, stdout: '', stderr: '' });
  const { stdout: parsed } = await verify({ SYSTEMD_LOG_LEVEL: 'debug' });
  for (const line of [`Environment: MAESTRO_HOME=${env.MAESTRO_HOME}`, 'KillMode: process', 'Restart: on-failure'])
    expect(parsed).toContain(line);
  // It shows a command in shell quotes, and before it has turned $$ into $.
  const command = /Command Line: (.*)/.exec(parsed)?.[1]?.replace(/\\(.)/g, '$1');
  expect(command).toContain(join(folder.replace('$', '$$$$'), 'bin/service.js'));
});
