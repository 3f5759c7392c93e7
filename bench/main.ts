// Prints maestro's figures beside their baselines, all from this one run. docs/performance.md explains the method.
import { availableParallelism } from 'node:os';
import { startModelServer } from '../fixtures/models/server.ts';
import { installAgents } from '../fixtures/scratch.ts';
import { World } from '../fixtures/world.ts';
import { agentRows } from './agents.ts';
import type { Row } from './measure.ts';
import { restRows } from './rest.ts';
import { shellRows } from './shell.ts';

function print(rows: Row[]): void {
  for (const { work, ours, baseline, ratio, target, met } of rows) {
    const verdict = target ? `${target}: ${met ? 'met' : 'MISSED'}` : '';
    console.log(
      `| ${[work, ours, baseline, ratio === undefined ? '' : `${ratio.toFixed(2)}x`, verdict].join(' | ')} |`,
    );
  }
}

const model = await startModelServer();
const world = new World();
try {
  installAgents(world.scratch, model.url);
  const mcp = await world.mcp('stdio');
  console.log(`${process.platform} ${process.arch}, ${availableParallelism()} cores, Node ${process.version}\n`);
  console.log('| Work | maestro | Baseline | Ratio | Target |\n| --- | --- | --- | --- | --- |');
  print(await agentRows(world, mcp, 'claude'));
  print(await agentRows(world, mcp, 'codex'));
  print(await shellRows(world, mcp));
  print(await restRows(world, mcp));
} finally {
  await world.close();
  model.close();
}
