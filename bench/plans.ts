// What the engine adds to a plan's steps, what parallel tasks gain, and how long a huge plan takes to preview.
import { execFileSync } from 'node:child_process';
import { dirname } from 'node:path';
import { installAgents } from '../fixtures/kinds/index.ts';
import { startModelServer } from '../fixtures/models/server.ts';
import { type Json, World } from '../fixtures/world.ts';
import { compared, expectText, medians, type Row, timed } from './measure.ts';

const STEPS = 10;
const HUGE = 2000;

const planOf = (count: number, needs: (index: number) => string): string =>
  Array.from(
    { length: count },
    (_, index) =>
      `### Task t${index}: Do it\n\n- Depends on: ${needs(index)}\n- Steps: implementation\n\nDo part ${index}.\n`,
  ).join('\n');

const limited = (work: string, ms: number, most: number): Row => ({
  work,
  ours: `${ms.toFixed(0)} ms`,
  baseline: '',
  target: `under ${most} ms`,
  met: ms < most,
});

export async function planRows(): Promise<Row[]> {
  const model = await startModelServer();
  const world = new World();
  try {
    const { scratch } = world;
    world.configure({ 'sessions.startupSeconds': 60 });
    installAgents(scratch, model.url);
    const identity = ['-c', 'user.name=User', '-c', 'user.email=user@example.com'];
    execFileSync('git', [...identity, 'commit', '--quiet', '--allow-empty', '--message=Start'], {
      cwd: scratch.cwd,
      env: scratch.env,
    });
    const mcp = await world.mcp();
    // With no git and no validation there, all that a run adds to the same sessions is the engine's.
    const folder = dirname(
      scratch.write(
        'plain/plan.md',
        planOf(STEPS, () => 'none'),
      ),
    );
    for (const cwd of [scratch.cwd, folder])
      await mcp.call('archive', {
        target: await world.open(['--kind', 'claude', '--trust', '--cwd', cwd]),
        force: true,
      });
    const run = async (plan: string, more: object = {}): Promise<Json> => {
      const ended = await mcp.call('run', { plan, provider: 'claude', fresh: true, wait: true, ...more });
      expectText(ended.status, 'completed');
      return ended;
    };

    const byHand = async (): Promise<void> => {
      for (let step = 0; step < STEPS; step++) {
        const { id: target } = await mcp.call('open', { kind: 'claude', cwd: folder, prompt: 'Do it.' });
        await mcp.call('wait', { target });
        await mcp.call('archive', { target });
      }
    };
    const [engine = NaN, sessions = NaN] = await medians(
      3,
      100,
      () => timed(() => run('plan.md', { cwd: folder })),
      () => timed(byHand),
    );
    const own = (engine - sessions) / STEPS;

    model.script.on('step implementation', ({ prompt }) => ({
      before: new Promise((resolve) => setTimeout(resolve, 5000)),
      tool: {
        name: 'Write',
        input: { file_path: `${/Task (t\d)/.exec(prompt)?.[1]}-${Date.now()}.txt`, content: 'Done.' },
      },
    }));
    const four = scratch.write(
      'four.md',
      planOf(4, () => 'none'),
    );
    const [parallel = NaN] = await medians(3, 100, () => timed(() => run(four, { parallel: true, mode: 'edits' })));
    const commits = execFileSync('git', ['rev-list', '--count', '--no-merges', 'HEAD'], {
      cwd: scratch.cwd,
      env: scratch.env,
    });
    expectText(commits.toString().trim(), '21');

    const huge = scratch.write(
      'huge.md',
      planOf(HUGE, (index) => (index ? `t${index - 1}` : 'none')),
    );
    const [preview = NaN] = await medians(5, 100, () =>
      timed(async () => expectText(String((await world.json(['run', huge, '--dry-run'])).tasks.length), String(HUGE))),
    );
    return [
      {
        ...compared("A plan's step on Claude Code", engine / STEPS, '`open`, `wait` and `archive`', sessions / STEPS),
        target: 'under 50 ms more',
        met: own < 50,
      },
      limited('Four 5-second tasks in parallel, with their worktrees, commits and merges', parallel, 8000),
      limited(`\`maestro run --dry-run\` of ${HUGE} tasks, whole process`, preview, 1000),
    ];
  } finally {
    await world.close();
    model.close();
  }
}
