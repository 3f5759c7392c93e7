import { existsSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { createScratch } from '../../../fixtures/scratch.ts';
import { Pty } from '../../../src/sessions/terminal/pty.ts';
import { deferred } from '../../support.ts';

function run(script: string, onOutput = () => {}) {
  const state = { output: '', exitCode: -1 };
  const spoke = deferred();
  const pty = new Pty({
    program: '/bin/sh',
    args: ['-c', script],
    cwd: '/',
    env: { PATH: '/usr/bin:/bin' },
    onOutput(text) {
      state.output += text;
      spoke.resolve();
      onOutput();
    },
    onExit(exitCode) {
      state.exitCode = exitCode;
    },
  });
  return { pty, state, spoke: spoke.promise };
}

const stall = () => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);

test('output written just before exit reaches a slow reader whole', async () => {
  const expected = Array.from({ length: 10_000 }, (_, index) => `${index + 1}日\r\n`).join('');
  for (let round = 0; round < 20; round++) {
    const { pty, state } = run(`seq 10000 | sed 's/$/日/'`, stall);
    await pty.exited;
    expect(state.output === expected, `round ${round} ended in ${JSON.stringify(state.output.slice(-20))}`).toBe(true);
  }
});

test('input queued for a terminal that has closed never reaches the next', async () => {
  for (let round = 0; round < 10; round++) {
    const deaf = run('stty raw -echo; echo ready; exec sleep 100');
    await deaf.spoke;
    deaf.pty.write('misrouted\n'.repeat(20_000));
    await deaf.pty.stop();
    const next = run('stty -echo; echo ready; head -n 1');
    await next.spoke;
    deaf.pty.write('misrouted\n');
    next.pty.write('mine\n');
    await next.pty.exited;
    expect(next.state.output).toBe('ready\r\nmine\r\n');
  }
});

test('input larger than the terminal holds arrives whole', async () => {
  const { pty, state, spoke } = run('stty raw -echo; echo ready; head -c 500000 | wc -c');
  await spoke;
  pty.write('x'.repeat(500_000));
  await pty.exited;
  expect(state.output).toMatch(/\b500000\s*$/);
});

test('a program that ignores the hang-up is killed, and the exit code says so', async () => {
  const { pty, state, spoke } = run(`trap '' HUP; echo ready; exec sleep 100`);
  await spoke;
  await pty.stop();
  expect(state.exitCode).toBe(137);
});

test('a shell that misses the hang-up gets another, and need not be killed', async () => {
  const { pty, state, spoke } = run(`trap 'trap - HUP' HUP; echo ready; while :; do read line; done`);
  await spoke;
  await pty.stop({ insist: true });
  expect(state.exitCode).toBe(129);
});

test('a stop lasts until the program behind a launcher has gone too', async () => {
  const { root, remove } = createScratch();
  onTestFinished(remove);
  const real = `trap "trap \\"\\" HUP; sleep 0.2; touch ${root}/saved; exit" HUP; echo ready; while :; do sleep 0.1; done`;
  const { pty, spoke } = run(`sh -c '${real}'; echo never`);
  await spoke;
  await pty.stop();
  expect(existsSync(`${root}/saved`)).toBe(true);
});
