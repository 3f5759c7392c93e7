// Has a plan written, and shows what running it would do.
import type { Client } from '../../base/client/client.ts';
import type { Reply } from '../../base/client/contract.ts';
import { follow, type Showing } from './follow.ts';
import type { Preview, Run } from './shapes.ts';

/** The run has not completed if it failed, or if the person has left it. */
export async function writePlan(client: Client, request: Reply, showing: Showing): Promise<Run> {
  const since = Date.now();
  return follow(client, (await client.call('runs_plan', request)) as Run, showing, since);
}

export async function previewOf(client: Client, request: Reply): Promise<Preview> {
  const { cursor, more: _, ...page } = await client.call('run', { ...request, dryRun: true });
  const preview = page as Preview;
  if (cursor === undefined) return preview;
  return { ...preview, tasks: [...preview.tasks, ...(await previewOf(client, { ...request, cursor })).tasks] };
}
