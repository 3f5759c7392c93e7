// What is stored about a running opencode, and what its connection tells the state machine.
import type { Details, LaunchSpec, Usage } from '../../model.ts';
import type { Dialog } from '../provider.ts';

/** What a prompt runs with. A model is written `provider/id`, and opencode calls an effort a variant. */
export interface Choice {
  agent?: string;
  model?: string;
  variant?: string;
}

/** A message's place in its conversation: opencode orders by the time, then by the id. */
export interface Place {
  id: string;
  at: number;
}

export interface UserMessage extends Place {
  /**
   * `own`: from opencode, such as a background task's result. `upkeep`: part of a compaction that it began in a turn.
   * `empty`: its parts have yet to be stored.
   */
  kind: 'prompt' | 'compact' | 'own' | 'upkeep' | 'empty';
  text: string;
  choice: Choice;
}

/** One model response. */
export interface Reply extends Place {
  kind: 'reply';
  parentId: string;
  text: string;
  completedAt?: number;
  /** Set where opencode goes no further after it. */
  outcome?: 'completed' | 'failed' | 'interrupted';
  summary?: boolean;
}

export type Entry = UserMessage | Reply;

/** A conversation as it stands. Applying one twice, or skipping one, changes no result. */
export interface Reading {
  /** None on the home screen. */
  conversation?: string;
  busy: boolean;
  limit?: string;
  /** Oldest first, from before `seen` on. */
  entries: Entry[];
}

export type OpencodeEvent =
  | { type: 'disconnected' }
  /** Everything has been read afresh. `inherited` is the turn that an earlier daemon had set out to deliver. */
  | { type: 'connected'; inherited?: string }
  | { type: 'reading'; reading: Reading }
  | { type: 'dialog'; dialog?: Dialog }
  | { type: 'described'; details: Details; usage: Usage }
  | { type: 'error'; text: string }
  /** Stored before the pending turn's request goes out. A compaction has no id of ours. */
  | { type: 'posting'; messageId?: string }
  | { type: 'undelivered' };

export interface OpencodeState {
  port: number;
  spec: Pick<LaunchSpec, 'mode' | 'model' | 'effort'>;
  /** What a person's last prompt ran with, which then replaces the spec's. */
  choice?: Choice;
  /** `drawn`: it is on the screen, and the plugin has said nothing. */
  tui: 'starting' | 'drawn' | 'ready';
  connected: boolean;
  /** The conversation on the screen, and the one that was last read. */
  shown?: string;
  followed?: string;
  /** The newest message that has been counted as a turn, or as part of one. */
  seen: Place;
  /** The turn that is being delivered. */
  pending?: { turnId: string; compacts?: boolean };
  /** The id of the last message that we posted. */
  posted?: string;
  /** `stalled`: opencode is idle, and has not answered. */
  running?: { ours: boolean; compacts: boolean; stalled?: boolean; error?: string };
  dialog?: Dialog;
  limit?: string;
  /** What was awaited in vain. */
  late?: string;
}

export const isAfter = (place: Place, other: Place): boolean =>
  place.id !== other.id && (place.at === other.at ? place.id > other.id : place.at > other.at);

/** A turn is followed to its end, even if a person turns to another conversation meanwhile. */
export const conversationOf = ({ running, followed, shown }: OpencodeState): string | undefined =>
  running ? followed : shown;
