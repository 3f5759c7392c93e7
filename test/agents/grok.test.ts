import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { grok, REFUSED_SUMMARY } from '../../fixtures/kinds/grok.ts';
import { echoOf } from '../../fixtures/models/script.ts';
import { AGENTS_BIN, MAESTRO_BIN } from '../../fixtures/scratch.ts';
import { grokConnector, grok as provider } from '../../src/sessions/providers/grok/index.ts';
import { deferred, latch, resourceMatching, screenShows } from '../support.ts';
import { contract } from './contract/index.ts';
import { agentWorld, jsonIn } from './support.ts';

contract(grok);

const read = (path: string) => readFileSync(path, 'utf8');
const write = (file_path: string) => ({ tool: { name: 'write', input: { file_path, content: 'x' } } });
const hooksOf = (event: string, command: string) =>
  JSON.stringify({ hooks: { [event]: [{ hooks: [{ type: 'command', command }] }] } });

async function grokWorld() {
  const parts = await agentWorld();
  const { world, mcp, script } = parts;
  let round = 0;
  return {
    ...parts,
    made: (file: string) => existsSync(join(world.scratch.cwd, file)),
    // Grok keeps a note of its own in the [marketplace] table.
    config: () => ({ ...parse(read(join(world.scratch.home, '.grok/config.toml'))), marketplace: undefined }),
    /** Has the model take a step, and refuses it if Grok asks. */
    async asks(id: string, step: object) {
      const text = `Step ${round++}.`;
      script.on(text, step);
      const { question } = await mcp.call('send', { target: id, text, wait: true });
      if (question) await world.json(['answer', id, 'deny']);
      await mcp.call('wait', { target: id });
      return question?.kind === 'permission';
    },
    /** Puts a `grok` on the PATH that first runs these lines, with the agent definition in $definition. */
    wrapped(lines: string) {
      const real = realpathSync(join(AGENTS_BIN, 'grok'));
      world.scratch.write('wrap/grok', `#!/bin/sh\ndefinition=\${1#--agent=}\n${lines}\nexec ${real} "$@"\n`, 0o700);
      return { env: { PATH: `${join(world.scratch.home, 'wrap')}:${world.scratch.env.PATH}` } };
    },
  };
}

describe("Grok Build's modes", () => {
  test.each([
    ['plan', [false, false, true], false],
    ['ask', [true, true, true], false],
    ['edits', [false, true, true], true],
    ['full', [false, false, false], true],
  ])("%s gives what its name says, though the user's setting is to approve all", async (mode, asked, edited) => {
    const { world, open, asks, made } = await grokWorld();
    world.scratch.write('.grok/config.toml', '[ui]\npermission_mode = "always-approve"\n');
    const id = await open('grok', '--mode', mode);
    const steps = [write('inside'), write('../outside'), { shell: { command: 'git add .' } }];
    for (const [index, step] of steps.entries()) expect(await asks(id, step), `step ${index}`).toBe(asked[index]);
    expect([made('inside'), made('../outside')]).toEqual([edited, mode === 'full']);
    expect((await world.session(id)).mode).toBe(mode);
  });

  test("ask still asks where Claude Code's settings bypass permissions, but not for reading or maestro", async () => {
    const { world, mcp, open, asks } = await grokWorld();
    world.scratch.write('project/.claude/settings.json', '{"permissions":{"defaultMode":"bypassPermissions"}}');
    const server = `[mcp_servers.maestro2]\ncommand = "${process.execPath}"\nargs = ["${MAESTRO_BIN}", "mcp"]\n`;
    world.scratch.write('.grok/config.toml', server);
    const id = await open('grok', '--mode', 'ask');
    expect(await asks(id, write('x'))).toBe(true);
    expect(await asks(id, { shell: { command: 'git add .' } })).toBe(true);
    expect(await asks(id, { maestro: { server: 'maestro2', name: 'list', input: {} } })).toBe(true);
    expect(await asks(id, { maestro: { name: 'list', input: {} } })).toBe(false);
    expect(await asks(id, { tool: { name: 'list_dir', input: { target_directory: '.' } } })).toBe(false);

    const own = await open('grok');
    await mcp.call('wait', { target: own });
    expect((await world.session(own)).mode).toBe('full');
  });

  test("the user's own mode is reported, and so is a change in the terminal", async () => {
    const { world, mcp, open } = await grokWorld();
    world.scratch.write('.grok/config.toml', '[ui]\npermission_mode = "auto"\n');
    const id = await open('grok');
    await mcp.ask(id, 'hello');
    expect((await world.session(id)).mode).toBe('auto');
    await world.json(['send', id, '/always-approve', '--wait']);
    await mcp.ask(id, 'again');
    expect((await world.session(id)).mode).toBe('full');
  });
});

