// Reads processes through `ps` and `lsof`, for macOS. It keeps to options that Linux's have too, so that it can be tested there.
import { spawnSync } from 'node:child_process';
import { hasEnded, identityOf, type ProcessEntry, type ProcessReader } from './process-table.ts';
import { runProgram } from './programs.ts';

/** Dates then have one form, and do not move with summer time. */
const ENVIRONMENT = { PATH: '/usr/bin:/bin:/usr/sbin:/sbin', LC_ALL: 'C', TZ: 'UTC' };
const PS_TIMEOUT_MS = 10_000;
const COLUMNS = ['pid', 'ppid', 'pgid', 'tty', 'state', 'rss', 'time', 'lstart', 'args'];
const ROW = /^ *(\d+) +(\d+) +(\d+) +(\S+) +(\S)\S* +(\d+) +([\d:.-]+) +\w{3} (\w{3} +\d+ [\d:]{8} \d{4}) *(.*)$/gm;
/** The one option that differs: it puts the environment after the command. */
const EVERY_ENVIRONMENT = process.platform === 'darwin' ? ['-A', '-E'] : ['axe'];

/** It blocks, so that a reading is whole before whatever the caller does next to those processes. */
function ps(selection: string[], columns: string[]): string {
  const { stdout, stderr, error } = spawnSync(
    'ps',
    [...selection, '-ww', ...columns.flatMap((name) => ['-o', `${name}=`])],
    {
      env: ENVIRONMENT,
      encoding: 'utf8',
      maxBuffer: Infinity,
      timeout: PS_TIMEOUT_MS,
    },
  );
  // Its exit code is also 1 when none of the pids is left.
  if (error || (stderr && !stdout)) throw new Error(`ps failed: ${error?.message ?? stderr.trim()}`);
  return stdout;
}

/** macOS writes `minutes:seconds.hundredths`, and Linux `[days-]hours:minutes:seconds`. */
function millisecondsOf(time: string): number {
  const [seconds = 0, minutes = 0, hours = 0, days = 0] = time.split(/[:-]/).map(Number).reverse();
  return Math.round((((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000);
}

/** `withEnvironments` gives lines of a pid, the command and the environment. It is called on first need. */
export function parsePs(table: string, withEnvironments: () => string): ProcessEntry[] {
  let lines: Map<string | undefined, string | undefined> | undefined;
  return [...table.matchAll(ROW)].map(
    ([, pid, parent, group, tty = '', state = '', rss, time = '', start, command = '']) => ({
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      tty: tty.startsWith('?') ? undefined : tty,
      start: Date.parse(`${start} UTC`),
      state,
      cpuMs: millisecondsOf(time),
      childrenCpuMs: 0,
      childrenFaults: 0,
      command: command.trim(),
      rssBytes: () => Number(rss) * 1024,
      variable(name) {
        lines ??= new Map([...withEnvironments().matchAll(/^ *(\d+) +(.*)$/gm)].map(([, key, line]) => [key, line]));
        const line = lines.get(pid) ?? '';
        // An argument may look just like a variable.
        const words = line.startsWith(this.command) ? line.slice(this.command.length).split(' ') : [];
        return words.find((word) => word.startsWith(`${name}=`))?.slice(name.length + 1);
      },
    }),
  );
}

/** `lsof -Fpn` gives a line `p<pid>`, then a line `n<name>` for each file, with bytes beyond ASCII as `\xNN`. */
export function parseLsof(output: string): { pid: number; name: string }[] {
  let pid = 0;
  return output.split('\n').flatMap((line) => {
    if (line.startsWith('p')) pid = Number(line.slice(1));
    if (!line.startsWith('n')) return [];
    const name = line
      .slice(1)
      .replace(/(\\x[\da-f]{2})+/g, (bytes) => Buffer.from(bytes.replaceAll('\\x', ''), 'hex').toString());
    return { pid, name };
  });
}

/** lsof fails when it finds nothing, or when one of the pids has gone, and what it did find is good all the same. */
async function lsof(pids: number[], ...selection: string[]): Promise<{ pid: number; name: string }[]> {
  if (pids.length === 0) return [];
  const args = ['-nPw', '-Fpn', '-a', '-p', pids.join(), ...selection];
  return parseLsof(await runProgram('/bin/sh', ['-c', 'lsof "$@" || [ $? = 1 ]', 'sh', ...args], { env: ENVIRONMENT }));
}

export const psReader: ProcessReader = {
  all: () => parsePs(ps(['-A'], COLUMNS), () => ps(EVERY_ENVIRONMENT, ['pid', 'args'])),

  survivors(entries) {
    if (entries.length === 0) return [];
    const now = parsePs(ps(['-p', entries.map(({ pid }) => pid).join()], COLUMNS), () => '');
    const living = new Set(now.filter((entry) => !hasEnded(entry)).map(identityOf));
    return entries.filter((entry) => living.has(identityOf(entry)));
  },

  folders: async (pids) => new Map((await lsof(pids, '-d', 'cwd')).map(({ pid, name }) => [pid, name])),

  async clients(servers, candidates) {
    const ends = await lsof([...servers, ...candidates], '-iTCP', '-sTCP:ESTABLISHED');
    const clientsOf = (server: number): number[] => {
      const far = ends.flatMap(({ pid, name }) => (pid === server ? name.split('->').reverse().join('->') : []));
      return candidates.filter((candidate) => ends.some(({ pid, name }) => pid === candidate && far.includes(name)));
    };
    return new Map(servers.map((server) => [server, clientsOf(server)]));
  },
};
