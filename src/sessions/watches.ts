// Turns what a provider's stance asks for, a deadline, a file or the screen, into signals.
import type { Unsubscribe } from '../base/listeners.ts';
import { log } from '../base/log.ts';
import { Alarm } from './alarm.ts';
import type { Process } from './process.ts';
import type { Signal, Stance } from './providers/provider.ts';

export class Watches {
  readonly #process: Process;
  readonly #overdue = new Alarm();
  #file: { path: string; watcher: Promise<{ close(): Promise<void> }> } | undefined;
  #stopWatchingScreen: Unsubscribe | undefined;

  constructor(process: Process) {
    this.#process = process;
  }

  /** Called after each change of the provider's state. */
  follow({ awaits, watches }: Pick<Stance, 'awaits' | 'watches'>): void {
    this.#overdue.follow(awaits?.what, awaits?.ms ?? 0, () => this.#signal({ type: 'overdue' }));
    this.#followFile(watches?.file);
    this.#followScreen(watches?.screen ?? false);
  }

  #followFile(path: string | undefined): void {
    if (path === this.#file?.path) return;
    void this.#file?.watcher.then((watcher) => watcher.close());
    this.#file = undefined;
    if (!path) return;
    const refresh = (): void => this.#signal({ type: 'refresh' });
    // chokidar holds a change back for up to 50 ms after the one before. Its raw events come at once.
    const watcher = import('chokidar').then(({ watch }) =>
      watch(path).on('all', refresh).on('raw', refresh).on('error', refresh),
    );
    this.#file = { path, watcher };
  }

  #followScreen(wanted: boolean): void {
    if (wanted) {
      this.#stopWatchingScreen ??= this.#process.screenChanged.add(() => this.#look());
      // The new state may make something else of the same screen.
      this.#look();
    } else {
      this.#stopWatchingScreen?.();
      this.#stopWatchingScreen = undefined;
    }
  }

  #look(): void {
    this.#process.screen().then(
      (screen) => {
        if (this.#stopWatchingScreen) this.#signal({ type: 'screen', screen });
        if (this.#stopWatchingScreen) this.#process.watchScreen(screen.revision);
      },
      // The terminal has gone, and the process hears of that by itself.
      () => {},
    );
  }

  #signal(signal: Signal): void {
    try {
      this.#process.observe(signal);
    } catch (error) {
      log(`cannot handle a ${signal.type} signal`, error);
    }
  }
}
