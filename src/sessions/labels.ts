// What people and agents write on a session's card. Nothing here is ever inferred.
import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import { oneLine } from './messages.ts';
import type { Labels } from './model.ts';
import type { Session } from './session.ts';

const MAX_LINKS = 50;

/** Each is readable under white text. */
const PILL_COLORS = ['#b3261e', '#a34e00', '#6b6100', '#2e7d32', '#00796b', '#0b6bcb', '#5145cd', '#8e24aa', '#ad1457'];

export const labelViewSchema = z.object({
  job: z.string().nullable(),
  state: z.string().nullable(),
  color: z.string().nullable(),
  pillColor: z.string().nullable(),
  compact: z.boolean(),
  links: z.array(z.object({ name: z.string(), url: z.string() })),
});

export type LabelView = z.infer<typeof labelViewSchema>;

const hashOf = (text: string): number => Buffer.from(text).reduce((hash, byte) => (hash * 31 + byte) % 65_521, 0);

export function labelsOf({ record }: Session): LabelView {
  const { job = null, state = null, color = null, pillColor, compact = false, links = [] } = record.labels ?? {};
  const automatic = job && PILL_COLORS[hashOf(job) % PILL_COLORS.length];
  return { job, state, color, pillColor: pillColor ?? automatic ?? null, compact, links };
}

export function label(session: Session, changes: Labels): LabelView {
  session.change({ labels: { ...session.record.labels, ...changes } });
  return labelsOf(session);
}

/** A name that maestro would give by itself is no pin, or it would keep the derived title out. */
export function rename(session: Session, given = ''): { title: string; pinned: boolean } {
  const title = oneLine(given);
  const generated = ['', 'shell', session.provider.kind, session.process?.stance.guest];
  const pinned = !generated.includes(title.toLowerCase());
  session.change({ title: pinned ? title : undefined });
  return { title: session.title, pinned };
}

function linkOf([given, address]: [string, string]): LabelView['links'][number] {
  const name = oneLine(given);
  const url = URL.parse(address.trim());
  if (!name) throw new MaestroError('invalid_input', 'A link needs a name.');
  if (!url || !/^https?:$/.test(url.protocol))
    throw new MaestroError('invalid_input', `The link "${name}" needs an http or https URL, not "${address}".`);
  return { name, url: /^https?:\/\/[!-~]+$/.test(address) ? address : url.href };
}

/** Of two with one name, the later takes the place of the earlier. */
export function setLinks(session: Session, pairs: [name: string, url: string][]): LabelView {
  const links = [...new Map(pairs.map(linkOf).map((link) => [link.name, link])).values()];
  if (links.length > MAX_LINKS)
    throw new MaestroError('limit_exceeded', `A session has at most ${MAX_LINKS} links. Remove some.`);
  return label(session, { links });
}

export const linkPairsOf = (session: Session): [string, string][] =>
  labelsOf(session).links.map(({ name, url }) => [name, url]);

export function removeLink(session: Session, given: string): LabelView {
  const pairs = linkPairsOf(session);
  const others = pairs.filter(([name]) => name !== oneLine(given));
  if (others.length < pairs.length) return setLinks(session, others);
  const known = pairs.map(([name]) => name).join(', ') || 'none';
  throw new MaestroError('not_found', `Session ${session.name} has no link "${given}". It has: ${known}.`);
}