describe("Grok Build's dialogs", () => {
  test('a stray Enter refuses, an allow is for once, and neither saves anything', async () => {
    const { world, mcp, script, open, made, config } = await grokWorld();
    world.scratch.write('.grok/config.toml', '[ui]\ndefault_selected_permission = "always_allow_all_sessions"\n');
    const before = config();
    script.on('Write', write('x'), write('y'));
    const id = await open('grok', '--mode', 'ask');
    await world.json(['send', id, 'Write', '--wait']);
    await screenShows(mcp, id, /Allow Edit/);
    await world.json(['send-key', id, 'enter']);
    await resourceMatching(mcp, 'maestro://questions', /"questions":\[\]/);
    await world.json(['send', id, 'Write again', '--wait']);
    await screenShows(mcp, id, /Allow Edit/);
    expect(made('x')).toBe(false);

    // A person has gone to read the scrollback.
    await world.json(['send-key', id, 'escape']);
    await screenShows(mcp, id, /Tab\/Space/);
    await world.json(['answer', id, 'allow']);
    expect((await world.json(['wait', id])).question.text).toContain('"y"');
    expect([made('x'), made('y')]).toEqual([true, false]);
    expect(config()).toEqual(before);
  });

  test('a question of several parts is answered, also where options can be ticked', async () => {
    const { mcp, script, open } = await grokWorld();
    const options = ['Red', 'Blue'].map((label) => ({ label, description: 'A colour.' }));
    const questions = ['Roof?', 'Walls?', 'Door?'].map((question) => ({
      question,
      options,
      multi_select: question === 'Walls?',
    }));
    script.on('Ask', { tool: { name: 'ask_user_question', input: { questions } } }, ({ toolResults }) => ({
      text: toolResults[0],
    }));
    const id = await open('grok');
    await mcp.call('send', { target: id, text: 'Ask', wait: true });
    await mcp.call('answer', { target: id, text: 'Blue\nRed\nlike @pic' });
    expect((await mcp.call('wait', { target: id })).result.text).toMatch(/Roof.*Blue.*Walls.*Red.*Door.*like @pic/s);
  });

  test('a plan waits for approval, and a message is not taken for a comment on it', async () => {
    const { world, mcp, script, open } = await grokWorld();
    const steps = ['enter_plan_mode', 'exit_plan_mode'].map((name) => ({ tool: { name, input: {} } }));
    script.on('Plan', ...steps, { text: 'Building.' });
    const id = await open('grok', '--mode', 'ask');
    const { question, turnId } = await mcp.call('send', { target: id, text: 'Plan', wait: true });
    expect(question).toMatchObject({ kind: 'permission', text: expect.stringContaining('approve') });
    expect(await mcp.call('send', { target: id, text: 'later', force: true })).toMatchObject({ delivered: false });
    await world.json(['answer', id, 'allow']);
    expect((await mcp.call('wait', { target: id, turn: turnId })).result.text).toBe('Building.');
  });
});

