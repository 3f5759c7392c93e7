// Real agents under maestro, against the same agents bare.

import type { TestAgent } from '../fixtures/kinds/agent.ts';
import { echoOf } from '../fixtures/models/script.ts';
import type { Mcp, World } from '../fixtures/world.ts';
import { compared, expectText, medians, type Row, timed } from './measure.ts';

export async function agentRows(
  world: World,
  mcp: Mcp,
  { kind, name, startBare, slowToStart }: TestAgent,
): Promise<Row[]> {
  // The owner's session keeps the user's own mode, as the bare agent does. It also trusts the folder for the others.
  const id = await world.open(['--kind', kind, '--trust']);
  const bare = await startBare(world.scratch);
  const [turn, bareTurn] = await medians(
    41,
    100,
    (round) => timed(async () => expectText((await mcp.ask(id, `round ${round}`)).text, echoOf(`round ${round}`))),
    (round) => timed(() => bare.ask(`round ${round}`)),
  );
  await Promise.all([bare.close(), mcp.call('archive', { target: id })]);

  const [ready, bareReady] = await medians(
    slowToStart ? 5 : 15,
    300,
    async () => {
      let target = '';
      const ms = await timed(async () => {
        target = (await mcp.call('open', { kind })).id;
        expectText((await mcp.call('wait', { target })).finalStatus, 'idle');
      });
      await mcp.call('archive', { target });
      return ms;
    },
    async () => {
      const start = performance.now();
      const agent = await startBare(world.scratch);
      const ms = performance.now() - start;
      await agent.close();
      return ms;
    },
  );
  return [
    compared(`${name}: send to result over stdio`, turn, 'bare pty', bareTurn, 2),
    compared(`${name}: open to ready over stdio`, ready, 'bare pty', bareReady, 1.5),
  ];
}
