// The wire: the file in which Kimi Code records a conversation. It says when each turn starts, and how it ends.
import { appendFileSync, existsSync, readdirSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { jsonLine, parseJson, readLines } from '../../../base/lines.ts';
import type { Ending } from '../../model.ts';
import { ownQuestion } from '../dialogs.ts';
import type { Dialog, Fact } from '../provider.ts';

/** In Kimi Code's own words. */
export interface Modes {
  permission: string;
  plan: boolean;
}

/** How far the file has been read, and what it says is going on. */
export interface Wire {
  path: string;
  offset: number;
  inode?: number;
  /** Up to this time the file is history, of which only the modes count. */
  since: number;
  modes: Modes;
  /** `reply` is where the newest step with any text begins. `held` is set between the parts of an extended turn. */
  turn?: { reply?: { step?: string; at: number }; held?: boolean };
  compacting?: 'in a turn' | 'as a turn';
  /** Background work, by its id. */
  tasks: Record<string, { subagent: boolean; description: string }>;
  question?: Dialog;
  limit?: string;
}

/** Spares us parsing the bulk of the file, which is tools and their output. */
const WANTED =
  /^\{"type":"(turn\.|usage\.|interaction\.|full_compaction\.|permission\.set_mode|plan_mode\.|task\.|context\.append_loop_event".{0,80}"content\.part")/;

const textPart = z.object({ type: z.string(), text: z.string().default('') });

const recordSchema = z.object({
  type: z.string(),
  time: z.number().default(0),
  id: z.string().optional(),
  kind: z.string().optional(),
  mode: z.string().optional(),
  source: z.string().optional(),
  request: z.unknown().optional(),
  input: z.array(textPart).catch([]),
  origin: z.object({ kind: z.string(), trigger: z.unknown().optional() }).optional(),
  event: z.object({ stepUuid: z.string(), part: textPart }).optional(),
  usageScope: z.string().optional(),
  usage: z.record(z.string(), z.unknown()).optional(),
  reason: z.string().optional(),
  continuation: z.string().optional(),
  error: z.object({ name: z.string().optional(), message: z.string() }).optional().catch(undefined),
  replyModel: z.object({ model: z.string() }).optional(),
  info: z
    .object({
      taskId: z.string(),
      kind: z.string(),
      description: z.string().default(''),
      detached: z.boolean().optional(),
    })
    .optional(),
});

type WireRecord = z.infer<typeof recordSchema>;

const TOKEN_COUNTS = ['inputOther', 'inputCacheRead', 'inputCacheCreation', 'output'];

function* recordsOf(path: string, from: number): Generator<{ record?: WireRecord; start: number; end: number }> {
  for (const { text, start, end } of readLines(path, from))
    yield { record: WANTED.test(text) ? recordSchema.safeParse(parseJson(text)).data : undefined, start, end };
}

/** Read when it is due, which keeps it out of the stored state. */
function replyOf({ path, turn }: Wire): string {
  let text = '';
  for (const { record } of turn?.reply ? recordsOf(path, turn.reply.at) : []) {
    if (record?.type === 'turn.ended') break;
    if (record?.event?.part.type === 'text') text += record.event.part.text;
  }
  return text;
}

export function completed(wire: Wire): Ending {
  const background = Object.values(wire.tasks).map(({ description }) => description);
  return { outcome: 'completed', text: replyOf(wire), ...(background.length > 0 && { background }) };
}

export const hasSubagents = ({ tasks }: Wire): boolean => Object.values(tasks).some(({ subagent }) => subagent);

function applyModes(modes: Modes, { type, mode }: WireRecord): Modes {
  if (type === 'permission.set_mode' && mode) return { ...modes, permission: mode };
  return /^plan_mode\.(enter|exit|cancel)$/.test(type) ? { ...modes, plan: type === 'plan_mode.enter' } : modes;
}

type Applied = [changes: Partial<Wire>, ...facts: Fact[]];

function onTurnEnded(wire: Wire, { reason, error, continuation, replyModel }: WireRecord): Applied {
  if (!wire.turn) return [{}];
  const model: Fact[] = replyModel ? [{ type: 'details', details: { model: replyModel.model } }] : [];
  if (reason === 'completed' && (continuation === 'turn' || hasSubagents(wire)))
    return [{ turn: { ...wire.turn, held: true } }, ...model];
  const failure: Ending = { outcome: 'failed', text: error?.message ?? `The turn was ${reason}.` };
  const interrupted: Ending = { outcome: 'interrupted', text: '' };
  const ending = reason === 'completed' ? completed(wire) : reason === 'cancelled' ? interrupted : failure;
  const limit = error?.name === 'APIProviderQuotaExhaustedError' ? error.message : undefined;
  return [{ turn: undefined, limit }, ...model, { type: 'ended', ending, ...(limit && { limited: true }) }];
}

function onCompactionOver({ compacting }: Wire, done: boolean): Applied {
  const facts: Fact[] = done ? [{ type: 'compacted' }] : [];
  if (compacting === 'as a turn')
    facts.push({ type: 'ended', ending: { outcome: done ? 'completed' : 'interrupted', text: '' } });
  return [{ compacting: undefined }, ...facts];
}

function applyRecord(wire: Wire, record: WireRecord, start: number): Applied {
  const { turn, tasks } = wire;
  const { id, origin, event, info, usage } = record;
  switch (record.type) {
    case 'turn.prompt': {
      const asked = origin?.kind === 'user' || origin?.kind === 'plugin_command' || origin?.trigger === 'user-slash';
      const text = record.input.map((part) => part.text).join('');
      // A person's next message takes over from a turn that was only waiting for more.
      const before: Fact[] = asked && turn?.held ? [{ type: 'ended', ending: completed(wire) }] : [];
      const next = { turn: { reply: asked ? undefined : turn?.reply }, limit: undefined };
      return [next, ...before, { type: 'started', byItself: !asked }, { type: 'prompt', text }];
    }
    case 'context.append_loop_event':
      if (!turn || event?.part.type !== 'text' || !event.part.text || event.stepUuid === turn.reply?.step) return [{}];
      return [{ turn: { reply: { step: event.stepUuid, at: start } } }];
    case 'turn.ended':
      return onTurnEnded(wire, record);
    case 'usage.record': {
      const contextTokens = TOKEN_COUNTS.reduce((sum, name) => sum + Number(usage?.[name] ?? 0), 0);
      return record.usageScope === 'turn' ? [{}, { type: 'usage', usage: { contextTokens } }] : [{}];
    }
    case 'interaction.request':
      return [record.kind === 'question' ? { question: ownQuestion(record.request, id) } : {}];
    case 'interaction.resolved':
      return [id === wire.question?.ref ? { question: undefined } : {}];
    case 'full_compaction.begin':
      if (turn || record.source !== 'manual') return [{ compacting: 'in a turn' }];
      return [{ compacting: 'as a turn' }, { type: 'started' }];
    case 'full_compaction.complete':
    case 'full_compaction.cancel':
      return onCompactionOver(wire, record.type === 'full_compaction.complete');
    case 'task.started':
      if (!info || info.detached === false) return [{}];
      return [
        { tasks: { ...tasks, [info.taskId]: { subagent: info.kind === 'agent', description: info.description } } },
      ];
    case 'task.terminated': {
      const { [info?.taskId ?? '']: _over, ...others } = tasks;
      return [{ tasks: others }];
    }
    default:
      return [{}];
  }
}

/** Reads on from where `before` had got to. */
export function readWire(before: Wire): { wire: Wire; facts: Fact[] } {
  const file = statSync(before.path, { throwIfNoEntry: false });
  const facts: Fact[] = [];
  if (!file) return { wire: before, facts };
  // Kimi Code writes the file anew when it resumes one that is damaged or of an older format.
  const rewritten = before.inode !== undefined && before.inode !== file.ino;
  let wire = { ...before, inode: file.ino, ...(rewritten && { offset: 0, since: Date.now() }) };
  for (const { record, start, end } of recordsOf(wire.path, wire.offset)) {
    const [changed, ...news] = record && record.time > wire.since ? applyRecord(wire, record, start) : [{}];
    wire = { ...wire, ...changed, offset: end, modes: record ? applyModes(wire.modes, record) : wire.modes };
    facts.push(...news);
  }
  return { wire, facts };
}

export const wireAt = (path: string, since: number): Wire => ({
  path,
  offset: 0,
  since,
  modes: { permission: 'manual', plan: false },
  tasks: {},
});

/** The path in the user's own home. Conversations are filed by project, under a name that is Kimi Code's to choose. */
export function findWire(home: string, id: string): string | undefined {
  if (!/^[\w-]+$/.test(id)) return undefined;
  const sessions = join(home, 'sessions');
  const project = readdirSync(sessions).find((name) => existsSync(join(sessions, name, id)));
  return project && join(sessions, project, id, 'agents/main/wire.jsonl');
}

/**
 * A conversation comes back with the modes and the effort that it had, and Kimi Code has flags only to widen them. So the
 * change is recorded in the wire, as Kimi Code records a person's.
 */
export function prepareResume(path: string, modes?: Modes, thinkingEffort?: string): Wire {
  const { wire } = readWire(wireAt(path, Date.now()));
  const records = [
    modes && modes.permission !== wire.modes.permission && { type: 'permission.set_mode', mode: modes.permission },
    modes && wire.modes.plan && !modes.plan && { type: 'plan_mode.cancel' },
    thinkingEffort && { type: 'config.update', thinkingEffort },
  ].flatMap((record) => (record ? jsonLine({ ...record, agentId: 'main', time: wire.since }) : []));
  if (records.length > 0 && wire.offset > 0) {
    // A line that a crash cut short would swallow ours, and Kimi Code drops it too.
    truncateSync(path, wire.offset);
    appendFileSync(path, records.join(''));
  }
  return { ...wire, modes: modes ?? wire.modes };
}
