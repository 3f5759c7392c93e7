// Accounts on the real agents. A login is the file that each agent's own login leaves, with a made-up token in it.
import { createHash } from 'node:crypto';
import { appendFileSync, existsSync, lstatSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { KIMI_TOKEN } from '../../fixtures/models/logins.ts';
import { echoOf, type ModelRequest, type Step } from '../../fixtures/models/script.ts';
import { inAnHour } from '../../fixtures/models/wire.ts';
import { resourceMatching, screenShows } from '../support.ts';
import { agentWorld, jsonIn } from './support.ts';

const GO_ON = 'A usage limit interrupted you';
const SKILL = '---\nname: juggle\ndescription: Keeps balls aloft\n---\nThrow.';
const FULL = { fiveHour: 100, sevenDay: 20 };

type Kind = 'claude' | 'codex';

const tokenOf = (name: string) => `sk-ant-oat01-${name}`;

function writeLogin(kind: Kind, home: string, name: string) {
  const claudeAiOauth = {
    accessToken: tokenOf(name),
    refreshToken: 'made-up',
    expiresAt: Date.now() + 86_400_000,
    scopes: ['user:inference'],
    subscriptionType: 'max',
  };
  if (kind === 'claude') writeFileSync(join(home, '.credentials.json'), JSON.stringify({ claudeAiOauth }));
  else writeFileSync(join(home, 'auth.json'), JSON.stringify({ auth_mode: 'apikey', OPENAI_API_KEY: tokenOf(name) }));
}

/** A user whose own login is "user", which Claude Code has from a variable that would override any account's. */
async function subscriber(kind: Kind) {
  const parts = await agentWorld();
  const { world } = parts;
  const { home, env } = world.scratch;
  const config = readFileSync(join(home, '.codex/config.toml'), 'utf8');
  world.scratch.write('.codex/config.toml', config.replace('env_key = "SCRIPTED_KEY"', 'requires_openai_auth = true'));
  writeLogin('codex', join(home, '.codex'), 'user');
  delete env.ANTHROPIC_AUTH_TOKEN;
  env.CLAUDE_CODE_OAUTH_TOKEN = tokenOf('user');
  const accounts = (...args: string[]) => world.json(['accounts', ...args]);
  return {
    ...parts,
    accounts,
    policy: (name: string) => world.configure({ 'sessions.startupSeconds': 60, 'accounts.onLimit': name }),
    async add(name: string) {
      const account = await accounts('add', '--provider', kind, '--nickname', name);
      // Codex's login starts by signing out.
      await screenShows(parts.mcp, account.sessionId, /https:/);
      writeLogin(kind, account.configHome, name);
      return account;
    },
    async restart() {
      process.kill((await world.json(['daemon', 'status'])).pid, 'SIGKILL');
      await world.json(['daemon', 'start']);
    },
  };
}

const asUser =
  (steps: Record<string, Step>) =>
  ({ credential }: ModelRequest): Step =>
    steps[credential?.replace(tokenOf(''), '') ?? ''] ?? { status: 401 };

describe.each(['claude', 'codex'] as const)('%s', (kind) => {
  test('a limited session moves to a second account and back, and the model sees all earlier messages', async () => {
    const { world, mcp, script, open, accounts, add, policy } = await subscriber(kind);
    const resetsAt = inAnHour();
    const work = await add('work');
    const id = await open(kind, '--mode', 'ask');
    const row = async (name: string) =>
      (await mcp.call('accounts_usage', { provider: kind })).accounts.find(
        ({ nickname }: { nickname: string }) => nickname === name,
      );
    script.on('zebra', { text: 'Noted.' });
    script.on('Use it up', { usageLimit: true, resetsAt, used: FULL });
    await mcp.ask(id, 'Remember the word zebra');
    expect(await row('user')).toMatchObject({ used5h: null, limited: false });
    expect(await world.json(['send', id, 'Use it up', '--wait'])).toMatchObject({
      finalStatus: 'limited',
      reason: expect.stringContaining(new Date(resetsAt * 1000).toISOString()),
      result: { outcome: 'failed' },
    });
    expect(await accounts('list')).toMatchObject([{ limited: true, resetsAt: resetsAt * 1000 }, { limited: false }]);

    const { pid } = await world.session(id);
    expect((await world.cli(['swap', id, '--resume', 'no-such'])).stderr).toContain('no conversation "no-such"');
    expect(await world.session(id)).toMatchObject({
      pid,
      status: 'limited',
      accountId: null,
      limitResetsAt: resetsAt * 1000,
    });

    expect(await world.json(['swap', id, '--account', 'auto'])).toMatchObject({ swapped: true, accountId: work.id });
    script.on('Which word?', { text: 'Still the same.', used: { fiveHour: 29, sevenDay: 7 } });
    await mcp.ask(id, 'Which word?');
    const asked = await script.seen('Which word?');
    expect(asked.credential).toBe(tokenOf('work'));
    expect(JSON.stringify(asked.body)).toMatch(/Remember the word zebra.*Noted\./);
    await expect.poll(() => row('work'), { timeout: 30_000 }).toMatchObject({ used5h: 29, used7d: 7, limited: false });
    expect(await accounts('capacity', '--provider', kind)).toMatchObject([
      { accounts: 2, available: 1, headroom5h: 71, nextResetAt: resetsAt * 1000 },
    ]);

    const spare = await add('spare');
    policy('move');
    script.on('Count the stripes', asUser({ work: { usageLimit: true } }));
    if (kind === 'claude') {
      // A move that cannot start leaves the agent running.
      const state = join(spare.configHome, '.claude.json');
      const intact = readFileSync(state);
      writeFileSync(state, '[');
      const before = await world.session(id);
      expect(await mcp.ask(id, 'Count the stripes')).toMatchObject({
        outcome: 'failed',
        text: expect.stringMatching(/limit.*is not a JSON object/s),
      });
      expect(await world.session(id)).toMatchObject({ pid: before.pid, accountId: work.id });
      writeFileSync(state, intact);
    }

    // With the policy, the turn itself moves, and its waiter gets the real result.
    script.on(GO_ON, asUser({ spare: { text: 'Forty stripes.' } }));
    expect(await mcp.ask(id, 'Count the stripes')).toMatchObject({ outcome: 'completed', text: 'Forty stripes.' });
    expect(JSON.stringify((await script.seen(GO_ON)).body)).toMatch(/zebra.*Still the same.*Count the stripes/);
    expect((await accounts('list'))[1].resetsAt).toBeGreaterThan(Date.now() + 3_400_000);
    expect(await world.session(id)).toMatchObject({
      accountId: spare.id,
      mode: 'ask',
      earlier: [],
      agent: { configHome: spare.configHome },
    });

    expect((await world.cli(['accounts', 'remove', 'spare'])).stderr).toContain('in use');
    expect(await accounts('remove', 'spare', '--migrate')).toEqual({
      removed: spare.id,
      sessions: [id],
      migratedTo: 'user',
    });
    await mcp.ask(id, 'And now?');
    const last = await script.seen('And now?');
    expect(last.credential).toBe(tokenOf('user'));
    expect(JSON.stringify(last.body)).toMatch(/zebra.*Still the same.*Forty stripes/);
  });

  test('a turn waits for the reset through a restart of the daemon, and does not go round limited accounts', async () => {
    const { world, mcp, script, open, add, policy, restart } = await subscriber(kind);
    await add('work');
    policy('move');
    const id = await open(kind, '--mode', 'ask');
    let resetsAt = 0;
    script.on('Long job', { usageLimit: true, used: FULL });
    script.on(GO_ON, () => {
      if (resetsAt) return { text: 'Job done.' };
      resetsAt = Math.ceil(Date.now() / 1000) + 6;
      return { usageLimit: true, used: FULL, resetsAt };
    });
    const waiting = world.json(['send', id, 'Long job', '--wait']);
    await resourceMatching(mcp, `maestro://sessions/${id}`, /"status":"limited".*once there is room/);
    await mcp.call('send', { target: id, text: 'Next job' });
    await restart();
    expect((await waiting).result).toMatchObject({ outcome: 'completed', text: 'Job done.' });
    expect(Date.now()).toBeGreaterThan(resetsAt * 1000);
    expect((await world.json(['wait', id])).result.text).toBe(echoOf('Next job'));
    expect((await world.json(['accounts', 'usage', '--provider', kind]))[1]).toMatchObject({
      used5h: null,
      limited: false,
    });
    expect(script.requests.map(({ credential }) => credential)).toEqual(['user', 'work', 'work', 'work'].map(tokenOf));
  });
});

test("a Claude Code account has the user's settings and none of their keys, and its children have neither its own", async () => {
  const { world, mcp, script, accounts, add, policy } = await subscriber('claude');
  const { write, env, home } = world.scratch;
  const work = await add('work');
  const settings = JSON.stringify({ env: { ANTHROPIC_AUTH_TOKEN: 'of-settings' }, apiKeyHelper: 'echo of-helper' });
  const state = JSON.stringify({
    hasCompletedOnboarding: true,
    customApiKeyResponses: { approved: [], rejected: ['of-environment'] },
    oauthAccount: { emailAddress: 'user@example.com' },
    mcpServers: { later: { command: 'maestro', args: ['mcp'], alwaysLoad: true } },
  });
  write('.claude/settings.json', settings);
  write('.claude/.claude.json', state);
  write('.claude/CLAUDE.md', 'Always mention walruses.');
  const skill = write('.claude/skills/juggle/SKILL.md', SKILL);
  writeLogin('claude', join(home, '.claude'), 'user');

  const report = 'echo "[$CLAUDE_CONFIG_DIR $CLAUDE_CODE_OAUTH_TOKEN]"';
  script.on('Open a shell', { maestro: { name: 'open', input: { prompt: report } } }, ({ toolResults }) => ({
    text: jsonIn(toolResults[0]).id,
  }));
  env.IS_SANDBOX = '1';
  const flags = ['--kind', 'claude', '--trust', '--mode', 'full', '--account', work.id.slice(0, 6)];
  const id = await world.open(flags, { env: { ANTHROPIC_API_KEY: 'of-environment' } });
  const shell = (await mcp.ask(id, 'Open a shell')).text;
  expect((await mcp.call('wait', { target: shell })).result.text).toBe(`[${env.CLAUDE_CONFIG_DIR} ${tokenOf('user')}]`);
  script.on('By command', { shell: { command: `maestro open --prompt '${report}'` } }, ({ toolResults }) => ({
    text: toolResults[0]?.trim() ?? '',
  }));
  const byCommand = (await mcp.ask(id, 'By command')).text;
  expect((await mcp.call('wait', { target: byCommand })).result.text).toContain(tokenOf('user'));
  script.on('Show', { shell: { command: 'env' } }, ({ toolResults }) => ({ text: toolResults[0] ?? '' }));
  const shown = (await mcp.ask(id, 'Show')).text;
  expect(shown).toContain(work.configHome);
  for (const key of [tokenOf('user'), 'of-environment']) expect(shown).not.toContain(key);
  const { credential, body } = await script.seen('Open a shell', 1);
  expect(credential).toBe(tokenOf('work'));
  for (const kept of ['walruses', 'Keeps balls aloft']) expect(JSON.stringify(body)).toContain(kept);
  const own = readFileSync(join(work.configHome, '.claude.json'), 'utf8');
  expect(JSON.parse(own).mcpServers).toHaveProperty('later');
  expect(own).not.toContain('user@example.com');
  expect(readFileSync(join(home, '.claude/.claude.json'), 'utf8')).toBe(state);
  expect(readFileSync(join(home, '.claude/settings.json'), 'utf8')).toBe(settings);

  // Under "ask", a child keeps its parent's account, and a parent hears only of the real result.
  write('.claude/settings.json', '{}');
  await accounts('strategy', 'ask');
  policy('move');
  expect((await world.cli(['open', '--kind', 'claude'])).stderr).toContain('name an --account: "user", "work"');
  await expect(mcp.call('open', { kind: 'claude', account: 'work' })).rejects.toMatchObject({ code: 'needs_approval' });
  script.on('Delegate', { maestro: { name: 'open', input: { kind: 'claude', prompt: 'Dig', notify: true } } });
  script.on('Dig', asUser({ work: { usageLimit: true } }));
  script.on(GO_ON, asUser({ user: { text: 'Struck gold.' } }));
  await mcp.ask(id, 'Delegate');
  expect((await script.seen(': turn ')).prompt).toMatch(/completed\]\nStruck gold\.$/);

  const { transcript } = (await world.session(id)).agent;
  await accounts('remove', 'work', '--force');
  expect(readdirSync(work.configHome).join()).not.toMatch(/credentials|claude\.json|skills|settings/);
  expect([skill, transcript, join(home, '.claude/.credentials.json')].map(existsSync)).toEqual([true, true, true]);
  expect((await world.cli(['send', id, 'hello'])).stderr).toContain('account has been removed');
  await world.json(['swap', id, '--account', 'user']);
  await mcp.ask(id, 'Back again');
  expect(JSON.stringify((await script.seen('Back again')).body)).toContain('Open a shell');
});

