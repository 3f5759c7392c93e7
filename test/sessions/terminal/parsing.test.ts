import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CommandOutput } from '../../../src/sessions/terminal/command-output.ts';
import { OscScanner, parseStatus } from '../../../src/sessions/terminal/osc-scanner.ts';
import { plainText } from '../../../src/sessions/terminal/plain-text.ts';
import { Emulator } from '../../../src/sessions/terminal/screen.ts';
import { attribute } from '../../../src/sessions/terminal/shell-marks.ts';
import { SEEDED } from '../../support.ts';

function scan(chunks: string[]) {
  let seen = '';
  const scanner = new OscScanner({
    text(text) {
      seen += text;
    },
    sequence(body) {
      seen += `<${body}>`;
    },
  });
  for (const chunk of [...chunks, '\x07']) scanner.push(chunk);
  return seen;
}

test('the scanner finds the same sequences and text wherever the output is cut', () => {
  const token = fc.constantFrom(
    '\x1b',
    ']',
    '\x1b]133;',
    '\x1b]7501;',
    '\x1b]0;',
    '\x07',
    '\x1b\\',
    'state=done',
    '13',
    '\x1b[1m',
    '\n',
  );
  const property = fc.property(fc.string({ unit: token, maxLength: 14 }), fc.array(fc.nat(60)), (output, cuts) => {
    const points = [0, ...cuts.sort((a, b) => a - b)];
    expect(scan(points.map((start, index) => output.slice(start, points[index + 1])))).toBe(scan([output]));
  });
  fc.assert(property, { ...SEEDED, numRuns: 3000 });
  expect(scan(['a\x1b]133;', 'C\x1b', '\\b'])).toBe('a<133;C>b\x07');
});

test("a status report's message is decoded", () => {
  expect(parseStatus(`state=blocked:id=a/b:msg=${btoa('approve: x=1')}`)).toEqual({
    state: 'blocked',
    id: 'a/b',
    msg: 'approve: x=1',
  });
});

test("a command's text is what a terminal would show", async () => {
  const token = fc.constantFrom(
    'abc',
    'Z',
    '\r',
    '\r\n',
    '\b',
    '\x1b[K',
    '\r\x1b[2K',
    '\x1b[31m',
    '\x1b]0;title\x07',
    '\x07',
    '\x1b[G',
  );
  const property = fc.asyncProperty(fc.string({ unit: token, maxLength: 20 }), async (output) => {
    const emulator = new Emulator(() => {});
    emulator.write(output);
    expect(plainText(output).trim()).toBe(await emulator.text('scrollback'));
    emulator.dispose();
  });
  await fc.assert(property, SEEDED);
});

test('redrawn rows are what a terminal would show, also where lines wrap', async () => {
  const edit = fc.constantFrom(...['A', '2A', 'F', '2K', 'K', 'J', 'G', '3G', '2C', '2D'].map((end) => `\x1b[${end}`));
  const token = fc.oneof(edit, fc.constantFrom('abc', 'Z', '\r', '\r\n', '\r\n'));
  const property = fc.asyncProperty(fc.string({ unit: token, maxLength: 30 }), async (output) => {
    const emulator = new Emulator(() => {});
    emulator.write(output);
    expect(plainText(output).replace(/ +$/gm, '').replace(/^\n+/, '').trimEnd()).toBe(
      await emulator.text('scrollback'),
    );
    emulator.dispose();
  });
  await fc.assert(property, SEEDED);
  const long = 'x'.repeat(200);
  expect(plainText(`${long}\r\n${long}\r\n${'\x1b[A\x1b[2K'.repeat(2)}done\r\n`)).toBe(`${long}\ndone`);
});

test('a control string is invisible with a newline in it, and hides only its line if never closed', () => {
  expect(plainText('a\x1b]0;one\r\ntwo\x07b\x1b]0;open\r\nc')).toBe('ab\nc');
});

test('an echo is looked for only after its write, and at the start of a line first', () => {
  const output = new CommandOutput();
  output.append('ls\r\n');
  const from = output.length;
  output.append('tools\r\nls\r\n\r\nend\r\n');
  expect(output.text(['ls\r', '\r'].map((text) => ({ text, from })))).toBe('ls\ntools\nend');
});

test('of a flood, the start and the end are kept, and the gap is stated', () => {
  const output = new CommandOutput();
  for (const text of ['first\r\n', ...Array(5000).fill(`${'x'.repeat(998)}\r\n`), 'last\r\n']) output.append(text);
  expect(output.text()).toMatch(/^first\n.*\n\[3951437 characters of output left out\]\n.*\nlast$/s);
});

test('every unread line goes back to the write that it came from', () => {
  const write = fc.record({ lines: fc.integer({ min: 1, max: 3 }), ours: fc.boolean() });
  const property = fc.property(fc.array(write, { maxLength: 6 }), fc.nat(12), (plans, read) => {
    const writes = plans.map(({ lines, ours }, index) => ({
      data: `${ours ? 'ours' : 'theirs'}${index}\r`.repeat(lines),
      from: 0,
      turnId: ours ? `${index}` : undefined,
    }));
    const unread = (
      writes
        .map(({ data }) => data.replaceAll('\r', '\n'))
        .join('')
        .match(/.*\n/g) ?? []
    ).slice(read);
    const { turns, retype } = attribute(writes, unread.join(''));
    const again = turns.map(({ turnId, rest }) =>
      rest === undefined ? writes[Number(turnId)]?.data.replaceAll('\r', '\n') : `${rest}\n`,
    );
    expect(again.join('')).toBe(unread.filter((line) => line.startsWith('ours')).join(''));
    expect(retype).toBe(unread.filter((line) => line.startsWith('theirs')).join(''));
  });
  fc.assert(property, SEEDED);
});

test('the echo of unread input leaves the output, wherever the output cut it in two', () => {
  const [first, second] = ['make target-1\r', 'make target-2\r'];
  for (let cut = 0; cut <= first.length - 1; cut++) {
    const output = new CommandOutput();
    output.append(`${first.slice(0, cut)}OUTPUT\r\n${first.slice(cut)}\n${second}\n`);
    expect(output.text([first, second].map((text) => ({ text, from: 0 })))).toBe('OUTPUT');
  }
});
