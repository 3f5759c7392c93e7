import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFailed } from 'vitest';
import { agentWorld } from './support.ts';

export const sh = (command: string) => ({ shell: { command } });
export const finish = (outcome = 'completed', summary = 'Done.') => ({
  maestro: { name: 'finish', input: { outcome, summary } },
});
export const ask = (text: string) => ({ maestro: { name: 'ask', input: { text } } });

/** A plan whose tasks each have one step, and name what they depend on. */
export const staged = (tasks: Record<string, string>, validation = '') =>
  `# Work\n\n${validation && `## Validation Commands\n\n- \`${validation}\`\n\n`}## Tasks\n\n${Object.entries(tasks)
    .map(([id, needs]) => `### Task ${id}: Make ${id}\n\n- Depends on: ${needs}\n- Steps: implementation\n\nMake it.\n`)
    .join('\n')}`;

/** A project with one commit, in which Claude Code may do anything. */
export async function planWorld(files: Record<string, string>) {
  const agents = await agentWorld();
  const { world, mcp, script } = agents;
  const { scratch } = world;
  scratch.env.IS_SANDBOX = '1';
  const git = (...args: string[]) =>
    execFileSync('git', ['-c', 'user.name=User', '-c', 'user.email=user@example.com', ...args], {
      cwd: scratch.cwd,
      env: scratch.env,
      encoding: 'utf8',
    }).trimEnd();
  for (const [name, text] of Object.entries({ 'README.md': 'A project.\n', ...files }))
    scratch.write(`project/${name}`, text);
  git('add', '--all');
  git('commit', '--quiet', '--message=Start');
  const call = (tool: string, input: object = {}) => world.json(['call', tool, JSON.stringify(input)]);
  let seen: unknown;
  onTestFailed(() => console.log('The run as it was last seen:', JSON.stringify(seen)));
  /** Resolves with the run once it is as wanted, with all of its tasks. */
  async function until(run: string, wanted: (state) => unknown) {
    const tasks = {};
    for (let cursor: string | undefined; ; ) {
      const reply = await mcp.call('runs_follow', { run, cursor });
      for (const task of reply.tasks) tasks[task.id] = task;
      const state = { ...reply, tasks };
      seen = state;
      if (wanted(state)) return state;
      if (reply.endedAt) throw new Error(`The run has ended: ${reply.report}`);
      cursor = reply.cursor;
    }
  }
  const start = async (input: object = {}) => (await call('run', { provider: 'claude', mode: 'full', ...input })).id;
  const ended = (run: string) => until(run, ({ endedAt }) => endedAt);
  return {
    ...agents,
    ...{ git, call, until, start, ended },
    run: async (input: object = {}) => ended(await start(input)),
    /** Scripts a step: each of the `sessions` is what one session does, and the last repeats. */
    step(task: string, stage: string, ...sessions: object[][]) {
      let count = 0;
      const rounds = Math.max(...sessions.map(({ length }) => length));
      const steps = Array.from({ length: rounds }, (_, round) => () => {
        if (round === 0) count++;
        return sessions[Math.min(count, sessions.length) - 1][round] ?? { text: 'That is all.' };
      });
      script.on(`Task ${task}, step ${stage}:`, ...steps);
    },
    /** The first request of each session, as "task stage". */
    sessions: () =>
      script.requests.flatMap(
        ({ prompt, round }) => (round === 0 && /Task (\S+), step (.*?): /.exec(prompt)?.slice(1).join(' ')) || [],
      ),
    promptOf: (task: string, stage: string) =>
      script.requests.findLast(({ prompt }) => prompt.includes(`Task ${task}, step ${stage}:`))?.prompt,
    subjects: () => git('log', '--format=%s', '--no-merges', '--reverse').split('\n').slice(1),
    read: (name: string) =>
      existsSync(join(scratch.cwd, name)) ? readFileSync(join(scratch.cwd, name), 'utf8') : undefined,
  };
}
