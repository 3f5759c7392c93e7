// What bare `maestro` shows.
import { existsSync } from 'node:fs';
import { Client } from '../base/client/client.ts';
import type { Reply } from '../base/client/contract.ts';
import type { Home } from '../base/home.ts';

async function allOf(client: Client, tool: string, input: Reply, field: string): Promise<Reply[]> {
  const { [field]: rows, cursor } = await client.call(tool, input);
  return [rows as Reply[], cursor === undefined ? [] : await allOf(client, tool, { ...input, cursor }, field)].flat();
}

export async function readTree(home: Home): Promise<Reply> {
  const client = new Client(home);
  try {
    const [sessions, stashed, questions, { windows }, { warnings }] = await Promise.all([
      allOf(client, 'list', { full: true }, 'sessions'),
      allOf(client, 'list', { full: true, stashed: true }, 'sessions'),
      allOf(client, 'questions', {}, 'questions'),
      client.call('windows', {}),
      client.call('status', {}),
    ]);
    const folders = new Set([...sessions, ...stashed].map(({ cwd }) => String(cwd)));
    const missingFolders = [...folders].filter((folder) => !existsSync(folder));
    return { sessions, stashed, questions, focus: (windows as Reply[])[0]?.focus ?? null, missingFolders, warnings };
  } finally {
    client.close();
  }
}
