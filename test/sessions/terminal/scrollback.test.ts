import { Terminal } from '@xterm/headless';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Modes } from '../../../src/sessions/terminal/modes.ts';
import { Picture } from '../../../src/sessions/terminal/picture.ts';
import { packScrollback } from '../../../src/sessions/terminal/scrollback.ts';
import { SEEDED } from '../../support.ts';

function emulator() {
  const terminal = new Terminal({ cols: 20, rows: 5, scrollback: 150, allowProposedApi: true, logLevel: 'off' });
  const modes = new Modes(terminal);
  return {
    terminal,
    write: (text: string) => new Promise<void>((resolve) => terminal.write(text, resolve)),
    picture: () => new Picture(terminal, modes, { columns: terminal.cols, rows: terminal.rows }).whole(true),
  };
}

const LINES = [
  'plain',
  '\x1b[1;31mred\x1b[m',
  '日本語 e\u0301 🎉',
  'a line that is long enough to wrap',
  '\x1b[4:3mcurly\x1b[m',
];

const step = fc.oneof(
  {
    weight: 5,
    arbitrary: fc
      .tuple(fc.constantFrom(...LINES), fc.integer({ min: 1, max: 120 }))
      .map(([line, count]) => Array.from({ length: count }, (_, index) => `${index} ${line}\r\n`).join('')),
  },
  fc.constantFrom(
    '\x1bc',
    '\x1b[3J',
    '\x1b[2J',
    '\x1b[?1049h',
    '\x1b[?1049l',
    '\x1b[1;3r',
    '\x1b[r',
    '\x1b[2S',
    '\x1b[H\x08',
  ),
  fc.record({ columns: fc.integer({ min: 8, max: 40 }), rows: fc.integer({ min: 4, max: 70 }) }),
);

test('a packed scrollback shows what a plain one does, through any output, reset and change of size', async () => {
  const property = fc.asyncProperty(fc.array(step, { minLength: 3, maxLength: 10 }), async (steps) => {
    const [plain, packed] = [emulator(), emulator()];
    for (const each of steps) {
      if (typeof each === 'string') await Promise.all([plain.write(each), packed.write(each)]);
      else for (const { terminal } of [plain, packed]) terminal.resize(each.columns, each.rows);
      packScrollback(packed.terminal);
    }
    expect(packed.picture()).toBe(plain.picture());
  });
  await fc.assert(property, { ...SEEDED, numRuns: 60 });
});

test('packed lines hold no cells', async () => {
  const { terminal, write } = emulator();
  await write('line\r\n'.repeat(200));
  packScrollback(terminal);
  const lines: { _data: unknown }[] = Reflect.get(terminal, '_core').buffers.normal.lines._array;
  expect(lines.filter(({ _data }) => _data instanceof Uint32Array).length).toBeLessThan(20);
});
