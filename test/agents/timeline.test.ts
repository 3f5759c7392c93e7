import { expect, test } from 'vitest';
import { standIns } from '../../fixtures/stand-in.ts';
import type { Json } from '../../fixtures/world.ts';
import { deferred, resourceMatching } from '../support.ts';
import { agentWorld, jsonIn } from './support.ts';

test("a real agent's work, waiting and cost are counted, across a crash, and it sees no shell's events", async () => {
  const { world, mcp, script, open } = await agentWorld();
  const shell = await world.open(['--prompt', 'true']);
  const total = async (range = {}) => (await mcp.call('timeline', { stats: true, limit: 0, ...range })).stats.total;
  const released = deferred();
  script.on(
    'Work',
    { maestro: { name: 'ask', input: { text: 'Go on?' } } },
    { maestro: { name: 'query', input: { tool: 'timeline', arguments: { stats: true } } } },
    { text: 'Done.', before: released.promise },
  );
  const id = await open('claude', '--prompt', 'Work');
  await world.json(['wait', id]);
  await world.json(['answer', id, 'yes']);
  const seen = jsonIn((await script.seen('Work', 2)).toolResults[1]);
  expect(seen.stats.total.kpis).toMatchObject({ opened: 1, commands: 0, prompts: 1 });
  expect(seen.events.map(({ sessionId }: Json) => sessionId)).not.toContain(shell);

  process.kill((await world.json(['daemon', 'status'])).pid, 'SIGKILL');
  await world.json(['daemon', 'start']);
  const from = Date.now();
  await world.json(['status-set', id, 'review']);
  const to = Date.now();
  expect((await total({ from, to })).kpis.workingMs).toBe(to - from);

  released.resolve();
  await mcp.call('wait', { target: id });
  await world.json(['daemon', 'restart']);
  await mcp.ask(id, 'again');
  // Nobody asks about the session, and its cost is recorded all the same.
  await resourceMatching(mcp, 'maestro://events', /"turn\.ended"(?!.*"turn\.ended").*"agent\.spent"/s);
  const { model, costUsd } = await world.session(id);
  const figures = await total();
  expect(figures).toMatchObject({
    kpis: { agents: 1, opened: 2, turns: 2, completed: 2, prompts: 1, questions: 1, commands: 1 },
    concurrency: { peak: 1, parallelMs: 0 },
    parallelism: 1,
  });
  expect(figures.kpis.costUsd).toBeCloseTo(costUsd, 5);
  expect(figures.models).toContainEqual(expect.objectContaining({ kind: 'claude', model, turns: 2 }));
  expect(figures.bottlenecks.waitingForPersonMs).toBeGreaterThan(0);
  expect(figures.bottlenecks.startingMs).toBeGreaterThan(0);

  await world.json(['swap', id, '--to', 'codex']);
  const { id: reopened } = await world.json(['reopen']);
  await mcp.ask(reopened, 'once more');
  await expect.poll(async () => (await world.session(reopened)).costUsd, { timeout: 30_000 }).toBeGreaterThan(costUsd);
  const { kpis } = await total();
  expect(kpis.turns).toBe(3);
  expect(kpis.costUsd).toBeCloseTo((await world.session(reopened)).costUsd, 5);
});

test('the desktop is told of an unread result and of a limit, but not of a result that was taken', async () => {
  const { world, mcp, script } = await agentWorld();
  const settings = { 'sessions.startupSeconds': 60, 'notifications.gapSeconds': 0 };
  world.configure(settings);
  const { env, runs } = standIns(world.scratch, 'notify-send', 'osascript');
  const id = await world.open(['--kind', 'codex', '--trust', '--title', 'api'], { env });
  const bodies = async (count: number) => (await runs(({ length }) => length >= count)).map(({ args }) => args.at(-1));
  script.on('Unread', { text: 'All green.' });
  script.on('Too much', { usageLimit: true });

  await mcp.ask(id, 'Taken');
  await mcp.call('send', { target: id, text: 'Unread' });
  expect(await bodies(1)).toEqual(['Finished. All green.']);
  await mcp.call('send', { target: id, text: 'Too much' });
  expect((await bodies(2))[1]).toMatch(/^Hit a usage limit/);
});
