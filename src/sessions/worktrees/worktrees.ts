// The worktrees that maestro makes for sessions.
import { existsSync, realpathSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import * as z from 'zod';
import { MaestroError, messageOf } from '../../base/errors.ts';
import { Git } from '../../base/git.ts';
import type { Environment } from '../../base/home.ts';
import { DEFAULTS, KEYS, marksOf, type SettingKey, TABLE } from '../../base/settings/table.ts';
import { existingFolder, isInside, isInWorkspace, repositoryOf } from '../../base/workspaces.ts';
import { folderMaker } from '../../base/worktrees/included.ts';
import { requireCheckout, WorktreeKeeper } from '../../base/worktrees/keeper.ts';
import type { Merged } from '../../base/worktrees/merge.ts';
import { type Furnishing, type Included, someOf, type Worktree } from '../../base/worktrees/model.ts';
import { Lanes } from '../../base/worktrees/turn-taking.ts';
import type { Caller } from '../caller.ts';
import { loginEnvironment, sessionEnvironment } from '../environment.ts';
import type { CallKey } from '../model.ts';
import type { Parts } from '../parts.ts';
import type { Session } from '../session.ts';
import { MARK, markPrefixOf } from '../terminal/mark.ts';
import { contextsOf, type WorkContext } from './contexts.ts';
import { type Command, Permits } from './permits.ts';

export { type WorkContext, workContextSchema } from './contexts.ts';

export interface WorktreeRequest {
  /** The id that the session will have. */
  sessionId: string;
  /** A real path that the caller may use. */
  cwd: string;
  branch?: string;
  title?: string;
  key?: CallKey;
}

export interface Released {
  removed: string[];
  kept: { path: string; reason: string }[];
}

export const worktreeRowSchema = z.object({
  branch: z.string(),
  fromBranch: z.string().nullable(),
  sessions: z.array(z.string()).describe('The live and stashed sessions in it.'),
  wouldLose: z.array(z.string()),
  path: z.string(),
  missing: z.boolean().describe('Its folder is gone.'),
  projectRoot: z.string(),
});

const ofProject = (programs: string[]): Command[] => programs.map((text) => ({ text, fromProject: true }));

const namesOf = (sessions: Session[]): string => someOf(sessions.map(({ name }) => name));

export class Worktrees {
  /** Set by the engine, which is made later: names the run that still needs a worktree. */
  heldBy: (path: string) => string | undefined = () => undefined;
  readonly #parts: Parts;
  readonly #keeper: WorktreeKeeper;
  readonly #permits: Permits;
  /** Calls with one key, and restores of one path. */
  readonly #repeats = new Lanes();
  /** Sessions that are being restored, and so count as using their worktrees. */
  readonly #returning = new Set<Session[]>();
  readonly #environments = new WeakMap<Caller['environment'], Environment>();

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#keeper = new WorktreeKeeper(parts.home.stateDir);
    this.#permits = new Permits(parts);
  }

  /** Makes a worktree for `open` to start a session in. Should that fail, an untouched worktree goes again. */
  opening<Opened>(caller: Caller, request: WorktreeRequest, open: (cwd: string) => Promise<Opened>): Promise<Opened> {
    const { cwd, key } = request;
    const start = async (): Promise<Opened> => {
      // `open` finds the session of a repeated call by itself.
      if (key && this.#parts.tree.live.some(({ record }) => record.key?.name === key.name)) return open(cwd);
      this.assertUsable(cwd);
      const checkout = requireCheckout(cwd);
      const worktree = await this.#worktreeFor(caller, request);
      try {
        const opened = await open(await folderIn(worktree, relative(checkout, cwd)));
        if (key) this.#keeper.records.amend(worktree, { key: undefined });
        return opened;
      } catch (error) {
        return this.#keeper.abandon(worktree, await this.#environmentOf(caller), error);
      }
    };
    return key ? this.#repeats.run(key.name, start) : start();
  }

  /** What would be left behind, one sentence for each worktree of ours that only these sessions use. */
  async workAtRisk(caller: Caller, sessions: Session[]): Promise<string[]> {
    const left = this.#worktreesOf(sessions).filter((worktree) => !this.#objectionTo(worktree, sessions));
    const sentences = left.map(async (worktree) => {
      const losses = await this.#keeper.lossesOf(worktree, await this.#environmentOf(caller));
      return losses.length > 0 ? [`The worktree ${worktree.branch} (${worktree.path}) has ${losses.join('; ')}.`] : [];
    });
    return (await Promise.all(sentences)).flat();
  }

  /** Refuses a `discard` that does not name a worktree of these sessions, or that the caller may not give. */
  async assertDiscardable(caller: Caller, sessions: Session[], discard: string[]): Promise<void> {
    for (const name of discard) {
      const worktree = named(name, this.#worktreesOf(sessions), caller, 'of these sessions');
      const objection = this.#objectionTo(worktree, sessions);
      if (objection)
        throw new MaestroError('busy', `The worktree ${worktree.branch} cannot be discarded. ${objection}`);
      this.#permits.assertMayRemove(caller, worktree, true);
    }
  }

  /** After the sessions have been archived or deleted. There is no caller if that was put off until later. */
  async release(caller: Caller | undefined, sessions: Session[], discard: string[] = []): Promise<Released> {
    const released: Released = { removed: [], kept: [] };
    for (const worktree of this.#worktreesOf(sessions)) {
      const discarded = discard.some((name) => goesBy(worktree, name, caller));
      const reason = await this.#remove(caller, worktree, discarded).catch(messageOf);
      if (reason) released.kept.push({ path: worktree.path, reason });
      else released.removed.push(worktree.path);
    }
    return released;
  }

  /** The worktree of ours that the folder is in. */
  holding(folder: string): Worktree | undefined {
    return this.#keeper.records.holding(folder);
  }

  /** Removes the worktree that holds the folder, unless it is in use or holds work. Resolves with the reason if it stays. */
  async releaseAt(caller: Caller | undefined, folder: string): Promise<string | undefined> {
    const worktree = this.holding(folder);
    return worktree && this.#remove(caller, worktree, false).catch(messageOf);
  }

  /** Refuses a real path in a worktree that is being removed. Nothing may wait between this and storing the session. */
  assertUsable(cwd: string): void {
    if (this.#keeper.removalAt(cwd))
      throw new MaestroError('busy', `${cwd} is in a worktree that is being removed. Choose another folder.`);
  }

  /** Just before the sessions come back: makes their removed worktrees again. */
  async restore(caller: Caller, sessions: Session[]): Promise<void> {
    this.#returning.add(sessions);
    try {
      for (const session of sessions) await this.#restoreFor(caller, session);
    } finally {
      this.#returning.delete(sessions);
    }
  }

  /** Git that may write in a checkout, once the programs that the repository names are approved. */
  async gitIn(caller: Caller, checkout: string): Promise<Git> {
    const repository = repositoryOf(checkout) ?? checkout;
    return Git.writing(checkout, await this.#environmentOf(caller), (programs) =>
      this.#permits.assertMayRun(caller, repository, checkout, ofProject(programs)),
    );
  }

  /** The ignored files that were copied into the worktree that holds the folder. */
  includedIn(folder: string): Included {
    const worktree = this.holding(folder);
    return worktree ? this.#keeper.records.includedIn(worktree) : { patterns: '', stamps: [] };
  }

  assertSettingsApproved(caller: Caller, folder: string): void {
    this.#permits.assertMayRun(caller, repositoryOf(folder) ?? folder, folder, this.#settingsToApprove(folder));
  }

  /** By session id. */
  contextsOf(caller: Caller, sessions: Session[]): Promise<Map<string, WorkContext>> {
    return contextsOf(sessions, this.#keeper.records, () => this.#environmentOf(caller));
  }

  async merge(
    caller: Caller,
    session: Session,
    options: { into?: string; message?: string; force?: boolean },
  ): Promise<Merged> {
    const { records } = this.#keeper;
    const worktree = records.holding(session.record.spec.cwd) ?? records.holding(session.cwd);
    if (!worktree) {
      const problem = records.removedAt(session.record.spec.cwd)
        ? 'Its worktree has been removed.'
        : 'It is in no worktree of maestro\'s, as "open --worktree" makes.';
      throw new MaestroError('invalid_input', `Session ${session.name} has nothing to merge. ${problem}`);
    }
    this.#permits.assertMayMerge(caller, worktree, options.into);
    const busy = this.#usersOf(worktree).filter((user) => user !== caller.session && user.turns.hasOpen);
    if (busy.length > 0 && !options.force)
      throw new MaestroError('busy', `Work is under way in ${namesOf(busy)}. Wait for it, or merge with "force".`);
    const title = session.record.title ?? session.record.details.title;
    return this.#keeper.merge(worktree, {
      into: options.into,
      message: options.message ?? title ?? `Work on ${worktree.branch}`,
      env: await this.#environmentOf(caller),
      permit: (programs) => this.#permits.assertMayRun(caller, worktree.repository, worktree.path, ofProject(programs)),
    });
  }

  async list(caller: Caller): Promise<z.infer<typeof worktreeRowSchema>[]> {
    const rows = this.#visibleTo(caller).map(async (worktree) => ({
      branch: worktree.branch,
      fromBranch: worktree.origin.branch ?? null,
      sessions: this.#usersOf(worktree).flatMap((user) => (this.#parts.rights.canSee(caller, user) ? [user.id] : [])),
      wouldLose: await this.#keeper.lossesOf(worktree, await this.#environmentOf(caller)),
      path: worktree.path,
      missing: !existsSync(worktree.path),
      projectRoot: worktree.repository,
    }));
    return Promise.all(rows);
  }

  /** Resolves with its path. */
  async remove(caller: Caller, name: string, discard = false): Promise<string> {
    const worktree = named(name, this.#visibleTo(caller), caller, "of maestro's");
    const stays = `The worktree ${worktree.branch} stays.`;
    const objection = this.#objectionTo(worktree);
    if (objection) throw new MaestroError('busy', `${stays} ${objection} Archive that first.`);
    this.#permits.assertMayRemove(caller, worktree, discard);
    const reason = await this.#remove(caller, worktree, discard);
    if (!reason) return worktree.path;
    throw new MaestroError(
      'work_at_risk',
      `${stays} ${reason}${discard ? '' : ' Merge that, or lose it with "discard".'}`,
    );
  }

  /** Approves what the project asks to run as it stands now, and resolves with that. */
  async approve(caller: Caller, given = '.'): Promise<string[]> {
    const folder = existingFolder(resolve(caller.cwd, given));
    const commands = await this.#commandsIn(folder, await this.#environmentOf(caller));
    const asked = commands.filter(({ fromProject }) => fromProject);
    this.#permits.approve(repositoryOf(folder) ?? folder, asked);
    return asked.map(({ text }) => text);
  }

  async #restoreFor(caller: Caller, { id, record }: Session): Promise<void> {
    const { records } = this.#keeper;
    const folder = record.spec.cwd;
    await this.#keeper.removalAt(folder);
    const old = records.holding(folder) ?? records.removedAt(folder);
    if (!old) return;
    await this.#repeats.run(old.path, async () => {
      if (!existsSync(old.path)) {
        const from = existsSync(old.origin.checkout) ? old.origin.checkout : old.repository;
        await this.#keeper.restore(old, await this.#furnishing(caller, from, id));
      }
      await folderIn(old, relative(old.path, folder));
    });
  }

  async #worktreeFor(caller: Caller, { sessionId, cwd, branch, title, key }: WorktreeRequest): Promise<Worktree> {
    const call = key && `${key.name} ${key.digest}`;
    const earlier = call && this.#keeper.records.all.find((each) => each.key === call && existsSync(each.path));
    if (earlier) return earlier;
    const cutShort = call && this.#keeper.records.all.find(({ unready }) => unready === call);
    if (cutShort) await this.#remove(caller, cutShort, true);
    const madeBy = (caller.role === 'session' && caller.session?.id) || caller.role;
    this.#permits.assertMayMake(caller);
    const permitBranch = (existing: string): void => this.#permits.assertMayChange(caller, existing);
    const furnishing = await this.#furnishing(caller, cwd, sessionId);
    return this.#keeper.create({ ...furnishing, cwd, branch, title, madeBy, key: call, permitBranch });
  }

  #setUpIn(folder: string): Command[] {
    const settings = this.#parts.settings.inProject(folder);
    const text = settings.get('worktrees.setup').trim();
    return text ? [{ text, fromProject: settings.sourceOf('worktrees.setup') === 'project' }] : [];
  }

  /** What the project's files ask of runs. A value that changes nothing, or only narrows the mode, asks nothing. */
  #settingsToApprove(folder: string): Command[] {
    const settings = this.#parts.settings.inProject(folder);
    const asks = (key: SettingKey): boolean => {
      const value = settings.get(key);
      const isPlain = value === DEFAULTS[key] || value === (key === 'runs.git' ? 'git' : key.replace(/\.command$/, ''));
      return !isPlain && (key !== 'runs.mode' || value === 'full');
    };
    const keys = KEYS.filter((key) => marksOf(TABLE[key]).approval && settings.sourceOf(key) === 'project');
    return ofProject(keys.filter(asks).map((key) => `${key} = ${settings.get(key)}`));
  }

  async #commandsIn(folder: string, env: Environment): Promise<Command[]> {
    return [
      ...this.#setUpIn(folder),
      ...this.#settingsToApprove(folder),
      ...ofProject((await Git.reading(folder, env)).programs),
    ];
  }

  /** All commands are put to the owner at once, before anything is made. */
  async #furnishing(caller: Caller, folder: string, sessionId: string): Promise<Furnishing> {
    const { settings, home } = this.#parts;
    const setUp = this.#setUpIn(folder);
    const repository = repositoryOf(folder) ?? folder;
    return {
      env: sessionEnvironment(await caller.environment(), home),
      permit: (programs) => this.#permits.assertMayRun(caller, repository, folder, [...setUp, ...ofProject(programs)]),
      copyMegabytes: settings.get('worktrees.copyMegabytes'),
      setUp: setUp[0] && {
        command: setUp[0].text,
        seconds: settings.inProject(folder).get('worktrees.setupSeconds'),
        // What it leaves running is the session's, and not the opener's.
        variables: { [MARK]: markPrefixOf(home) + sessionId },
      },
    };
  }

  /** Remembered, since a client over HTTP has it read from a login shell. */
  async #environmentOf(caller: Caller | undefined): Promise<Environment> {
    const read = caller?.environment ?? loginEnvironment;
    const env = this.#environments.get(read) ?? (await read());
    this.#environments.set(read, env);
    return env;
  }

  async #remove(caller: Caller | undefined, worktree: Worktree, discard: boolean): Promise<string | undefined> {
    const objection = (): string | undefined => this.#objectionTo(worktree);
    if (objection()) return objection();
    // A caller that has archived itself has no environment left.
    const env = await this.#environmentOf(caller).catch(() => this.#environmentOf(undefined));
    return this.#keeper.remove(worktree, { env, discard, objection });
  }

  #worktreesOf(sessions: Session[]): Worktree[] {
    return [...new Set(sessions.flatMap(({ record }) => this.#keeper.records.holding(record.spec.cwd) ?? []))];
  }

  /** Those that started in it, and shells that have gone there. */
  #usersOf({ path }: Worktree): Session[] {
    const { live, stashed } = this.#parts.tree;
    const sessions = new Set([live, stashed, ...this.#returning].flat());
    return [...sessions].filter(({ record, cwd }) => isInside(record.spec.cwd, path) || isInside(cwd, path));
  }

  #objectionTo(worktree: Worktree, leaving: Session[] = []): string | undefined {
    const users = this.#usersOf(worktree).filter((user) => !leaving.some(({ id }) => id === user.id));
    const user = users.length > 0 ? namesOf(users) : this.heldBy(worktree.path);
    return user && `It is in use by ${user}.`;
  }

  #visibleTo(caller: Caller): Worktree[] {
    const home = caller.role === 'session' ? caller.session?.cwd : undefined;
    return this.#keeper.records.all.filter(
      (worktree) => !home || isInWorkspace(worktree.path, home) || this.#permits.isTheirs(caller, worktree),
    );
  }
}

/** The subfolder is made if git has nothing in it. */
async function folderIn({ path }: Worktree, subfolder: string): Promise<string> {
  const folder = join(path, subfolder);
  return (await folderMaker(path)(folder)) ? folder : path;
}

function goesBy({ branch, path }: Worktree, name: string, caller: Caller | undefined): boolean {
  const given = resolve(caller?.cwd ?? '/', name);
  return name === branch || given === path || (existsSync(given) && realpathSync(given) === path);
}

function named(name: string, worktrees: Worktree[], caller: Caller, whose: string): Worktree {
  const found = worktrees.filter((worktree) => goesBy(worktree, name, caller));
  if (found.length > 1) {
    const paths = someOf(found.map(({ path }) => path));
    throw new MaestroError('ambiguous_target', `"${name}" matches ${found.length} worktrees: ${paths}. Use a path.`);
  }
  if (found[0]) return found[0];
  const known =
    worktrees.length > 0 ? `There are: ${someOf(worktrees.map(({ branch }) => branch))}.` : 'There is none.';
  throw new MaestroError('not_found', `No worktree ${whose} has the branch or path "${name}". ${known}`);
}
