// Reads what somebody has written as the answer to a question.
import { MaestroError } from '../base/errors.ts';
import type { Question } from './model.ts';
import type { DialogPart } from './providers/provider.ts';

export type Decision = 'allow' | 'always' | 'deny';

const DECISIONS: [RegExp, Decision][] = [
  [/^(allow|once|yes|y)$/i, 'allow'],
  [/^always$/i, 'always'],
  [/^(deny|no|n)$/i, 'deny'],
];

/** Only a refusal may give a reason: an agent would never see the conditions on an approval. */
export function decisionOf(text: string, { kind, options = [] }: Question): { decision: Decision; reason?: string } {
  const [, word = '', reason] = /^(\w+)[\s:,.!]*(.+)?$/s.exec(text) ?? [];
  const decision = DECISIONS.find(([pattern]) => pattern.test(word))?.[1];
  if (decision && options.includes(decision) && (decision === 'deny' || !reason)) return { decision, reason };
  throw new MaestroError(
    'invalid_input',
    `The answers to this ${kind} are: ${options.join(', ')}. "deny" may be followed by a reason.`,
  );
}

/** An option, by its words in any letter case or by its number; else the text itself. */
export function replyOf(text: string, options: string[] = []): string {
  const named = options.includes(text) ? text : options.find((option) => option.toLowerCase() === text.toLowerCase());
  // Where the options are numbers themselves, a number can only mean itself.
  const numbered =
    /^\d+$/.test(text) && !options.some((option) => /^\d/.test(option)) ? options[Number(text) - 1] : undefined;
  return named ?? numbered ?? text;
}

export function repliesOf(text: string, parts: DialogPart[]): string[] {
  const lines = parts.length === 1 ? [text] : text.split('\n').filter((line) => line.trim());
  if (lines.length === parts.length)
    return parts.map(({ options }, index) => replyOf(lines[index]?.trim() ?? '', options));
  throw new MaestroError(
    'invalid_input',
    `The question has ${parts.length} parts, and the answer has ${lines.length}. Give one line for each part.`,
  );
}
