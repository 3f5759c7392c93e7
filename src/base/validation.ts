// Checking named values, such as a tool's arguments or the settings, in words that say what would be right.
import * as z from 'zod';

type Values = Record<string, unknown>;

function choicesOf(schema: z.core.$ZodType | undefined): unknown[] {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodNullable)
    return choicesOf(schema.unwrap());
  return schema instanceof z.ZodEnum ? schema.options : [];
}

/** A choice may be given in any letter case. */
export const asChoice = (value: unknown, schema: z.core.$ZodType | undefined): unknown =>
  typeof value === 'string'
    ? (choicesOf(schema).find((choice) => String(choice).toLowerCase() === value.toLowerCase()) ?? value)
    : value;

export const withChoicesInLowerCase = (values: Values, shape: z.ZodRawShape): Values =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, asChoice(value, shape[name])]));

const UNITS: Record<string, string> = { string: ' characters', array: ' items' };

/** The issue must come from a parse with `reportInput`. `noun` is what one of the values is called. */
export function explainIssue(issue: z.core.$ZodIssue, shape: z.ZodRawShape, noun: string): string {
  if (issue.code === 'unrecognized_keys')
    return `there is no ${noun} "${issue.keys.join('", "')}" (the ${noun}s are: ${Object.keys(shape).join(', ') || 'none'})`;
  const field = issue.path.join('.');
  if (!field) return issue.message;
  if (issue.input === undefined) return `"${field}" is required`;
  switch (issue.code) {
    case 'invalid_value':
      return `there is no ${field} ${JSON.stringify(issue.input)} (choose from: ${issue.values.join(', ')})`;
    case 'too_small':
      if (UNITS[issue.origin] && issue.minimum === 1) return `"${field}" is empty`;
      return `"${field}" must be ${issue.inclusive ? 'at least' : 'above'} ${issue.minimum}${UNITS[issue.origin] ?? ''}`;
    case 'too_big':
      return `"${field}" must be at most ${issue.maximum}${UNITS[issue.origin] ?? ''}`;
    default:
      return `"${field}": ${issue.message}`;
  }
}
