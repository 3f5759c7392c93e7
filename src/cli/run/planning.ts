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

export const previewOf = async (client: Client, request: Reply): Promise<Preview> =>
  (await client.call('run', { ...request, dryRun: true })) as Preview;