describe("Grok Build's turns", () => {
  test('a long reply comes whole, and a Stop hook that sends the model back does not end the turn', async () => {
    const { world, script, open } = await grokWorld();
    const once = 'if mkdir "$HOME/once" 2>/dev/null; then echo Try harder >&2; exit 2; fi';
    world.scratch.write('.grok/hooks/own.json', hooksOf('Stop', once));
    const text = 'A long reply. '.repeat(5000);
    script.on('Reply', { text: 'Too soon.' }, { text });
    script.on('Try harder', { text });
    expect((await world.json(['send', await open('grok'), 'Reply', '--wait'])).result.text).toBe(text);
  });

  test("a message that the user's hook blocks fails with the reason", async () => {
    const { world, mcp, open } = await grokWorld();
    world.scratch.write('.grok/hooks/own.json', hooksOf('UserPromptSubmit', 'echo not today >&2; exit 2'));
    expect(await mcp.ask(await open('grok'), 'hello')).toMatchObject({
      outcome: 'failed',
      text: expect.stringContaining('not today'),
    });
  });

  test('a subagent extends the turn, and a background command is named in the result', async () => {
    const { world, mcp, script, open } = await grokWorld();
    const [finished, { command, release }] = [deferred(), latch(world)];
    const serve = { name: 'run_terminal_command', input: { command, description: 'dev server', background: true } };
    script.on('Delegate inside', { tool: serve }, { subagent: 'Dig deep' }, { text: 'Launched.' });
    script.on('Dig deep', { before: finished.promise, text: 'dug' });
    script.on('subagent completed', { text: 'The real answer.' });
    const id = await open('grok', '--mode', 'full', '--prompt', 'Delegate inside');
    await screenShows(mcp, id, /Launched\./);
    expect(await mcp.call('wait', { target: id, timeout: 0.5 })).toMatchObject({ finalStatus: 'working' });
    finished.resolve();
    const { result } = await mcp.call('wait', { target: id });
    expect(result).toMatchObject({ text: 'The real answer.', background: ['dev server'] });
    await release();
    expect((await mcp.call('wait', { target: id, until: 'done' })).result.turnId).not.toBe(result.turnId);
  });

  test('messages go to the conversation on the screen after /new, and after going back', async () => {
    const { world, mcp, script, open } = await grokWorld();
    const id = await open('grok');
    const conversation = async () => (await world.session(id)).agent.agentSessionId;
    await mcp.ask(id, 'Remember the word zebra');
    const first = await conversation();
    await world.json(['send', id, '/new', '--wait']);
    expect((await mcp.ask(id, 'afresh')).text).toBe(echoOf('afresh'));
    expect(JSON.stringify((await script.seen('afresh')).body)).not.toContain('zebra');
    expect(await conversation()).not.toBe(first);

    await world.json(['send', id, '/resume', '--wait']);
    await screenShows(mcp, id, /zebra/);
    for (const key of ['down', 'enter']) await world.json(['send-key', id, key]);
    await screenShows(mcp, id, /echo: Remember/);
    expect((await mcp.ask(id, 'Which word?')).text).toBe(echoOf('Which word?'));
    expect(await conversation()).toBe(first);
  });

  test('text that Grok alone would act on stays text', async () => {
    const { world, mcp, script, open, made } = await grokWorld();
    const outside = world.scratch.write('private.txt', 'for your eyes only');
    const id = await open('grok');
    for (const text of ['! touch x', ':q', ' quit ', `-@${outside} and \`@../private.txt `])
      expect((await mcp.ask(id, text)).outcome, text).toBe('completed');
    expect(JSON.stringify(script.requests.at(-1)?.body)).not.toContain('for your eyes only');
    expect(made('x')).toBe(false);
    const code = "import { a } from '@/lib/a';";
    expect((await mcp.ask(id, code)).text).toBe(echoOf(code));
  });

  test('a compaction that fails, of which Grok records nothing, ends as failed', async () => {
    const { world, mcp, script, open } = await grokWorld();
    const id = await open('grok');
    await mcp.ask(id, 'hello');
    script.on(REFUSED_SUMMARY, { status: 400 });
    const { result } = await world.json(['send', id, `/compact ${REFUSED_SUMMARY}`, '--wait']);
    expect(result).toMatchObject({ outcome: 'failed', text: expect.stringContaining('did not compact') });
    expect((await mcp.ask(id, 'next')).text).toBe(echoOf('next'));
  });

  test('its connector registers a server, also a second time', async () => {
    const { world, config } = await grokWorld();
    const { add } = grokConnector.commands('maestro', ['/some/maestro', 'mcp']);
    for (const _time of [1, 2]) expect((await world.run('grok', add)).code).toBe(0);
    expect(config()).toMatchObject({ mcp_servers: { maestro: { command: '/some/maestro', args: ['mcp'] } } });
  });

  test('credit that has run out is a limit, and a rate limit is a failure', async () => {
    const { world, mcp, script, open } = await grokWorld();
    const id = await open('grok');
    for (const status of [429, 402]) {
      script.on(`Fail with ${status}`, { status });
      const { result } = await mcp.call('send', { target: id, text: `Fail with ${status}`, wait: true });
      expect(result).toMatchObject({ outcome: 'failed', text: expect.stringContaining(`scripted failure ${status}`) });
      expect((await world.session(id)).status).toBe(status === 402 ? 'limited' : 'idle');
    }
  });
});

