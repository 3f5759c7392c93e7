// The CLI's part in MCP servers: their other noun, and a sign-in from start to end.
import { callOnce } from '../base/client/client.ts';
import type { Reply } from '../base/client/contract.ts';
import type { Home } from '../base/home.ts';
import { printError } from './output.ts';

const OTHER_VERBS: Record<string, string[]> = {
  'register-stdio': ['add'],
  'register-remote': ['add'],
  'import-manifest': ['import', '--test'],
};

/** `tools` is another word for `servers`. */
export function inServerWords(argv: string[]): string[] {
  if (argv[0] === 'help') return ['help', ...inServerWords(argv.slice(1))];
  const [noun = '', verb, ...rest] = argv;
  if (noun !== 'tools' && noun !== 'servers') return argv;
  const words = verb === undefined ? [] : Object.hasOwn(OTHER_VERBS, verb) ? (OTHER_VERBS[verb] ?? []) : [verb];
  return ['servers', ...words, ...rest];
}

export async function login(home: Home, input: Reply): Promise<Reply> {
  const begun = await callOnce(home, 'servers_login', input);
  if (begun.signedIn || input.wait === false) return begun;
  printError(`${begun.opened ? 'If no browser opens, sign' : 'Sign'} in at this address:\n${begun.url}`);
  if (!begun.opened)
    printError(
      `A browser on another machine ends at a page that does not load. Give its address to "maestro servers login ${begun.name} --redirect -".`,
    );
  return callOnce(home, 'servers_login', { name: input.name, wait: true });
}
