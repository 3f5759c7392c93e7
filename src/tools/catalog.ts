// Every tool, in the order that listings show them.
import { MaestroError } from '../base/errors.ts';
import { archive } from './archive.ts';
import { attachInput, attachStream } from './attach.ts';
import { compact } from './compact.ts';
import { connect } from './connect.ts';
import { daemonStatus, daemonStop } from './daemon.ts';
import { call, help, query } from './discovery.ts';
import { id, list, statusSet } from './list.ts';
import { open } from './open.ts';
import { parked } from './parked.ts';
import { answer, ask, finish, questions } from './questions.ts';
import { read } from './read.ts';
import { send, sendKey } from './send.ts';
import { swap } from './swap.ts';
import { TOOLSETS, type Tool } from './tool.ts';
import { wait } from './wait.ts';

const TOOLS = [
  open,
  send,
  wait,
  read,
  list,
  archive,
  compact,
  swap,
  ask,
  answer,
  finish,
  questions,
  parked,
  statusSet,
  sendKey,
  attachStream,
  attachInput,
  id,
  help,
  query,
  call,
  connect,
  daemonStatus,
  daemonStop,
];

export const CATALOG: ReadonlyMap<string, Tool> = new Map(TOOLS.map((tool) => [tool.name, tool]));

/** The tools that a client lists. `choice` is toolset names with commas between them, or `all`. */
export function toolsIn(choice = 'core'): Tool[] {
  const names = choice.split(',').map((name) => name.trim().toLowerCase());
  const unknown = names.find((name) => name !== 'all' && !TOOLSETS.some((toolset) => toolset === name));
  if (unknown !== undefined) {
    throw new MaestroError(
      'invalid_input',
      `There is no toolset "${unknown}". Choose from: ${TOOLSETS.join(', ')}, all.`,
    );
  }
  return TOOLS.filter(({ toolset }) => names.includes('all') || names.includes(toolset));
}
