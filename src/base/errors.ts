// The errors that callers are meant to see: a stable code, what happened, and what to do next.

export type ErrorCode =
  | 'invalid_input'
  | 'unknown_tool'
  | 'not_found'
  | 'ambiguous_target'
  | 'forbidden'
  | 'limit_exceeded'
  | 'needs_approval'
  | 'busy'
  | 'work_at_risk'
  | 'conflict'
  | 'session_gone'
  | 'program_missing'
  | 'program_failed'
  | 'network_failed'
  | 'invalid_settings'
  | 'unreadable_state'
  | 'daemon_unavailable'
  | 'host_unavailable'
  | 'interrupted'
  | 'internal';

export class MaestroError extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The `code` of a failed system call, such as ENOENT. */
export const errnoOf = (error: unknown): unknown =>
  error instanceof Error && 'code' in error ? error.code : undefined;
