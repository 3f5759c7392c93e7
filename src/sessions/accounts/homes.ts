// An account's home: a login of its own, and links to the user's settings and conversations.
import { existsSync, lstatSync, readdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { makeFolder } from '../../base/files.ts';
import type { AccountSupport } from '../providers/provider.ts';

/** Run before each start, so that what the user has added since is there too. */
export function linkHome(home: string, usersHome: string, { shared, lasting }: AccountSupport<unknown>): void {
  makeFolder(home);
  for (const name of lasting) makeFolder(join(usersHome, name));
  for (const name of readdirSync(home)) {
    const path = join(home, name);
    if (shared.test(name) && !existsSync(path)) rmSync(path);
  }
  for (const name of readdirSync(usersHome).filter((each) => lasting.includes(each) || shared.test(each))) {
    const path = join(home, name);
    const present = lstatSync(path, { throwIfNoEntry: false });
    if (present?.isSymbolicLink()) continue;
    // The agent made its own while the user had none, or saved a file by renaming it over the link.
    if (present) renameSync(path, `${path}.replaced-${Date.now()}`);
    symlinkSync(join(usersHome, name), path);
  }
}

/**
 * Links are removed, never followed. Agents name a conversation by its path in this home, so those links stay. So does
 * what would have been the user's, such as a skill that was written here while the user had no folder for skills.
 */
export function emptyHome(home: string, { shared, lasting }: AccountSupport<unknown>): void {
  for (const entry of existsSync(home) ? readdirSync(home, { withFileTypes: true }) : []) {
    const name = entry.name.replace(/\.replaced-\d+$/, '');
    if (lasting.includes(name) || (shared.test(name) && !entry.isSymbolicLink())) continue;
    rmSync(join(home, entry.name), { recursive: true, force: true });
  }
}

/** What leads an agent to this home's login and to no other. Undefined takes a variable away. */
export const variablesFor = (
  home: string,
  { homeVariable, overriding }: AccountSupport<unknown>,
): Record<string, string | undefined> => ({
  ...Object.fromEntries(overriding.map((name) => [name, undefined])),
  [homeVariable]: home,
});
