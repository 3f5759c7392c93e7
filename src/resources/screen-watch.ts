// Follows a session's screen, across its processes, at a pace that a flood of output cannot raise.
import type { Unsubscribe } from '../base/listeners.ts';
import type { Process } from '../sessions/process.ts';
import type { Session } from '../sessions/session.ts';

const MIN_INTERVAL_MS = 100;

export function watchScreen(session: Session, changed: () => void): Unsubscribe {
  let watched: Process | undefined;
  let stopListening: Unsubscribe | undefined;
  let pause: NodeJS.Timeout | undefined;

  const onOutput = (): void => {
    if (pause) return;
    // Reporting at the end of the pause, and asking again at the same moment, leaves no change unreported.
    pause = setTimeout(() => {
      pause = undefined;
      watched?.watchScreen();
      changed();
    }, MIN_INTERVAL_MS);
  };
  const followProcess = (): void => {
    const current = session.process?.following ? session.process : undefined;
    if (current === watched) return;
    stopListening?.();
    watched = current;
    stopListening = current?.screenChanged.add(onOutput);
    onOutput();
  };

  followProcess();
  const stopFollowing = session.changed.add(followProcess);
  return () => {
    stopFollowing();
    stopListening?.();
    clearTimeout(pause);
  };
}
