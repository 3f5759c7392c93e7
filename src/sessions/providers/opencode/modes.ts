// Modes as opencode's permission rules. By default it allows nearly everything, and the last rule that matches wins.
import { isWider, type Mode } from '../../../base/modes.ts';

export interface Rule {
  permission: string;
  pattern: string;
  action: 'allow' | 'ask' | 'deny';
}

type Rules = Record<string, Rule['action'] | Record<string, Rule['action']>>;

/**
 * A key that the user's settings have too would keep its place among theirs. With two stars it means the same, and
 * comes last.
 */
const OURS = '**';

/** `*_` stands for the tools of MCP servers, and for `external_directory`. */
const ASKS: Rules = { 'bash**': 'ask', 'web**': 'ask', 'task**': 'ask', '*_**': 'ask' };
const READS: Rules = { 'edit**': 'deny', ...ASKS };
/** Editing these would let it run commands. */
const EDITS: Rules = { 'edit**': { '*opencode.json*': 'ask', '*.opencode/*': 'ask', '*.git/*': 'ask' }, ...ASKS };

export const MODE_SETTINGS: Record<Mode, { agent: string; rules?: Rules; flags?: string[] }> = {
  plan: { agent: 'plan', rules: READS },
  ask: { agent: 'build', rules: { 'edit**': 'ask', ...ASKS } },
  edits: { agent: 'build', rules: EDITS },
  auto: { agent: 'build', rules: EDITS },
  full: { agent: 'build', flags: ['--auto'] },
};

/** An agent's own rules follow the general ones, so the built-in agents are given ours again. */
export function permissionSettings(mode: Mode | undefined): object {
  const rules = mode && MODE_SETTINGS[mode].rules;
  const withTools = (some?: Rules): object => ({ permission: { ...some, 'maestro_**': 'allow' } });
  const [writer, reader] = [withTools(rules), withTools(rules && READS)];
  return { ...writer, agent: { build: writer, general: writer, plan: reader, explore: reader } };
}

/** As opencode does it: a final " *" also matches nothing. */
function matches(text: string, wildcard: string): boolean {
  const source = wildcard
    .replace(/[.+^${}()|[\]\\]/g, '\\$&')
    .replace(/\*+/g, '.*')
    .replaceAll('?', '.')
    .replace(/ \.\*$/, '( .*)?');
  return new RegExp(`^${source}$`, 's').test(text);
}

const isOurs = ({ permission }: Rule): boolean => permission.endsWith(OURS);

const ruleFor = (rules: Rule[], permission: string, pattern = '*'): Rule | undefined =>
  rules.findLast((rule) => matches(permission, rule.permission) && matches(pattern, rule.pattern));

/** The mode that an agent's rules come to, where `given` is the one that it was launched in. */
export function modeOf(rules: Rule[], given: Mode | undefined): Mode {
  if (given === 'full' || ruleFor(rules, 'bash')?.action === 'allow') return 'full';
  const found = ({ allow: 'edits', ask: 'ask', deny: 'plan' } as const)[ruleFor(rules, 'edit')?.action ?? 'ask'];
  return given && !isWider(found, given) && found !== 'plan' ? given : found;
}

/** Whether a subagent has no rule of its own that gets round ours. opencode itself adds one for its output folder. */
const isBound = (rules: Rule[]): boolean =>
  rules
    .slice(rules.findLastIndex(isOurs) + 1)
    .every(
      ({ action, permission, pattern }) =>
        action !== 'allow' || (permission === 'external_directory' && pattern.includes('/tool-output/')),
    );

/**
 * Our rules hide the user's, and can make no exceptions. So this settles the requests that need nobody: those that the
 * user's own rules deny, and those that the mode is not meant to ask about.
 */
export function verdictOn(
  { permission, patterns }: { permission: string; patterns: string[] },
  mode: Mode | undefined,
  rules: Rule[],
  rulesOf: (agent: string) => Rule[] | undefined,
): 'allow' | 'deny' | undefined {
  if (!mode || !MODE_SETTINGS[mode].rules || patterns.length === 0) return undefined;
  const users = rules.filter((rule) => !isOurs(rule));
  if (patterns.some((pattern) => ruleFor(users, permission, pattern)?.action === 'deny')) return 'deny';
  const isHarmless = (pattern: string): boolean => {
    const own = ruleFor(users, permission, pattern);
    if (permission === 'external_directory') return own?.action === 'allow' && own.pattern !== '*';
    if (permission === 'edit')
      return isWider(mode, 'ask') && own?.pattern === '*' && own === ruleFor(rules, permission, pattern);
    const subagent = permission === 'task' ? rulesOf(pattern) : undefined;
    return subagent !== undefined && own?.action === 'allow' && isBound(subagent);
  };
  return patterns.every(isHarmless) ? 'allow' : undefined;
}
