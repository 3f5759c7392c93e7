// The stored automations, and the runs that their triggers start.
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import * as z from 'zod';
import { MaestroError, messageOf } from '../base/errors.ts';
import { warn } from '../base/log.ts';
import { findNamed } from '../base/names.ts';
import type { Secrets } from '../base/secrets.ts';
import { openStore, type Store } from '../base/store.ts';
import { Lanes } from '../base/worktrees/turn-taking.ts';
import { localTime } from '../base/zones.ts';
import type { EngineParts, NewRun } from '../runs/engine.ts';
import type { Runs } from '../runs/runs.ts';
import type { Caller } from '../sessions/caller.ts';
import { demand } from '../sessions/rights.ts';
import type { HostLink } from '../sessions/terminal/host-link.ts';
import { type Definition, define } from './definitions.ts';
import type { Delivery } from './deliveries.ts';
import { type Automation, automationSchema, type Template } from './model.ts';
import { type Missed, Scheduler, scheduleOf } from './scheduler.ts';
import { Webhooks } from './webhooks.ts';

const FORMAT = 1;
const MAX_WAITING = 10;

const secretName = ({ id }: Automation): string => `webhook ${id}`;
const isWebhook = (automation: Automation | undefined): boolean => automation?.trigger.type === 'webhook';

/** Replacing a secret, and what a stranger's text can reach, are the owner's to decide. */
function assertMayOpenUp(caller: Caller, before: Automation | undefined, after: Automation): void {
  if (caller.role === 'owner') return;
  const right = `change the webhook of ${after.id}`;
  const added = (list: 'env' | 'allow'): string[] => after[list].filter((name) => !before?.[list].includes(name));
  const more = [...added('env'), ...added('allow')];
  if (more.length > 0) demand(caller, right, `Only the owner may give a webhook's runs ${more.join(', ')}.`);
  if (before && isWebhook(before) && !isWebhook(after))
    demand(caller, right, `That would void the secret of "${after.name}", which only the owner may do.`);
}

function runOf(automation: Automation, trigger: NewRun['trigger'], key: string | undefined): NewRun {
  const { id: automationId, name, prompt, role, worktree, timeLimit } = automation;
  const { cwd, ...spec } = automation.spec;
  const tasks = [{ id: '1', title: name, steps: [{ id: '1', spec, prompt }] }];
  return { name, automationId, trigger, key, role, cwd, worktree, timeLimit, tasks };
}

export class Automations {
  readonly scheduler: Scheduler;
  readonly webhooks: Webhooks;
  readonly #parts: EngineParts;
  readonly #runs: Runs;
  readonly #secrets: Secrets;
  readonly #store: Store<Automation[]>;
  readonly #changes = new Lanes();
  #link: HostLink | undefined;
  #halted = false;

  constructor(parts: EngineParts, runs: Runs, secrets: Secrets) {
    const { stateDir } = parts.home;
    this.#parts = parts;
    this.#runs = runs;
    this.#secrets = secrets;
    this.#store = openStore(join(stateDir, 'automations.json'), FORMAT, z.array(automationSchema), []);
    this.scheduler = new Scheduler(join(stateDir, 'schedules.json'), {
      due: (automation, slot) => this.#fire(automation, slot),
      missed: (automation, missed) => this.#recordMissed(automation, missed),
    });
    this.webhooks = new Webhooks(parts, {
      byId: (id) => this.all.find((automation) => automation.id === id),
      secretOf: (automation) => secrets.get(secretName(automation)),
      deliver: (automation, delivery) => this.#deliver(automation, delivery),
    });
  }

  get all(): Automation[] {
    return this.#store.data;
  }

  find(name: string, strict?: boolean): Automation {
    return findNamed(this.all, name, 'automation', 'automations_list', strict);
  }

