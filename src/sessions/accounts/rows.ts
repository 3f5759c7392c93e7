// Accounts as callers see them.
import * as z from 'zod';
import type { Meters } from './meters.ts';
import { idOf, type Login, nameOf, type Roster, USER } from './roster.ts';

const nameSchema = z.object({ id: z.string(), nickname: z.string(), provider: z.string() });

export const usageRowSchema = nameSchema.extend({
  used5h: z.number().nullable(),
  reset5hAt: z.number().nullable(),
  used7d: z.number().nullable(),
  reset7dAt: z.number().nullable(),
  limited: z.boolean(),
});

export const briefRowSchema = nameSchema.extend({
  login: z.enum(['signed-in', 'signed-out', 'signing-in', 'unknown']),
  active: z.boolean(),
  limited: z.boolean(),
  resetsAt: z.number().nullable(),
  color: z.string().nullable(),
});

export const accountRowSchema = briefRowSchema.extend({
  sessions: z.int(),
  configHome: z.string().nullable(),
  usageReportedAt: z.number().nullable(),
});

export type AccountRow = z.infer<typeof accountRowSchema>;

export const capacitySchema = z.object({
  provider: z.string(),
  hasRoom: z.boolean(),
  accounts: z.int(),
  available: z.int(),
  sessions: z.int(),
  headroom5h: z.number().nullable(),
  headroom7d: z.number().nullable(),
  nextResetAt: z.number().nullable(),
});

const named = (login: Login): Pick<AccountRow, 'id' | 'nickname' | 'provider'> => ({
  id: idOf(login),
  nickname: nameOf(login),
  provider: login.kind,
});

export function usageRowOf(login: Login, meters: Meters): z.infer<typeof usageRowSchema> {
  const { fiveHour, sevenDay, limited } = meters.read(login);
  return {
    ...named(login),
    used5h: fiveHour?.usedPercent ?? null,
    reset5hAt: fiveHour?.resetsAt ?? null,
    used7d: sevenDay?.usedPercent ?? null,
    reset7dAt: sevenDay?.resetsAt ?? null,
    limited,
  };
}

export function accountRowOf(login: Login, roster: Roster, meters: Meters, signingIn: boolean): AccountRow {
  const { kind, account } = login;
  const { limited, resetsAt, reportedAt } = meters.read(login);
  const signedIn = account ? roster.isSignedIn(login) : roster.standingOf(login).signedIn;
  return {
    ...named(login),
    login: signingIn ? 'signing-in' : signedIn === undefined ? 'unknown' : signedIn ? 'signed-in' : 'signed-out',
    active: (roster.data.active[kind] ?? USER) === idOf(login),
    limited,
    resetsAt,
    color: account?.color ?? null,
    sessions: meters.sessionsOn(login).length,
    configHome: account ? roster.homeOf(account) : null,
    usageReportedAt: reportedAt,
  };
}

export function capacityOf(kind: string, meters: Meters): z.infer<typeof capacitySchema> {
  const all = meters.candidates(kind);
  const open = all.filter(({ limited }) => !limited);
  const resets = all.flatMap(({ resetsAt }) => resetsAt ?? []);
  const headroom = (window: 'fiveHour' | 'sevenDay'): number | null => {
    const known = open.flatMap((login) => login[window] ?? []);
    if (known.length > 0) return Math.round(100 - Math.min(...known));
    return all.length > 0 && open.length === 0 ? 0 : null;
  };
  return {
    provider: kind,
    hasRoom: open.length > 0,
    accounts: all.length,
    available: open.length,
    sessions: all.reduce((sum, { sessions }) => sum + sessions, 0),
    headroom5h: headroom('fiveHour'),
    headroom7d: headroom('sevenDay'),
    nextResetAt: resets.length > 0 ? Math.min(...resets) : null,
  };
}
