// Descriptions of a tool, derived from its declaration: for MCP clients, and for the CLI and the reference page.
import * as z from 'zod';
import type { Field, ToolCard } from '../base/client/contract.ts';
import type { Tool } from './tool.ts';

type JsonSchema = z.core.JSONSchema.JSONSchema;

export function jsonSchemaOf(schema: z.ZodObject): JsonSchema {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, {
    io: 'input',
    // Every token here is paid for in each of an agent's requests, and these say nothing that an error would not.
    override: ({ jsonSchema }) => {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      for (const bound of ['minimum', 'minLength', 'maxLength', 'minItems', 'maxItems'] as const)
        delete jsonSchema[bound];
      delete jsonSchema.pattern;
    },
  });
  return rest;
}

/** An entry of `tools/list`. It has no output schema: clients would hold error results to it, and `help` shows it. */
export function listingOf({ name, summary, input, effect }: Tool): object {
  return {
    name,
    description: summary,
    inputSchema: jsonSchemaOf(input),
    annotations: effect === 'read' ? { readOnlyHint: true } : { destructiveHint: effect === 'destroy' },
  };
}

const FIELD_TYPES: Record<string, Field['type']> = {
  string: 'string',
  integer: 'number',
  number: 'number',
  boolean: 'boolean',
  array: 'array',
};

function fieldsOf(schema: z.ZodObject): Field[] {
  const { properties = {}, required = [] } = jsonSchemaOf(schema);
  return Object.entries(properties).map(([name, property]) => {
    const {
      type,
      anyOf,
      description = '',
      enum: own,
      items,
    } = typeof property === 'object' ? property : ({} as JsonSchema);
    const choices = own ?? (typeof items === 'object' && !Array.isArray(items) ? items.enum : undefined);
    return {
      name,
      type: FIELD_TYPES[String([type ?? anyOf?.[0]?.type].flat()[0])] ?? 'object',
      required: required.includes(name),
      description,
      choices: choices?.map(String),
    };
  });
}

export function cardOf({ name, toolset, summary, input, output, cli = {} }: Tool): ToolCard {
  const { verb = name.replaceAll('_', '-'), ...spelling } = cli;
  return { name, toolset, summary, verb, fields: fieldsOf(input), replyFields: fieldsOf(output), cli: spelling };
}
