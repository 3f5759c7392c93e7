// What the daemon and a viewer of a live terminal agree on: the frames of the stream, and the keys after the prefix.

export interface Size {
  columns: number;
  rows: number;
}

/** Bounds the memory of a screen. */
export const MAX_SIZE: Size = { columns: 1000, rows: 500 };

/** The JSON in the message of each progress notification of `attach_stream`. */
export interface Frame {
  /** For the viewer's terminal. It never ends inside an escape sequence. */
  output?: string;
  /** The output rebuilds the whole terminal, whatever state that was in. */
  snapshot?: boolean;
  /** The output is a notice. The next output lifts it, and this does so for a viewer that leaves before then. */
  undo?: string;
  /** Comes first, and again when it changes. */
  about?: About;
  /** To be handed back once the frame has been dealt with. A viewer that falls behind with these misses output. */
  receipt?: number;
}

export interface About {
  id: string;
  title: string;
  /** How many messages wait behind a person's draft. */
  parked: number;
  /** For a viewer that follows a window: the session that the window has in focus. */
  focus?: string;
  /** The setting `attach.prefix`. */
  prefix: string;
}

/** What the key after the prefix does. A command with no key is given by the prefix itself. */
export const VIEWER_COMMANDS = [
  { name: 'detach', key: 'd', brief: 'detach', meaning: 'Detach. The session runs on.' },
  { name: 'next', key: 'n', brief: 'next', meaning: 'Go to the next running session.' },
  { name: 'previous', key: 'p', brief: 'previous', meaning: 'Go to the previous one.' },
  { name: 'choose', key: 'l', brief: 'list', meaning: 'Choose a session from a list.' },
  { name: 'flush', key: 's', brief: 'send parked', meaning: 'Send the parked messages now, and keep your draft.' },
  { name: 'help', key: '?', brief: 'help', meaning: 'Show these keys.' },
  { name: 'prefix', key: undefined, brief: undefined, meaning: 'Type the prefix itself.' },
] as const;

export type ViewerCommand = (typeof VIEWER_COMMANDS)[number]['name'];
