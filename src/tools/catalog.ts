// Every tool, in the order that listings show them.
import { chosenToolsets } from '../base/client/toolsets.ts';
import { ACCOUNT_TOOLS } from './accounts.ts';
import { attachInput, attachStream } from './attach.ts';
import { AUTOMATION_TOOLS } from './automations.ts';
import { compact } from './compact.ts';
import { connect } from './connect.ts';
import { daemonStatus, daemonStop } from './daemon.ts';
import { call, help, query } from './discovery.ts';
import { HEALTH_TOOLS } from './health.ts';
import { LABEL_TOOLS } from './labels.ts';
import { id, list, statusSet } from './list.ts';
import { WORKTREE_TOOLS } from './merge.ts';
import { move, promote } from './move.ts';
import { open } from './open.ts';
import { parked } from './parked.ts';
import { PLAN_TOOLS } from './plans.ts';
import { PROCESS_TOOLS } from './processes.ts';
import { PROMPT_TOOLS } from './prompts.ts';
import { answer, ask, finish, questions } from './questions.ts';
import { read } from './read.ts';
import { RUN_TOOLS } from './runs.ts';
import { send, sendKey } from './send.ts';
import { SERVER_TOOLS } from './servers.ts';
import { SERVER_ADDING_TOOLS } from './servers-adding.ts';
import { SETTINGS_TOOLS } from './settings.ts';
import { archive, SHELF_TOOLS } from './shelves.ts';
import { SKILL_TOOLS } from './skills.ts';
import { SUPPORT_TOOLS } from './support.ts';
import { swap } from './swap.ts';
import { TIMELINE_TOOLS } from './timeline.ts';
import type { Tool } from './tool.ts';
import { wait } from './wait.ts';
import { WINDOW_TOOLS } from './windows.ts';
import { WORKFLOW_TOOLS } from './workflows.ts';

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
  ...SHELF_TOOLS,
  move,
  promote,
  ...LABEL_TOOLS,
  ...WINDOW_TOOLS,
  ...WORKTREE_TOOLS,
  ...AUTOMATION_TOOLS,
  ...PLAN_TOOLS,
  ...RUN_TOOLS,
  ...SKILL_TOOLS,
  ...PROMPT_TOOLS,
  ...SERVER_ADDING_TOOLS,
  ...SERVER_TOOLS,
  ...ACCOUNT_TOOLS,
  ...PROCESS_TOOLS,
  ...TIMELINE_TOOLS,
  ...SUPPORT_TOOLS,
  ...SETTINGS_TOOLS,
  ...WORKFLOW_TOOLS,
  ...HEALTH_TOOLS,
  help,
  query,
  call,
  connect,
  daemonStatus,
  daemonStop,
];

export const CATALOG: ReadonlyMap<string, Tool> = new Map(TOOLS.map((tool) => [tool.name, tool]));

/** The tools that a client lists. */
export function toolsIn(choice?: string): Tool[] {
  const chosen = chosenToolsets(choice);
  return TOOLS.filter(({ toolset }) => chosen.includes(toolset));
}
