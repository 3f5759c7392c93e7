// The floor: an agent in a pty with no hooks, no MCP server and nothing read but its status.
import { EventEmitter, once } from 'node:events';
import { spawn } from 'node-pty';
import type { Scratch } from '../fixtures/scratch.ts';

/** The least that a terminal must answer for an agent to start without waiting. */
const ANSWERS = [
  ['\x1b]7501;?', '\x1b]7501;?\x1b\\'],
  ['\x1b[6n', '\x1b[1;1R'],
  ['\x1b[c', '\x1b[?1;2c'],
] as const;

export interface BareAgent {
  ask(text: string): Promise<unknown>;
  close(): Promise<unknown>;
}

/** Resolves when the agent first reports that it is idle. */
export async function startBare(kind: 'claude' | 'codex', { cwd, env }: Scratch): Promise<BareAgent> {
  const args = kind === 'codex' ? ['--no-daemon', '-c', `projects={"${cwd}"={trust_level="trusted"}}`] : [];
  const pty = spawn(kind, args, {
    name: 'xterm-256color',
    cols: 120,
    rows: 40,
    cwd,
    env: { ...env, CLAUDE_CODE_SANDBOXED: '1' },
  });
  const states = new EventEmitter();
  pty.onExit(() => states.emit('exit'));
  pty.onData((data) => {
    for (const [query, answer] of ANSWERS) if (data.includes(query)) pty.write(answer);
    for (const [, state = ''] of data.matchAll(/\x1b\]7501;state=(idle|done)/g)) states.emit(state);
  });
  await once(states, 'idle');
  return {
    ask(text) {
      pty.write(`\x1b[200~${text}\x1b[201~\r`);
      return once(states, 'done');
    },
    close() {
      pty.kill();
      return once(states, 'exit');
    },
  };
}
