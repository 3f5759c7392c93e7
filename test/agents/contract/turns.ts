import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { TestAgent } from '../../../fixtures/kinds/agent.ts';
import { echoOf } from '../../../fixtures/models/script.ts';
import { deferred } from '../../support.ts';
import { agentWorld, NEVER, sharedAgent } from '../support.ts';
import { installProbes } from './skills.ts';

function longPrompt(kilobytes: number) {
  const lines = [`prompt of ${kilobytes} KB`];
  for (let bytes = 0; bytes < kilobytes * 1024; bytes += Buffer.byteLength(lines.at(-1) ?? '')) {
    lines.push(`line ${lines.length}: naïve 日本語 🎉 ${'word '.repeat(lines.length % 40)}end`);
  }
  return lines.join('\n');
}

const REPLY = 'It is 42.\n\n  Indented, with "quotes", `code` and 日本語 🎉.';

export function turnContract({
  kind,
  rounds = 20,
  interrupt,
  steers,
  otherModel,
  wholeText = (prompt) => prompt,
}: TestAgent) {
  test('answers a first prompt exactly, with its skills, and then three messages in a row as three turns', async () => {
    const { world, mcp, script, open } = await agentWorld();
    const expectSkills = await installProbes(world);
    script.on('opening words', { text: REPLY });
    const id = await open(kind, '--model', otherModel, '--prompt', 'opening words');
    const first = await mcp.call('wait', { target: id });
    expect(first.result, JSON.stringify(first)).toMatchObject({ outcome: 'completed', text: REPLY });
    expect(script.requests[0]?.body.model).toBe(otherModel.replace(/.*\//, ''));
    await expectSkills(kind, script.requests[0]?.body);

    const texts = ['first message', `second\n\n  ${'long '.repeat(100)}message`, 'third message'];
    const sent = await Promise.all(texts.map((text) => mcp.call('send', { target: id, text })));
    expect((await mcp.call('wait', { target: id })).result).toMatchObject({
      turnId: sent[2].turnId,
      text: echoOf('third message'),
    });
    expect(script.requests.map(({ prompt }) => prompt)).toEqual(['opening words', ...texts]);
    for (const [index, { turnId }] of sent.entries()) {
      expect((await mcp.call('read', { target: id, turn: turnId })).text).toBe(echoOf(texts[index] ?? ''));
    }
  });

  test('gets prompts of 2, 50 and 200 KB whole and once when three open together', async () => {
    const { world, script } = await agentWorld();
    const prompts = [2, 50, 200].map(longPrompt);
    const ids = await Promise.all(
      prompts.map((stdin) => world.open(['--kind', kind, '--trust', '--prompt', '-'], { stdin })),
    );
    expect(await world.json(['wait', ...ids, '--all'])).toMatchObject({ matched: true });
    expect(script.requests.map(({ prompt }) => wholeText(prompt)).sort((a, b) => a.length - b.length)).toEqual(prompts);
  });

  describe('in one conversation', () => {
    const agent = sharedAgent(kind);

    // First, since agents treat an interrupt differently while the conversation is empty.
    test('ends a turn as interrupted, and the next message goes out alone', async () => {
      const { mcp, script, id } = await agent();
      script.on('Hang', { before: NEVER });
      const { turnId } = await mcp.call('send', { target: id, text: `Hang\n${'for a long time\n'.repeat(300)}please` });
      await script.seen('Hang');
      expect(await mcp.call('send', { target: id, text: 'next' })).toMatchObject({ delivered: false, queued: 1 });
      for (const key of interrupt) await mcp.call('send_key', { target: id, key });
      expect((await mcp.call('wait', { target: id, turn: turnId })).result.outcome).toBe('interrupted');
      expect(await mcp.call('wait', { target: id })).toMatchObject({ matched: true, result: { text: echoOf('next') } });
    });

    test('ends a turn as failed on an API error, and takes the next', async () => {
      const { mcp, script, id } = await agent();
      for (const status of [400, 401]) {
        script.on(`Fail with ${status}`, { status });
        expect(await mcp.ask(id, `Fail with ${status}`)).toMatchObject({
          outcome: 'failed',
          text: expect.stringMatching(new RegExp(`scripted failure|${status}`)),
        });
        expect((await mcp.ask(id, 'and now?')).text).toBe(echoOf('and now?'));
      }
    });

    test('gets text as text, whatever it starts or ends with', async () => {
      const { world, mcp, script, id } = await agent();
      const image = world.scratch.write('project/picture.png', 'not really');
      const texts = [
        '!touch x',
        '/clear',
        '/nosuch thing',
        '- a list',
        '--help',
        'exit',
        '?',
        '# note',
        'ends with \\',
        'see @pic',
        image,
        '$skill',
      ];
      for (const text of texts) {
        expect((await mcp.ask(id, text)).outcome, text).toBe('completed');
        expect(script.requests.at(-1)?.prompt.replace('[message] ', '')).toBe(text);
      }
      await mcp.ask(id, 'a\x1b[201~\r!touch x\x03');
      expect(script.requests.at(-1)?.prompt).toBe('a[201~\n!touch x');
      expect(existsSync(join(world.scratch.cwd, 'x'))).toBe(false);

      const outside = world.scratch.write('private.txt', 'for your eyes only');
      await mcp.ask(id, `see @${outside} and @../private.txt and @a@/../../private.txt now`);
      expect(JSON.stringify(script.requests.at(-1)?.body)).not.toContain('for your eyes only');
    });

    test('stays working while a reply falls silent for five seconds', async () => {
      const { mcp, script, id } = await agent();
      const [silent, resumed] = [deferred(), deferred()];
      const halfway = () => {
        silent.resolve();
        return resumed.promise;
      };
      script.on('Pause', { text: 'First half, second half.', halfway });
      await mcp.call('send', { target: id, text: 'Pause' });
      await silent.promise;
      expect(await mcp.call('wait', { target: id, untilNot: 'working', timeout: 5 })).toMatchObject({
        timedOut: true,
        finalStatus: 'working',
      });
      resumed.resolve();
      expect((await mcp.call('wait', { target: id })).result.text).toBe('First half, second half.');
    });

    test(`puts a steer ${steers ? 'into the running turn' : 'first in the queue, and says so'}`, async () => {
      const { mcp, script, id } = await agent();
      const answered = deferred();
      script.on('Think', { text: 'Thought.', before: answered.promise });
      const running = await mcp.call('send', { target: id, text: 'Think' });
      await script.seen('Think');
      await mcp.call('send', { target: id, text: 'later' });
      const steer = await mcp.call('send', { target: id, text: 'sooner', steer: true });
      expect(steer).toMatchObject(
        steers ? { delivered: true } : { delivered: false, note: expect.stringContaining('first') },
      );
      answered.resolve();
      expect((await mcp.call('wait', { target: id })).result.text).toBe(echoOf('later'));
      expect(script.requests.map(({ prompt }) => prompt)).toEqual([
        'Think',
        expect.stringContaining('sooner'),
        'later',
      ]);
      const result = await mcp.call('read', { target: id, turn: steer.turnId });
      expect(result).toMatchObject({
        turnId: (steers ? running : steer).turnId,
        text: expect.stringContaining('echo:'),
      });
    });

    test(`never gives the previous answer in ${rounds} rounds of send, wait and read`, async () => {
      const { mcp, id } = await agent();
      await mcp.call('wait', { target: id });
      for (let round = 0; round < rounds; round++) {
        const token = randomUUID();
        const { turnId, delivered } = await mcp.call('send', { target: id, text: token });
        expect(delivered).toBe(true);
        expect((await mcp.call('wait', { target: id })).result).toMatchObject({ turnId, text: echoOf(token) });
        expect((await mcp.call('read', { target: id })).text).toBe(echoOf(token));
      }
    });
  });
}
