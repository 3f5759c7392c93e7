// Entry of the CLI.

import type { ToolCard } from '../base/client/contract.ts';
import { errnoOf, MaestroError, messageOf } from '../base/errors.ts';
import { findHome } from '../base/home.ts';
import { version } from '../base/install.ts';
import { callOnce, LOCAL_ACTIONS } from './actions.ts';
import { parseArguments, UsageError } from './arguments.ts';
import { takeConfigFlags } from './config.ts';
import { overviewHelp, verbHelp } from './help.ts';
import { print, printError, printReply } from './output.ts';
import { findVerb, verbsOf } from './verbs.ts';

/** The build describes the tools here, so that the CLI loads none of the daemon. */
declare const BUILT_CARDS: ToolCard[];

const EXIT = { done: 0, failed: 1, usage: 2, unmatched: 3 };
const HELP_FLAGS = ['--help', '-h'];

function show(text: string): number {
  print(text);
  return EXIT.done;
}

async function main(argv: string[]): Promise<number> {
  const verbs = verbsOf(BUILT_CARDS);
  const [first = 'help', ...others] = argv;
  if (first === '--version' || first === '-v') return show(version());
  const asksForHelp = first === 'help' || HELP_FLAGS.includes(first);
  if (asksForHelp && others.length === 0) return show(overviewHelp(verbs));
  const noun = asksForHelp ? others.join(' ') : others.every((word) => HELP_FLAGS.includes(word)) ? first : undefined;
  const family = verbs.filter(({ verb }) => verb.startsWith(`${noun} `));
  if (family.length > 0) return show(overviewHelp(family));
  const topic = asksForHelp && verbs.find(({ verb }) => verb === noun);
  if (topic) return show(verbHelp(topic));

  const { card, rest } = findVerb(verbs, asksForHelp ? ['help', ...others] : argv);
  const { input, json, help } = await parseArguments(card, rest);
  if (help) return show(verbHelp(card));
  const home = findHome();
  const local = LOCAL_ACTIONS[card.verb];
  const reply = await (local ? local(home, input) : callOnce(home, card.name, input));
  if (reply) printReply(reply, card.cli.print, json);
  return reply?.[card.cli.success ?? 'matched'] === false ? EXIT.unmatched : EXIT.done;
}

// A reader such as `head` may leave before we have finished.
process.on('uncaughtException', (error) => {
  if (errnoOf(error) !== 'EPIPE') printError(error.stack ?? error.message);
  process.exit(errnoOf(error) === 'EPIPE' ? EXIT.done : EXIT.failed);
});

Promise.resolve(process.argv.slice(2))
  .then(takeConfigFlags)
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
