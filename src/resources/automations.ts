// The resources for automations and their runs.
import { automationRow } from '../automations/rows.ts';
import type { Unsubscribe } from '../base/listeners.ts';
import type { Resource, ResourceContext } from './resources.ts';

const RUNS_PER_READ = 50;

function allowed(context: ResourceContext, toolset: string): ResourceContext {
  context.rights.assertPower(context.caller, `use the toolset ${toolset}`);
  return context;
}

/** A run's status follows its sessions' too. */
function onRuns({ events, tree }: ResourceContext, changed: () => void, runId?: string): Unsubscribe {
  return events.appended.add(({ type, sessionId, runId: own }) => {
    const follows = type === 'session.status' || type.startsWith('question.');
    const about = follows ? tree.liveById(sessionId)?.record.runId : own;
    const isOwnQuestion = follows && !sessionId;
    if (isOwnQuestion || (runId ? about === runId : about || type.startsWith('automation.'))) changed();
  });
}

export const AUTOMATION_RESOURCES: Resource[] = [
  {
    uri: 'maestro://automations',
    name: 'automations',
    description: 'The automations, as `automations_list` gives them.',
    mimeType: 'application/json',
    pattern: /^maestro:\/\/automations$/,
    read: (context) =>
      JSON.stringify({
        automations: allowed(context, 'automations').automations.all.map((each) => automationRow(context, each)),
      }),
    watch: (context, _argument, changed) => onRuns(allowed(context, 'automations'), changed),
  },
  {
    uri: 'maestro://runs',
    name: 'runs',
    description: `The first ${RUNS_PER_READ} runs, as \`runs_list\` gives them.`,
    mimeType: 'application/json',
    pattern: /^maestro:\/\/runs$/,
    read: (context) => JSON.stringify({ runs: allowed(context, 'runs').runs.newest({}, RUNS_PER_READ) }),
    watch: (context, _argument, changed) => onRuns(allowed(context, 'runs'), changed),
  },
  {
    uri: 'maestro://runs/{id}',
    name: 'run',
    description: 'One run, as `runs_get` gives it.',
    mimeType: 'application/json',
    pattern: /^maestro:\/\/runs\/([^/]+)$/,
    read: (context, id) => JSON.stringify(context.runs.detailOf(allowed(context, 'runs').runs.find(id))),
    watch: (context, id, changed) => onRuns(context, changed, allowed(context, 'runs').runs.find(id).id),
  },
];