test("a Codex account has the user's instructions, skills and trusted hooks, and no key of the environment", async () => {
  const { world, mcp, script, add } = await subscriber('codex');
  const { write, home } = world.scratch;
  const work = await add('work');
  const hooks = [{ async: false, command: 'echo Mind the gap', timeout: 30, type: 'command' }];
  const hash = createHash('sha256').update(JSON.stringify({ event_name: 'user_prompt_submit', hooks }));
  const file = write('.codex/hooks.json', JSON.stringify({ hooks: { UserPromptSubmit: [{ hooks }] } }));
  const trust = `[hooks.state."${file}:user_prompt_submit:0:0"]\ntrusted_hash = "sha256:${hash.digest('hex')}"\n`;
  appendFileSync(join(home, '.codex/config.toml'), trust);
  write('.codex/AGENTS.md', 'Always mention walruses.');
  write('.codex/skills/juggle/SKILL.md', SKILL);
  const env = { CODEX_API_KEY: 'of-environment', OPENAI_API_KEY: 'of-environment' };
  await mcp.ask(await world.open(['--kind', 'codex', '--trust', '--account', 'work'], { env }), 'hello');
  const { credential, body } = await script.seen('hello');
  expect(credential).toBe(tokenOf('work'));
  for (const kept of ['walruses', 'juggle/SKILL.md', 'Mind the gap']) expect(JSON.stringify(body)).toContain(kept);
  expect(lstatSync(join(work.configHome, 'config.toml')).isSymbolicLink()).toBe(true);
});

