// What bare `maestro` shows.
import { Client } from '../base/client/client.ts';
import type { Reply } from '../base/client/contract.ts';
import type { Home } from '../base/home.ts';

async function allOf(client: Client, tool: string, input: Reply, field: string): Promise<unknown[]> {
  const { [field]: rows, cursor } = await client.call(tool, input);
  return [rows, cursor === undefined ? [] : await allOf(client, tool, { ...input, cursor }, field)].flat();
}

export async function readTree(home: Home): Promise<Reply> {
  const client = new Client(home);
  try {
    const [sessions, stashed, questions] = await Promise.all([
      allOf(client, 'list', { full: true }, 'sessions'),
      allOf(client, 'list', { full: true, stashed: true }, 'sessions'),
      allOf(client, 'questions', {}, 'questions'),
    ]);
    return { sessions, stashed, questions };
  } finally {
    client.close();
  }
}
