// The controls that a provider gets over its running program, and answering a dialog with them.
import { MaestroError } from '../base/errors.ts';
import { until } from '../base/listeners.ts';
import { log } from '../base/log.ts';
import type { Process } from './process.ts';
import { notAnswerable } from './providers/dialogs.ts';
import type { Answer, Answered, Controls, Dialog } from './providers/provider.ts';
import type { Screen } from './terminal/protocol.ts';

/** Agents draw a dialog up to a second after they have reported it, and later still while somebody is typing. */
const DIALOG_PATIENCE_MS = 8000;

const closedMeanwhile = (): MaestroError =>
  new MaestroError('not_found', 'The dialog closed before it could be answered. "questions" lists the open ones.');

/** `isOpen` tells whether the dialog that these controls are for is still there. */
export function controlsOf(process: Process, isOpen = (): boolean => process.following): Controls<unknown> {
  const assertOpen = (): void => {
    if (!isOpen()) throw closedMeanwhile();
  };
  /** Undefined if the time runs out or the dialog closes. */
  const watch = async (shows: (screen: Screen) => boolean, ms: number): Promise<Screen | undefined> => {
    const deadline = Date.now() + ms;
    while (isOpen()) {
      const screen = await process.screen();
      if (shows(screen)) return screen;
      if (Date.now() >= deadline) break;
      process.watchScreen(screen.revision);
      let woken = 0;
      await until([process.screenChanged, process.signalled], () => woken++ > 0 || !isOpen(), deadline - Date.now());
    }
    return undefined;
  };
  return {
    state: () => process.state.tracker,
    environment: () => process.environment(),
    closes: (ms) => until([process.signalled], () => !isOpen(), ms),
    replyToHook: (post, body) => process.host.call('replyToHook', { id: process.state.id, post, body }),
    async type(data) {
      do assertOpen();
      while (!(await process.write({ data, cursor: process.cursor })));
    },
    changes: async (shows, ms) => (await watch(shows, ms)) !== undefined || !isOpen(),
    async screenWhen(shows) {
      const screen = await watch(shows, DIALOG_PATIENCE_MS);
      assertOpen();
      if (screen) return screen;
      throw notAnswerable('The screen does not show the dialog as expected, so nothing more was typed.');
    },
    emit(body) {
      try {
        process.observe({ type: 'event', body });
      } catch (error) {
        log('cannot handle an event', error);
      }
    },
  };
}

/** Resolves once the program has taken the answer. */
export async function answerDialog(
  process: Process,
  dialog: Dialog,
  answer: Answer,
  isOpen: () => boolean,
): Promise<Answered> {
  const controls = controlsOf(process, isOpen);
  const answerer = process.connection?.answer ? process.connection : process.agent;
  if (!answerer?.answer) throw notAnswerable('maestro cannot answer this dialog.');
  const answered = await answerer.answer(answer, dialog, controls);
  if (!(await controls.closes(DIALOG_PATIENCE_MS))) throw notAnswerable('The dialog is still open after the answer.');
  return answered;
}