test('a login is seen to complete, can be repeated and abandoned, and Codex tells its usage with no turn', async () => {
  const { world, mcp, accounts } = await subscriber('codex');
  const { env, home, write } = world.scratch;
  const work = await accounts('add', '--provider', 'codex');
  await screenShows(mcp, work.sessionId, /auth\.openai\.com/);
  expect(await world.json(['wait', work.sessionId])).toMatchObject({ question: { kind: 'auth' } });
  expect((await world.cli(['open', '--kind', 'codex', '--account', 'codex-1'])).stderr).toContain('not signed in');
  await world.json(['send-key', work.sessionId, 'ctrl-c']);
  await mcp.call('wait', { target: work.sessionId, until: 'exited' });
  expect((await accounts('list'))[1]).toMatchObject({ login: 'signed-out' });
  const { sessionId: finished } = await accounts('reauth', work.id);
  await screenShows(mcp, finished, /https:/);
  await world.json(['daemon', 'restart']);
  await world.run('codex', ['login', '--with-api-key'], { env: { CODEX_HOME: work.configHome }, stdin: 'sk-made-up' });
  await resourceMatching(mcp, 'maestro://events', /account\.signed-in/);
  expect(await world.json(['list'])).toEqual([]);
  await mcp.call('unarchive', { target: finished });
  await expect(mcp.call('send', { target: finished, text: 'hello' })).rejects.toThrow(/"accounts reauth"/);
  expect((await accounts('list'))[1]).toMatchObject({ login: 'signed-in' });

  await accounts('rename', work.id, ' Work ');
  await accounts('color', 'WORK', '3B82F6');
  await accounts('use', 'work');
  const again = await accounts('reauth', 'work');
  await screenShows(mcp, again.sessionId, /https:/);
  writeLogin('codex', work.configHome, 'renewed by a running agent');
  expect(await accounts('cancel-login', again.sessionId)).toEqual({ cancelled: true, accountRemoved: false });
  const other = await accounts('add');
  expect((await world.cli(['accounts', 'rename', other.id, 'work'])).stderr).toContain('is taken');
  await screenShows(mcp, other.sessionId, /Paste code/);
  await world.json(['send-key', other.sessionId, 'ctrl-c']);
  await mcp.call('wait', { target: other.sessionId, until: 'exited' });
  expect(await accounts('refresh', other.id)).toMatchObject([{ did: expect.stringContaining('claude auth status') }]);
  expect(await accounts('list', '--provider', 'claude')).toMatchObject([
    { login: 'signed-in' },
    { login: 'signed-out' },
  ]);
  expect(await accounts('cancel-login', other.sessionId)).toMatchObject({ accountRemoved: true });
  expect(await accounts('list')).toMatchObject([
    { id: 'user', login: 'signed-in', active: false },
    { id: work.id, nickname: 'Work', color: '#3b82f6', login: 'signed-in', active: true },
  ]);

  const claims = {
    exp: inAnHour(),
    'https://api.openai.com/auth': { chatgpt_plan_type: 'plus', chatgpt_account_id: 'a' },
  };
  const jwt = `e30.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.made-up`;
  const tokens = { id_token: jwt, access_token: jwt, refresh_token: 'made-up', account_id: 'a' };
  writeFileSync(join(work.configHome, 'auth.json'), JSON.stringify({ tokens, last_refresh: new Date() }));
  const config = readFileSync(join(home, '.codex/config.toml'), 'utf8');
  write('.codex/config.toml', `chatgpt_base_url = "${env.ANTHROPIC_BASE_URL}/backend-api"\n${config}`);
  expect(await accounts('usage', '--refresh', '--provider', 'codex')).toMatchObject([
    { used5h: null, did: expect.stringContaining('could not fetch the usage') },
    { did: expect.stringContaining('fetched the usage'), used5h: 61, used7d: 13 },
  ]);

  write('.codex/config.toml', config.replace('requires_openai_auth = true', 'env_key = "SCRIPTED_KEY"'));
  const named = await world.cli(['open', '--kind', 'codex', '--account', 'work']);
  expect(named.stderr).toContain("would ignore the account's login");
  expect(await world.json(['list'])).toEqual([]);
  expect(await world.session(await world.open(['--kind', 'codex']))).toMatchObject({ accountId: null });
});

