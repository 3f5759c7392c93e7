import * as z from 'zod';
import type { Accounts } from '../sessions/accounts/accounts.ts';
import { asLogin, idOf, KINDS_WITH_ACCOUNTS, type Login, supportOf, USER } from '../sessions/accounts/roster.ts';
import {
  accountRowSchema,
  briefRowSchema,
  capacityOf,
  capacitySchema,
  usageRowOf,
  usageRowSchema,
} from '../sessions/accounts/rows.ts';
import { STRATEGIES, strategyNamed } from '../sessions/accounts/strategies.ts';
import { oneLine } from '../sessions/messages.ts';
import { forbidden } from '../sessions/rights.ts';
import type { Session } from '../sessions/session.ts';
import { flag, hexColor, sessionTarget } from './fields.ts';
import { type Call, defineTool, type Tool } from './tool.ts';

const [DEFAULT_PROVIDER = ''] = KINDS_WITH_ACCOUNTS;

const id = z.string().trim().min(1).describe("The account's id, the start of its id, or its nickname.");
const nickname = z.string().max(60).overwrite(oneLine).min(1);
const provider = z
  .string()
  .trim()
  .toLowerCase()
  .optional()
  .describe(`One of ${KINDS_WITH_ACCOUNTS.join(', ')}.`);

const signingIn = z.object({
  id: z.string(),
  nickname: z.string(),
  provider: z.string(),
  configHome: z.string().nullable(),
  sessionId: z.string().describe('The login session. It closes by itself once you have signed in.'),
  note: z.string(),
});

const usageRows = z.object({
  accounts: z
    .array(usageRowSchema.extend({ did: z.string().optional() }))
    .describe(
      '`{id, nickname, provider, used5h, reset5hAt, used7d, reset7dAt, limited, did?}` for each. Use is in percent, and null where it is not known.',
    ),
});

const isUser = (name: string): boolean => name.toLowerCase() === USER;

function kindsOf(given: string | undefined): string[] {
  if (given !== undefined) supportOf(given);
  return given ? [given] : KINDS_WITH_ACCOUNTS;
}

function loginsOf({ roster, meters }: Accounts, kinds: string[]): Login[] {
  for (const kind of kinds) meters.catchUp(kind);
  return kinds.flatMap((kind) => roster.logins(kind));
}

function signInReply({ accounts }: Call, login: Login, { id: sessionId }: Session): z.infer<typeof signingIn> {
  const note = `Sign in with: maestro attach ${sessionId.slice(0, 8)}`;
  return signingIn.parse({ ...accounts.upkeep.rowOf(login), sessionId, note });
}

async function refreshed({ accounts, caller }: Call, logins: Login[]): Promise<z.infer<typeof usageRows>> {
  const done = await Promise.all(logins.map((login) => accounts.upkeep.refresh(caller, login)));
  return { accounts: logins.map((login, index) => ({ ...usageRowOf(login, accounts.meters), did: done[index] })) };
}

const list = defineTool({
  name: 'accounts_list',
  toolset: 'accounts',
  summary: 'List the accounts, with their login and limit state.',
  effect: 'read',
  access: 'anyone',
  input: z.strictObject({ provider, full: flag('Add sessions, configHome and usageReportedAt.') }),
  output: z.object({
    accounts: z
      .array(accountRowSchema.partial().extend(briefRowSchema.shape))
      .describe(
        '`{id, nickname, provider, login, active, limited, resetsAt, color}` for each. `user` is listed for a provider that has accounts.',
      ),
  }),
  cli: { verb: 'accounts list', print: 'accounts' },
  run({ provider: kind, full }, { accounts }) {
    const kinds = kindsOf(kind).filter((each) => accounts.roster.has(each));
    const rows = loginsOf(accounts, kinds).map((login) => accounts.upkeep.rowOf(login));
    return { accounts: full ? rows : rows.map((row) => briefRowSchema.parse(row)) };
  },
});

