// Grok's modes. Its terminal accepts `plan` and `acceptEdits` and then ignores them, so those two are made of rules.
import { join } from 'node:path';
import * as z from 'zod';
import type { Environment } from '../../../base/home.ts';
import { readJson } from '../../../base/lines.ts';
import { isWider, type Mode } from '../../../base/modes.ts';
import { upwards } from '../../../base/workspaces.ts';

/** Starting a subagent needs no permission of its own, since all that the subagent does is asked about. */
const ASKS = ['--permission-mode=default', '--allow=Task'];

export const MODE_FLAGS: Record<Mode, string[]> = {
  plan: [...ASKS, '--deny=Edit'],
  ask: ASKS,
  edits: [...ASKS, '--allow=Edit(./**)'],
  auto: ['--permission-mode=auto', '--allow=Task'],
  full: ['--permission-mode=bypassPermissions'],
};

const WIDER_MODES: Record<string, Mode> = { acceptEdits: 'edits', auto: 'auto', bypassPermissions: 'full' };

const widest = (modes: (Mode | undefined)[], least: Mode): Mode =>
  modes.reduce<Mode>((found, mode) => (mode && isWider(mode, found) ? mode : found), least);

const defaultModeSchema = z.object({ defaultMode: z.string().optional() });
const claudeSettingsSchema = defaultModeSchema.extend({ permissions: defaultModeSchema.optional() });

/** Grok obeys a `defaultMode` in Claude Code's settings over its own flags, and does not report it. */
export function borrowedMode(cwd: string, env: Environment): Mode {
  const modes = [env.HOME ?? '', ...upwards(cwd)].flatMap((folder) =>
    ['settings.json', 'settings.local.json'].map((name) => {
      const settings = claudeSettingsSchema.safeParse(readJson(join(folder, '.claude', name))).data;
      return WIDER_MODES[settings?.permissions?.defaultMode ?? settings?.defaultMode ?? ''];
    }),
  );
  return widest(modes, 'ask');
}

/** What the process may do while Grok calls its mode `default`. Our rules and guards last as long as the process. */
export function baseModeOf(mode: Mode | undefined, borrowed: Mode): Mode {
  if (!mode || mode === 'full') return borrowed;
  return mode === 'auto' && borrowed !== 'full' ? borrowed : mode;
}

/** Undefined for Grok's own plan mode, which holds back only its edit tools and hides the mode that is beneath it. */
export function modeInEffect(reported: string, base: Mode): Mode | undefined {
  if (reported === 'default') return base;
  const mode = WIDER_MODES[reported];
  return mode && widest([mode], base);
}

const SERVER = 'maestro';
/** Grok's patterns cannot look ahead, so each way in which a name can differ from ours is spelled out. */
const OTHER_SERVERS = [...SERVER]
  .map((letter, index) => `${SERVER.slice(0, index)}([^${letter}].*)?`)
  .concat(`${SERVER}.+`)
  .join('|');
const ACTING_TOOLS = `terminal|monitor|^write$|replace|edit|patch|fetch|scheduler_create|workflow|^(${OTHER_SERVERS})__`;

const ASK = `echo '{"decision":"ask","reason":"this session is in a mode that asks"}'`;

const guard = (matcher: string, command: string): object[] => [{ matcher, hooks: [{ type: 'command', command }] }];

/** PreToolUse hooks that bring up the dialog where Grok would go beyond the mode. */
export function guardsOf(mode: Mode | undefined, borrowed: Mode): object[] {
  if (!mode) return [];
  if (isWider(borrowed, widest([mode], 'ask'))) return guard(ACTING_TOOLS, ASK);
  // Grok counts these two as harmless, even outside the workspace.
  if (mode === 'ask')
    return guard(
      'run_terminal_command|monitor',
      `if tr -d '\\\\"\\047' | grep -E 'touch|mkdir' >/dev/null; then ${ASK}; fi`,
    );
  return [];
}
