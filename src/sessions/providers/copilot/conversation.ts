// What the events of one conversation come to: its turns, its dialogs and its settings.
//
// No event says that Copilot has come to rest. A turn is over once the agentStop hooks have run without sending the
// model back to work, and neither a subagent nor autopilot will carry it on; or on an abort or an error.
import type { Ending } from '../../model.ts';
import type { Fact } from '../provider.ts';
import type { LogEvent } from './events.ts';
import { type Request, trackRequests } from './requests.ts';
import { type Shells, trackShells } from './shells.ts';

export interface Turn {
  /**
   * `announced`: by a hook, and the log has yet to show it. `handled`: a hook of the user's answers in the model's place.
   * `stepped`: between two calls of the model. `held`: the model has stopped, but something may wake it.
   */
  stage: 'announced' | 'handled' | 'running' | 'stepped' | 'held' | 'compacting';
  /** When it began. An ending from before then is an earlier turn's. */
  at: number;
  reply: string;
  /** Autopilot goes on until the model has said so. */
  taskComplete?: boolean;
}

/** Times are Copilot's own, in milliseconds. */
export interface Conversation {
  id: string;
  /** How far the log has been read. */
  offset: number;
  /** Events from before then are history, which tells nothing but the settings. */
  since: number;
  /** When the newest turn ended. */
  endedAt: number;
  turn?: Turn;
  /**
   * How the log has ended a turn that is still on the screen. Meanwhile Copilot ignores Enter if it is cancelling, and
   * may put a stashed draft back in front of a message.
   */
  settling?: Ending;
  requests: Request[];
  /** The ids of the subagents that are at work. */
  subagents: string[];
  shells: Shells;
  /** Whether the model has been prompted since `since`. */
  prompted?: boolean;
  title?: string;
  model?: string;
  /** `interactive`, `plan` or `autopilot`. */
  agentMode?: string;
  /** What approves tools, in Copilot's words. */
  policy?: string;
  limit?: string;
}

export const conversationFrom = (id: string, since: number): Conversation => ({
  id,
  offset: 0,
  since,
  endedAt: 0,
  requests: [],
  subagents: [],
  shells: {},
});

export const INTERRUPTED: Ending = { outcome: 'interrupted', text: '' };

const LIMITS = ['rate_limit', 'quota'];
const MAX_TITLE_CHARS = 80;

/** Moves a copy of a conversation on, and collects the facts. */
export class Progress {
  readonly conversation: Conversation;
  readonly facts: Fact[] = [];

  constructor(conversation: Conversation) {
    this.conversation = structuredClone(conversation);
  }

  /** Starts a turn, or goes on with the one that is open. */
  begin(stage: Turn['stage'], at: number, byItself = false): void {
    const { conversation } = this;
    conversation.turn = { at, reply: '', ...conversation.turn, stage };
    conversation.limit = undefined;
    this.settle();
    this.facts.push({ type: 'started', byItself });
  }

  end(ending: Ending, at: number): void {
    const { conversation } = this;
    if (!conversation.turn || at < conversation.turn.at) return;
    // A permission may be a subagent's that outlives the turn, and the log always says when it closes.
    conversation.requests = conversation.requests.filter(({ kind }) => kind === 'permission');
    conversation.turn = undefined;
    conversation.endedAt = at;
    conversation.settling = ending;
  }

  settle(): void {
    const { settling: ending } = this.conversation;
    if (ending) this.facts.push({ type: 'ended', ending });
    this.conversation.settling = undefined;
  }

  complete(at: number): void {
    const { turn, shells } = this.conversation;
    const background = Object.values(shells).flatMap(({ id, description }) => (id ? [description] : []));
    this.end({ outcome: 'completed', text: turn?.reply ?? '', ...(background.length > 0 && { background }) }, at);
  }

  apply(event: LogEvent): void {
    const { conversation } = this;
    if (!event.agentId) this.#noteSettings(event);
    if (event.timestamp < conversation.since) return;
    conversation.requests = trackRequests(conversation.requests, event);
    if (event.type === 'session.shutdown' && !event.agentId)
      Object.assign(conversation, { requests: [], subagents: [] });
    if (event.agentId) this.#onSubagent(event, event.agentId);
    else {
      conversation.shells = trackShells(conversation.shells, event);
      this.#onOpening(event);
      if (conversation.turn) this.#onTurn(event, conversation.turn);
    }
  }

