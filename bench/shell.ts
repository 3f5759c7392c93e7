// A shell under maestro against one in tmux, and the CLI against an empty Node.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { MAESTRO_BIN } from '../fixtures/scratch.ts';
import type { Mcp, World } from '../fixtures/world.ts';
import { compared, expectText, medians, type Row, type Trial, timed } from './measure.ts';

const LONG_OUTPUT_LINES = 100_000;

export async function shellRows(world: World, stdio: Mcp): Promise<Row[]> {
  const { root, cwd, env } = world.scratch;
  const run = (program: string, ...args: string[]): string =>
    execFileSync(program, args, { cwd, env, encoding: 'utf8' });
  const tmux = (...args: string[]): string => run('tmux', '-S', join(root, 'tmux'), '-f', '/dev/null', ...args);
  const cli = (...args: string[]): string => run(process.execPath, MAESTRO_BIN, ...args);
  const http = await world.mcp('http');
  const id = await world.open();

  const echoOver =
    (mcp: Mcp): Trial =>
    (round) =>
      timed(async () => expectText((await mcp.ask(id, `echo round-${round}`)).text, `round-${round}`));
  const inTmux =
    (before: string): Trial =>
    (round) =>
      timed(() => {
        const word = `round-${round}-${before.length}`;
        tmux('send-keys', `${before}echo ${word}`, 'Enter');
        while (!tmux('capture-pane', '-p').includes(`\n${word}\n`));
      });

  tmux('new-session', '-d', '-x', '120', '-y', '40', env.SHELL ?? 'bash');
  try {
    const [overStdio, overHttp, echoInTmux] = await medians(201, 5, echoOver(stdio), echoOver(http), inTmux(''));
    const long = `seq ${LONG_OUTPUT_LINES}`;
    const [flood, floodInTmux] = await medians(11, 300, () => timed(() => stdio.ask(id, long)), inTmux(`${long}; `));
    const [list, send, emptyNode] = await medians(
      41,
      5,
      () => timed(() => cli('list')),
      () => timed(() => cli('send', id, 'echo hello', '--wait')),
      () => timed(() => run(process.execPath, '-e', '0')),
    );
    const tmuxName = '`tmux send-keys` + `capture-pane`';
    return [
      compared('Shell `echo`: send to result over stdio', overStdio, tmuxName, echoInTmux, 0.5),
      compared('Shell `echo`: send to result over HTTP', overHttp, tmuxName, echoInTmux),
      compared(`Shell \`${long}\`: send to result over stdio`, flood, tmuxName, floodInTmux),
      compared('`maestro list`, whole process', list, '`node -e 0`', emptyNode, 3),
      compared('`maestro send --wait` of an `echo`, whole process', send, '`node -e 0`', emptyNode),
    ];
  } finally {
    tmux('kill-server');
    await stdio.call('archive', { target: id });
  }
}
