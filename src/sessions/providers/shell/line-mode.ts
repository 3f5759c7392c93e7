// Whether a terminal hands its program whole lines, as it does unless the program has asked for each key.
import { spawnSync } from 'node:child_process';
import { runProgram } from '../../../base/programs.ts';

const EACH_KEY = '-icanon';

const sttyArguments = (device: string): string[] => [process.platform === 'darwin' ? '-f' : '-F', device, '-a'];

export const readsWholeLines = async (device: string): Promise<boolean> =>
  !(await runProgram('stty', sttyArguments(device))).includes(EACH_KEY);

/** For `observe`, which cannot wait. False if the terminal has gone. */
export const readsEachKey = (device: string): boolean =>
  spawnSync('stty', sttyArguments(device), { encoding: 'utf8' }).stdout?.includes(EACH_KEY) ?? false;
