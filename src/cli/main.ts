// Entry of the CLI.

import { callOnce } from '../base/client/client.ts';
import { type Reply, START_SERVER, type ToolCard } from '../base/client/contract.ts';
import { errnoOf, MaestroError, messageOf } from '../base/errors.ts';
import { findHome } from '../base/home.ts';
import { version } from '../base/install.ts';
import { LOCAL_ACTIONS, runAction } from './actions.ts';
import { parseArguments, UsageError } from './arguments.ts';
import { takeConfigFlags } from './config.ts';
import { isTerminal, outputWidth, print, printError, printReply } from './output.ts';
import { inRunWords } from './run/words.ts';
import { inServerWords } from './servers.ts';
import { respell } from './spelling.ts';
import { COMPLETE, findVerb, verbsOf } from './verbs.ts';

/** The build describes the tools here, so that the CLI loads none of the daemon. */
declare const BUILT_CARDS: ToolCard[];

const EXIT = { done: 0, failed: 1, usage: 2, unmatched: 3 };
const HELP_FLAGS = ['--help', '-h'];

/** By verb: the exit code of a reply that is bad news, though no error. */
const SETBACKS: Record<string, (reply: Reply) => number | false> = {
  doctor: ({ ok }) => !ok && EXIT.failed,
  'servers test': ({ ok }) => !ok && EXIT.failed,
  'servers inspect': ({ ok }) => !ok && EXIT.failed,
  parked: ({ held }) => held !== undefined && EXIT.unmatched,
};

const exitCodeOf = ({ verb, cli }: ToolCard, reply: Reply): number =>
  SETBACKS[verb]?.(reply) || (reply[cli.success ?? 'matched'] === false ? EXIT.unmatched : EXIT.done);

/** False if there is none on that topic. */
async function showHelp(verbs: ToolCard[], topic: string): Promise<boolean> {
  const text = (await import('./help.ts')).helpOn(verbs, topic, outputWidth());
  if (text) print(text);
  return text !== undefined;
}

/** The topic that a command line asks for help on. A noun with no verb of its own asks too. */
function topicOf(verbs: ToolCard[], [first = '', ...others]: string[]): string | undefined {
  if (first === 'help' || HELP_FLAGS.includes(first)) return others.join(' ');
  const isNoun = !verbs.some(({ verb }) => verb === first);
  return isNoun && others.every((word) => HELP_FLAGS.includes(word)) ? first : undefined;
}

async function runVerb(verbs: ToolCard[], argv: string[]): Promise<number> {
  const { card, rest } = findVerb(verbs, argv);
  const { input, json, help } = await parseArguments(card, rest);
  if (help) return showHelp(verbs, card.verb).then(() => EXIT.done);
  const home = findHome();
  const local = LOCAL_ACTIONS[card.verb];
  try {
    const reply = await (local ? local(home, input, json) : callOnce(home, card.name, input));
    if (typeof reply !== 'object') return reply ?? EXIT.done;
    await printReply(reply, card, json);
    return exitCodeOf(card, reply);
  } catch (error) {
    throw error instanceof MaestroError ? respell(error, card, verbs, input) : error;
  }
}

async function main(given: string[]): Promise<number> {
  const verbs = verbsOf(BUILT_CARDS);
  const argv = inRunWords(verbs, given);
  const [first, ...others] = argv;
  const joined = first === undefined && isTerminal() && (await runAction('joinActive')(findHome(), {}, false));
  if (typeof joined === 'number') return joined;
  if (first === undefined || (first === '--json' && others.length === 0)) return runVerb(verbs, ['tree', ...argv]);
  if (first === '--version' || first === '-v') print(version());
  else if (first === COMPLETE) print(await (await import('./completions/answer.ts')).answer(verbs, others));
  else if (first === START_SERVER)
    print(String((await callOnce(findHome(), 'servers_start', { name: others[0] })).script));
  else {
    const topic = first ? topicOf(verbs, argv) : undefined;
    if (topic === undefined || !(await showHelp(verbs, topic)))
      return runVerb(verbs, HELP_FLAGS.includes(first) ? ['help', ...others] : argv);
  }
  return EXIT.done;
}

// A reader such as `head` may leave before we have finished.
process.on('uncaughtException', (error) => {
  if (errnoOf(error) !== 'EPIPE') printError(error.stack ?? error.message);
  process.exit(errnoOf(error) === 'EPIPE' ? EXIT.done : EXIT.failed);
});

Promise.resolve(process.argv.slice(2))
  .then(takeConfigFlags)
  .then(inServerWords)
  .then(main)
  .then(
    (code) => {
      process.exitCode = code;
    },
    (error) => {
      printError(messageOf(error));
      const misused = error instanceof UsageError || (error instanceof MaestroError && error.code === 'invalid_input');
      process.exitCode = misused ? EXIT.usage : EXIT.failed;
    },
  );