  #noteSettings({ type, data }: LogEvent): void {
    const { conversation } = this;
    const { usage, postCompactionTokens } = data;
    if (type === 'session.mode_changed') conversation.agentMode = data.newMode;
    else if (type === 'session.permissions_changed')
      conversation.policy = data.allowAllPermissionMode ?? data.mode ?? '';
    else if (/^session\.(start|resume|model_change)$/.test(type))
      conversation.model = data.newModel ?? data.selectedModel ?? conversation.model;
    else if (type === 'user.message')
      conversation.title ||= data.content?.trim().split('\n', 1)[0]?.slice(0, MAX_TITLE_CHARS).toWellFormed();
    else if (type === 'session.usage_record' && usage?.interactionType === 'conversation-agent')
      this.facts.push({
        type: 'usage',
        usage: { contextTokens: usage.inputTokens, contextWindow: usage.maxPromptTokens },
      });
    else if (type === 'session.compaction_complete' && postCompactionTokens !== undefined)
      this.facts.push({ type: 'usage', usage: { contextTokens: postCompactionTokens } });
  }

  #onSubagent({ type, timestamp, data }: LogEvent, id: string): void {
    const { conversation } = this;
    const others = conversation.subagents.filter((each) => each !== id);
    if (type === 'subagent.started' || type === 'user.message') conversation.subagents = [...others, id];
    const stopped = type === 'hook.end' && data.hookType === 'agentStop' && data.output?.decision !== 'block';
    if (stopped || type === 'subagent.completed' || type === 'subagent.failed') conversation.subagents = others;
    // Stopping the subagents that a turn is waiting for logs no abort.
    if (data.cancelled && others.length === 0 && conversation.turn?.stage === 'held') this.end(INTERRUPTED, timestamp);
  }

  #onOpening({ type, timestamp, data }: LogEvent): void {
    const { conversation } = this;
    const { turn, endedAt } = conversation;
    if (type === 'hook.end' && data.hookType === 'userPromptSubmitted' && data.output?.handled)
      this.begin('handled', timestamp);
    else if (type === 'user.message') {
      conversation.prompted = true;
      this.begin(turn?.stage === 'handled' ? 'handled' : 'running', timestamp);
      this.facts.push({ type: 'prompt', text: data.content?.trim() ?? '' });
    } else if (type === 'assistant.turn_start') this.begin('running', timestamp, true);
    else if (type === 'session.compaction_start' && data.trigger === 'manual' && !turn && timestamp > endedAt)
      this.begin('compacting', timestamp);
  }

  #onTurn({ type, timestamp, data }: LogEvent, turn: Turn): void {
    const { conversation } = this;
    if (timestamp < turn.at) return;
    switch (type) {
      case 'assistant.message':
        turn.reply = data.content ?? '';
        if (turn.stage === 'handled') this.complete(timestamp);
        return;
      case 'session.task_complete':
        Object.assign(turn, { reply: data.summary || turn.reply, taskComplete: data.success !== false });
        return;
      case 'assistant.turn_end':
        turn.stage = 'stepped';
        return;
      case 'hook.start':
      case 'session.compaction_start':
        // Either may take minutes.
        if (turn.stage === 'stepped' && data.hookType !== 'notification') turn.stage = 'running';
        return;
      case 'hook.end': {
        if (data.hookType !== 'agentStop') return;
        const drivenOn =
          data.output?.decision === 'block' || (conversation.agentMode === 'autopilot' && !turn.taskComplete);
        if (drivenOn || conversation.subagents.length > 0) turn.stage = 'held';
        else this.complete(timestamp);
        return;
      }
      case 'session.compaction_complete':
        if (data.success) this.facts.push({ type: 'compacted' });
        if (turn.stage === 'compacting')
          this.end({ outcome: data.success ? 'completed' : 'failed', text: data.error ?? '' }, timestamp);
        return;
      case 'session.error':
        // An error of something else, such as an MCP server, does not stop a step that is under way.
        if (!data.originatingMessageId && (turn.stage === 'running' || turn.stage === 'held')) return;
        this.end({ outcome: 'failed', text: data.message ?? '' }, timestamp);
        if (LIMITS.includes(data.errorType ?? '')) conversation.limit = data.message;
        return;
      case 'abort':
      case 'session.shutdown':
        this.end(INTERRUPTED, timestamp);
    }
  }
}
