// What a webhook request says: who sent it, which event it tells of, and its data.
import { createHmac } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import * as z from 'zod';
import { bearerOf, isSameSecret } from '../base/http.ts';
import { parseJson } from '../base/lines.ts';

export interface Delivery {
  /** The same for a redelivery. */
  id?: string;
  /** Such as `push`, or with its action, `pull_request.opened`. */
  event?: string;
  text: string;
}

/** These go into a prompt, outside the fence. */
const PLAIN_WORD = /^[\w:-]{1,64}$/;
/** Looking for the action must not keep the reply waiting. GitHub puts it first. */
const LEADING_ACTION = /^\s*\{\s*"action"\s*:\s*"([\w-]{1,64})"/;
const MAX_PARSED_CHARS = 1024 * 1024;

const actionSchema = z.object({ action: z.string().regex(PLAIN_WORD) });

const headerOf = ({ headers }: IncomingMessage, ...names: string[]): string | undefined =>
  names.map((name) => headers[name]?.toString().trim()).find(Boolean);

export const isSigned = (request: IncomingMessage): boolean => headerOf(request, 'x-hub-signature-256') !== undefined;

export const hasBearer = (request: IncomingMessage, secret: string): boolean => isSameSecret(bearerOf(request), secret);

export const signatureOf = (body: Buffer | string, secret: string): string =>
  `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;

export const hasSignature = (request: IncomingMessage, body: Buffer, secret: string): boolean =>
  isSameSecret(headerOf(request, 'x-hub-signature-256')?.toLowerCase() ?? '', signatureOf(body, secret));

/** curl calls any body a form, so one that is JSON, or has no field in it, is taken as it is. */
function decodeForm(text: string): string {
  if (!/^[^\s={["]+=\S*$/.test(text.trim())) return text;
  const fields = new URLSearchParams(text.trim());
  const lines = [...fields].map(([name, value]) => `${name}: ${value}`);
  return fields.get('payload') ?? lines.join('\n');
}

function actionIn(text: string): string | undefined {
  const leading = LEADING_ACTION.exec(text)?.[1];
  return leading ?? (text.length > MAX_PARSED_CHARS ? undefined : actionSchema.safeParse(parseJson(text)).data?.action);
}

export function deliveryOf(request: IncomingMessage, body: Buffer): Delivery {
  const raw = new TextDecoder().decode(body);
  const isForm = /^application\/x-www-form-urlencoded\b/i.test(headerOf(request, 'content-type') ?? '');
  const text = isForm ? decodeForm(raw) : raw;
  const name = headerOf(request, 'x-github-event', 'x-event')?.toLowerCase();
  const event =
    name && PLAIN_WORD.test(name) ? [name, actionIn(text)?.toLowerCase()].filter(Boolean).join('.') : undefined;
  return { id: headerOf(request, 'x-github-delivery', 'idempotency-key')?.slice(0, 200), event, text };
}

/** No filter lets everything through, and a name with no action lets through each of its actions. */
export const isWanted = ({ event = '' }: Delivery, events: string[]): boolean =>
  events.length === 0 || events.includes(event) || events.includes(event.replace(/\..*/, ''));
