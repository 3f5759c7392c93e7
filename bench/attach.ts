// A key's way from a person's terminal to a shell and back, through `maestro attach` and through `tmux attach`.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { attachCommand } from '../fixtures/viewer.ts';
import type { Mcp, World } from '../fixtures/world.ts';
import { Listeners, until } from '../src/base/listeners.ts';
import { DEFAULT_SIZE, Pty } from '../src/sessions/terminal/pty.ts';
import { compared, medians, type Row, type Trial, timed } from './measure.ts';

const MOST_TIMES_TMUX = 2;
const UNNOTICEABLE_MS = 3;
/** No prompt, status line or escape sequence holds these. */
const KEYS = 'äöü';
const PROMPT = /[$#%] /;

/** A pty with no emulator, whose own time would count for both sides. */
function terminalWith(world: World, [program = '', ...args]: string[]) {
  const { cwd, env } = world.scratch;
  const printed = new Listeners();
  let output = '';
  const onOutput = (text: string): void => {
    output += text;
    printed.emit();
  };
  const pty = new Pty({ program, args, cwd, env, onOutput, onExit: () => {} });
  const ready = until([printed], () => PROMPT.test(output));
  const echo: Trial = (round) => {
    const key = KEYS.charAt(round % KEYS.length);
    output = '';
    return timed(() => {
      pty.write(key);
      return until([printed], () => output.includes(key));
    });
  };
  return { pty, ready, echo };
}

export async function attachRows(world: World, mcp: Mcp): Promise<Row[]> {
  const { root, cwd, env } = world.scratch;
  const flags = ['-u', '-S', join(root, 'tmux-attach'), '-f', '/dev/null'];
  const tmux = (...args: string[]): unknown => execFileSync('tmux', [...flags, ...args], { cwd, env });
  const id = await world.open();
  await mcp.call('wait', { target: id });
  tmux('new-session', '-d', '-x', `${DEFAULT_SIZE.columns}`, '-y', `${DEFAULT_SIZE.rows}`, env.SHELL ?? 'bash');
  const commands = [attachCommand(id), ['tmux', ...flags, 'attach']];
  const start =
    (command: string[]): Trial =>
    async () => {
      const begun = performance.now();
      const { pty, ready } = terminalWith(world, command);
      await ready;
      const ms = performance.now() - begun;
      await pty.stop();
      return ms;
    };
  try {
    const [started, startedInTmux] = await medians(11, 50, ...commands.map(start));
    const terminals = commands.map((command) => terminalWith(world, command));
    await Promise.all(terminals.map(({ ready }) => ready));
    const [ours = NaN, inTmux = NaN] = await medians(301, 10, ...terminals.map(({ echo }) => echo));
    await Promise.all(terminals.map(({ pty }) => pty.stop()));
    return [
      {
        ...compared('Keystroke echo through `maestro attach`', ours, '`tmux attach`', inTmux),
        target: `at most ${MOST_TIMES_TMUX}x, or under ${UNNOTICEABLE_MS} ms`,
        met: ours <= MOST_TIMES_TMUX * inTmux || ours < UNNOTICEABLE_MS,
      },
      compared('`maestro attach`: start to the prompt', started, '`tmux attach`', startedInTmux),
    ];
  } finally {
    tmux('kill-server');
    await mcp.call('archive', { target: id });
  }
}
