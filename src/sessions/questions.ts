// The one list of open questions: agents' dialogs, what callers ask, and requests for the owner's approval.
import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import type { EventLog } from '../base/events.ts';
import { Listeners } from '../base/listeners.ts';
import { openStore, type Store } from '../base/store.ts';
import { type Question, type QuestionKind, questionSchema } from './model.ts';
import type { Dialog } from './providers/provider.ts';

const FORMAT = 1;
/** A closed question is kept so that its asker can still fetch the answer. */
const CLOSED_KEPT = 100;

export const OWNER = 'owner';

const storedSchema = questionSchema.extend({
  /** For a dialog: its terminal, and what the provider tells it from the next one by. */
  dialog: z.object({ terminalId: z.string(), ref: z.string().optional() }).optional(),
  /** The identity of the caller that asked. */
  asker: z.string().optional(),
  /** Tells a repeat of the call that asked it. */
  key: z.string().optional(),
  /** Its session gets no further until it is answered. */
  holds: z.boolean(),
  /** For an approval: a digest of the call, the right that it lacked, and the attempt that has used the approval up. */
  request: z.object({ digest: z.string(), right: z.string(), usedBy: z.string().optional() }).optional(),
  /** With no answer, it was settled in the terminal or withdrawn. */
  closed: z.object({ at: z.number(), answer: z.string().optional(), by: z.string().optional() }).optional(),
});

export type StoredQuestion = z.infer<typeof storedSchema>;

const BY_KEYS = 'The owner settles it with "maestro attach", or "maestro read --view screen" and "maestro send-key".';
const BY_THE_OWNER = 'Only the owner may answer, with "maestro answer".';
const BY_ANSWER = 'Use "answer", with an option or your own words.';

const HINTS: Record<QuestionKind, string> = {
  permission: BY_THE_OWNER,
  trust: BY_THE_OWNER,
  approval: BY_THE_OWNER,
  question: BY_ANSWER,
  ask: BY_ANSWER,
  auth: BY_KEYS,
  screen: BY_KEYS,
  continuation: 'Use "send" or "send_key".',
};

function describe({ kind, text, parts, hint, byKeys }: Dialog): Pick<Question, 'kind' | 'text' | 'options' | 'hint'> {
  const several = parts && parts.length > 1;
  const how = byKeys || (kind === 'question' && !parts) ? BY_KEYS : HINTS[kind];
  const ownOptions = several ? undefined : parts?.[0]?.options;
  return {
    kind,
    text,
    options: kind === 'permission' || kind === 'trust' ? ['allow', 'deny'] : ownOptions,
    hint: [hint, how, several && 'Give one line for each part.'].filter(Boolean).join(' '),
  };
}

/** What callers see of it. */
export const shown = (question: StoredQuestion): Question => questionSchema.parse(question);

export class Questions {
  /** Fires with a question that has closed. */
  readonly closed = new Listeners<StoredQuestion>();
  readonly #store: Store<StoredQuestion[]>;
  readonly #events: EventLog;

  constructor(path: string, events: EventLog) {
    this.#store = openStore(path, FORMAT, z.array(storedSchema), []);
    this.#events = events;
  }

  /** Oldest first, with the ones that closed last. */
  get all(): StoredQuestion[] {
    return this.#store.data;
  }

  get open(): StoredQuestion[] {
    return this.all.filter(({ closed }) => !closed);
  }

  /** A session's open questions, those that hold it up first. */
  of(sessionId: string): StoredQuestion[] {
    const rank = ({ dialog, holds }: StoredQuestion): number => Number(!dialog) + Number(!holds);
    return this.all.filter((each) => each.sessionId === sessionId && !each.closed).sort((a, b) => rank(a) - rank(b));
  }

  add(fields: Omit<StoredQuestion, 'id' | 'at' | 'hint'> & { hint?: string }): StoredQuestion {
    const question = { id: randomUUID(), at: Date.now(), hint: HINTS[fields.kind], ...fields };
    const stale = new Set(this.all.filter(({ closed }) => closed).slice(0, -CLOSED_KEPT));
    this.#store.data = [...this.all.filter((each) => !stale.has(each)), question];
    this.save();
    this.#log('question.opened', question);
    return question;
  }

  close(question: StoredQuestion, answer?: { answer: string; by: string }): void {
    if (question.closed) return;
    question.closed = { at: Date.now() };
    this.#store.data = [...this.all.filter((each) => each !== question), question];
    if (answer) this.attribute(question, answer);
    else this.save();
    this.#log('question.closed', question);
    this.closed.emit(question);
  }

  /** Says who answered. A dialog has closed by then, when its agent said so. */
  attribute(question: StoredQuestion, answer: { answer: string; by: string }): void {
    question.closed = { at: Date.now(), ...question.closed, ...answer };
    this.save();
    this.#log('question.answered', question, answer.by);
  }

  save(): void {
    this.#store.write();
  }

  /** Makes the list say what a session's terminal shows. A dialog keeps its id for as long as it is open. */
  mirror(sessionId: string, terminalId: string | undefined, dialog: Dialog | undefined): void {
    const listed = this.all.find((each) => each.sessionId === sessionId && each.dialog && !each.closed);
    const before = listed?.dialog;
    // An answer that was given for one text must never go to another, so only a ref lets the text be filled in.
    const sameRef = before?.ref === dialog?.ref && (dialog?.ref !== undefined || listed?.text === dialog?.text);
    const same = listed && before?.terminalId === terminalId && listed.kind === dialog?.kind && sameRef;
    if (listed && !same) this.close(listed);
    if (!dialog || !terminalId) return;
    const fields = { ...describe(dialog), dialog: { terminalId, ref: dialog.ref } };
    if (!same) this.add({ ...fields, sessionId, to: OWNER, holds: true });
    else if (listed.text !== dialog.text) {
      Object.assign(listed, fields);
      this.save();
    }
  }

  /** Closes what a session has asked, when the turn or the agent that asked is no more. */
  abandon(sessionId: string): void {
    for (const question of this.of(sessionId)) if (!question.dialog) this.close(question);
  }

  #log(type: string, { id: questionId, sessionId, kind }: StoredQuestion, by?: string): void {
    this.#events.append(type, { sessionId, questionId, kind, by });
  }
}
