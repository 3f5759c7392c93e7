// The values that a key takes: reading one from text, and saying in words which would do.
import * as z from 'zod';
import { MaestroError } from '../errors.ts';
import { parseJson } from '../lines.ts';
import { asChoice } from '../validation.ts';
import { keyNamed } from './names.ts';
import { marksOf, type SettingKey, TABLE } from './table.ts';

type JsonSchema = z.core.JSONSchema.JSONSchema;

const MAX_QUOTED_CHARS = 80;

function readingsOf(text: string): unknown[] {
  const word = text.trim();
  return [
    word,
    /^[+-]?\d+(\.\d+)?$/.test(word) ? Number(word) : undefined,
    /^(true|yes|on|1)$/i.test(word) || (/^(false|no|off|0)$/i.test(word) ? false : undefined),
    parseJson(word),
    word.startsWith('[') ? undefined : word.split(',').flatMap((item) => item.trim() || []),
  ];
}

/** The value as the schema takes it, or undefined. Text is read as whichever type the schema has. */
export function accepted(schema: z.ZodType, given: unknown): unknown {
  return [given, ...(typeof given === 'string' ? readingsOf(given) : [])]
    .map((reading) => asChoice(reading, schema))
    .find((reading) => reading !== undefined && schema.safeParse(reading).success);
}

function rangeOf({ minimum, exclusiveMinimum, maximum }: JsonSchema): string {
  const isBound = (bound: unknown): boolean => typeof bound === 'number' && Math.abs(bound) < Number.MAX_SAFE_INTEGER;
  const least = isBound(exclusiveMinimum) ? ` above ${exclusiveMinimum}` : isBound(minimum) ? ` from ${minimum}` : '';
  return least + (isBound(maximum) ? ` up to ${maximum}` : '');
}

function inWords(schema: JsonSchema): string {
  const { type, anyOf, enum: choices, items, pattern, minLength } = schema;
  if (anyOf) return anyOf.map(inWords).join(', or ');
  if (Array.isArray(type)) return type.map((each) => inWords({ ...schema, type: each })).join(', or ');
  if (choices) return `one of ${choices.join(', ')}`;
  if ('const' in schema) return String(schema.const);
  switch (type) {
    case 'integer':
      return `a whole number${rangeOf(schema)}`;
    case 'number':
      return `a number${rangeOf(schema)}`;
    case 'boolean':
      return 'true or false';
    case 'string':
      return pattern ? `text that matches ${pattern}` : minLength ? 'text that is not empty' : 'text';
    case 'array':
      return typeof items === 'object' && !Array.isArray(items) ? `a list, each ${inWords(items)}` : 'a list';
    default:
      return type === 'null' ? 'null' : 'a JSON object';
  }
}

export const allowedBy = (schema: z.ZodType): string =>
  marksOf(schema).allowed ?? inWords(z.toJSONSchema(schema, { io: 'input' }));

export function explainBadValue(key: SettingKey, given: unknown): string {
  const text = JSON.stringify(given);
  const quoted = text.length > MAX_QUOTED_CHARS ? `${text.slice(0, MAX_QUOTED_CHARS)}...` : text;
  return `"${key}" cannot be ${quoted}: it takes ${allowedBy(TABLE[key])}`;
}

/** For a value that a caller gives. */
export function valueFor(key: SettingKey, text: string): unknown {
  const value = accepted(TABLE[key], text);
  if (value !== undefined) return value;
  throw new MaestroError('invalid_input', `${explainBadValue(key, text)}. Nothing was changed.`);
}

/** Each is `key=value`. */
export function flagsIn(assignments: string[]): Map<SettingKey, unknown> {
  const flags = new Map<SettingKey, unknown>();
  for (const assignment of assignments) {
    const [, name, text = ''] = /^([^=]+)=(.*)$/s.exec(assignment) ?? [];
    if (!name) throw new MaestroError('invalid_input', `--set takes key=value, not "${assignment}".`);
    const key = keyNamed(name);
    flags.set(key, TABLE[key].parse(valueFor(key, text)));
  }
  return flags;
}
