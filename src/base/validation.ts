// Checking named values, such as a tool's arguments or the settings, in words that say what would be right.
import * as z from 'zod';

type Values = Record<string, unknown>;

function isChoice(schema: z.core.$ZodType | undefined): boolean {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault) return isChoice(schema.unwrap());
  return schema instanceof z.ZodEnum;
}

/** Every choice that we offer is spelled in lower case. */
export const withChoicesInLowerCase = (values: Values, shape: z.ZodRawShape): Values =>
  Object.fromEntries(
    Object.entries(values).map(([name, value]) => [
      name,
      typeof value === 'string' && isChoice(shape[name]) ? value.toLowerCase() : value,
    ]),
  );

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
