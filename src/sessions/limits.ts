// How large the tree may grow.
import type { Parts } from './parts.ts';
import type { Session } from './session.ts';

type Limited = Pick<Parts, 'tree' | 'settings'>;

/** A session's children are those under it and those that it opened elsewhere. */
export function assertRoomUnder({ tree, settings }: Limited, above: Session | undefined, newcomer?: Session): void {
  if (!above) return;
  const count = tree.live.filter(
    (each) => each !== newcomer && [each.record.parentId, each.record.opener.sessionId].includes(above.id),
  ).length;
  settings.enforce(
    'limits.children',
    count + 1,
    `Session ${above.name} would have ${count + 1} children`,
    'Archive some',
  );
}

export function assertRoomFor({ tree, settings }: Limited, more: number): void {
  const total = tree.live.length + more;
  settings.enforce('limits.sessions', total, `That would make ${total} live sessions`, 'Archive some');
}

/** The levels of a subtree whose sessions come parents first. */
export function heightOf(subtree: Session[]): number {
  const levels = new Map<string | undefined, number>();
  for (const { id, record } of subtree) levels.set(id, (levels.get(record.parentId) ?? 0) + 1);
  return Math.max(0, ...levels.values());
}
