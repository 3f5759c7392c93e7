// Reorders and re-parents live sessions.
import { MaestroError } from '../base/errors.ts';
import type { Caller } from './caller.ts';
import { assertRoomUnder, heightOf } from './limits.ts';
import type { Session } from './session.ts';
import type { SessionsOptions } from './sessions.ts';
import { naturalProjectOf } from './windows.ts';

export type Destination =
  | { step: 'up' | 'down' }
  | { before: Session }
  | { after: Session }
  | { childOf: Session }
  /** At the top level. */
  | { windowId?: string; project?: string };

interface Place {
  parent?: Session;
  /** The sibling that it goes before. */
  next?: Session;
  windowId?: string;
}

function placeOf({ tree }: SessionsOptions, session: Session, to: Destination): Place {
  const siblingsOf = ({ record: { parentId, windowId } }: Session): Session[] =>
    tree.live.filter(({ record }) => record.parentId === parentId && record.windowId === windowId);
  const beside = (sibling: Session, offset: number): Place => {
    const others = siblingsOf(sibling).filter((each) => each !== session);
    const { parentId, windowId } = sibling.record;
    const index = siblingsOf(sibling)
      .filter((each) => each === sibling || each !== session)
      .indexOf(sibling);
    return { parent: tree.liveById(parentId), windowId, next: others[Math.max(index + offset, 0)] };
  };
  if ('step' in to) return beside(session, to.step === 'up' ? -1 : 1);
  if ('before' in to) return beside(to.before, 0);
  if ('after' in to) return beside(to.after, to.after === session ? 0 : 1);
  if ('childOf' in to) return { parent: to.childOf, windowId: to.childOf.record.windowId };
  return { windowId: 'windowId' in to ? to.windowId : session.record.windowId };
}

export function moveSession(options: SessionsOptions, caller: Caller, session: Session, to: Destination): void {
  const { tree, rights, settings, events, windows } = options;
  const named = 'before' in to ? to.before : 'after' in to ? to.after : 'childOf' in to ? to.childOf : session;
  for (const each of [session, named]) each.assertLive();
  const { parent, next, windowId } = placeOf(options, session, to);
  const subtree = tree.subtree(session);
  if (parent && subtree.includes(parent)) {
    const where = parent === session ? 'itself' : `${parent.name}, which is below it. Promote that first`;
    throw new MaestroError('invalid_input', `Session ${session.name} cannot go under ${where}.`);
  }
  if (parent && parent.id !== session.record.parentId) {
    rights.assert(caller, 'manage', parent);
    assertRoomUnder(options, parent, session);
    const depth = tree.levelOf(parent) + heightOf(subtree);
    settings.enforce('limits.depth', depth, `The tree would be ${depth} levels deep`, 'Choose a higher parent');
  }
  const pin = 'project' in to && { project: to.project === naturalProjectOf(session) ? undefined : to.project };
  tree.arrange(subtree, (each) => ({ windowId, ...(each === session && { parentId: parent?.id, ...pin }) }), next);
  events.append('session.moved', { sessionId: session.id, parentId: parent?.id });
  windows.settle();
}
