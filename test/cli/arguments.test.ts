import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseArguments } from '../../src/cli/arguments.ts';
import { findVerb, verbsOf } from '../../src/cli/verbs.ts';
import { cardOf } from '../../src/tools/cards.ts';
import { CATALOG } from '../../src/tools/catalog.ts';
import { open } from '../../src/tools/open.ts';
import { send } from '../../src/tools/send.ts';
import { wait } from '../../src/tools/wait.ts';
import { SEEDED } from '../support.ts';

const awkward = fc.constantFrom('-', '--', '=', '"', "'", ' ', '\n', 'true', '007', '1e3', '%', 'é', 'no-', 'x');
const text = fc.string({ unit: awkward, maxLength: 6 }).filter((value) => value !== '-');

test('any text survives as the value of a flag, and after --', async () => {
  const property = fc.asyncProperty(text, async (value) => {
    expect((await parseArguments(cardOf(open), ['--prompt', value])).input).toEqual({ prompt: value });
    expect((await parseArguments(cardOf(open), [`--prompt=${value}`])).input).toEqual({ prompt: value });
    expect((await parseArguments(cardOf(send), ['s', '--wait', '--', value])).input).toEqual({
      target: 's',
      text: value,
      wait: true,
    });
  });
  await fc.assert(property, SEEDED);
});

test('a switch swallows no word, and can be turned off', async () => {
  expect((await parseArguments(cardOf(send), ['s', '--wait', 'true'])).input).toEqual({
    target: 's',
    text: 'true',
    wait: true,
  });
  expect((await parseArguments(cardOf(open), ['--no-trust'])).input).toEqual({ trust: false });
});

const verbs = verbsOf([...CATALOG.values()].map(cardOf));

test.each([
  ['close x', 'Did you mean: archive, stash, delete?'],
  ['kill x', 'Did you mean: archive,'],
  ['ls', 'Did you mean: list,'],
  ['restore', 'Did you mean: unarchive, unstash, reopen?'],
  ['snooze logs 1h', '"1h". Did you mean --for 1h? See'],
  ['snooze api tests --for 1h', 'Put quotes round'],
  ['archive api tests', 'Put quotes round'],
  ['open claude', 'Did you mean --kind claude?'],
  ['archive x --discard', '--discard needs a value. Branches whose'],
])('maestro %s is pointed the right way', async (line, advice) => {
  await expect(async () => {
    const { card, rest } = findVerb(verbs, line.split(' '));
    await parseArguments(card, rest);
  }).rejects.toThrow(advice);
});

test('several targets become a list, and flags are kebab-case', async () => {
  const { input } = await parseArguments(cardOf(wait), ['a', 'b', '--until-not', 'working', '--timeout=0']);
  expect(input).toEqual({ targets: ['a', 'b'], untilNot: 'working', timeout: 0 });
});
