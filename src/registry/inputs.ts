// The values that a server.json asks for: its arguments, variables and headers, and the {names} inside them.
import * as z from 'zod';
import { invalid } from './drafts.ts';

const text = z.union([z.string(), z.number(), z.boolean()]).transform(String).nullish();

const variableSchema = z.object({
  description: text,
  value: text,
  default: text,
  format: text,
  choices: z.array(z.coerce.string()).nullish(),
  isRequired: z.boolean().nullish(),
  isSecret: z.boolean().nullish(),
});

export const inputSchema = variableSchema.extend({
  type: text,
  name: text,
  valueHint: text,
  isRepeated: z.boolean().nullish(),
  variables: z.record(z.string(), variableSchema).nullish(),
});

export type Input = z.infer<typeof inputSchema>;

const keyOf = (name: string): string => name.replace(/^-+/, '').toLowerCase();

export class Inputs {
  readonly secrets: string[] = [];
  /** Describes each input that has no value. */
  readonly left: string[] = [];
  readonly #given: Map<string, string>;
  readonly #known = new Map<string, string>();
  readonly #missing: string[] = [];

  constructor(given: Record<string, string> = {}) {
    this.#given = new Map(Object.entries(given).map(([name, value]) => [keyOf(name), value]));
  }

  /** None for an optional input that has no value. Several for a repeated one, given with commas between. */
  valuesOf(input: Input): string[] {
    const { value, variables, isRequired, isSecret, isRepeated } = input;
    if (!value) {
      const found = this.#take(input.name ?? input.valueHint ?? 'argument', input);
      return found === undefined ? [] : isRepeated ? found.split(',') : [found];
    }
    let complete = true;
    const whole = value.replace(/(?<!\$)\{([^{}]+)\}/g, (written, name: string) => {
      if (!variables || !Object.hasOwn(variables, name)) return written;
      const variable = variables[name] ?? {};
      const found = this.#take(name, {
        ...variable,
        isRequired: variable.isRequired || isRequired,
        isSecret: variable.isSecret || isSecret,
      });
      complete &&= found !== undefined;
      return found ?? written;
    });
    return complete ? [whole] : [];
  }

  /** An argument's words. Publishers write a runner's switches, such as -y, as named arguments with no value. */
  wordsOf(input: Input, ofRunner: boolean): string[] {
    const { type, name, value, format, valueHint, isRequired } = input;
    if (type !== 'named' || !name) return this.valuesOf(input);
    const takesNothing = !value && !input.default && !valueHint && !input.isSecret;
    if (takesNothing && (ofRunner || (isRequired && format === 'boolean'))) return [name];
    return this.valuesOf(input).flatMap((each) =>
      format === 'boolean' && !value ? (each.toLowerCase() === 'true' ? [name] : []) : [name, each],
    );
  }

  assertComplete(who: string): void {
    const unknown = [...this.#given.keys()].find((key) => !this.#known.has(key));
    const known = [...this.#known.values()].join(', ');
    if (unknown !== undefined)
      throw invalid(`${who} has no input ${unknown}. ${known ? `Its inputs are: ${known}.` : 'It takes none.'}`);
    if (this.#missing.length > 0) throw invalid(`${who} needs "input" as NAME=VALUE for: ${this.#missing.join('; ')}.`);
  }

  #take(name: string, input: z.infer<typeof variableSchema>): string | undefined {
    const { description, choices, isRequired, isSecret } = input;
    const shown = name.replace(/^-+/, '');
    this.#known.set(keyOf(name), shown);
    const given = this.#given.get(keyOf(name));
    if (given && choices?.length && !choices.includes(given))
      throw invalid(`The input ${shown} must be one of: ${choices.join(', ')}.`);
    if (given && isSecret) this.secrets.push(given);
    const value = input.value || given || input.default;
    if (value) return value;
    const about = description ? `${shown} (${description})` : shown;
    this.left.push(isRequired ? `${about}, required` : about);
    if (!isRequired) return undefined;
    this.#missing.push(about);
    return `<${shown}>`;
  }
}
