// What a caller's text becomes before it is typed.
import { MaestroError } from '../base/errors.ts';
import type { Settings } from '../base/settings.ts';
import type { Caller } from './caller.ts';
import type { Message, Provider } from './providers/provider.ts';

/** Every control character but tab and newline. An escape among them could end a paste and press keys. */
const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f]/g;
/** A path such as /etc/hosts is no command. */
const SLASH_COMMAND = /^\/[a-z][\w:-]*(\s|$)/i;

export const cleanText = (text: string): string =>
  text
    .replace(/^\uFEFF/, '')
    .replace(/\r\n?/g, '\n')
    .replace(CONTROLS, '');

export function composeMessage(given: string, caller: Caller, provider: Provider, settings: Settings): Message {
  const bytes = Buffer.byteLength(given);
  settings.enforce(
    'limits.messageBytes',
    bytes,
    `The message has ${bytes} bytes`,
    'Put it in a file and send the path',
  );
  const text = cleanText(given);
  if (!provider.agent) return { text };
  if (!text.trim()) throw new MaestroError('invalid_input', 'The message is empty. To press Enter, use "send_key".');
  if (caller.role === 'owner') return SLASH_COMMAND.test(text) ? { text: text.trim(), command: true } : { text };
  return { text: caller.session ? `[From maestro session ${caller.session.name}]\n${text}` : text };
}
