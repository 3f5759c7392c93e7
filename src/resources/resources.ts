// The maestro:// resources. Each is declared once, with how to read it and how to hear that it has changed.

import type { Automations } from '../automations/automations.ts';
import { MaestroError } from '../base/errors.ts';
import type { Event } from '../base/events.ts';
import type { Unsubscribe } from '../base/listeners.ts';
import type { Registry } from '../registry/registry.ts';
import type { Runs } from '../runs/runs.ts';
import type { Asking } from '../sessions/asking.ts';
import type { Caller } from '../sessions/caller.ts';
import { forbidden } from '../sessions/rights.ts';
import { detailer, rowOf } from '../sessions/rows.ts';
import type { Session } from '../sessions/session.ts';
import type { SessionsOptions } from '../sessions/sessions.ts';
import { maySee } from '../sessions/timeline/timeline.ts';
import { questionsShown, readTerminal } from '../sessions/views.ts';
import type { Prompts } from '../skills/prompts.ts';
import type { Skills } from '../skills/skills.ts';
import { AUTOMATION_RESOURCES } from './automations.ts';
import { watchScreen } from './screen-watch.ts';
import { SERVERS_RESOURCE } from './servers.ts';
import { SKILL_RESOURCES } from './skills.ts';

const EVENTS_PER_READ = 200;

export interface ResourceContext extends SessionsOptions {
  caller: Caller;
  asking: Asking;
  registry: Registry;
  automations: Automations;
  runs: Runs;
  skills: Skills;
  prompts: Prompts;
}

export interface Resource {
  /** A URI, or a URI template. */
  uri: string;
  name: string;
  description: string;
  mimeType: string;
  /** Its first group is the `argument` below. */
  pattern: RegExp;
  read(context: ResourceContext, argument: string): string | Promise<string>;
  watch(context: ResourceContext, argument: string, changed: () => void): Unsubscribe;
}

function sessionOf({ caller, tree, rights }: ResourceContext, target: string): Session {
  const session = tree.resolve(decodeURIComponent(target), (candidate) => rights.canSee(caller, candidate));
  rights.assert(caller, 'observe', session);
  return session;
}

const isVisible = (context: ResourceContext, { sessionId }: Event): boolean =>
  maySee(context.caller, sessionId, context);

const onEvents = (context: ResourceContext, wanted: (event: Event) => boolean, changed: () => void): Unsubscribe =>
  context.events.appended.add((event) => wanted(event) && isVisible(context, event) && changed());

const events: Omit<Resource, 'uri' | 'name' | 'description'> = {
  mimeType: 'application/json',
  pattern: /^maestro:\/\/events(?:\?after=(\d+))?$/,
  read(context, after) {
    let cursor = after ? Number(after) : Math.max(context.events.lastSeq - EVENTS_PER_READ, 0);
    const found: Event[] = [];
    for (const event of context.events.after(cursor)) {
      cursor = event.seq;
      if (isVisible(context, event) && found.push(event) === EVENTS_PER_READ) break;
    }
    return JSON.stringify({ events: found, cursor });
  },
  watch: (context, _after, changed) => onEvents(context, () => true, changed),
};

export const RESOURCES: Resource[] = [
  {
    uri: 'maestro://sessions',
    name: 'sessions',
    description: 'The live sessions, as `list` gives them.',
    mimeType: 'application/json',
    pattern: /^maestro:\/\/sessions$/,
    read: ({ caller, windows, rights }) =>
      JSON.stringify({
        sessions: windows
          .ordered()
          .filter((session) => rights.canSee(caller, session))
          .map(rowOf),
      }),
    watch: (context, _argument, changed) => onEvents(context, ({ type }) => type.startsWith('session.'), changed),
  },
  {
    uri: 'maestro://sessions/{id}',
    name: 'session',
    description: 'One session, as `list` with `full` gives it.',
    mimeType: 'application/json',
    pattern: /^maestro:\/\/sessions\/([^/]+)$/,
    async read(context, target) {
      const session = sessionOf(context, target);
      return JSON.stringify((await detailer(context, context.caller, [session]))(session));
    },
    watch(context, target, changed) {
      const { id } = sessionOf(context, target);
      return onEvents(context, ({ sessionId }) => sessionId === id, changed);
    },
  },
  {
    uri: 'maestro://sessions/{id}/screen',
    name: 'screen',
    description: "The text on a session's screen.",
    mimeType: 'text/plain',
    pattern: /^maestro:\/\/sessions\/([^/]+)\/screen$/,
    read: (context, target) => readTerminal(sessionOf(context, target), 'screen'),
    watch: (context, target, changed) => watchScreen(sessionOf(context, target), changed),
  },
  {
    uri: 'maestro://questions',
    name: 'questions',
    description: 'The open questions, as `questions` gives them.',
    mimeType: 'application/json',
    pattern: /^maestro:\/\/questions$/,
    read: async ({ asking, caller, tree }) =>
      JSON.stringify({ questions: await questionsShown(asking.visibleTo(caller), tree) }),
    watch: (context, _argument, changed) => onEvents(context, ({ type }) => type.startsWith('question.'), changed),
  },
  SERVERS_RESOURCE,
  ...AUTOMATION_RESOURCES,
  ...SKILL_RESOURCES,
  {
    ...events,
    uri: 'maestro://events',
    name: 'events',
    description: `The newest ${EVENTS_PER_READ} events, and a cursor.`,
  },
  {
    ...events,
    uri: 'maestro://events{?after}',
    name: 'events-after',
    description: `Up to ${EVENTS_PER_READ} events after a cursor, and the next cursor.`,
  },
];

export function findResource(uri: string, caller: Caller): { resource: Resource; argument: string } {
  if (caller.session?.record.confined) throw forbidden('This session has read untrusted data, so it has no resources.');
  for (const resource of RESOURCES) {
    const match = resource.pattern.exec(uri);
    if (match) return { resource, argument: match[1] ?? '' };
  }
  const known = RESOURCES.map((resource) => resource.uri).join(', ');
  throw new MaestroError('not_found', `There is no resource ${uri}. The resources are: ${known}.`);
}
