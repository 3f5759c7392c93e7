import { describe, expect, test } from 'vitest';
import { latch, screenShows } from '../support.ts';
import { INSTALLED, SHELLS, type Shell, shellWith } from './shell-support.ts';

type Session = Awaited<ReturnType<typeof shellWith>>;

/** Results are exact, also for several lines and for a command that is sent while another runs. */
async function expectWorking({ world, send, wait, ask }: Session, name?: string) {
  expect(await ask(`echo 'it works!'\nsh -c 'exit 7'`)).toMatchObject({ text: 'it works!', exitCode: 7 });
  const { command, release } = latch(world, name);
  const { turnId } = await send(`${command}; echo first`);
  await send('echo second');
  await release();
  expect((await wait()).result.text).toBe('second');
  expect((await wait({ turn: turnId })).result.text).toBe('first');
}

const SET_UPS: [Shell, rc: string, command?: string][] = [
  ['bash', `PROMPT_COMMAND=('history -a'); PS1='$ '`, 'source ~/.bashrc'],
  ['bash', `PROMPT_COMMAND="true; $PROMPT_COMMAND"`, '. ~/.bashrc'],
  ['bash', '', 'unset PROMPT_COMMAND'],
  ['bash', `readonly PROMPT_COMMAND='history -a'`],
  ['bash', '', 'readonly PROMPT_COMMAND'],
  ['bash', 'set +o emacs'],
  ['bash', '', 'set +o emacs'],
  ['bash', 'set -u -o vi'],
  ['bash', `alias eval='echo no' builtin='echo no'`],
  ['zsh', 'precmd_functions=()', 'source ~/.zshrc'],
  ['zsh', 'precmd_functions=() preexec_functions=(); mine() { : }; zle -N zle-line-init mine', 'source ~/.zshrc'],
  ['zsh', '', 'precmd_functions=()'],
  ['zsh', 'unsetopt zle'],
  ['zsh', '', 'unsetopt zle'],
  ['zsh', 'setopt nounset ksharrays promptsubst; bindkey -v'],
  ['zsh', `alias eval='echo no'`],
  ['fish', 'fish_vi_key_bindings', 'functions -c fish_prompt old; function fish_prompt; echo -n env; old; end'],
];

test.for(SET_UPS.filter(([shell]) => SHELLS.includes(shell)))(
  '%s works with the start-up file "%s" after "%s"',
  async ([shell, rc, command]) => {
    const session = await shellWith(shell, { [shell]: rc });
    if (command) expect(await session.ask(`${command}; sh -c 'exit 5'`)).toMatchObject({ text: '', exitCode: 5 });
    await expectWorking(session);
  },
);

test.each(INSTALLED)('%s works after exec of each shell, and of the same one twice', async (shell) => {
  const session = await shellWith(shell);
  for (const [index, next] of [shell, shell, ...INSTALLED.filter((other) => other !== shell)].entries()) {
    expect(await session.ask(`exec ${next}`)).toMatchObject({ outcome: 'completed', text: '' });
    await expectWorking(session, `latch-${index}`);
  }
});

test.each(INSTALLED.includes('bash') ? INSTALLED : [])('bash works where .bashrc ends in exec %s', async (next) => {
  await expectWorking(await shellWith('bash', { bash: `[[ $ONCE ]] || ONCE=1 exec ${next} -i` }));
});

describe.each(SHELLS)('%s', (shell) => {
  test('runs a command that is sent right behind exec in the new shell, as a turn of its own', async () => {
    const { send, ask } = await shellWith(shell);
    const { turnId } = await send(`exec ${shell}`);
    expect(await ask('echo next')).toMatchObject({ text: 'next', turnId: expect.not.stringContaining(turnId) });
  });

  test("leaves a command's exit code for the next one", async () => {
    const { ask } = await shellWith(shell);
    await ask(`source /dev/null; sh -c 'exit 6'`);
    expect((await ask(`echo ${shell === 'fish' ? '$status' : '$?'}`)).text).toBe('6');
  });

  test('names the shell that it cannot follow after exec, and passes text to it', async () => {
    const { mcp, id, send } = await shellWith(shell);
    expect(await send('exec sh', { wait: true })).toMatchObject({
      finalStatus: 'needs-input',
      question: { text: expect.stringContaining('replaced the shell with sh') },
    });
    await send('echo $((40 + 2))');
    await screenShows(mcp, id, /^42/m);
  });
});

if (SHELLS.includes('bash'))
  describe('bash', () => {
    test('says that its hooks are gone, and how to put them back', async () => {
      const session = await shellWith('bash');
      expect(await session.send(`unset PROMPT_COMMAND; PS1='$ '`, { wait: true })).toMatchObject({
        finalStatus: 'needs-input',
        question: { hint: expect.stringContaining('__maestro_hook') },
      });
      await session.ask('__maestro_hook');
      await expectWorking(session);
    });

    test("traces only the user's commands under set -x", async () => {
      const { ask } = await shellWith('bash');
      expect((await ask('set -x')).text).toBe('');
      expect((await ask('echo hi')).text).toBe('+ echo hi\nhi');
      expect((await ask('. /dev/null')).text).toBe('+ . /dev/null');
    });
  });

if (SHELLS.includes('zsh'))
  describe('zsh', () => {
    test("ends the turn when Ctrl-C cuts the user's precmd short", async () => {
      const zsh = 'precmd() { [[ -z $slow ]] || { slow=; sh -c "echo in precmd; exec sleep 100" } }';
      const session = await shellWith('zsh', { zsh });
      const { mcp, id, send, press, wait } = session;
      const { turnId } = await send(`slow=1; sh -c 'echo first; exec sleep 100'`);
      for (const shown of [/^first/m, /^in precmd/m]) {
        await screenShows(mcp, id, shown);
        await press('ctrl-c');
      }
      expect((await wait()).result).toMatchObject({ turnId, outcome: 'interrupted', text: 'first\n^C' });
      await expectWorking(session);
    });

    test('asks about a typo under setopt correct, and takes the next send for the answer', async () => {
      const { send, ask } = await shellWith('zsh', { zsh: 'setopt correct' });
      const asking = { finalStatus: 'needs-input', question: { text: expect.stringContaining("to 'echo'") } };
      for (const [answer, result] of [
        ['yes', { text: 'hi', exitCode: 0 }],
        ['n', { exitCode: 127 }],
        ['a', { outcome: 'interrupted' }],
        ['e', { outcome: 'interrupted' }],
      ] as const) {
        const asked = await send('ehco hi', { wait: true });
        expect(asked).toMatchObject(asking);
        expect(await ask(answer)).toMatchObject({ turnId: asked.turnId, ...result });
      }
      expect(await send('echo next')).toMatchObject({ parked: true });
    });

    test('needs input when a hook asks something before the command starts', async () => {
      const { send, ask } = await shellWith('zsh', { zsh: 'preexec() { read "reply?Sure? " </dev/tty }' });
      expect(await send('echo $reply', { wait: true })).toMatchObject({
        finalStatus: 'needs-input',
        question: { text: expect.stringContaining('Sure?') },
      });
      expect((await ask('quite')).text).toBe('quite');
    });
  });
