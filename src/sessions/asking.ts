// Asking and answering questions, and who may do which.
import { MaestroError } from '../base/errors.ts';
import type { Settings } from '../base/settings.ts';
import { decisionOf, repliesOf, replyOf } from './answers.ts';
import { agentOf, type Caller, senderOf } from './caller.ts';
import { answerDialog } from './controls.ts';
import { assertSize, cleanText, oneLine } from './messages.ts';
import { queueNotice } from './notices.ts';
import { notAnswerable } from './providers/dialogs.ts';
import { OWNER, type Questions, type StoredQuestion } from './questions.ts';
import { type BeyondRights, forbidden, type Rights } from './rights.ts';
import type { Session } from './session.ts';
import type { Tree } from './tree.ts';

/** A question is stored with all the others and read by a person. */
export const MAX_QUESTION_CHARS = 8000;
/** Shorter starts of an id could as well be a title. */
const MIN_ID_CHARS = 4;

export interface AskingOptions {
  tree: Tree;
  rights: Rights;
  questions: Questions;
  settings: Settings;
}

export class Asking {
  readonly #options: AskingOptions;
  readonly #answering = new Set<StoredQuestion>();

  constructor(options: AskingOptions) {
    this.#options = options;
    options.questions.closed.add(({ sessionId, dialog }) => dialog || options.tree.announce(sessionId));
  }

  visibleTo(caller: Caller): StoredQuestion[] {
    const { tree, rights, questions } = this.#options;
    return questions.open.filter(({ sessionId }) => {
      const session = tree.liveById(sessionId);
      return session ? rights.canSee(caller, session) : caller.role !== 'session';
    });
  }

  /** Goes to the caller's parent if that is an agent, else to the owner. Asking the same again gives the open question. */
  ask(caller: Caller, given: string, choices: string[] | undefined, key: string | undefined): StoredQuestion {
    const text = cleanText(given).trim();
    if (!text) throw new MaestroError('invalid_input', 'The question is empty.');
    const options = choices?.map(oneLine);
    const same = (each: StoredQuestion): boolean =>
      (key !== undefined && each.key === key) ||
      (!each.closed && each.text === text && `${each.options}` === `${options}`);
    const earlier = this.#askedBy(caller).find(same);
    if (earlier) this.#hold(earlier, true);
    if (earlier) return earlier;
    const parent = this.#options.tree.liveById(caller.session?.record.parentId);
    const to = parent?.provider.agent && !parent.gone ? parent.id : OWNER;
    return this.#add(caller, { kind: 'ask', text, options, to, key, holds: true });
  }

