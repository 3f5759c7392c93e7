import { describe, expect, test } from 'vitest';
import type { TestAgent } from '../../../fixtures/kinds/agent.ts';
import { echoOf } from '../../../fixtures/models/script.ts';
import { attach, PREFIX } from '../../../fixtures/viewer.ts';
import { screenShows } from '../../support.ts';
import { sharedAgent } from '../support.ts';

export const draftContract = (agent: TestAgent) => describe('with a person', () => draftTests(agent));

function draftTests({ kind, drafts }: TestAgent) {
  const agent = sharedAgent(kind);

  async function afterATurn() {
    const parts = await agent();
    await parts.mcp.ask(parts.id, 'hello');
    return parts;
  }

  /** With half a line of a person's in the composer. Earlier drafts are still on the screen, so no two start alike. */
  async function withDraft(draft: string) {
    const parts = await afterATurn();
    const { world, mcp, script, id } = parts;
    const person = await attach(world, id);
    await person.spell(draft);
    /** Resolves with what the model got, once that turn is over. */
    const submitted = async () => {
      await screenShows(mcp, id, new RegExp(draft));
      person.type('\r');
      await mcp.call('wait', { target: id, until: 'done' });
      return (await script.seen(draft)).prompt;
    };
    return { ...parts, person, submitted };
  }

  test('stages text for a person to submit', async () => {
    const { world, mcp, script, id } = await afterATurn();
    expect(await world.json(['send', id, 'staged words', '--no-enter'])).toMatchObject({ delivered: true });
    const person = await attach(world, id);
    await person.sees(/staged words/);
    expect(await mcp.call('wait', { target: id })).toMatchObject({ matched: true });
    expect(script.requests).toHaveLength(1);
    person.type('\r');
    expect((await mcp.call('wait', { target: id, until: 'done' })).result.text).toBe(echoOf('staged words'));
    expect((await mcp.call('read', { target: id, view: 'transcript' })).text).toMatch(
      /from person.*\n\nstaged words\n/,
    );
  });

  if (drafts === 'are left alone') {
    test("delivers past a person's draft and leaves it whole", async () => {
      const { mcp, id, submitted } = await withDraft('zqx');
      expect((await mcp.ask(id, 'meanwhile')).text).toBe(echoOf('meanwhile'));
      expect(await submitted()).toBe('zqx');
    });
    return;
  }

  test("parks messages behind a person's draft, across a restart, until that is submitted", async () => {
    const { world, mcp, script, id, person } = await withDraft('zqx');
    expect(await mcp.call('send', { target: id, text: 'later' })).toMatchObject({
      delivered: false,
      parked: true,
      queued: 1,
    });
    expect(await mcp.call('wait', { target: id })).toMatchObject({
      matched: false,
      reason: expect.stringContaining('parked'),
    });
    await world.json(['daemon', 'restart']);
    expect(await world.json(['parked', id])).toMatchObject([{ from: 'outside', bytes: 5, at: expect.any(Number) }]);
    await screenShows(mcp, id, /zqx/);
    person.type('\r');
    await script.seen('zqx');
    expect((await mcp.call('wait', { target: id })).result.text).toBe(echoOf('later'));
    expect(script.requests.map(({ prompt }) => prompt)).toEqual(['hello', 'zqx', 'later']);
  });

  test('puts the draft aside for force and for a flush, and gives it back', async () => {
    const { world, mcp, script, id, submitted } = await withDraft('jqx');
    for (const text of ['one', 'two']) await mcp.call('send', { target: id, text });
    const forced = await mcp.call('send', { target: id, text: 'urgent', force: true, wait: true });
    expect(forced.result.text).toBe(echoOf('urgent'));
    expect(await world.json(['parked', id, '--flush'])).toEqual({ flushed: 2 });
    expect((await mcp.call('wait', { target: id })).result.text).toBe(echoOf('two'));
    await submitted();
    expect(script.requests.map(({ prompt }) => prompt)).toEqual(['hello', 'urgent', 'one', 'two', 'jqx']);
  });

  test('tells the person of a parked message, which they can let through', async () => {
    const { mcp, script, id, person, submitted } = await withDraft('vqx');
    await mcp.call('send', { target: id, text: 'later' });
    await person.until(() => person.title.startsWith('1 parked'));
    person.type(`${PREFIX}s`);
    await script.seen('later');
    expect((await mcp.call('wait', { target: id })).result.text).toBe(echoOf('later'));
    expect(await submitted()).toBe('vqx');
  });

  test(`${drafts === 'stashes any' ? 'gives back' : 'parks even a forced message behind'} a draft of several lines`, async () => {
    const { world, mcp, script, id } = await afterATurn();
    const person = await attach(world, id);
    person.paste('upper\nlower');
    await person.sees(/lower/);
    const forced = await mcp.call('send', { target: id, text: 'urgent', force: true });
    if (drafts === 'stashes any') expect((await mcp.call('wait', { target: id })).result.text).toBe(echoOf('urgent'));
    else {
      expect(forced).toMatchObject({ delivered: false, parked: true, held: 'draft-too-tall' });
      expect(await world.json(['parked', id, '--flush'])).toEqual({ flushed: 0, held: 'draft-too-tall' });
    }
    await screenShows(mcp, id, /lower/);
    person.type('\r');
    expect((await script.seen('upper')).prompt).toBe('upper\nlower');
    expect((await script.seen('urgent')).prompt).toBe('urgent');
  });
}
