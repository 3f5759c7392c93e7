import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { attach, attachCommand, Person, PREFIX } from '../../fixtures/viewer.ts';
import { TRANSPORTS, type World } from '../../fixtures/world.ts';
import { commonWorld, latch, newWorld, screenShows } from '../support.ts';

const common = commonWorld();

async function shell(world = common, title = 'work') {
  const mcp = await world.mcp('socket');
  const id = await world.open(['--title', title]);
  await mcp.call('wait', { target: id });
  return { world, mcp, id };
}

/** A command that prints `output`, and then shows in hex all that it has been sent, on the third row. */
function recorder(world: World, output = '') {
  const script = `
    process.stdin.setRawMode(true);
    let seen = '';
    process.stdin.on('data', (bytes) => process.stdout.write('\\x1b[3H[' + (seen += bytes.toString('hex')) + ']'));
    process.stdout.write('\\x1b[H\\x1b[Jrecording' + ${JSON.stringify(output)});`;
  return `node ${world.scratch.write('recorder.cjs', script)}`;
}

const recorded = (person: Person, ...sent: (string | Buffer)[]) => {
  const hex = Buffer.concat(sent.map((part) => Buffer.from(part))).toString('hex');
  return person.until(() => person.screen.replaceAll('\n', '').includes(`[${hex}]`), hex);
};

const FULL_SCREEN = '\x1b[?1049h\x1b[?1;1002;1006;1004;2004h\x1b[?25l\x1b[5 q\x1b[>5u\x1b[>4;2m\x1b[2;9r\x1b[1;31mfull';

describe('what the person sees', () => {
  test('the scrollback and colours, then live output, below what their terminal held', async () => {
    const { world, mcp, id } = await shell();
    await mcp.ask(id, `seq 100; printf '\\033[1;38;5;208m%s\\033[m\\n' orange`);
    const person = new Person(world, ['sh', '-c', 'echo earlier; exec "$@"', 'sh', ...attachCommand(id)]);
    await person.sees(/^orange$/m);
    expect(person.history).toMatch(/^earlier\n/);
    expect(person.history.match(/^\d+$/gm)).toEqual(Array.from({ length: 100 }, (_, index) => `${index + 1}`));
    const { active } = person.terminal.buffer;
    const cell = active.getLine(person.history.split('\n').indexOf('orange'))?.getCell(0);
    expect([cell?.getFgColor(), Boolean(cell?.isBold())]).toEqual([208, true]);

    await person.sees(/Ctrl-\^ d detaches/);
    expect(person.title).toMatch(/^work .*Ctrl-\^ d detaches/);
    person.type('echo $((6 * 7))\r');
    await person.sees(/^42$/m);
    expect(person.history).not.toContain('detaches');
    expect(person.received).not.toMatch(/\x1b\](133|7501)/);
    expect((await mcp.call('wait', { target: id })).result.text).toBe('42');
  });

  test('every line once, when they join in the middle of the output', async () => {
    const { world, mcp, id } = await shell();
    const loop = `let n = 0; const print = () => process.stdout.write('31m' + ++n + '\\n\\x1b[');
      process.stdout.write('\\x1b['); setInterval(print, 5); process.stdin.on('data', () => { console.log('mend'); process.exit(); });`;
    await mcp.call('send', { target: id, text: `node ${world.scratch.write('loop.cjs', loop)}` });
    await screenShows(mcp, id, /^\d+$/m);
    const person = await attach(world, id);
    const joined = person.received.length;
    await person.until(() => person.received.length > joined + 500);
    person.type('\r');
    await person.sees(/^end$/m);
    const numbers = person.history.match(/^\d+$/gm)?.map(Number) ?? [];
    expect(numbers).toEqual(numbers.map((_, index) => (numbers[0] ?? 0) + index));
    expect(person.history).not.toContain('31m');
  });

  test('a line feed that moves straight down, and no token', async () => {
    const { world, id } = await shell();
    const person = await attach(world, id);
    person.type(`stty -opost; printf '\\rab\\ncd\\r\\n'; stty opost; echo "<$MAESTRO_TOKEN>"\r`);
    await person.sees(/^ab\n {2}cd\n<maestro_token_\*+\n?\**>/m);
  });

  test("a program's query is answered once, however many are watching", async () => {
    const { world, mcp, id } = await shell();
    const people = [await attach(world, id), await attach(world, id)];
    await mcp.call('send', { target: id, text: recorder(world, '\x1b[6n\x1b[18t') });
    for (const person of people) await recorded(person, '\x1b[1;10R\x1b[8;30;100t');
    people[0]?.type('a');
    for (const person of people) await recorded(person, '\x1b[1;10R\x1b[8;30;100t', 'a');
  });
});

