// A session's turns and its checkpoint, in one append-only file. A line holds the turns that changed together with the
// checkpoint that resulted, so after a crash the daemon reads on from exactly the signal where the turns stood.
import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { AppendLog } from '../base/append-log.ts';
import {
  callKeySchema,
  detailsSchema,
  type Ending,
  endingSchema,
  launchSpecSchema,
  messageSchema,
  ROLES,
  reportSchema,
  type TurnResult,
  usageSchema,
} from './model.ts';
import type { Fact } from './providers/provider.ts';

const FORMAT = 1;
/** A longer result stays in memory only while those who waited for it are likely to read it. */
const MAX_KEPT_CHARS = 16_384;
const LONG_RESULT_MS = 1000;

const turnSchema = z.object({
  id: z.string(),
  /** `sent`: typed, and the program has yet to confirm it. */
  state: z.enum(['queued', 'sent', 'running', 'ended']),
  origin: z.enum(['send', 'person', 'agent']),
  at: z.number(),
  /** Who sent it: a session's id, `owner`, `outside` or `maestro`; and with what role. */
  from: z.string().optional(),
  role: z.enum(ROLES).optional(),
  delivered: z.boolean(),
  key: callKeySchema.optional(),
  /** Stored only when it is new. */
  message: messageSchema.optional(),
  /** It goes before the turns that are not so marked. */
  first: z.boolean().optional(),
  /** It may join the running turn. */
  steer: z.boolean().optional(),
  /** A person's draft may be put aside for it. */
  stash: z.boolean().optional(),
  /** It was written for this agent, started by hand in a shell, and must never reach the shell itself. */
  guest: z.string().optional(),
  /** Nothing is typed: the agent is replaced. The message, or the result of `handoffTurn`, is for its successor. */
  swap: z
    .object({
      spec: launchSpecSchema,
      details: detailsSchema,
      previous: z.string().optional(),
      handoffTurn: z.string().optional(),
      now: z.boolean().optional(),
    })
    .optional(),
  compacted: z.boolean().optional(),
  report: reportSchema.optional(),
  /** Its ending is no result of the session's: it was staged, withdrawn, or a swap. */
  quiet: z.boolean().optional(),
  ending: endingSchema.optional(),
  /** The running turn that this one became part of, and whose result it shares. */
  joined: z.string().optional(),
});

export type Turn = z.infer<typeof turnSchema>;

export type NewTurn = Pick<Turn, 'message' | 'key' | 'from' | 'role' | 'first' | 'steer' | 'stash' | 'guest' | 'swap'>;

const checkpointSchema = z.object({
  /** Set while a process runs. `tracker` is its provider's state after the signal numbered `cursor`. */
  terminal: z
    .object({
      id: z.string(),
      cursor: z.int(),
      tracker: z.unknown(),
      /** The composer may hold an earlier message of ours. */
      leftover: z.boolean(),
      /** A person has typed since the composer was last known to be empty. */
      touched: z.boolean(),
    })
    .optional(),
  /** The terminal of the agent that a swap is replacing. The host keeps it, with its environment, until that is done. */
  outgoing: z.string().optional(),
  usage: usageSchema.optional(),
  /** The sessions that are still to be told of these turns' results. */
  watchers: z.array(z.object({ turnId: z.string(), sessionId: z.string() })).optional(),
  /** Set once the program has ended by itself. */
  exit: z.object({ exitCode: z.int(), screen: z.string() }).optional(),
  /** Whether nobody has read the newest result. */
  unread: z.boolean(),
});

export type Checkpoint = z.infer<typeof checkpointSchema>;

const entrySchema = z.object({ turns: z.array(turnSchema), checkpoint: checkpointSchema });

const DISCARDED: Ending = { outcome: 'dropped', text: 'The command before it was interrupted, and it was never read.' };

