import type { Terminal } from '@xterm/headless';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { newEmulator } from '../../../fixtures/viewer.ts';
import { streamMask } from '../../../src/base/redact.ts';
import { OutputFilter } from '../../../src/sessions/terminal/escapes.ts';
import type { Shown } from '../../../src/sessions/terminal/protocol.ts';
import { Emulator } from '../../../src/sessions/terminal/screen.ts';
import { Viewer } from '../../../src/sessions/terminal/viewer.ts';
import { deferred, SEEDED } from '../../support.ts';

const SIZE = { columns: 12, rows: 5 };

const drawn = (terminal: Terminal, text: string) => new Promise<void>((resolve) => terminal.write(text, resolve));

/** All that a person could see of it, and the modes. */
function stateOf({ buffer, cols, modes }: Terminal) {
  const { active } = buffer;
  const rows = Array.from({ length: SIZE.rows }, (_, row) =>
    Array.from({ length: cols }, (_, column) => {
      const cell = active.getLine(active.baseY + row)?.getCell(column);
      const looks = [cell?.getFgColor(), cell?.getBgColor(), cell?.isBold(), cell?.isDim(), cell?.isInverse()];
      return `${cell?.getChars() || ' '}${looks.join()}`;
    }).join('|'),
  );
  return { type: active.type, x: active.cursorX, y: active.cursorY, rows, modes };
}

function watched() {
  const screen = new Emulator(() => {});
  screen.resize(SIZE);
  const viewer = new Viewer(screen, SIZE);
  const frames: Shown[] = [];
  let next = deferred();
  return {
    viewer,
    frames,
    print(text: string) {
      screen.write(text);
      viewer.output(text);
    },
    join() {
      viewer.connect((frame) => {
        frames.push(frame);
        next.resolve();
      });
      viewer.redraw();
    },
    frame() {
      next = deferred();
      return next.promise;
    },
  };
}

const PIECES = [
  ...['word ', 'twelve chars', 'é', '\r\n', '\n', '\x1b7', '\x1b8', '\x1bM', '\x1b=', '\x1b>', '\x1b(0q\x1b(B'],
  ...['m', '1m', '22;2m', '22;1m', '7m', '31m', '104m', '38;5;200m', '48;2;1;2;3m'].map((rest) => `\x1b[${rest}`),
  ...['H', '3;4H', '5;12H', 'K', 'J', '2;4r', 'r', 'L', '4h', '4l', '6n', 'c'].map((rest) => `\x1b[${rest}`),
  ...[1, 7, 25, 1002, 1004, 1049, 2004].flatMap((mode) => [`\x1b[?${mode}h`, `\x1b[?${mode}l`]),
  ...['\x1b]7501;state=idle\x1b\\', '\x1b]0;title\x07', '\x1bP$qm\x1b\\'],
];

const output = fc.array(fc.constantFrom(...PIECES), { maxLength: 40, size: 'max' }).map((pieces) => pieces.join(''));

test('a viewer that joins at any byte ends up with the screen of one that saw it all', async () => {
  const property = fc.asyncProperty(output, fc.nat(), fc.nat(), async (text, first, second) => {
    const [joins = 0, painted = 0] = [first, second].map((cut) => cut % (text.length + 1)).sort((a, b) => a - b);
    const { print, join, frame, frames } = watched();
    print(text.slice(0, joins));
    join();
    print(text.slice(joins, painted));
    await frame();
    for (const character of text.slice(painted)) print(character);
    const [late, early] = [newEmulator(SIZE.columns, SIZE.rows), newEmulator(SIZE.columns, SIZE.rows)];
    await Promise.all([drawn(late, frames.map(({ output }) => output).join('')), drawn(early, text)]);
    expect(stateOf(late)).toEqual(stateOf(early));
  });
  await fc.assert(property, SEEDED);
});

test.each([
  ['wide characters at the edge', 'abcdefghijk日本語', 'x'],
  ['origin mode', '\x1b[2;4r\x1b[?6h\x1b[2;2H', 'x\x1b[Hy'],
  ['line drawing', '\x1b)0\x0eq', 'q\x0fq'],
])('a snapshot keeps %s', async (_name, before, after) => {
  const { print, join, frame, frames } = watched();
  print(before);
  join();
  await frame();
  const [late, early] = [newEmulator(SIZE.columns, SIZE.rows), newEmulator(SIZE.columns, SIZE.rows)];
  await Promise.all([drawn(late, frames[0]?.output + after), drawn(early, before + after)]);
  expect(stateOf(late)).toEqual(stateOf(early));
});

test('a notice is lifted without a trace before the next output', async () => {
  const { viewer, print, join, frame, frames } = watched();
  const [before, after] = ['\x1b[5H\x1b[32mlast row\x1b[2;3H\x1b7\x1b[3H\x1b[1mbo', 'ld\x1b8saved'];
  print(before);
  viewer.notify('a notice that is too long');
  join();
  await frame();
  await frame();
  expect(frames.at(-1)?.output).toContain('a notice');
  print(after);
  viewer.disconnect();
  const [seen, bare] = [newEmulator(SIZE.columns, SIZE.rows), newEmulator(SIZE.columns, SIZE.rows)];
  await Promise.all([drawn(seen, frames.map(({ output }) => output).join('')), drawn(bare, before + after)]);
  expect(stateOf(seen)).toEqual(stateOf(bare));
});

test('no query and nothing of ours passes the filter, however the output is cut', () => {
  const dropped = [
    ...['c', '>c', '6n', '?996n', '?2026$p', '?u', '>q', '18t', '?4m', '?2048h'].map((rest) => `\x1b[${rest}`),
    ...['11;?', '52;c;?', '7501;?', '133;B;maestro=1', '2;title'].map((body) => `\x1b]${body}\x07`),
    ...['\x1bP+q544e\x1b\\', '\x1b_Ga=q\x1b\\'],
  ];
  const kept = ['text', '\x1b[1;31m', '\x1b[>1u', '\x1b[>4;2m', '\x1b[5 q', '\x1b[?1049h', '\x1b]52;c;aGk=\x1b\\'];
  const pieces = fc.array(fc.constantFrom(...dropped, ...kept));
  const property = fc.property(pieces, fc.integer({ min: 1, max: 9 }), (parts, length) => {
    const filter = new OutputFilter();
    const chunks = parts.join('').match(new RegExp(`.{1,${length}}`, 'gs')) ?? [];
    expect(chunks.map((chunk) => filter.push(chunk)).join('')).toBe(
      parts.filter((part) => kept.includes(part)).join(''),
    );
  });
  fc.assert(property, SEEDED);
});

test('a token is masked at its own width, wherever it is cut', () => {
  const text = 'a maestro_token_0123456789-abcdefghij b';
  for (let cut = 0; cut < text.length; cut++) {
    const pieces = [text.slice(0, cut), text.slice(cut, cut + 3), text.slice(cut + 3)];
    expect(pieces.map(streamMask()).join('')).toBe(`a maestro_token_${'*'.repeat(21)} b`);
  }
});
