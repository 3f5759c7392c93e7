// The values that only the daemon knows, by the field that takes them.
import type { Reply, ToolCard } from '../../base/client/contract.ts';
import { findHome } from '../../base/home.ts';
import { callIfRunning } from '../calls.ts';
import { shortId } from '../values.ts';

export interface Candidate {
  word: string;
  about?: string;
}

export interface Lister {
  tool: string;
  input?: Reply;
  /** The list in the tool's reply. */
  rows: string;
  /** The field of a row that is offered, or what makes the candidates of them all. */
  offer: string | ((rows: Reply[], typed: string) => Candidate[]);
}

/** The user's prompt is frozen meanwhile. */
const DAEMON_LIMIT_MS = 2000;
const MAX_SESSIONS = 500;

/** A title where it names the session and can be typed, else the id. Ids also match once one has been started. */
function titlesOrIds(rows: Reply[], typed: string): Candidate[] {
  const sessions = rows as { id: string; title: string; kind: string; status: string }[];
  return sessions.map(({ id, title, kind, status }) => {
    const isShared = sessions.some((other) => other.id !== id && other.title.toLowerCase() === title.toLowerCase());
    return isShared || /^[-~]|\p{Cc}/u.test(title) || !title.startsWith(typed)
      ? { word: shortId(id), about: `${title} (${kind}, ${status})` }
      : { word: title, about: `${shortId(id)} (${kind}, ${status})` };
  });
}

const sessions = (shelf?: Reply): Lister => ({
  tool: 'list',
  input: { limit: MAX_SESSIONS, ...shelf },
  rows: 'sessions',
  offer: titlesOrIds,
});

/** A field's name counts in every verb, and `noun.field` in that noun's verbs, where it comes first. */
const LISTERS: [fields: string[], Lister][] = [
  [['target', 'targets', 'parent', 'childOf', 'session', 'sessionId'], sessions()],
  [['unarchive.target'], sessions({ archived: true })],
  [['unstash.target'], sessions({ stashed: true })],
  [['reopen.target'], sessions({ closed: true })],
  [['settings.key', 'config.key'], { tool: 'settings_show', rows: 'settings', offer: 'key' }],
  [['account', 'accounts.id'], { tool: 'accounts_list', rows: 'accounts', offer: 'nickname' }],
  [['window', 'toWindow'], { tool: 'windows', rows: 'windows', offer: 'windowId' }],
  [['worktrees.worktree', 'discard'], { tool: 'worktrees_list', rows: 'worktrees', offer: 'branch' }],
  [['automation'], { tool: 'automations_list', rows: 'automations', offer: 'name' }],
  [['template'], { tool: 'automations_templates', rows: 'templates', offer: 'id' }],
  [['skill'], { tool: 'skills_list', rows: 'skills', offer: 'name' }],
  [['prompts.prompt'], { tool: 'prompts_list', rows: 'prompts', offer: 'name' }],
  [['run'], { tool: 'runs_list', rows: 'runs', offer: 'id' }],
];

export function listerOf({ verb }: ToolCard, field: string): Lister | undefined {
  const named = (name: string): Lister | undefined => LISTERS.find(([fields]) => fields.includes(name))?.[1];
  return named(`${verb.split(' ')[0]}.${field}`) ?? named(field);
}

/** None if no daemon runs, or it refuses. */
export async function listed({ tool, input = {}, rows, offer }: Lister, typed: string): Promise<Candidate[]> {
  const reply = await callIfRunning(findHome(), tool, input, DAEMON_LIMIT_MS).catch(() => undefined);
  const found = (reply?.[rows] ?? []) as Reply[];
  if (typeof offer !== 'string') return offer(found, typed);
  const words = new Set(found.map((row) => String(row[offer] ?? '')));
  // The answer has a line for each word.
  return [...words].filter((word) => /^\P{Cc}+$/u.test(word)).map((word) => ({ word }));
}
