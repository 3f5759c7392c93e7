// The resource for MCP servers.
import { serverRows } from '../registry/rows.ts';
import type { Resource } from './resources.ts';

export const SERVERS_RESOURCE: Resource = {
  uri: 'maestro://servers',
  name: 'servers',
  description: 'The MCP servers, as `servers_list` gives them.',
  mimeType: 'application/json',
  pattern: /^maestro:\/\/servers$/,
  read: ({ registry, caller }) => JSON.stringify({ servers: serverRows(registry, caller.cwd) }),
  watch: ({ registry }, _argument, changed) => registry.servers.changed.add(changed),
};
