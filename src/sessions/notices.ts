// Tells an agent of a result, a question or an answer by queueing a message for it.
//
// A notice has a key, so it is queued once however often its cause is looked at. If the agent learns the same through a
// call while the notice is still queued, the notice is withdrawn.
import type { Environment } from '../base/home.ts';
import { log } from '../base/log.ts';
import { redact } from '../base/redact.ts';
import type { Launcher } from './launcher.ts';
import { cleanText, withoutMentions } from './messages.ts';
import type { Question, TurnResult } from './model.ts';
import type { Questions } from './questions.ts';
import type { Session } from './session.ts';
import type { Tree } from './tree.ts';

/** Some agents move a longer message into a file. */
const MAX_NOTICE_CHARS = 16_000;

type Topic = 'result' | 'question' | 'answer';

const keyOf = (topic: Topic, id: string): string => `notice of ${topic} ${id}`;

export function withdrawNotice(receiver: Session | undefined, topic: Topic, id: string): void {
  const turnId = receiver?.running ? receiver.turns.byKey(keyOf(topic, id))?.id : undefined;
  if (!turnId || receiver?.turns.get(turnId)?.state !== 'queued') return;
  receiver.turns.endQuietly(turnId, { outcome: 'dropped', text: 'The notice was no longer needed.' });
  receiver.queueChanged();
}

/** Queues it unless that has been done before. Its own result goes on to whoever follows the receiver. */
export function queueNotice(receiver: Session, topic: Topic, id: string, text: string): void {
  const key = { name: keyOf(topic, id) };
  if (!receiver.provider.agent || receiver.gone || receiver.turns.byKey(key.name)) return;
  const message = { text: withoutMentions(redact(cleanText(text))) };
  receiver.enqueue({ message, key, from: 'maestro' }, receiver.record.notifies);
}

function shortened(text: string, how: string): string {
  if (text.length <= MAX_NOTICE_CHARS) return text;
  return `${text.slice(0, MAX_NOTICE_CHARS).toWellFormed()}\n[The text goes on. ${how}]`;
}

function resultText(session: Session, { turnId, outcome, text, exitCode, report, note }: TurnResult): string {
  const code = exitCode === undefined ? '' : `, exit code ${exitCode}`;
  const whole = [report && `Its report: ${report.summary}`, note, text].filter(Boolean).join('\n');
  const how = `Call read with ${JSON.stringify({ target: session.id, turn: turnId })}.`;
  return `[From ${session.label}: turn ${turnId.slice(0, 8)} ${outcome}${code}]\n${shortened(whole, how)}`;
}

function questionText(session: Session, { id, kind, text, options, hint }: Question): string {
  const lines = [shortened(text, 'Call questions.'), options && `Options: ${options.join(', ')}`, hint];
  return `[From ${session.label}: ${kind} ${id.slice(0, 8)} is open]\n${lines.filter(Boolean).join('\n')}`;
}

export class Notices {
  readonly #tree: Tree;
  readonly #launcher: Launcher;
  /** The sessions that owe a notice to a dormant one which they could not wake. */
  readonly #owing = new Set<Session>();

  constructor(tree: Tree, questions: Questions, launcher: Launcher) {
    this.#tree = tree;
    this.#launcher = launcher;
    tree.changed.add((session) => {
      const owing = session.running ? [...this.#owing] : [];
      if (session.running) this.#owing.clear();
      for (const each of new Set([session, ...owing])) this.#review(each);
    });
    questions.closed.add(({ id }) => {
      for (const receiver of tree.live) withdrawNotice(receiver, 'question', id);
    });
  }

  #review(session: Session): void {
    const { turns, hold } = session;
    const { watchers = [] } = turns.checkpoint;
    for (const watcher of watchers) {
      const turn = turns.get(watcher.turnId);
      if (turn && turn.state !== 'ended') continue;
      const result = turn?.quiet ? undefined : turns.resultOf(watcher.turnId);
      if (result && !this.#tell(watcher.sessionId, session, 'result', result.turnId, resultText(session, result)))
        continue;
      // This is stored with the next change. Until then the notice's key keeps a restart from repeating it.
      turns.checkpoint.watchers = turns.checkpoint.watchers?.filter((other) => other !== watcher);
    }
    const question = hold?.questionId ? session.question : undefined;
    if (!question) return;
    const receivers = new Set([question.to, ...(turns.checkpoint.watchers ?? []).map(({ sessionId }) => sessionId)]);
    for (const id of receivers) this.#tell(id, session, 'question', question.id, questionText(session, question));
  }

  /** False if the notice is still owed. */
  #tell(receiverId: string, sender: Session, topic: Topic, id: string, text: string): boolean {
    const receiver = this.#tree.liveById(receiverId);
    if (!receiver || receiver.gone || receiver.turns.byKey(keyOf(topic, id))) return true;
    const waker = sender.process?.following ? sender.process : undefined;
    if (!receiver.running && (!waker || receiver.turns.checkpoint.terminal)) {
      this.#owing.add(sender);
      return false;
    }
    queueNotice(receiver, topic, id, text);
    if (!receiver.running && waker) this.#wake(receiver, waker.environment());
    return true;
  }

  #wake(receiver: Session, env: Promise<Environment>): void {
    receiver
      .start(async () => this.#launcher.prepare(receiver, await env))
      .catch((error) => log(`cannot wake session ${receiver.id}`, error));
  }
}
