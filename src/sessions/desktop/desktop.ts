// Desktop notifications. A cause is only noted when it comes; whether it still holds is asked a moment later.

import { errnoOf, messageOf } from '../../base/errors.ts';
import type { Event } from '../../base/events.ts';
import { isDebug, log } from '../../base/log.ts';
import { findProgram, runProgram } from '../../base/programs.ts';
import { redact } from '../../base/redact.ts';
import { oneLine } from '../messages.ts';
import type { Parts } from '../parts.ts';
import { OWNER, type StoredQuestion } from '../questions.ts';
import type { Session } from '../session.ts';
import { platformOf } from './platforms.ts';

/** What is read, answered or carried on from within this time needs no notification. */
const SETTLE_MS = 1000;
const MAX_LINES = 5;
const MAX_TITLE_CHARS = 60;
const MAX_TEXT_CHARS = 200;
/** How many sessions are asked whether their environment leads to a desktop. */
const MAX_ASKED = 8;

interface Cause {
  session: Session | undefined;
  /** Undefined once there is nothing to tell. */
  text(): string | undefined;
}

function clipped(text: string, most: number): string {
  const line = oneLine(redact(text));
  return line.length > most ? `${line.slice(0, most - 1).toWellFormed()}…` : line;
}

const nameOf = (session: Session | undefined): string =>
  clipped(session?.title ?? 'An outside caller', MAX_TITLE_CHARS);

function afterTurn(session: Session): string | undefined {
  const { ownStatus, record, turns, hold } = session;
  if (record.shelf !== 'live') return undefined;
  if (ownStatus === 'limited') return `Hit a usage limit. ${hold?.reason ?? ''}`;
  const result = record.opener.role === 'owner' && turns.checkpoint.unread ? turns.settled : undefined;
  if (result?.outcome === 'completed') return `Finished. ${result.text}`;
  return result?.outcome === 'failed' ? `Failed. ${result.text}` : undefined;
}

/** A new daemon may open a question about a screen again, under another id. */
const essenceOf = ({ dialog, kind, text }: StoredQuestion): string => `${dialog?.terminalId} ${kind} ${text}`;

export class Desktop {
  readonly #parts: Parts;
  /** One for each session and topic: a later cause takes the place of an earlier. */
  readonly #causes = new Map<string, Cause>();
  /** The questions about screens that an earlier daemon has told of. */
  readonly #told: Set<string>;
  #timer: NodeJS.Timeout | undefined;
  /** On the clock that cannot be set. */
  #quietUntil = 0;
  #complaint: string | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#told = new Set(parts.questions.open.filter(({ kind }) => kind === 'screen').map(essenceOf));
    // Each of these events is written once, so a restart repeats nothing.
    parts.events.appended.add((event) => {
      if (event.type === 'turn.ended') this.#turnEnded(event);
      else if (event.type === 'question.opened') this.#questionOpened(event);
    });
  }

  /** Never throws. */
  notify(session: Session, text: string): void {
    this.#note(`notice ${session.id}`, { session, text: () => text });
  }

  #turnEnded({ sessionId }: Event): void {
    const session = this.#parts.tree.liveById(sessionId);
    if (session?.provider.agent) this.#note(`turn ${session.id}`, { session, text: () => afterTurn(session) });
  }

  #questionOpened({ questionId, sessionId }: Event): void {
    const question = this.#parts.questions.open.find(({ id }) => id === questionId);
    // A shell that wants the rest of a command asks whoever is typing it.
    if (question?.to !== OWNER || question.kind === 'continuation' || this.#told.delete(essenceOf(question))) return;
    this.#note(question.id, {
      session: this.#parts.tree.liveById(sessionId),
      text: () => (question.closed ? undefined : `Needs you. ${question.text}`),
    });
  }

  #note(key: string, cause: Cause): void {
    this.#causes.set(key, cause);
    this.#timer ??= setTimeout(
      () => this.#tell().catch((error) => this.#complain(error)),
      Math.max(SETTLE_MS, this.#quietUntil - performance.now()),
    ).unref();
  }

  async #tell(): Promise<void> {
    const { settings } = this.#parts;
    const causes = [...this.#causes.values()];
    this.#causes.clear();
    this.#timer = undefined;
    const due = causes.flatMap(({ session, text }) => {
      const said = (session?.record.snoozedUntil ?? 0) > Date.now() ? undefined : text();
      return said === undefined ? [] : [{ session, text: clipped(said, MAX_TEXT_CHARS) }];
    });
    const [first] = due;
    if (!first) return;
    const wanted = settings.getOrDefault('notifications.desktop');
    if (isDebug(settings)) log(`notifications due: ${due.length}${wanted ? '' : ', but they are turned off'}`);
    if (!wanted) return;
    this.#quietUntil = performance.now() + settings.getOrDefault('notifications.gapSeconds') * 1000;
    const sessions = due.flatMap(({ session }) => session ?? []);
    if (due.length === 1) return this.#show(sessions, `maestro: ${nameOf(first.session)}`, first.text);
    const lines = due.map(({ session, text }) => `${nameOf(session)}: ${clipped(text, MAX_TITLE_CHARS)}`);
    if (lines.length > MAX_LINES) lines.splice(MAX_LINES - 1, Infinity, `and ${lines.length - MAX_LINES + 1} more`);
    return this.#show(sessions, `maestro: ${due.length} things to look at`, lines.join('\n'));
  }

  /** The daemon has no desktop of its own, so it borrows a session's: one of those concerned, else the newest. */
  async #show(concerned: Session[], title: string, body: string): Promise<void> {
    // An agent chooses the environment of a session that it opens, and with it what the PATH would run.
    const lenders = [...new Set([...concerned, ...this.#parts.tree.live.reverse()])].filter(
      ({ process, record }) => process?.following && record.opener.role !== 'session',
    );
    for (const { process } of lenders.slice(0, MAX_ASKED)) {
      const env = await process?.environment().catch(() => undefined);
      const [name, ...args] = (env && platformOf().notification(env, title, body)) ?? [];
      if (!env || !name) continue;
      await runProgram(findProgram(name, env, 'Install it to get desktop notifications.'), args, { env, cwd: '/' });
      return;
    }
  }

  /** A failure's message may quote the notification, which must stay out of the log. */
  #complain(error: unknown): void {
    const complaint =
      errnoOf(error) === 'program_failed' ? messageOf(error).split(/: Command failed|\n/)[0] : messageOf(error);
    if (complaint !== this.#complaint) log('cannot show a notification', complaint);
    this.#complaint = complaint;
  }
}