const add = defineTool({
  name: 'accounts_add',
  toolset: 'accounts',
  summary: 'Add an account, and open a session in which you sign it in.',
  effect: 'write',
  access: 'owner',
  input: z.strictObject({
    nickname: nickname.optional(),
    provider: provider.describe(`${provider.description} Default ${DEFAULT_PROVIDER}.`),
  }),
  output: signingIn,
  cli: { verb: 'accounts add', examples: ['accounts add --nickname work --provider codex'] },
  async run({ nickname: name, provider: kind = DEFAULT_PROVIDER }, call) {
    const { account, session } = await call.accounts.upkeep.add(call.caller, kind, name);
    return signInReply(call, asLogin(account), session);
  },
});

const reauth = defineTool({
  name: 'accounts_reauth',
  toolset: 'accounts',
  summary: 'Open a session in which you sign an account in again, in the home that it has.',
  effect: 'write',
  access: 'owner',
  repeatable: true,
  input: z.strictObject({ id }),
  output: signingIn,
  cli: { verb: 'accounts reauth', positionals: ['id'] },
  async run(request, call) {
    const account = call.accounts.roster.find(request.id);
    return signInReply(call, asLogin(account), await call.accounts.upkeep.signIn(call.caller, account));
  },
});

const cancelLogin = defineTool({
  name: 'accounts_cancel_login',
  toolset: 'accounts',
  summary: 'Abandon a login session. An account that has never been signed in goes with it.',
  effect: 'destroy',
  access: 'owner',
  input: z.strictObject({ sessionId: sessionTarget }),
  output: z.object({ cancelled: z.boolean(), accountRemoved: z.boolean() }),
  cli: { verb: 'accounts cancel-login', positionals: ['sessionId'] },
  async run({ sessionId }, { accounts, tree, caller }) {
    const session = tree.resolve(sessionId, () => true);
    return { cancelled: true, accountRemoved: await accounts.upkeep.cancelSignIn(caller, session) };
  },
});

const remove = defineTool({
  name: 'accounts_remove',
  toolset: 'accounts',
  summary: 'Delete an account and its login. Its conversations and your settings stay.',
  effect: 'destroy',
  access: 'owner',
  input: z.strictObject({
    id,
    force: flag('Even if sessions use it, which are stopped. With migrate: even if work is under way.'),
    migrate: flag('Move its sessions, with their conversations, to the account that the strategy picks.'),
  }),
  output: z.object({
    removed: z.string(),
    sessions: z.array(z.string()).describe('The live and stashed sessions that used it.'),
    migratedTo: z.string().optional(),
  }),
  cli: { verb: 'accounts remove', positionals: ['id'], examples: ['accounts remove work --migrate'] },
  async run(request, { accounts, caller }) {
    const account = accounts.roster.find(request.id);
    const { sessions, successor } = await accounts.upkeep.remove(caller, account, request);
    return { removed: account.id, sessions: sessions.map((each) => each.id), migratedTo: successor && idOf(successor) };
  },
});

function amended({ accounts }: Call, name: string, changes: object): z.infer<typeof accountRowSchema> {
  const account = accounts.roster.find(name);
  accounts.roster.amend(account, changes);
  return accounts.upkeep.rowOf(asLogin(account));
}

const rename = defineTool({
  name: 'accounts_rename',
  toolset: 'accounts',
  summary: "Set an account's nickname.",
  effect: 'write',
  access: 'owner',
  input: z.strictObject({ id, nickname }),
  output: accountRowSchema,
  cli: { verb: 'accounts rename', positionals: ['id', 'nickname'] },
  run: (request, call) => amended(call, request.id, { nickname: request.nickname }),
});

const color = defineTool({
  name: 'accounts_color',
  toolset: 'accounts',
  summary: "Set an account's color.",
  effect: 'write',
  access: 'owner',
  repeatable: true,
  input: z.strictObject({
    id,
    hex: hexColor,
  }),
  output: accountRowSchema,
  cli: { verb: 'accounts color', positionals: ['id', 'hex'], examples: ['accounts color work "#3b82f6"'] },
  run: (request, call) => amended(call, request.id, { color: request.hex }),
});

const strategy = defineTool({
  name: 'accounts_strategy',
  toolset: 'accounts',
  summary: 'Set, or show, how a new agent gets its account.',
  effect: 'write',
  access: 'owner',
  repeatable: true,
  input: z.strictObject({
    strategy: z
      .string()
      .optional()
      .describe(`One of ${STRATEGIES.join(', ')}.`),
  }),
  output: z.object({ strategy: z.enum(STRATEGIES) }),
  cli: { verb: 'accounts strategy', positionals: ['strategy'], examples: ['accounts strategy mostAvailable5h'] },
  run(request, { accounts: { roster } }) {
    if (request.strategy !== undefined) {
      roster.data.strategy = strategyNamed(request.strategy);
      roster.save();
    }
    return { strategy: roster.data.strategy };
  },
});

