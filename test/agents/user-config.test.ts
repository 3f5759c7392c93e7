import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { echoOf } from '../../fixtures/models/script.ts';
import { screenShows } from '../support.ts';
import { agentWorld, jsonIn } from './support.ts';

const KINDS = ['claude', 'codex'];

const read = (path: string) => readFileSync(path, 'utf8');

test.each([
  [
    'valid',
    (marker: string) =>
      JSON.stringify({ hooks: { Stop: [{ hooks: [{ type: 'command', command: `touch ${marker}` }] }] } }),
    'model_reasoning_effort = "low"\n',
  ],
  ['broken', () => '{"hooks": [oops', 'model = = \n'],
])("leaves the user's and the project's %s agent config as it was", async (state, claudeSettings, codexConfig) => {
  const { world, mcp, open } = await agentWorld();
  const { scratch } = world;
  if (state === 'broken') world.configure({ 'sessions.startupSeconds': 1 });
  const marker = join(scratch.root, 'their-hook-ran');
  const files = [
    scratch.write('.claude/settings.json', claudeSettings(marker)),
    scratch.write('project/.claude/settings.json', claudeSettings(marker)),
    scratch.write('project/.codex/config.toml', codexConfig),
  ];
  const contents = files.map(read);
  // Codex keeps notes of its own in the [tui] table of this file.
  const userCodexConfig = () => ({ ...parse(read(join(scratch.home, '.codex/config.toml'))), tui: undefined });
  const before = userCodexConfig();

  for (const kind of KINDS) {
    const id = await open(kind, '--mode', 'edits', '--effort', 'high', '--prompt', 'hello');
    if (state === 'broken') await screenShows(mcp, id, /settings\.json|config\.toml/);
    const { matched, question, result } = await world.json(['wait', id]);
    expect(matched).toBe(state === 'valid');
    expect((question ?? result).text).toMatch(state === 'valid' ? echoOf('hello') : /settings\.json|config\.toml/);
    await world.json(['archive', id, '--force']);
  }
  expect(files.map(read)).toEqual(contents);
  expect(userCodexConfig()).toEqual(before);
  expect(read(join(scratch.home, '.claude/.claude.json'))).not.toMatch(/"hasTrustDialogAccepted": *true|"maestro"/);
  expect((await world.run('git', ['status', '--porcelain', '-uall'])).stdout).toBe(
    '?? .claude/settings.json\n?? .codex/config.toml\n',
  );
  expect(existsSync(marker)).toBe(state === 'valid');
});

test('works under settings that would silence its signals, and behind a proxy', async () => {
  const { world } = await agentWorld();
  world.scratch.write(
    '.claude/settings.json',
    JSON.stringify({ disableAllHooks: true, env: { CLAUDE_CODE_DISABLE_TERMINAL_TITLE: '1' } }),
  );
  world.scratch.write('project/.codex/config.toml', '[features]\nhooks = false\n');
  const env = {
    HTTP_PROXY: 'http://127.0.0.1:9',
    HTTPS_PROXY: 'http://127.0.0.1:9',
    CLAUDE_CODE_DISABLE_TERMINAL_TITLE: '1',
  };
  for (const kind of KINDS) {
    const id = await world.open(['--kind', kind, '--trust', '--prompt', 'hello'], { env });
    expect((await world.json(['wait', id])).result.text).toBe(echoOf('hello'));
  }
});

test.each([
  ['claude', ['-p', '--permission-mode=manual', '--allowedTools=mcp__maestro', 'List them']],
  ['codex', ['exec', 'List them']],
])("connect gives the user's own %s maestro's tools, and its sessions still work", async (kind, headless) => {
  const { world, script, open } = await agentWorld();
  for (const _again of [1, 2]) await world.json(['connect', kind]);
  const shell = await world.open();
  script.on('List them', { maestro: { name: 'list', input: {} } }, ({ toolResults }) => ({ text: toolResults[0] }));
  // The registered command must find this maestro home by itself.
  expect((await world.run(kind, headless, { env: { MAESTRO_HOME: undefined } })).stdout).toContain(shell);

  const input = { kind, title: 'child' };
  const namespace = kind === 'codex' ? 'maestro_session' : 'maestro';
  script.on('Open one', { maestro: { name: 'open', input, server: namespace } }, ({ toolResults }) => ({
    text: jsonIn(toolResults[0]).id,
  }));
  const id = await open(kind, '--prompt', 'Open one');
  const { result } = await world.json(['wait', id]);
  expect((await world.session(result.text)).parentId).toBe(id);
});

test('connect registers maestro with opencode', async () => {
  const { world } = await agentWorld();
  const config = world.scratch.write('.config/opencode/opencode.jsonc', '{\n  // mine\n  "autoupdate": false\n}\n');
  for (const _again of [1, 2]) await world.json(['connect', 'opencode']);
  expect(read(config)).toContain('// mine');
  const { stdout } = await world.run('opencode', ['mcp', 'list']);
  expect(stdout).toMatch(/maestro.*connected/);
});
