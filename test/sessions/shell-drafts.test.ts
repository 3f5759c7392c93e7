import { describe, expect, test } from 'vitest';
import { latch, screenShows } from '../support.ts';
import { SHELLS, shellWith } from './shell-support.ts';

/** Two rows, wide characters, the last exit code, and a right-hand prompt where the shell has one. */
const THEMES = {
  bash: String.raw`PS1='top\n日本 $?> '`,
  zsh: `PS1=$'top\\n日本 %?> ' RPS1=right`,
  fish: `function fish_prompt; set -l code $status; echo top; echo "日本 $code> "; end
function fish_right_prompt; echo right; end`,
};

describe.each(SHELLS)('%s', (shell) => {
  async function start() {
    const session = await shellWith(shell, THEMES);
    await session.ask('echo earlier');
    return session;
  }

  test('parks a message behind a half-typed line until that is cleared, wherever the cursor is', async () => {
    const { mcp, id, send, wait, press, ask } = await start();
    // fish suggests the rest of "echo earlier".
    await press('e', 'c');
    const { turnId, ...receipt } = await send('echo hi');
    expect(receipt).toMatchObject({ delivered: false, parked: true });
    await press('ctrl-l', 'ctrl-a');
    expect(await wait({ turn: turnId, timeout: 1 })).toMatchObject({ matched: false });
    await press('ctrl-k');
    expect((await wait({ turn: turnId })).result).toMatchObject({ text: 'hi' });

    await ask('false');
    await screenShows(mcp, id, /^top\n日本 1>/m);
    await press('x', 'backspace', 'ctrl-l');
    expect((await ask('echo cleared')).text).toBe('cleared');
  });

  test("keeps a parked message for the prompt when the person's line starts a program", async () => {
    const { mcp, id, send, wait, press } = await start();
    await press(...'cat -n');
    const { turnId } = await send('echo hi');
    await press('enter', 'x', 'enter');
    await screenShows(mcp, id, /1\s+x/);
    expect(await wait({ turn: turnId, timeout: 1 })).toMatchObject({ timedOut: true });
    await press('ctrl-d');
    expect((await wait({ turn: turnId })).result).toMatchObject({ turnId, text: 'hi' });
  });

  test('takes type-ahead for a draft, and a key that a program has read for none', async () => {
    const { world, mcp, id, send, wait, press, ask } = await start();
    await send(`sh -c 'stty -icanon; echo pager; head -c 1 >/dev/null; stty icanon'`);
    await screenShows(mcp, id, /^pager/m);
    await press('q');
    await wait();
    expect((await ask('echo read')).text).toBe('read');

    const { command, release } = latch(world);
    await send(command);
    await press('x');
    await release();
    await wait();
    const { turnId, parked } = await send('echo hi');
    expect(parked).toBe(true);
    await mcp.call('wait', { target: id, turn: turnId });
    await press('ctrl-u');
    expect((await wait({ turn: turnId })).result.text).toBe('hi');
  });

  test('completes staged text with the next send, or with Enter', async () => {
    const { send, wait, press, ask } = await start();
    for (const [rest, text] of [
      ['two', 'one two'],
      ['', 'one'],
      ["'!'", 'one !'],
    ]) {
      expect(await send('echo one ', { enter: false })).toMatchObject({ delivered: true });
      expect(await ask(rest)).toMatchObject({ text, exitCode: 0 });
    }
    await send('echo entered', { enter: false });
    await press('enter');
    expect((await wait()).result).toMatchObject({ text: 'entered', exitCode: 0 });
    expect((await ask('echo a\necho b')).text).toBe('a\nb');
  });
});
