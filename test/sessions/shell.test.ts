import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type Mcp, World } from '../../fixtures/world.ts';
import { latch, screenShows } from '../support.ts';
import { openShell, SHELLS, writeStartUpFiles } from './shell-support.ts';

const POSIX_RC = `alias greet='echo hello from rc'\nPATH=/usr/bin:/bin\n`;
const RC = {
  bash: `${POSIX_RC}PROMPT_COMMAND='echo noise; PS1="theme> "'\n`,
  zsh: `${POSIX_RC}theme() { echo noise; PS1='theme> ' }\nprecmd_functions=(theme)\n`,
  fish: `alias greet 'echo hello from rc'\nset -gx PATH /usr/bin /bin\nfunction fish_prompt; echo -n 'theme> '; end
function noise --on-event fish_postexec; echo noise; end\n`,
};

describe.each(SHELLS)('%s', (shell) => {
  const world = new World();
  let mcp: Mcp;
  const open = () => openShell(world, shell);

  beforeAll(async () => {
    writeStartUpFiles(world, RC);
    mcp = await world.mcp('stdio', { toolsets: 'all' });
  });
  afterAll(() => world.close());

  test("gives each command's exact output and exit code, under the user's own rc file", async () => {
    const id = await open();
    expect(await mcp.ask(id, 'greet')).toMatchObject({ outcome: 'completed', text: 'hello from rc', exitCode: 0 });
    expect(await mcp.ask(id, `sh -c 'echo oops >&2; exit 7'`)).toMatchObject({
      outcome: 'failed',
      text: 'oops',
      exitCode: 7,
    });
    expect(await mcp.ask(id, 'printf no-newline')).toMatchObject({ text: 'no-newline', exitCode: 0 });
    expect(await mcp.ask(id, `printf '\\033[31m10%%\\r100%%\\033[0m\\n'`)).toMatchObject({ text: '100%' });
    expect((await mcp.ask(id, `printf '%0500d\\n' 1`)).text).toHaveLength(500);
    expect((await mcp.call('read', { target: id, view: 'screen' })).text).toContain('theme> greet');
  });

  test('has its own id, and maestro on its PATH although the rc file resets that', async () => {
    const id = await open();
    expect((await mcp.ask(id, 'maestro id $MAESTRO_SESSION_ID')).text).toBe(id);
  });

  test('runs multi-line text, and text that the prompt would rewrite, as one turn', async () => {
    const id = await open();
    expect(await mcp.ask(id, `echo one\r\necho 'tab\there'\necho "wow!there" 'é日本🎉'\nfalse\n`)).toMatchObject({
      text: 'one\ntab\there\nwow!there é日本🎉',
      exitCode: 1,
    });
    for (const nothing of ['', '# a comment'])
      expect(await mcp.ask(id, nothing)).toMatchObject({ text: '', exitCode: 0 });
    const lines = Array.from({ length: 2000 }, (_, index) => `line ${index}`);
    expect((await mcp.ask(id, lines.map((line) => `echo '${line}'`).join('\n'))).text).toBe(lines.join('\n'));
  });

  test('gives three sends in a row a result each, and wait returns after the third', async () => {
    const id = await open();
    const { command, release } = latch(world, 'three');
    const turns = [];
    for (const text of [`${command}; echo one`, 'echo two\necho more', 'echo three'])
      turns.push(await mcp.call('send', { target: id, text }));
    const waited = mcp.call('wait', { target: id });
    await release();
    expect(await waited).toMatchObject({ matched: true, result: { turnId: turns[2].turnId, text: 'three' } });
    const results = await Promise.all(turns.map(({ turnId }) => mcp.call('read', { target: id, turn: turnId })));
    expect(results.map(({ text }) => text)).toEqual(['one', 'two\nmore', 'three']);
  });

  test('keeps every result apart when quick commands race the prompt', async () => {
    const id = await open();
    const turns = [];
    for (let index = 0; index < 90; index++)
      turns.push(await mcp.call('send', { target: id, text: `/bin/echo result-${index}` }));
    for (const [index, { turnId }] of turns.entries()) {
      expect((await mcp.call('wait', { target: id, turn: turnId })).result).toMatchObject({
        turnId,
        text: `result-${index}`,
      });
    }
  });

  test('passes text to a running program, as part of its turn', async () => {
    const id = await open();
    const { turnId } = await mcp.call('send', {
      target: id,
      text: `sh -c 'printf "name? "; read name; echo "hi $name"'`,
    });
    await screenShows(mcp, id, /^name\?/m);
    expect(await mcp.call('read', { target: id })).toMatchObject({
      text: 'name? ',
      note: expect.stringContaining('not over'),
    });
    expect(await mcp.ask(id, 'world')).toMatchObject({ turnId, text: 'name? world\nhi world', exitCode: 0 });
  });

  test('passes a line longer than the terminal allows to a running program whole', async () => {
    const id = await open();
    await mcp.call('send', { target: id, text: `sh -c 'stty -echo; echo reading; head -n 1 | wc -c'` });
    await screenShows(mcp, id, /^reading/m);
    expect((await mcp.ask(id, 'x'.repeat(10_000))).text).toMatch(/^reading\s+10001$/);
  });

  test('ends an interrupted command, and goes on', async () => {
    const id = await open();
    await mcp.call('send', { target: id, text: `sh -c 'echo going; exec sleep 100'` });
    await screenShows(mcp, id, /^going/m);
    await mcp.call('send_key', { target: id, key: 'ctrl-c' });
    expect((await mcp.call('wait', { target: id })).result).toMatchObject({ outcome: 'interrupted', exitCode: 130 });
    await mcp.call('send_key', { target: id, key: 'enter' });
    expect((await mcp.ask(id, 'echo next')).text).toBe('next');
  });

  test('takes only the echo of the next command out of a result', async () => {
    const id = await open();
    for (const [index, next] of ['ls', ''].entries()) {
      const { command, release } = latch(world, `echo-${index}`);
      const { turnId } = await mcp.call('send', { target: id, text: `echo tools; echo docs${index}; ${command}` });
      await screenShows(mcp, id, new RegExp(`^docs${index}`, 'm'));
      await mcp.call('send', { target: id, text: next });
      await release();
      await mcp.call('wait', { target: id });
      expect((await mcp.call('read', { target: id, turn: turnId })).text).toBe(`tools\ndocs${index}`);
    }
  });

  test.each(['ctrl-c', 'ctrl-z'])('drops a command that %s throws away before it has run', async (key) => {
    const id = await open();
    // After a plain "exec", input would be held back for some seconds in case a new shell is starting.
    const first = await mcp.call('send', { target: id, text: `sh -c 'echo going; command exec sleep 100'` });
    await screenShows(mcp, id, /^going/m);
    const { turnId } = await mcp.call('send', { target: id, text: 'touch ran' });
    await mcp.call('send_key', { target: id, key });
    const { result } = await mcp.call('wait', { target: id });
    expect(result).toMatchObject({ turnId: first.turnId, text: expect.not.stringContaining('touch') });
    expect(await mcp.call('read', { target: id, turn: turnId })).toMatchObject({ turnId, outcome: 'dropped' });
    expect(await mcp.ask(id, 'test -e ran')).toMatchObject({ exitCode: 1 });
  });

  test('gives lines that were redrawn as they were left', async () => {
    const command = String.raw`printf 'one\ntwo\n\033[2A\033[2Kuno\n\033[2Kdos\n\033]0;a\nb\007'`;
    expect((await mcp.ask(await open(), command)).text).toBe('uno\ndos');
  });

  test('takes no printed status report for an agent', async () => {
    const id = await open();
    const report = (state: string) => String.raw`printf '\033]7501;state=${state}:app=codex\007'`;
    expect(await mcp.ask(id, `${report('idle')}; echo log`)).toEqual(expect.objectContaining({ text: 'log' }));
    // As in a recording of a whole terminal: bracketed paste, and a composer with the cursor in it.
    const composer = String.raw`printf '\033[?2004h───\n›\n───\033[A\033[3G'`;
    const reports = ['working', 'done', 'blocked:kind=permission'].map(report).join('; ');
    // Each key is read, as it is by the shell's own line editor once the command is over.
    const text = `stty -icanon; ${composer}; ${reports}; head -n 1`;
    const { turnId } = await mcp.call('send', { target: id, text });
    expect(await mcp.call('wait', { target: id, timeout: 0.5 })).toMatchObject({ finalStatus: 'working' });
    expect((await world.session(id)).agent).toBeNull();
    expect(await mcp.ask(id, 'input')).toMatchObject({ turnId, text: expect.stringContaining('› input'), exitCode: 0 });
  });

  test('reports a syntax error, and asks for the rest of an unfinished command', async () => {
    const id = await open();
    expect(await mcp.ask(id, 'echo )')).toMatchObject({ outcome: 'failed', text: expect.stringMatching(/\)/) });
    const unfinished = { finalStatus: 'needs-input', question: { kind: 'continuation' } };
    expect(await mcp.call('send', { target: id, text: 'echo "first', wait: true })).toMatchObject(unfinished);
    expect((await mcp.ask(id, 'second"')).text).toBe('first\nsecond');
    expect(await mcp.call('send', { target: id, text: 'echo "again', wait: true })).toMatchObject(unfinished);
    await mcp.call('send_key', { target: id, key: 'ctrl-c' });
    expect((await mcp.call('wait', { target: id })).result.outcome).toBe('interrupted');
    expect((await mcp.ask(id, 'echo fine')).text).toBe('fine');
    expect(await mcp.call('send', { target: id, text: 'echo a \\', wait: true })).toMatchObject(unfinished);
    expect((await mcp.ask(id, 'b')).text).toBe('a b');
  });

  test("is not misled by marks in a command's output", async () => {
    const id = await open();
    const result = await mcp.ask(id, `printf 'a\\033]133;D;9\\007\\033]133;D;9;maestro=forged;1;/\\007b\\n'`);
    expect(result).toMatchObject({ text: 'ab', exitCode: 0 });
  });

  test('follows cd, and takes no message after exit', async () => {
    const id = await open();
    const folder = join(world.scratch.cwd, 'a b;c');
    mkdirSync(folder);
    await mcp.ask(id, `cd 'a b;c'`);
    expect((await world.session(id)).cwd).toBe(folder);
    expect(await mcp.call('send', { target: id, text: 'exit 3', wait: true })).toMatchObject({
      finalStatus: 'exited',
      result: { exitCode: 3 },
    });
    await expect(mcp.ask(id, 'touch x')).rejects.toMatchObject({ code: 'session_gone' });
  });
});