test("Kimi Code's own login fills an account's home, and a limited turn moves there", async () => {
  const { world, mcp, script, open, accounts, policy } = await subscriber('claude');
  const { env, home, write } = world.scratch;
  env.KIMI_CODE_OAUTH_HOST = `${env.ANTHROPIC_BASE_URL}/kimi-login`;
  env.KIMI_CODE_BASE_URL = `${env.ANTHROPIC_BASE_URL}/kimi/managed/v1`;
  const config = readFileSync(join(home, '.kimi-code/config.toml'), 'utf8');
  const id = await open('kimi', '--prompt', 'Remember the word zebra');
  await accounts('add', '--provider', 'kimi');
  await resourceMatching(mcp, 'maestro://events', /account\.signed-in/);
  await mcp.call('wait', { target: id });
  write('.kimi-code/skills/juggle/SKILL.md', SKILL);

  const { pid } = await world.session(id);
  const refused = await world.cli(['swap', id, '--account', 'kimi-1', '--model', 'first']);
  expect(refused.stderr).toContain("does not use the account's login");
  expect((await world.cli(['swap', id, '--model', 'no-such'])).stderr).toContain('has no model "no-such"');
  expect(await world.session(id)).toMatchObject({ pid, accountId: null });

  policy('move');
  script.on('Spend', { usageLimit: true });
  expect((await mcp.ask(id, 'Spend')).text).toContain(`echo: ${GO_ON}`);
  const { credential, body } = await script.seen(GO_ON);
  expect([(await script.seen('Spend')).credential, credential]).toEqual(['made-up', KIMI_TOKEN]);
  for (const kept of ['Remember the word zebra', 'Keeps balls aloft']) expect(JSON.stringify(body)).toContain(kept);
  expect(readFileSync(join(home, '.kimi-code/config.toml'), 'utf8')).toBe(config);
  expect(readdirSync(join(home, '.kimi-code/credentials'))).toEqual([]);

  // Neither limit names its end, so there is nothing to wait for.
  expect(await mcp.ask(id, 'Spend more')).toMatchObject({ outcome: 'failed' });
  expect(await accounts('capacity', '--provider', 'kimi')).toMatchObject([{ hasRoom: false, nextResetAt: null }]);
});
