// Ties the live view to the terminal and to the daemon.
import type { Client } from '../../../base/client/client.ts';
import { messageOf } from '../../../base/errors.ts';
import type { Unsubscribe } from '../../../base/listeners.ts';
import type { Key } from '../../attach/keys.ts';
import { Tty } from '../../attach/tty.ts';
import { evidenceOf, updatesOf } from '../feed.ts';
import type { Look } from '../look.ts';
import type { Run, Task } from '../shapes.ts';
import { firstState, press, refused, resized, sent, updated } from './changes.ts';
import { draw } from './draw.ts';
import { Presses } from './presses.ts';
import { type Effect, MAIN, type State, selectedTask } from './state.ts';

/** The alternate screen, marked pastes, and no wrapping, in case the terminal finds a character wider than we do. */
const TAKE_SCREEN = '\x1b[?1049h\x1b[?2004h\x1b[?7l\x1b[2J';
const BEGIN_FRAME = '\x1b[?2026h\x1b[?25l';
const END_FRAME = '\x1b[?2026l';

export interface Ending {
  run: Run;
  next: 'leave' | 'resume' | 'adjust';
}

class LiveView {
  readonly over: Promise<Ending>;
  readonly #client: Client;
  readonly #look: Look;
  readonly #tty = new Tty({ keys: (keys) => this.#receive(keys), disturbed: () => this.#redraw() });
  readonly #presses = new Presses();
  #finish: (ending: Ending) => void = () => {};
  #fail: (error: unknown) => void = () => {};
  #state: State | undefined;
  #ended = false;
  #due: NodeJS.Immediate | undefined;
  /** What the terminal has, unless something else may have drawn on it. */
  #drawn: { lines: string[]; cursor: string } | undefined;
  /** The task whose details are open, as it was when its evidence was asked for. */
  #detailed: Task | undefined;
  #unwatch: Unsubscribe | undefined;

  constructor(client: Client, id: string, look: Look, remark: string) {
    this.#client = client;
    this.#look = look;
    this.over = new Promise<Ending>((resolve, reject) => {
      this.#finish = resolve;
      this.#fail = reject;
    }).finally(() => {
      this.#ended = true;
      this.#unwatch?.();
      this.#tty.restore();
    });
    this.#follow(id, remark).catch(this.#fail);
  }

  async #follow(id: string, remark: string): Promise<void> {
    for await (const { run, tasks } of updatesOf(this.#client, id)) {
      if (this.#ended) return;
      if (run.endedAt && run.status !== 'failed') return this.#finish({ run, next: 'leave' });
      this.#state ??= { ...firstState(run, tasks, this.#tty.size, this.#look), remark };
      this.#change((state) => updated(state, run, tasks));
    }
  }

  /** Changes that come together are drawn once. */
  #change(change: (state: State) => State): void {
    if (!this.#state || this.#ended) return;
    this.#state = change(this.#state);
    this.#due ??= setImmediate(() => {
      this.#due = undefined;
      if (!this.#state || this.#ended) return;
      this.#draw(this.#state);
      this.#fetchDetails(this.#state);
    });
  }

  #redraw(): void {
    this.#drawn = undefined;
    this.#change((state) => resized(state, this.#tty.size));
  }

  #draw(state: State): void {
    const { lines, cursor: at } = draw(state, this.#look.paint);
    const before = this.#drawn;
    const cursor = at ? `\x1b[${at.y + 1};${at.x + 1}H\x1b[?25h` : '';
    const rows = lines
      .map((line, row) => (line === before?.lines[row] ? '' : `\x1b[${row + 1}H\x1b[2K${line}`))
      .join('');
    this.#drawn = { lines, cursor };
    if (rows || cursor !== before?.cursor)
      this.#tty.write(`${BEGIN_FRAME}${before ? '' : TAKE_SCREEN}${rows}${cursor}${END_FRAME}`);
  }

  #fetchDetails(state: State): void {
    const task = state.details === undefined || state.selected === MAIN ? undefined : selectedTask(state);
    const before = this.#detailed;
    if (task === before) return;
    this.#detailed = task;
    if (task)
      evidenceOf(this.#client, state.run.id, task.id).then(
        (evidence) => this.#detailed === task && this.#change((now) => ({ ...now, evidence })),
        (error) => this.#change((now) => ({ ...now, remark: messageOf(error) })),
      );
    const session = task?.sessionId;
    if (session === before?.sessionId) return;
    this.#unwatch?.();
    this.#unwatch = session
      ? this.#client.watch(`maestro://sessions/${session}/screen`, (text) =>
          this.#change((now) => ({ ...now, screen: { session, text } })),
        )
      : undefined;
  }

  #receive(keys: Key[]): void {
    for (const key of keys.flatMap((key) => this.#presses.of(key) ?? [])) {
      if (key.name === 'ctrl-l') this.#redraw();
      this.#change((state) => press(state, key));
      if (this.#state?.effect)
        this.#act(this.#state.effect, this.#state.run).catch((error) =>
          this.#change((state) => refused(state, messageOf(error))),
        );
    }
  }

  async #act(effect: Effect, run: Run): Promise<void> {
    const client = this.#client;
    if (effect.kind === 'answer') await client.call('answer', { target: effect.question, text: effect.text });
    else if (effect.kind === 'instruct')
      await client.call('runs_instruct', { run: run.id, task: effect.task, text: effect.text });
    else if (effect.kind === 'stop') return void (await client.call('runs_stop', { run: run.id }));
    else return this.#finish({ run, next: effect.kind });
    this.#change(sent);
  }
}

/** Resolves, with the terminal given back, once the run has ended or the person wants something else. */
export const showLive = (client: Client, id: string, look: Look, remark: string): Promise<Ending> =>
  new LiveView(client, id, look, remark).over;
