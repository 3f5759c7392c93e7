// Prints maestro's figures beside their baselines, all from this one run. docs/performance.md explains the method.
import { availableParallelism } from 'node:os';
import { installAgents, TEST_AGENTS } from '../fixtures/kinds/index.ts';
import { startModelServer } from '../fixtures/models/server.ts';
import { World } from '../fixtures/world.ts';
import { agentRows } from './agents.ts';
import { attachRows } from './attach.ts';
import { automationRows } from './automations.ts';
import { fleetRows } from './fleet.ts';
import type { Row } from './measure.ts';
import { planRows } from './plans.ts';
import { restRows } from './rest.ts';
import { serverRows } from './servers.ts';
import { shellRows } from './shell.ts';
import { skillRows } from './skills.ts';
import { timelineRows } from './timeline.ts';
import { worktreeRows } from './worktrees.ts';

function print(rows: Row[]): void {
  for (const { work, ours, baseline, ratio, target, met } of rows) {
    const verdict = target ? `${target}: ${met ? 'met' : 'MISSED'}` : '';
    console.log(
      `| ${[work, ours, baseline, ratio === undefined ? '' : `${ratio.toFixed(2)}x`, verdict].join(' | ')} |`,
    );
  }
}

/** `npm run bench -- claude shell` runs only those parts. */
const wanted = (part: string): boolean => process.argv.length === 2 || process.argv.includes(part);

const model = await startModelServer();
const world = new World();
try {
  // A slow start is to be measured, not reported as a question.
  world.configure({ 'sessions.startupSeconds': 60 });
  installAgents(world.scratch, model.url);
  const mcp = await world.mcp('stdio');
  console.log(`${process.platform} ${process.arch}, ${availableParallelism()} cores, Node ${process.version}\n`);
  console.log('| Work | maestro | Baseline | Ratio | Target |\n| --- | --- | --- | --- | --- |');
  for (const agent of TEST_AGENTS) if (wanted(agent.kind)) print(await agentRows(world, mcp, agent));
  if (wanted('shell')) print(await shellRows(world, mcp));
  if (wanted('attach')) print(await attachRows(world, mcp));
  if (wanted('rest')) print(await restRows(world, mcp));
  if (wanted('worktrees')) print(await worktreeRows(world, mcp));
  if (wanted('fleet')) print(await fleetRows());
  if (wanted('timeline')) print(await timelineRows());
  if (wanted('servers')) print(await serverRows());
  if (wanted('skills')) print(await skillRows());
  if (wanted('plans')) print(await planRows());
  if (wanted('automations')) print(await automationRows());
} finally {
  await world.close();
  model.close();
}