  /** Starts the triggers, and opens the webhooks' port as the settings now have it. */
  async follow(): Promise<void> {
    if (this.#halted) return;
    this.scheduler.follow(this.all);
    if (this.all.length === 0 && !this.#link) return;
    await this.#standBy(this.all).catch((error) => warn(messageOf(error)));
  }

  halt(): void {
    this.#halted = true;
    this.scheduler.follow([]);
  }

  /** A new webhook's secret is given this once. `base` is looked up only when it is this change's turn. */
  save(
    caller: Caller,
    wanted: Definition,
    base: () => Automation | Template | undefined,
  ): Promise<{ automation: Automation; secret?: string }> {
    return this.#changes.run('', async () => {
      const { settings, trust } = this.#parts;
      const automation = await define(this.#parts, caller, wanted, base());
      const before = this.all.find(({ id }) => id === automation.id);
      const namesake = this.all.find(
        (each) => each !== before && each.name.toLowerCase() === automation.name.toLowerCase(),
      );
      if (namesake)
        throw new MaestroError('conflict', `There is an automation "${namesake.name}" already. Give another "name".`);
      const all = before ? this.all.map((each) => (each === before ? automation : each)) : [...this.all, automation];
      if (!before)
        settings.enforce('limits.automations', all.length, `That would make ${all.length} automations`, 'Delete some');
      assertMayOpenUp(caller, before, automation);
      const isNewWebhook = isWebhook(automation) && !isWebhook(before);
      try {
        if (isNewWebhook) await this.#standBy(all);
        const secret = isNewWebhook ? await this.newSecret(caller, automation) : undefined;
        if (caller.role === 'owner') trust.set(automation.spec.cwd, true);
        this.#write(all, before ? 'automation.changed' : 'automation.created', automation);
        if (isWebhook(before) && !isWebhook(automation)) await this.#forgetSecret(automation);
        return { automation, secret };
      } finally {
        await this.follow();
      }
    });
  }

  /** It needs none of the checks of a change, so that it works however things stand. */
  pause(id: string, paused: boolean): Promise<Automation> {
    return this.#changes.run('', async () => {
      const before = this.find(id);
      if (before.paused === paused) return before;
      const automation = { ...before, paused, since: Date.now() };
      this.#write(
        this.all.map((each) => (each === before ? automation : each)),
        'automation.changed',
        automation,
      );
      await this.follow();
      return automation;
    });
  }

  /** Its runs stay, until they expire. */
  delete(id: string, force: boolean | undefined): Promise<void> {
    return this.#changes.run('', async () => {
      const automation = this.find(id);
      const open = this.#runs.openOf(id);
      if (open.length > 0 && !force)
        throw new MaestroError(
          'busy',
          `"${automation.name}" has open runs (${open.length}). Wait for them, or stop them with "force".`,
        );
      this.#write(
        this.all.filter((each) => each !== automation),
        'automation.deleted',
        automation,
      );
      const verdict = { status: 'stopped', report: 'Its automation was deleted.' } as const;
      const stops = open.map((run) => this.#runs.engine.stop(run, verdict));
      await Promise.all([this.follow(), isWebhook(automation) && this.#forgetSecret(automation), ...stops]);
    });
  }

  /** The old one stops working at once. */
  async newSecret(caller: Caller, automation: Automation): Promise<string> {
    if (!isWebhook(automation))
      throw new MaestroError('invalid_input', `"${automation.name}" is no webhook, so it has no secret.`);
    const secret = randomBytes(32).toString('hex');
    await this.#secrets.set(secretName(automation), secret, await caller.environment());
    return secret;
  }

  /** Whether it is paused or busy or not. Resolves with the run's id. */
  async runNow(caller: Caller, automation: Automation, key: string | undefined): Promise<string> {
    const { engine } = this.#runs;
    const env = await caller.environment();
    if (caller.role === 'owner') this.#parts.trust.set(automation.spec.cwd, true);
    return (key && engine.idByKey(key)) || engine.submit(runOf(automation, 'manual', key), env).id;
  }

  /** The host then holds the port, and restarts a daemon that has crashed even if no session is running. */
  async #standBy(all: Automation[]): Promise<void> {
    const link = await this.#parts.hosts.link();
    if (link !== this.#link) link.closed.add(() => setImmediate(() => void this.follow()));
    this.#link = link;
    link.tell('revive', { wanted: all.some(({ trigger }) => trigger.type !== 'none') });
    await this.webhooks.listen(all.some(isWebhook));
  }

  #write(all: Automation[], event: string, { id }: Automation): void {
    const before = this.all;
    try {
      this.#store.data = all;
      this.#store.write();
    } catch (error) {
      this.#store.data = before;
      throw error;
    }
    this.#parts.events.append(event, { automationId: id });
  }

  async #forgetSecret(automation: Automation): Promise<void> {
    await this.#secrets.delete(secretName(automation)).catch((error) => warn(messageOf(error)));
  }

  /** Whether a triggered run has to wait its turn. Throws if it cannot be had at all. */
  #admit({ id, overlap }: Automation): boolean {
    const open = overlap === 'parallel' ? 0 : this.#runs.openOf(id).length;
    if (overlap === 'refuse' && open > 0) throw new MaestroError('busy', 'An earlier run is still going.');
    if (open > MAX_WAITING) throw new MaestroError('limit_exceeded', `${MAX_WAITING} runs are waiting already.`);
    return overlap !== 'parallel';
  }

  #deliver(automation: Automation, { id, event, text }: Delivery): { runId: string; duplicate?: boolean } {
    const { engine } = this.#runs;
    const key = id && `${automation.id} delivery ${id}`;
    const earlier = key && engine.idByKey(key);
    if (earlier) return { runId: earlier, duplicate: true };
    if (automation.paused) throw new MaestroError('busy', 'The automation is paused.');
    const run = engine.submit({
      ...runOf(automation, 'webhook', key),
      serial: this.#admit(automation),
      confined: { tools: automation.allow, variables: automation.env },
      attachment: { what: `the body of the webhook request${event ? ` for the event ${event}` : ''}`, event, text },
    });
    return { runId: run.id };
  }

  #fire(automation: Automation, slot: number): void {
    const key = `${automation.id} slot ${slot}`;
    if (this.#runs.engine.idByKey(key)) return;
    try {
      this.#runs.engine.submit({ ...runOf(automation, 'schedule', key), serial: this.#admit(automation) });
    } catch (error) {
      if (!(error instanceof MaestroError)) throw error;
      this.#skip(automation, slot, `The slot of ${this.#timeOf(automation, slot)} was skipped. ${error.message}`);
    }
  }

  #recordMissed(automation: Automation, { first, count, more }: Missed): void {
    const time = this.#timeOf(automation, first);
    const slots = count === 1 ? `The slot of ${time} was` : `${more ? 'Over ' : ''}${count} slots from ${time} on were`;
    this.#skip(automation, first, `${slots} missed, since the machine or the daemon was not running.`);
  }

  #skip(automation: Automation, slot: number, report: string): void {
    const key = `${automation.id} slot ${slot}`;
    if (this.#runs.engine.idByKey(key)) return;
    this.#runs.engine.submit({
      ...runOf(automation, 'schedule', key),
      tasks: [],
      verdict: { status: 'skipped', report },
    });
  }

  #timeOf(automation: Automation, slot: number): string {
    return localTime(slot, scheduleOf(automation)?.tz ?? 'UTC');
  }
}
