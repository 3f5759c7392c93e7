// One thing that `doctor` looks at, and running a table of them.
import { messageOf } from '../errors.ts';
import type { Environment, Home } from '../home.ts';
import { runProgram } from '../programs.ts';

export const VERDICTS = ['ok', 'warn', 'fail'] as const;

export interface Finding {
  status: (typeof VERDICTS)[number];
  detail: string;
  remedy?: string;
}

export interface CheckResult extends Finding {
  group: string;
  name: string;
}

export interface Surroundings {
  home: Home;
  /** The caller's. */
  env: Environment;
  skipNetwork: boolean;
}

export interface Check<Context = Surroundings> {
  group: string;
  name: string;
  network?: boolean;
  /** For when `run` throws, which counts as a fail. */
  remedy?: string;
  run(context: Context): Finding | Promise<Finding>;
}

/** Copilot unpacks itself on its first run, which takes some seconds. */
const PROGRAM_LIMIT_MS = 15_000;

export const ok = (detail: string): Finding => ({ status: 'ok', detail });
export const warn = (detail: string, remedy: string): Finding => ({ status: 'warn', detail, remedy });
export const fail = (detail: string, remedy?: string): Finding => ({ status: 'fail', detail, remedy });

export class TooSlow extends Error {}

/** Resolves with what the program printed. It runs away from any project, whose own settings it might load. */
export async function askProgram(program: string, args: string[], env: Environment): Promise<string> {
  const options = { env, cwd: '/', signal: AbortSignal.timeout(PROGRAM_LIMIT_MS) };
  try {
    return (await runProgram(program, args, options)).trim();
  } catch (error) {
    if (!options.signal.aborted) throw error;
    throw new TooSlow(`"${program} ${args.at(-1)}" gave no answer in ${PROGRAM_LIMIT_MS / 1000} s.`);
  }
}

async function findingOf<Context extends Surroundings>(check: Check<Context>, context: Context): Promise<Finding> {
  if (check.network && context.skipNetwork) return ok('Skipped, as asked.');
  try {
    return await check.run(context);
  } catch (error) {
    if (error instanceof TooSlow) return warn(error.message, 'Run it yourself to see what holds it up.');
    return fail(messageOf(error), check.remedy);
  }
}

/** All at once. */
export const runChecks = <Context extends Surroundings>(
  checks: Check<Context>[],
  context: Context,
): Promise<CheckResult[]> =>
  Promise.all(
    checks.map(async (check) => ({ group: check.group, name: check.name, ...(await findingOf(check, context)) })),
  );

export const reportOf = (checks: CheckResult[]): { ok: boolean; checks: CheckResult[] } => ({
  ok: checks.every(({ status }) => status !== 'fail'),
  checks,
});

const numbersOf = (version: string): number[] => version.split('.').map((part) => parseInt(part, 10));

export function isOlder(version: string, than: string): boolean {
  const own = numbersOf(version);
  const differences = numbersOf(than).map((number, index) => (own[index] ?? 0) - number);
  return (differences.find(Boolean) ?? 0) < 0;
}