const use = defineTool({
  name: 'accounts_use',
  toolset: 'accounts',
  summary: "Set a provider's active account: the one that new agents get under the strategy sequential.",
  effect: 'write',
  access: 'owner',
  repeatable: true,
  input: z.strictObject({
    id: id.describe(`${id.description} Or user.`),
    provider: provider.describe('With user: only for this one.'),
  }),
  output: z.object({ active: z.string(), note: z.string().optional() }),
  cli: { verb: 'accounts use', positionals: ['id'], examples: ['accounts use work', 'accounts use user'] },
  run(request, { accounts: { roster } }) {
    const logins = isUser(request.id)
      ? kindsOf(request.provider).map((kind) => ({ kind }))
      : [asLogin(roster.find(request.id))];
    for (const login of logins) roster.data.active[login.kind] = idOf(login);
    roster.save();
    const { strategy: name } = roster.data;
    const notes = [
      name !== 'sequential' && `The strategy is ${name}, so this only breaks ties. With sequential it decides.`,
      !logins.some((login) => roster.isSignedIn(login)) && 'It is passed over until it is signed in.',
    ];
    return { active: logins.map(idOf)[0] ?? USER, note: notes.filter(Boolean).join(' ') || undefined };
  },
});

const usage = defineTool({
  name: 'accounts_usage',
  toolset: 'accounts',
  summary: "Show how much of each account's 5 hours and 7 days is used, as its agents last reported.",
  effect: 'read',
  access: 'anyone',
  input: z.strictObject({ provider, refresh: flag('Owner only: do what accounts_refresh does first.') }),
  output: usageRows,
  cli: { verb: 'accounts usage', print: 'accounts' },
  run({ provider: kind, refresh }, call) {
    if (refresh && call.caller.role !== 'owner') throw forbidden('Only the owner may refresh accounts.');
    const logins = loginsOf(call.accounts, kindsOf(kind));
    return refresh
      ? refreshed(call, logins)
      : { accounts: logins.map((login) => usageRowOf(login, call.accounts.meters)) };
  },
});

const refresh = defineTool({
  name: 'accounts_refresh',
  toolset: 'accounts',
  summary: "Ask the agents' own commands for each account's login state and usage, and say what could be done.",
  effect: 'write',
  access: 'owner',
  repeatable: true,
  input: z.strictObject({ id: id.optional().describe(`${id.description} Or user. Default: all.`) }),
  output: usageRows,
  cli: { verb: 'accounts refresh', positionals: ['id'], print: 'accounts' },
  run({ id: name }, call) {
    const { accounts } = call;
    if (name && !isUser(name)) return refreshed(call, [asLogin(accounts.roster.find(name))]);
    const logins = loginsOf(accounts, KINDS_WITH_ACCOUNTS).filter(({ account }) => !name || !account);
    return refreshed(call, logins);
  },
});

const capacity = defineTool({
  name: 'accounts_capacity',
  toolset: 'accounts',
  summary: "Show whether each provider's accounts have room for more work.",
  effect: 'read',
  access: 'anyone',
  input: z.strictObject({ provider }),
  output: z.object({
    providers: z
      .array(capacitySchema)
      .describe(
        '`{provider, hasRoom, accounts, available, sessions, headroom5h, headroom7d, nextResetAt}` for each. ' +
          'Headroom is the most that one available account is known to have left, in percent, or null.',
      ),
  }),
  cli: { verb: 'accounts capacity', print: 'providers', examples: ['accounts capacity --provider claude'] },
  run({ provider: kind }, { accounts: { meters } }) {
    for (const each of kindsOf(kind)) meters.catchUp(each);
    return { providers: kindsOf(kind).map((each) => capacityOf(each, meters)) };
  },
});

export const ACCOUNT_TOOLS: Tool[] = [
  list,
  add,
  reauth,
  remove,
  rename,
  color,
  strategy,
  use,
  usage,
  refresh,
  capacity,
  cancelLogin,
];
