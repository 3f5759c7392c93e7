// A skill instructs every agent, the widest too, so only the owner may change one unasked.
import { createHash } from 'node:crypto';
import type { Caller } from '../sessions/caller.ts';
import { oneLine } from '../sessions/messages.ts';
import { demandExactly } from '../sessions/rights.ts';
import { digestOf } from './contents.ts';
import type { Step } from './installer.ts';

const MAX_STEPS_SHOWN = 10;
const MAX_FILES_SHOWN = 8;
const MAX_LINE_CHARS = 500;

function inWords({ name, to, before, paths, edited }: Step): string {
  const edits = edited ? ' It has been edited.' : '';
  if (!to) return `Remove "${name}" from ${before?.folder}.${edits}`;
  const where = `for ${to.agents?.join(', ') ?? 'all agents'} in ${paths[0]}`;
  if (to.amends) return `Change "${name}", ${where}.${edits}`;
  const shown = to.files.slice(0, MAX_FILES_SHOWN).map(({ path }) => path);
  const more = to.files.length > shown.length ? ` and ${to.files.length - shown.length} more` : '';
  const from = to.origin ? ` from ${to.origin.source}` : '';
  return `${before ? 'Replace' : 'Install'} "${name}"${from}, ${where}.${edits} Its files: ${shown.join(', ')}${more}.`;
}

/** A source may change before the call is repeated, so the right that is asked for names the very files and paths. */
export function demandApproval(caller: Caller, steps: Step[]): void {
  if (caller.role === 'owner' || steps.length === 0) return;
  const effect = steps.map(({ name, to, paths, before }) => [name, to && digestOf(to.files), paths, before?.folder]);
  const right = `make this very change to skills (${createHash('sha256').update(JSON.stringify(effect)).digest('hex').slice(0, 32)})`;
  const lines = steps.slice(0, MAX_STEPS_SHOWN).map((step) => oneLine(inWords(step)).slice(0, MAX_LINE_CHARS));
  const others = steps.slice(MAX_STEPS_SHOWN).map(({ name }) => name);
  if (others.length > 0) lines.push(`Likewise ${others.length} more: ${others.join(', ').slice(0, MAX_LINE_CHARS)}.`);
  demandExactly(caller, right, `Changing skills needs the owner's approval.\n${lines.join('\n')}`);
}
