// Who may have maestro run a command, change a branch or throw work away.
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import * as z from 'zod';
import { MaestroError } from '../../base/errors.ts';
import { isWider, type Mode } from '../../base/modes.ts';
import { shellQuote } from '../../base/programs.ts';
import { openStore, type Store } from '../../base/store.ts';
import type { Worktree } from '../../base/worktrees/model.ts';
import type { Caller } from '../caller.ts';
import type { Parts } from '../parts.ts';
import { BeyondRights, demand } from '../rights.ts';

const FORMAT = 1;
/** The digests follow, so that an approval holds for the very commands that the owner was shown. */
const RUN = 'run the worktree commands ';

export interface Command {
  text: string;
  /** It is in the project's files, not in the user's own settings. */
  fromProject: boolean;
}

const digestOf = (repository: string, text: string): string =>
  createHash('sha256').update(`${repository}\0${text}`).digest('hex').slice(0, 20);

const digestsIn = (right: string): string[] => (right.startsWith(RUN) ? right.slice(RUN.length).split(' ') : []);

/** Quoted, so that no control character can hide a part. */
const shown = (commands: Command[]): string => commands.map(({ text }) => JSON.stringify(text)).join(', ');

export class Permits {
  readonly #parts: Parts;
  readonly #approved: Store<string[]>;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#approved = openStore(join(parts.home.stateDir, 'worktree-approvals.json'), FORMAT, z.array(z.string()), []);
    parts.questions.closed.add(({ request, closed }) => {
      if (request && /^(allow|always)\b/.test(closed?.answer ?? '')) this.#remember(digestsIn(request.right));
    });
  }

  approve(repository: string, commands: Command[]): void {
    this.#remember(commands.map(({ text }) => digestOf(repository, text)));
  }

  /** An approved command still runs the project's files, which an agent may have edited. So it counts as a shell. */
  assertMayRun(caller: Caller, repository: string, folder: string, commands: Command[]): void {
    const digest = ({ text }: Command): string => digestOf(repository, text);
    const right = RUN + commands.map(digest).join(' ');
    const unapproved = commands.filter((each) => each.fromProject && !this.#approved.data.includes(digest(each)));
    if (unapproved.length > 0 && caller.role === 'owner') {
      throw new MaestroError(
        'needs_approval',
        `This project asks to run ${shown(unapproved)}. To allow that, run "maestro worktrees approve ${shellQuote(folder)}" and try again.`,
      );
    }
    if (unapproved.length > 0)
      throw new BeyondRights(right, `That would run ${shown(commands)}, which the owner has not approved yet.`);
    const mode = this.#parts.rights.ceilingOf(caller);
    if (caller.role !== 'session' || mode === 'full' || caller.approved) return;
    const granted = caller.session?.record.grants?.flatMap(digestsIn) ?? [];
    if (commands.every((command) => granted.includes(digest(command)))) return;
    throw new BeyondRights(right, `That would run ${shown(commands)}, which needs mode full, and yours is ${mode}.`);
  }

  assertMayMerge(caller: Caller, { path, origin }: Worktree, into: string | undefined): void {
    if (caller.role !== 'session') return;
    const { rights } = this.#parts;
    const mode = rights.ceilingOf(caller);
    rights.assertWorkspace(caller, path);
    if (isWider('edits', mode))
      demand(caller, 'merge worktrees', `A merge changes files, which needs mode edits, and yours is ${mode}.`);
    if (into !== undefined && into !== origin.branch) this.assertMayChange(caller, into);
  }

  assertMayMake(caller: Caller): void {
    const mode = this.#modeOf(caller);
    if (isWider('edits', mode))
      demand(caller, 'make worktrees', `Making a worktree needs mode edits, and yours is ${mode}.`);
  }

  /** A merge commits to the worktree's own branch too, so checking a branch out gives as much as merging into it. */
  assertMayChange(caller: Caller, branch: string): void {
    const mode = this.#modeOf(caller);
    if (mode !== 'full')
      demand(caller, `merge into ${branch}`, `Choosing the branch "${branch}" needs mode full, and yours is ${mode}.`);
  }

  /** Whether the caller asked for the worktree, or a session below the caller did. */
  isTheirs({ role, session }: Caller, { madeBy }: Worktree): boolean {
    if (role !== 'session') return role === 'owner' || madeBy === role;
    const { tree } = this.#parts;
    const maker = tree.byId(madeBy);
    return maker !== undefined && session !== undefined && tree.descendsFrom(maker, session);
  }

  assertMayRemove(caller: Caller, worktree: Worktree, discard: boolean): void {
    const { path } = worktree;
    const right = `${discard ? 'discard' : 'remove'} ${path}`;
    if (!this.isTheirs(caller, worktree)) demand(caller, right, `The worktree ${path} was not made for you.`);
    const mode = this.#modeOf(caller);
    if (discard && isWider('edits', mode))
      demand(caller, right, `Discarding work needs mode edits, and yours is ${mode}.`);
  }

  /** An outside agent answers to its own client's rules. */
  #modeOf(caller: Caller): Mode {
    return caller.role === 'session' ? this.#parts.rights.ceilingOf(caller) : 'full';
  }

  #remember(digests: string[]): void {
    const added = digests.filter((digest) => !this.#approved.data.includes(digest));
    if (added.length > 0) this.#approved.update((all) => all.push(...added));
  }
}
