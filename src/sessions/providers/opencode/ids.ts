// The ids of the messages that we post, by which any daemon recognises a turn's message.

const TIME_DIGITS = 12;
const TAIL_CHARS = 14;
const IDS_PER_MS = 4096n;

const tailOf = (turnId: string): string => turnId.replaceAll('-', '').slice(-TAIL_CHARS);

/** opencode compares ids too, so this one starts as its own do: with the time, and a counter that it starts at 1. */
export function messageIdOf(turnId: string, now: number): string {
  const time = (BigInt(now) * IDS_PER_MS).toString(16).padStart(TIME_DIGITS, '0').slice(-TIME_DIGITS);
  return `msg_${time}${tailOf(turnId)}`;
}

export const isMessageOf = (turnId: string, messageId: string): boolean => messageId.endsWith(tailOf(turnId));
