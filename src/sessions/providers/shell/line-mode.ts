// Whether a terminal hands its program whole lines, as it does unless the program has asked for each key.
import { spawnSync } from 'node:child_process';
import { runProgram } from '../../../base/programs.ts';

const EACH_KEY = '-icanon';
const NO_SIGNALS = '-isig';

const sttyArguments = (device: string): string[] => [process.platform === 'darwin' ? '-f' : '-F', device, '-a'];

export const readsWholeLines = async (device: string): Promise<boolean> =>
  !(await runProgram('stty', sttyArguments(device))).includes(EACH_KEY);

/**
 * Whether even Ctrl-C reaches the program as a key, as it does an agent. A shell's line editor reads each key too, fish's
 * before it reports a command's end, but leaves that one a signal. For `observe`, which cannot wait. False if the
 * terminal has gone.
 */
export const isRaw = (device: string): boolean =>
  spawnSync('stty', sttyArguments(device), { encoding: 'utf8' }).stdout?.includes(NO_SIGNALS) ?? false;