/** What a turn comes to, given what the program said of its end. */
function endingOf({ message, compacted, guest, report }: Turn, ending: Ending): Ending {
  if (ending.outcome !== 'completed') return { ...ending, report };
  if (!message?.compact || compacted || guest) return { ...ending, report, outcome: report?.outcome ?? 'completed' };
  return { outcome: 'failed', text: ending.text || 'The agent did not compact. Its conversation may be too short.' };
}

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

  /** When its newest turn was asked for. */
  get lastAt(): number | undefined {
    return ([...this.#open.values()].at(-1) ?? this.#latest)?.at;
  }

  /** Whether some of the file could not be read, so that the checkpoint may be out of date. */
  get damaged(): boolean {
    return this.#log.damaged;
  }

  /** The queued turns, in the order in which they will go. */
  get queue(): Turn[] {
    return this.inState('queued').sort((a, b) => Number(b.first ?? false) - Number(a.first ?? false));
  }

  inState(...states: Turn['state'][]): Turn[] {
    return [...this.#open.values()].filter(({ state }) => states.includes(state));
  }

  get(id: string): Turn | undefined {
    const known =
      this.#open.get(id) ?? (this.#latest?.id === id && this.#latest.ending ? this.#latest : this.#changed.get(id));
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
  enqueue(fields: NewTurn, watcher?: string): Turn {
    const turn: Turn = {
      id: randomUUID(),
      state: 'queued',
      origin: 'send',
      at: Date.now(),
      delivered: false,
      ...fields,
    };
    const { watchers: others } = this.checkpoint;
    const watchers = watcher ? [...(others ?? []), { turnId: turn.id, sessionId: watcher }] : others;
    this.#log.append({ turns: [...this.#changed.values(), turn], checkpoint: { ...this.checkpoint, watchers } }, true);
    this.checkpoint.watchers = watchers;
    this.#track(turn);
    return turn;
  }

  /** Every turn with its message and ending, oldest first. */
  history(): Turn[] {
    const turns = new Map<string, Turn>();
    for (const { entry } of this.#log.read()) {
      for (const turn of entry.turns) {
        const before = turns.get(turn.id);
        // It belongs where it was delivered, not where it was queued.
        if (before?.state === 'queued') turns.delete(turn.id);
        turns.set(turn.id, { ...before, ...turn });
      }
    }
    return [...turns.values()];
  }

  /** Changes a turn that is still open. */
  update(id: string, changes: Partial<Turn>): void {
    const before = this.#open.get(id);
    if (!before) return;
    const turn = { ...before, ...changes };
    this.#track(turn);
    this.#changed.set(id, { ...turn, key: undefined, message: changes.message ?? this.#changed.get(id)?.message });
  }

  markSent(id: string): void {
    if (!this.#open.get(id)?.message?.staged) this.update(id, { state: 'sent' });
    else this.endQuietly(id, { outcome: 'completed', text: '' }, true);
  }

  apply(fact: Fact): void {
    const [running] = this.inState('running');
    if (fact.type === 'started') this.#start(fact.byItself ?? false);
    else if (fact.type === 'compacted' && running) this.update(running.id, { compacted: true });
    else if (fact.type === 'prompt' && running && !running.message)
      this.update(running.id, { message: { text: fact.text } });
    else if (fact.type === 'usage') this.checkpoint.usage = { ...this.checkpoint.usage, ...fact.usage };
    else if (fact.type === 'ended') this.end(this.inState('running'), fact.ending, true);
    else if (fact.type === 'returned' && fact.discarded)
      this.update(fact.turnId, { state: 'ended', delivered: false, ending: DISCARDED });
    else if (fact.type === 'returned') {
      const rest = fact.rest === undefined ? {} : { message: { text: fact.rest } };
      this.update(fact.turnId, { state: 'queued', delivered: false, ...rest });
    }
  }

  /** With `together`, the later turns were input to the first and share its result. */
  end(turns: Turn[], ending: Ending, together = false): void {
    for (const [index, turn] of turns.entries()) {
      const end = together && index > 0 ? { joined: turns[0]?.id } : { ending: endingOf(turn, ending) };
      this.update(turn.id, { state: 'ended', ...end });
      this.checkpoint.unread = true;
    }
  }

  endQuietly(id: string, ending: Ending, delivered = false): void {
    this.update(id, { state: 'ended', ending, delivered, quiet: true });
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
    if (sent && !byItself) this.update(sent.id, { state: 'running', delivered: true });
    else if (this.inState('running').length === 0) {
      const origin = byItself ? 'agent' : 'person';
      const turn: Turn = { id: randomUUID(), state: 'running', origin, at: Date.now(), delivered: true };
      this.#track(turn);
      this.#changed.set(turn.id, turn);
    }
  }

  #track(turn: Turn): void {
    if (turn.key) this.#keys.set(turn.key.name, { id: turn.id, digest: turn.key.digest });
    if (turn.state !== 'ended') this.#open.set(turn.id, turn);
    else this.#open.delete(turn.id);
    if (turn.ending && !turn.quiet) this.#latest = { ...turn, message: undefined };
    if ((turn.ending?.text.length ?? 0) > MAX_KEPT_CHARS) this.#unloadLater(turn.id);
  }

  #unloadLater(id: string): void {
    setTimeout(() => {
      if (this.#latest?.id === id && this.#ended.has(id)) this.#latest = { ...this.#latest, ending: undefined };
    }, LONG_RESULT_MS).unref();
  }
}