describe('what the person types', () => {
  test('pastes, the mouse and split characters arrive as they are, and are stored nowhere', async () => {
    const { world, mcp, id } = await shell();
    await mcp.call('send', { target: id, text: recorder(world, '\x1b[?2004h') });
    const person = await attach(world, id);
    await person.sees(/recording/);
    const sent = [Buffer.from('hunter2日').subarray(0, -1), Buffer.from('日').subarray(-1)];
    person.type(sent[0] ?? '');
    await person.sees(/\[68756e74657232/);
    sent.push(Buffer.from(`\x1b[200~${PREFIX}d\x1b[54;5ud\x1b[201~\x1b[<0;5;6M\x1b[M \xe0\x1e\x1b`, 'latin1'));
    person.type(Buffer.concat(sent.slice(1)));
    await recorded(person, ...sent);
    const secrets = ['-e', 'hunter2', '-e', btoa('hunter')];
    expect((await world.run('grep', ['-rl', '-D', 'skip', ...secrets, world.scratch.root])).stdout).toBe('');
  });

  test('a paste of a megabyte arrives whole', async () => {
    const { world, id } = await shell();
    const person = await attach(world, id);
    person.type('stty raw -echo; echo $((1 + 1))go; head -c 1000000 | cksum\r');
    await person.sees(/2go/);
    const text = 'é123456789'.repeat(100_000);
    person.type(Buffer.from(text).subarray(0, 1_000_000));
    const input = Buffer.from(text).subarray(0, 1_000_000);
    await person.sees(new RegExp(execFileSync('cksum', { input, encoding: 'utf8' }).trim()));
  });

  test.each([
    ['plain bytes', PREFIX, '', 'd'],
    ['the kitty protocol', '\x1b[54;5u', '\x1b[54;5:3u\x1b[57442;1:3u', '\x1b[100;129u'],
    ['modifyOtherKeys', '\x1b[27;6;94~', '', 'd'],
  ])('the prefix is known in %s', async (_name, prefix, releases, d) => {
    const { world, mcp, id } = await shell();
    await mcp.call('send', { target: id, text: recorder(world) });
    const person = await attach(world, id);
    await person.sees(/recording/);
    person.type(`a${prefix}${prefix}b`);
    await recorded(person, 'a', prefix, 'b');
    person.type(`${prefix}${releases}${d}`);
    expect(await person.exited()).toBe(0);
    expect(person.screen).toMatch(/Detached from \w{8} "work"\.$/);
  });

  test('the prefix is a setting, and the help leaves the screen as it was', async () => {
    const { world, mcp, id } = await shell(newWorld());
    world.configure({ attach: { prefix: 'Ctrl-B' } });
    await mcp.call('send', { target: id, text: recorder(world) });
    const person = await attach(world, id);
    await person.sees(/recording/);
    person.type(`${PREFIX}\x02?`);
    await person.sees(/Ctrl-B s +Send the parked/);
    person.type('qz');
    await recorded(person, PREFIX, 'z');
    expect(person.screen).toBe('recording\n\n[1e7a]');
    person.type('\x02?\x02d');
    expect(await person.exited()).toBe(0);
  });

  test("a resize leaves nothing of maestro's in the shell's prompt", async () => {
    const { world, mcp, id } = await shell();
    const person = await attach(world, id, { columns: 100, rows: 20 });
    person.type('echo $((6 * 7))\r');
    await person.sees(/^42/m);
    expect((await mcp.call('read', { target: id, view: 'scrollback' })).text).not.toContain('__maestro');
  });
});

describe('several viewers', () => {
  test('the size is that of whoever last typed or resized, and the default once all have left', async () => {
    const { world, mcp, id } = await shell();
    const size = async () => (await mcp.ask(id, 'stty size')).text;
    const large = await attach(world, id, { columns: 150, rows: 50 });
    const small = await attach(world, id, { columns: 60, rows: 10 });
    expect(await size()).toBe('10 60');
    await large.sees(/^10 60$/m);
    large.type('seq 30; stty size\r');
    for (const person of [large, small]) await person.sees(/^30\n50 150\n.+/m);
    small.resize(70, 12);
    await large.until(() => !/^1\n2\n/m.test(large.screen));
    expect(await size()).toBe('12 70');
    for (const person of [small, large]) person.type(`${PREFIX}d`);
    for (const person of [small, large]) await person.exited();
    await mcp.ask(id, 'until [ "$(stty size)" = "40 120" ]; do :; done');
  });

  test('one that has stopped holds nothing up, is sent a bounded amount, and then catches up', async () => {
    const { world, mcp, id } = await shell();
    const person = await attach(world, id);
    process.kill(person.pty.pid, 'SIGSTOP');
    expect((await mcp.ask(id, 'seq 1500000; echo finished')).exitCode).toBe(0);
    process.kill(person.pty.pid, 'SIGCONT');
    await person.sees(/^1500000\nfinished$/m);
    expect(person.received.length).toBeLessThan(1_300_000);
    person.type('echo $((6 * 7))\r');
    await person.sees(/^42$/m);
  });
});

describe("the person's terminal is given back", () => {
  type Parts = Awaited<ReturnType<typeof shell>> & { person: Person; pid: number };
  const signals = ['SIGTERM', 'SIGHUP', 'SIGINT'].map((name) => [
    name,
    ({ pid }: Parts) => process.kill(pid, name),
    /./,
  ]);
  test.each([
    ['a detach', ({ person }: Parts) => person.type(`${PREFIX}d`), /Detached.*\ncode 0/],
    ['an archive', ({ world, id }: Parts) => world.json(['archive', id, '--force']), /It is archived\.\ncode 0/],
    ['a stopped daemon', ({ world }: Parts) => world.json(['daemon', 'stop']), /daemon was stopped.*\ncode 1/],
    ...signals,
  ] as [string, (parts: Parts) => unknown, RegExp][])('after %s', async (name, end, farewell) => {
    const parts = await shell(name === 'a stopped daemon' ? newWorld() : common);
    const { world, mcp, id } = parts;
    await mcp.call('send', { target: id, text: recorder(world, FULL_SCREEN) });
    await screenShows(mcp, id, /full/);
    const script = `stty -g; sh -c 'echo $$ >pid; exec "$@"' sh "$@"; echo code $?; stty -g`;
    const person = new Person(world, ['sh', '-c', script, 'sh', ...attachCommand(id)], { columns: 120, rows: 40 });
    const fresh = person.terminal.modes;
    await person.sees(/full/);
    expect(person.terminal.buffer.active.type).toBe('alternate');
    expect(person.terminal.modes).toMatchObject({
      applicationCursorKeysMode: true,
      bracketedPasteMode: true,
      mouseTrackingMode: 'drag',
      sendFocusMode: true,
    });
    for (const set of ['?1006h', '?25l', '5 q', '>5u', '>4;2m', '2;9r'])
      expect(person.received).toContain(`\x1b[${set}`);

    const attached = person.received.length;
    await end({ ...parts, person, pid: Number(readFileSync(`${world.scratch.cwd}/pid`, 'utf8')) });
    await person.exited();
    expect(person.screen).toMatch(farewell);
    expect([person.terminal.buffer.active.type, person.terminal.modes, person.title]).toEqual(['normal', fresh, '']);
    for (const reset of ['?1006l', '?25h', '0 q', '<99u', '>4m', 'r'])
      expect(person.received.slice(attached)).toContain(`\x1b[${reset}`);
    const lines = person.history.split('\n');
    expect(lines.at(-1)).toBe(lines[0]);
    if (name === 'a stopped daemon') expect(await world.json(['daemon', 'status'])).toMatchObject({ running: false });
  });

  test('without the notice that was over its top row', async () => {
    const { world, mcp, id } = await shell();
    await mcp.ask(id, 'seq 100');
    const person = await attach(world, id);
    await person.sees(/^ work: Ctrl/);
    person.type(`${PREFIX}d`);
    await person.exited();
    expect(person.history.match(/^\d+$/gm)).toHaveLength(100);
  });

  test('after the program exits, with its last words', async () => {
    const { world, id } = await shell();
    const person = await attach(world, id);
    person.type('echo $((6 * 7)); exit 3\r');
    expect(await person.exited()).toBe(0);
    expect(person.screen).toMatch(/^42$.*exited with code 3/ms);
  });
});

describe('which session', () => {
  test('next, previous and the list switch sessions, keys follow, and modes stay behind', async () => {
    const { world, mcp, id } = await shell(newWorld(), 'first');
    await mcp.call('send', { target: id, text: recorder(world, FULL_SCREEN) });
    await mcp.ask(await world.open(['--title', 'second']), 'name=two');
    await mcp.ask(await world.open(['--title', 'third']), 'name=three');
    const person = new Person(world, attachCommand());
    await person.sees(/> 1 .*first.*\n +2 .*second/);
    person.type('\r');
    await person.sees(/full/);
    person.type(`${PREFIX}necho is-$name\r`);
    await person.sees(/^is-two$/m);
    expect([person.terminal.buffer.active.type, person.terminal.modes.mouseTrackingMode]).toEqual(['normal', 'none']);
    person.type(`${PREFIX}l`);
    await person.sees(/> 2 .*second/);
    person.type('\x1b[B\recho is-$name\r');
    await person.sees(/^is-three$/m);
    person.type(`${PREFIX}p`);
    await person.until(() => person.title.startsWith('second'));
  });

  test('with no target: none is an error, the only one is taken, and one that needs input comes first', async () => {
    const world = newWorld();
    const early = new Person(world, attachCommand());
    expect(await early.exited()).toBe(1);
    expect(early.received).toBe('maestro: There is no session to attach to. "open" starts one.\r\n');
    await world.open(['--title', 'only']);
    await new Person(world, attachCommand()).sees(/only: /);
    await world.json(['send', await world.open(['--title', 'stuck']), 'echo "open', '--wait']);
    await new Person(world, attachCommand()).sees(/stuck: /);
  });

  test("a dormant session wakes with the person's environment", async () => {
    const { world, id } = await shell(newWorld());
    await world.json(['daemon', 'stop', '--all']);
    const person = await attach(world, id, { env: { WAKER: 'me' } });
    person.type('echo woken-by-$WAKER\r');
    await person.sees(/woken-by-me/);
  });

  test('not the one that the person is in, by any route, and not without a terminal', async () => {
    const { world, mcp, id } = await shell(newWorld());
    expect(await world.cli(['attach', id])).toMatchObject({ code: 2, stderr: expect.stringContaining('a terminal') });
    const other = await world.open(['--title', 'other']);
    const person = await attach(world, id, { columns: 160 });
    person.type('maestro attach work\r');
    await person.sees(/This terminal is session \w+ "work"/);
    person.type('maestro attach other\r');
    await screenShows(mcp, id, /other: /);
    person.type('maestro attach work\r');
    await screenShows(mcp, other, /is being shown in session \w+ "work"/);
  });
});

test('it carries on across restarts and crashes of the daemon, and types each key once', async () => {
  const { world, mcp, id } = await shell(newWorld());
  const { command, release } = latch(world);
  await mcp.call('send', { target: id, text: `${command}; ${recorder(world)}` });
  const person = await attach(world, id);
  await release();
  await person.sees(/recording/);
  let typed = '';
  for (const key of 'abcdef') {
    const { pid } = await world.json(['daemon', 'status']);
    person.type(key);
    if (key === 'a') await world.json(['daemon', 'restart']);
    else process.kill(pid, 'SIGKILL');
    person.type(key.toUpperCase());
    typed += key + key.toUpperCase();
    await recorded(person, typed);
  }
});

test.each(TRANSPORTS)('an agent on %s may neither watch nor type', async (via) => {
  const { world, id } = await shell();
  const mcp = await world.mcp(via);
  const input = { target: id, viewer: 'v', columns: 80, rows: 24 };
  const watching = await mcp.client.callTool({ name: 'attach_stream', arguments: input }, undefined, {
    onprogress() {},
  });
  expect(watching.structuredContent).toMatchObject({ error: { code: 'forbidden' } });
  await expect(mcp.call('attach_input', { viewer: 'v' })).rejects.toMatchObject({ code: 'forbidden' });
});