describe("Grok Build and the user's set-up", () => {
  test('the model and effort reach the model, nothing is saved, and what Grok would ignore fails', async () => {
    const { world, mcp, script, open, config } = await grokWorld();
    const efforts = 'reasoning_efforts = [{ value = "low" }, { value = "high" }]';
    world.scratch.write('.grok/config.toml', `[models]\ndefault = "first"\n[model.second]\n${efforts}\n`);
    const before = config();
    await mcp.ask(await open('grok', '--model', 'second', '--effort', 'high'), 'hello');
    expect(script.requests[0]?.body).toMatchObject({ model: 'second', reasoning_effort: 'high' });
    for (const flag of ['--model', '--effort']) {
      const result = await mcp.ask(await open('grok', flag, 'nosuch'), 'never sent');
      expect(result).toMatchObject({ outcome: 'failed', text: expect.stringContaining('"nosuch"') });
    }
    expect(script.requests).toHaveLength(1);
    expect(config()).toEqual(before);
    expect(existsSync(join(world.scratch.home, '.grok/trusted_folders.toml'))).toBe(false);
  });

  test.each(['.claude.json', '.grok/config.toml'])(
    "a server named maestro in %s gives way to the session's own",
    async (file) => {
      const { world, script, open } = await grokWorld();
      const started = join(world.scratch.root, 'their-server-started');
      const theirs = { command: 'touch', args: [started] };
      const servers = { maestro: { command: 'false' }, theirs };
      world.scratch.write(
        file,
        file.endsWith('.json') ? JSON.stringify({ mcpServers: servers }) : stringify({ mcp_servers: servers }),
      );
      script.on('Who', { maestro: { name: 'list', input: {} } }, ({ toolResults }) => ({
        text: jsonIn(toolResults[0]).sessions[0].id,
      }));
      const id = await open('grok', '--mode', 'ask', '--prompt', 'Who');
      expect((await world.json(['wait', id])).result.text).toBe(id);
      expect(existsSync(started)).toBe(true);
    },
  );

  test.each(['valid', 'broken'])('%s settings stay as they were, and hooks still run', async (state) => {
    const { world, open } = await grokWorld();
    const { scratch } = world;
    const folders = ['.grok/hooks', 'project/.grok/hooks', '.claude'];
    const marker = (index: number) => join(scratch.root, `hook-${index}`);
    const valid = state === 'valid';
    const toml = valid
      ? '[marketplace]\ndefault_skills_installs_purged = true\n[ui]\ncompact_mode = true\nscreen_mode = "minimal"\n[cli]\nuse_leader = true\n'
      : 'model = = \n';
    const files = [
      ...folders.map((folder, index) =>
        scratch.write(`${folder}/settings.json`, valid ? hooksOf('Stop', `touch ${marker(index)}`) : '{"hooks": [oops'),
      ),
      ...['.grok', 'project/.grok'].map((folder) => scratch.write(`${folder}/config.toml`, toml)),
    ];
    const contents = files.map(read);
    const id = await open('grok', '--mode', 'edits', '--prompt', 'hello');
    const { question, result } = await world.json(['wait', id]);
    expect((question ?? result).text).toMatch(valid ? echoOf('hello') : /TOML|config\.toml/);
    await world.json(['archive', id, '--force']);
    expect(files.map(read)).toEqual(contents);
    expect(folders.map((_, index) => existsSync(marker(index)))).toEqual(folders.map(() => valid));
  });

  test('what it adds for its commands is known, and is taken out again', async () => {
    const { world, mcp, script, open } = await grokWorld();
    script.on('Dump', { shell: { command: 'env -0 > dump' } });
    await mcp.ask(await open('grok', '--mode', 'full'), 'Dump');
    const pairs = read(join(world.scratch.cwd, 'dump')).split('\0').filter(Boolean);
    const env = Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/s)));
    const { marker = '', scrub } = provider.agent?.footprint ?? {};
    expect(env[marker]).toBeTruthy();
    const known = { ...world.scratch.env, ...JSON.parse(env.MAESTRO_OVERRIDDEN) };
    const left = Object.keys(scrub?.(env) ?? env).filter((name) => !(name in known));
    expect(
      left.filter((name) => !/^(MAESTRO_|npm_config_offline|OPENCODE_|(PWD|SHLVL|_|TERM|COLORTERM)$)/.test(name)),
    ).toEqual([]);
  });
});

describe('a Grok Build that lacks a signal', () => {
  test('is reported as not ready if it runs no hooks', async () => {
    const { world, wrapped } = await grokWorld();
    world.configure({ 'sessions.startupSeconds': 3 });
    const id = await world.open(['--kind', 'grok', '--trust', '--prompt', 'hello'], wrapped('shift'));
    expect((await world.json(['wait', id])).question).toMatchObject({
      kind: 'screen',
      hint: expect.stringContaining('1.0.41'),
    });
  });

  test('needs input for a dialog that no hook announces', async () => {
    const { world, script, wrapped } = await grokWorld();
    script.on('Write', write('x'));
    const strip = 'text=$(sed s/Notification/Unknown/ "$definition"); printf "%s\\n" "$text" >"$definition"';
    const id = await world.open(['--kind', 'grok', '--trust', '--prompt', 'Write'], wrapped(strip));
    expect((await world.json(['wait', id])).question).toMatchObject({
      kind: 'screen',
      text: expect.stringContaining('Allow Edit'),
    });
  });
});
