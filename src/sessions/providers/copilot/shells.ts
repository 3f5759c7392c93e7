// The commands that Copilot has left running in the background.
import type { LogEvent } from './events.ts';

/** By the tool call that started them. One that has an `id` has outlived that call. */
export type Shells = Record<string, { description: string; id?: string }>;

/** Only the note at the end of a tool's result, which is meant for the model, names the shell. */
const LEFT_RUNNING = /<command (?:started in .*background )?with shellId: ([^\s>]+)[^>]*>\s*$/;
const OVER = /<(?:shellId|command with id): (\S+) (?:completed|stopped)[^>]*>\s*$/;
const NOTE_CHARS = 500;

export function trackShells(shells: Shells, { type, data }: LogEvent): Shells {
  const { toolCallId: call = '', toolName, arguments: input, result, kind } = data;
  if (type === 'tool.execution_start' && toolName === 'bash')
    return { ...shells, [call]: { description: String(input?.description ?? '') } };
  if (type !== 'tool.execution_complete' && type !== 'system.notification') return shells;
  const note = result?.content?.slice(-NOTE_CHARS) ?? '';
  const over = kind?.shellId ?? OVER.exec(note)?.[1];
  const { [call]: finished, ...others } = shells;
  const left = Object.fromEntries(Object.entries(others).filter(([, { id }]) => !id || id !== over));
  const id = LEFT_RUNNING.exec(note)?.[1];
  return finished && id ? { ...left, [call]: { ...finished, id } } : left;
}
