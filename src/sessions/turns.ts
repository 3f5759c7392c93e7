// A session's turns and its checkpoint, in one append-only file. A line holds the turns that changed together with the
// checkpoint that resulted, so after a crash the daemon reads on from exactly the signal where the turns stood.
import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { AppendLog } from '../base/append-log.ts';
import { type CallKey, callKeySchema, type Ending, endingSchema, type TurnResult } from './model.ts';
import type { Fact, Message } from './providers/provider.ts';

const FORMAT = 1;

const turnSchema = z.object({
  id: z.string(),
  /** `sent`: typed, and the program has yet to confirm it. */
  state: z.enum(['queued', 'sent', 'running', 'ended']),
  origin: z.enum(['send', 'person', 'agent']),
  delivered: z.boolean(),
  key: callKeySchema.optional(),
  /** Stored only when it is new. */
  message: z.object({ text: z.string(), command: z.boolean().optional() }).optional(),
  ending: endingSchema.optional(),
  /** The running turn that this one became part of, and whose result it shares. */
  joined: z.string().optional(),
});

export type Turn = z.infer<typeof turnSchema>;

const checkpointSchema = z.object({
  /** Set while a process runs. `tracker` is its provider's state after the signal numbered `cursor`. */
  terminal: z.object({ id: z.string(), cursor: z.int(), tracker: z.unknown(), leftover: z.boolean() }).optional(),
  /** Set once the program has ended by itself. */
  exit: z.object({ exitCode: z.int(), screen: z.string() }).optional(),
  /** Whether nobody has read the newest result. */
  unread: z.boolean(),
});

export type Checkpoint = z.infer<typeof checkpointSchema>;

const entrySchema = z.object({ turns: z.array(turnSchema), checkpoint: checkpointSchema });

export class Turns {
  checkpoint: Checkpoint = { unread: false };
  /** Oldest first. */
  readonly #open = new Map<string, Turn>();
  readonly #log: AppendLog<z.infer<typeof entrySchema>>;
  /** Where each ended turn lies in the file. */
  readonly #ended = new Map<string, number>();
  readonly #keys = new Map<string, { id: string; digest?: string }>();
  readonly #changed = new Map<string, Turn>();
  #latest: Turn | undefined;

  constructor(path: string) {
    this.#log = new AppendLog(path, FORMAT, entrySchema);
    for (const { entry, offset } of this.#log.read()) {
      this.checkpoint = entry.checkpoint;
      for (const turn of entry.turns) {
        this.#track({ ...this.#open.get(turn.id), ...turn });
        if (turn.state === 'ended') this.#ended.set(turn.id, offset);
      }
    }
  }

  get hasOpen(): boolean {
    return this.#open.size > 0;
  }

  /** The newest result, unless a turn is open: then it would be the answer to an earlier message. */
  get settled(): TurnResult | undefined {
    return this.#latest && !this.hasOpen ? this.resultOf(this.#latest.id) : undefined;
  }

  inState(...states: Turn['state'][]): Turn[] {
    return [...this.#open.values()].filter(({ state }) => states.includes(state));
  }

  get(id: string): Turn | undefined {
    const known = this.#open.get(id) ?? (this.#latest?.id === id ? this.#latest : this.#changed.get(id));
    const offset = this.#ended.get(id);
    if (known || offset === undefined) return known;
    const [line] = this.#log.read(offset);
    return line?.entry.turns.find((turn) => turn.id === id);
  }

  resultOf(id: string): TurnResult | undefined {
    const { ending, joined } = this.get(id) ?? {};
    return joined ? this.resultOf(joined) : ending && { turnId: id, ...ending };
  }

  byKey(name: string): { id: string; digest?: string } | undefined {
    return this.#keys.get(name);
  }

  /** On disk before it returns; if it throws, the turn does not exist. */
  enqueue(message: Message, key?: CallKey): Turn {
    const turn: Turn = { id: randomUUID(), state: 'queued', origin: 'send', delivered: false, key, message };
    this.#log.append({ turns: [...this.#changed.values(), turn], checkpoint: this.checkpoint }, true);
    this.#track(turn);
    return turn;
  }

  markSent(id: string): void {
    this.#change(id, { state: 'sent' });
  }

  apply(fact: Fact): void {
    if (fact.type === 'started') this.#start(fact.byItself ?? false);
    else if (fact.type === 'ended') this.end(this.inState('running'), fact.ending, true);
    else if (fact.type === 'returned') {
      const rest = fact.rest === undefined ? {} : { message: { text: fact.rest } };
      this.#change(fact.turnId, { state: 'queued', delivered: false, ...rest });
    }
  }

  /** With `together`, the later turns were input to the first and share its result. */
  end(turns: Turn[], ending: Ending, together = false): void {
    for (const [index, { id }] of turns.entries()) {
      this.#change(id, together && index > 0 ? { state: 'ended', joined: turns[0]?.id } : { state: 'ended', ending });
      this.checkpoint.unread = true;
    }
  }

  /** Writes the checkpoint and the turns that have changed, and returns those. */
  commit(): Turn[] {
    const turns = [...this.#changed.values()];
    const ended = turns.filter(({ state }) => state === 'ended');
    const offset = this.#log.append({ turns, checkpoint: this.checkpoint }, ended.length > 0);
    for (const { id } of ended) this.#ended.set(id, offset);
    this.#changed.clear();
    return turns;
  }

  close(): void {
    this.#log.close();
  }

  #start(byItself: boolean): void {
    const [sent] = this.inState('sent');
    if (sent && !byItself) this.#change(sent.id, { state: 'running', delivered: true });
    else if (this.inState('running').length === 0) {
      const turn: Turn = { id: randomUUID(), state: 'running', origin: byItself ? 'agent' : 'person', delivered: true };
      this.#track(turn);
      this.#changed.set(turn.id, turn);
    }
  }

  #change(id: string, changes: Partial<Turn>): void {
    const before = this.#open.get(id);
    if (!before) return;
    const turn = { ...before, ...changes };
    this.#track(turn);
    this.#changed.set(id, { ...turn, key: undefined, message: changes.message ?? this.#changed.get(id)?.message });
  }

  #track(turn: Turn): void {
    if (turn.key) this.#keys.set(turn.key.name, { id: turn.id, digest: turn.key.digest });
    if (turn.state !== 'ended') this.#open.set(turn.id, turn);
    else this.#open.delete(turn.id);
    if (turn.ending) this.#latest = { ...turn, message: undefined };
  }
}