  /** One of the caller's own questions, which from now on holds its session up. */
  awaited(caller: Caller, id: string): StoredQuestion {
    const question = this.#options.questions.all.find(
      (each) => each.id.startsWith(id) && !each.dialog && (caller.role !== 'session' || each.asker === caller.identity),
    );
    if (!question) throw new MaestroError('not_found', `You have asked no question with the id "${id}".`);
    this.#hold(question, true);
    return question;
  }

  /** The asker has stopped waiting. Only an agent of ours can be given a late answer, as a message. */
  giveUp(caller: Caller, question: StoredQuestion): void {
    if (agentOf(caller)) this.#hold(question, false);
    else if (question.asker === caller.identity) this.#options.questions.close(question);
  }

  /** Uses up the owner's approval of this very call, if there is one. A repeat of the same attempt may use it again. */
  takeApproval(caller: Caller, digest: () => string, attemptId = ''): string | undefined {
    const { request } =
      this.#askedBy(caller).find(
        ({ request, closed }) =>
          request &&
          /^(allow|always)$/.test(closed?.answer ?? '') &&
          (request.usedBy === undefined || (attemptId !== '' && request.usedBy === attemptId)) &&
          request.digest === digest(),
      ) ?? {};
    if (!request) return undefined;
    request.usedBy = attemptId;
    this.#options.questions.save();
    return request.right;
  }

  /** Puts a refused call to the owner, and returns the error that says so. */
  seekApproval(caller: Caller, { right, message }: BeyondRights, call: string, digest: string): MaestroError {
    if (call.length + message.length > MAX_QUESTION_CHARS)
      return forbidden(`${message.split('\n', 1)} The call is too long to be shown to the owner for approval.`);
    const earlier = this.#askedBy(caller).findLast(({ request }) => request?.digest === digest);
    if (earlier?.closed?.answer?.startsWith('deny'))
      return forbidden(`${message} The owner has answered: ${earlier.closed.answer}`);
    const session = caller.role === 'session' ? caller.session : undefined;
    const who = caller.session ? `Session ${caller.session.name}` : 'An outside agent';
    const lasting = session ? `\n"always" lets this session ${right} from now on.` : '';
    const text = `${who} asks to run: ${call}\nIt was told: ${message}${lasting}`;
    const options = session ? ['allow', 'always', 'deny'] : ['allow', 'deny'];
    const { id } =
      earlier && !earlier.closed && earlier.request?.right === right
        ? earlier
        : this.#add(caller, { kind: 'approval', text, options, to: OWNER, holds: false, request: { digest, right } });
    const otherwise = session?.provider.agent ? ', or go on: the answer will come as a message' : '';
    return new MaestroError(
      'needs_approval',
      `${message} The owner has been asked. Call ask with {"id":"${id}"} to wait for the answer${otherwise}. If it is allowed, repeat this call unchanged.`,
    );
  }

  /** `target` is the id of a question, or a session that has just one. */
  find(caller: Caller, target: string): StoredQuestion {
    const { tree, rights, questions } = this.#options;
    const wanted = target.toLowerCase();
    const byId = wanted.length < MIN_ID_CHARS ? [] : questions.all.filter(({ id }) => id.startsWith(wanted));
    const session = byId.length > 0 ? undefined : tree.resolve(target, (each) => rights.canSee(caller, each));
    const found = session ? questions.of(session.id) : byId;
    const [question] = found;
    if (!question) throw new MaestroError('not_found', `Session ${session?.name} has no open question.`);
    if (found.length > 1) {
      const names = found.map(({ id, kind }) => `${id.slice(0, 8)} (${kind})`).join(', ');
      throw new MaestroError('ambiguous_target', `"${target}" matches ${found.length} questions: ${names}. Use an id.`);
    }
    if (question.closed) throw new MaestroError('not_found', `Question ${question.id.slice(0, 8)} is no longer open.`);
    return question;
  }

  /** Resolves with the answer as it was understood, once the asker has it. */
  async answer(caller: Caller, question: StoredQuestion, given: string): Promise<string> {
    const { tree, questions, settings } = this.#options;
    const session = tree.liveById(question.sessionId);
    this.#assertMayAnswer(caller, question, session);
    assertSize(given, settings);
    const text = cleanText(given).trim();
    if (!text) throw new MaestroError('invalid_input', 'The answer is empty.');
    if (question.dialog) return this.#answerDialog(caller, question, session, text);

    const answer = question.request ? this.#decide(question, session, text) : replyOf(text, question.options);
    const by = senderOf(caller);
    const author =
      caller.role === 'session' ? caller.session?.label : `the ${caller.role === 'owner' ? OWNER : 'outside agent'}`;
    const next = /^(allow|always)$/.test(answer) && question.request ? '\nRepeat the call unchanged.' : '';
    const notice = `[From ${author}: the answer to your ${question.kind} ${question.id.slice(0, 8)}]\n${answer}${next}`;
    if (session) queueNotice(session, 'answer', question.id, notice);
    questions.close(question, { answer, by });
    return answer;
  }

  #decide(question: StoredQuestion, session: Session | undefined, text: string): string {
    const { decision, reason } = decisionOf(text, question);
    if (decision === 'always' && question.request)
      session?.amend({ grants: [...(session.record.grants ?? []), question.request.right] });
    return reason ? `${decision}: ${reason}` : decision;
  }

  async #answerDialog(
    caller: Caller,
    question: StoredQuestion,
    session: Session | undefined,
    text: string,
  ): Promise<string> {
    const { process } = session ?? {};
    const dialog = process?.dialog;
    const decided =
      question.kind === 'permission' || question.kind === 'trust' ? decisionOf(text, question) : undefined;
    if (!process || !dialog || !(decided || dialog.parts))
      throw new MaestroError('invalid_input', `That cannot be answered in words. ${question.hint}`);
    if (this.#answering.has(question)) throw new MaestroError('busy', 'Another answer to that question is under way.');
    if (process.stance.guest) throw notAnswerable('That agent was started by hand, so maestro has no channel to it.');
    const replies = decided ? [decided.decision] : repliesOf(text, dialog.parts ?? []);
    const answer = decided ? { allow: decided.decision === 'allow', reason: decided.reason } : { replies };
    // Whoever was to hear of the refused turn is to hear of the one that follows from it.
    const watcher = session?.turns.checkpoint.watchers?.[0]?.sessionId;
    this.#answering.add(question);
    try {
      const answered = await answerDialog(process, dialog, answer, () => !question.closed);
      if (decided?.reason && !answered?.reasonGiven && session?.running)
        session.enqueue(
          {
            message: { text: `That was refused: ${decided.reason}` },
            from: OWNER,
            role: 'owner',
            first: true,
          },
          watcher,
        );
    } finally {
      this.#answering.delete(question);
    }
    this.#options.questions.attribute(question, { answer: replies.join('\n'), by: senderOf(caller) });
    return replies.join('\n');
  }

  #assertMayAnswer(caller: Caller, question: StoredQuestion, session: Session | undefined): void {
    if (caller.role === 'owner') return;
    if (question.kind !== 'ask' && question.kind !== 'question')
      throw forbidden(`Only the owner may answer a ${question.kind} question. It is in their list; tell them of it.`);
    if (question.asker === caller.identity || (session && session === caller.session))
      throw forbidden('You cannot answer your own question.');
    const mayManage = session ? this.#options.rights.can(caller, 'manage', session) : caller.role !== 'session';
    if (!mayManage) throw forbidden('You may answer only the questions of the sessions below you.');
  }

  #hold(question: StoredQuestion, holds: boolean): void {
    if (question.closed || question.holds === holds) return;
    question.holds = holds;
    this.#options.questions.save();
    this.#options.tree.announce(question.sessionId);
  }

  #askedBy({ identity }: Caller): StoredQuestion[] {
    return this.#options.questions.all.filter(({ asker }) => asker === identity);
  }

  #add(caller: Caller, fields: Omit<StoredQuestion, 'id' | 'at' | 'hint'>): StoredQuestion {
    const { questions, settings, tree } = this.#options;
    const count = this.#askedBy(caller).filter(({ closed }) => !closed).length + 1;
    settings.enforce(
      'limits.questions',
      count,
      `That would make ${count} open questions of yours`,
      'Wait for the answers',
    );
    const question = questions.add({ ...fields, sessionId: caller.session?.id, asker: caller.identity });
    tree.announce(question.sessionId);
    return question;
  }
}
