import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { type Key, KeyReader } from '../../src/cli/attach/keys.ts';
import { SEEDED } from '../support.ts';

function read(chunks: string[], between = () => {}) {
  const keys: Key[] = [];
  const reader = new KeyReader((more) => keys.push(...more));
  for (const chunk of chunks) {
    reader.push(chunk);
    between();
  }
  reader.stop();
  return keys;
}

const PREFIXES = ['\x1e', '\x1b[54;5u', '\x1b[54:94;70:1u', '\x1b[27;6;94~'];
const OTHERS = [
  'a',
  '\r',
  '\xe6\x97\xa5',
  '\x1b[A',
  '\x1bOB',
  '\x1bx',
  '\x1b[<0;1;1M',
  '\x1b[M \x1e\xff',
  '\x1b[54;5:3u',
];
const PASTE = `\x1b[200~${PREFIXES.join('d')}\x1b[201~`;

const prefixesIn = (keys: Key[]) => keys.filter(({ kind, name }) => kind === 'press' && name === 'ctrl-^').length;

test('however the input is cut, every byte is kept and the prefix is found everywhere but in a paste', () => {
  const typed = fc.array(fc.constantFrom(...PREFIXES, ...OTHERS, PASTE));
  const property = fc.property(typed, fc.integer({ min: 1, max: 12 }), (parts, length) => {
    const keys = read(parts.join('').match(new RegExp(`.{1,${length}}`, 'gs')) ?? []);
    expect(keys.map(({ bytes }) => bytes).join('')).toBe(parts.join(''));
    expect(prefixesIn(keys)).toBe(parts.filter((part) => PREFIXES.includes(part)).length);
  });
  fc.assert(property, SEEDED);
});

test('a paste is still one when its marks come too slowly to be waited for', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const keys = read([...`${PASTE}\x1e`], () => void vi.runAllTimers());
  expect(keys.map(({ bytes }) => bytes).join('')).toBe(`${PASTE}\x1e`);
  expect(prefixesIn(keys)).toBe(1);
});
