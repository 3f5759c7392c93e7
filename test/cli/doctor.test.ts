import { chmodSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MAESTRO_BIN } from '../../fixtures/scratch.ts';
import { Person } from '../../fixtures/viewer.ts';
import type { Json, World } from '../../fixtures/world.ts';
import { PROVIDERS } from '../../src/sessions/providers/index.ts';
import { latch, newWorld } from '../support.ts';

const byName = (checks: Json[]) => Object.fromEntries(checks.map((check) => [check.name, check]));

async function doctor(world: World, ...flags: string[]) {
  // A PATH of its own keeps out any real agent that this machine has.
  const { code, stdout } = await world.cli(['doctor', ...flags], { env: { PATH: join(world.scratch.home, 'bin') } });
  return { code, ...byName(JSON.parse(stdout).checks) };
}

const saying = (status: string, detail: RegExp, remedy = /./) => ({
  status,
  detail: expect.stringMatching(detail),
  ...(status !== 'ok' && { remedy: expect.stringMatching(remedy) }),
});

test('doctor passes a sound installation, and names each fault with its remedy', async () => {
  const world = newWorld();
  const { write, home, env } = world.scratch;
  const program = (name: string, body: string) => write(`bin/${name}`, `#!/bin/sh\n${body}\n`, 0o755);
  const tested = PROVIDERS.find(({ kind }) => kind === 'claude')?.agent?.testedVersion;
  program('claude', `echo '${tested} (Claude Code)'`);
  program('git', 'echo git version 2.40.0');
  symlinkSync(MAESTRO_BIN, join(home, 'bin/maestro'));
  const { code, disk: _asItIs, ...sound } = await doctor(world);
  expect([code, Object.values<Json>(sound).filter(({ status }) => status !== 'ok')]).toEqual([0, []]);
  expect(sound).toMatchObject({ http: saying('ok', /takes the token/), codex: saying('ok', /Not installed/) });

  const state = env.MAESTRO_HOME ?? '';
  program('claude', `[ "$1" = auth ] && echo '{"loggedIn": false}' || echo ${tested}`);
  program('codex', 'echo codex-cli 0.9.0');
  program('kimi', 'echo needs a newer Node >&2; exit 1');
  rmSync(join(home, 'bin/maestro'));
  world.configure({ 'limits.depth': 'deep' });
  writeFileSync(join(state, 'trust.json.unreadable-1'), '');
  for (const path of [state, join(state, 'token')]) chmodSync(path, 0o755);
  expect(await doctor(world, '--skip-network')).toMatchObject({
    code: 1,
    claude: saying('warn', /not signed in/, /claude auth login/),
    codex: saying('warn', /0\.9\.0.*tested with/, /Upgrade/),
    kimi: saying('fail', /needs a newer Node/),
    path: saying('warn', /no maestro on your PATH/),
    settings: saying('fail', /limits\.depth/),
    'set-aside': saying('warn', /trust\.json\.unreadable-1/),
    permissions: saying('fail', /token/, /^chmod/),
    http: saying('ok', /Skipped/),
  });

  const { pid, socket } = await world.json(['daemon', 'status']);
  rmSync(socket);
  try {
    expect(await doctor(world)).toMatchObject({ 'daemon lock': saying('fail', /not listen/, RegExp(`kill ${pid}`)) });
  } finally {
    process.kill(pid);
  }
});

test('when the daemon cannot start, doctor says why and checks the rest', async () => {
  const world = newWorld();
  world.scratch.write('../maestro/daemon.json', '{"format": 99, "data": {}}');
  const person = new Person(world, [process.execPath, MAESTRO_BIN, 'doctor'], { columns: 200 });
  expect(await person.exited()).toBe(1);
  expect(person.history).toMatch(/ok +pty .*fail +daemon +The daemon did not start: .*format 99.*→ /s);
});

test('status starts no daemon, and counts sessions and questions through the CLI and MCP', async () => {
  const world = newWorld();
  expect(await world.json(['status'])).toEqual({ running: false, unit: null, warnings: [] });
  expect(await world.json(['daemon', 'status'])).toMatchObject({ running: false });
  const mcp = await world.mcp('stdio', { toolsets: 'support' });
  const id = await world.open();
  expect((await mcp.ask(id, 'maestro status')).text).toMatch(
    /^daemon .* pid \d+.*\nunit +none.*\nsessions +1 working\n/,
  );
  expect(await mcp.call('status')).toMatchObject({ running: true, sessions: { idle: 1 }, questions: 0, warnings: [] });
});

test('an agent session does not choose the programs that doctor runs', async () => {
  const world = newWorld();
  const { home, root, write } = world.scratch;
  latch(world, 'report');
  write('other/codex', '#!/bin/sh\necho 1.2.3\n', 0o755);
  const asAgent = `PATH=${home}/other "$(command -v maestro)" doctor > ${root}/report`;
  write('bin/claude', `#!/bin/sh\ncase $1 in --version | auth) echo 9.9.9 ;; *) ${asAgent} ;; esac\n`, 0o755);
  await world.open(['--kind', 'claude', '--trust'], { env: { PATH: `${home}/bin` } });
  expect(byName(JSON.parse(await readFile(join(root, 'report'), 'utf8')).checks)).toMatchObject({
    claude: { detail: expect.stringContaining('9.9.9') },
    codex: saying('ok', /Not installed/),
  });
});
