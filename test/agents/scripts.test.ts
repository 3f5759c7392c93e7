// The session verbs as scripts spell them, run by a real shell against real agents.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { echoOf } from '../../fixtures/models/script.ts';
import { resourceMatching, screenShows } from '../support.ts';
import { agentWorld, jsonIn } from './support.ts';

/** The owner's shell session in ~/dev/api, with a Claude Code child in $SID. */
async function inOwnersShell() {
  const parts = await agentWorld();
  const { world } = parts;
  const editor = world.scratch.write('bin/code', '#!/bin/sh\necho "$@" >"$HOME/edited"\n', 0o755);
  world.scratch.write('dev/api/notes.md', '');
  const cwd = join(world.scratch.home, 'dev/api');
  const self = await world.open(['--trust'], { cwd, env: { VISUAL: editor, DISPLAY: ':99' } });
  const run = async (line: string) => {
    const { result } = await world.json(['send', self, `(${line}) | cat; (exit \${PIPESTATUS[0]})`, '--wait']);
    expect(result, `${line}\n${result.text}`).toMatchObject({ exitCode: 0 });
    return result.text;
  };
  const assign = (line: string) => world.json(['send', self, line, '--wait']);
  const json = async (line: string) => JSON.parse(await run(line));
  await assign(
    'SID=$(maestro open --kind claude --child --title "api tests" --prompt "run the api tests and fix failures")',
  );
  const { result } = await json('maestro wait "$SID" --until idle --timeout 600');
  expect(result.text).toContain('run the api tests and fix failures');
  const id = await run('echo $SID');
  return { ...parts, self, id, cwd, run, assign, json, row: () => world.session(id) };
}

test('a script finds, messages and swaps a session', async () => {
  const { world, mcp, script, self, id, run, assign, json, row } = await inOwnersShell();
  await assign('SID=$(maestro id "api tests")   # resolve once');
  expect(await json(`maestro list | jq --arg s "$SID" '.[] | select(.id == $s)'`)).toMatchObject({
    id,
    parentId: self,
  });
  expect(await run(`maestro list | jq '.[] | {id, title, status}'`)).toContain('"title": "api tests"');
  expect(await json('maestro list "$SID" --full')).toMatchObject([{ agent: { kind: 'claude', origin: 'launched' } }]);
  await run('maestro send "$SID" "npm test"');
  expect((await json('maestro wait "$SID" --until idle --timeout 120')).result.text).toBe(echoOf('npm test'));

  await run('maestro send "$SID" "npm test" --no-enter');
  await screenShows(mcp, id, /^─+\n❯\snpm test/m);
  expect(await json('maestro send "$SID" "npm test"')).toMatchObject({ delivered: false, parked: true, queued: 1 });
  expect(await json('maestro parked "$SID"')).toMatchObject([{ bytes: 8 }]);
  expect(await json('maestro parked "$SID" --flush')).toEqual({ flushed: 1 });
  await run('maestro wait "$SID" --until idle');
  await run('maestro send "$SID" "stop and revert" --force');
  expect((await json('maestro wait "$SID" --until idle')).result.text).toBe(echoOf('stop and revert'));
  await screenShows(mcp, id, /^─+\n❯\snpm test/m);
  await run('maestro send-key "$SID" ctrl-c');
  await screenShows(mcp, id, /^─+\n❯\s*$/m);

  const { previous } = await json('maestro swap "$SID" --to codex --model gpt-5');
  await run('maestro send "$SID" hello --wait');
  await run('maestro swap "$SID" --handoff-auto --to claude --include "focus on the retry logic"');
  await run('maestro wait "$SID" --until idle');
  expect((await script.seen('focus on the retry logic')).body.model).toBe('gpt-5');
  expect(await row()).toMatchObject({ kind: 'claude' });

  // Each swap has left its outgoing conversation among the closed.
  const [codex, claude] = await world.json(['list', '--closed', '--full']);
  expect([codex.kind, claude.agent.agentSessionId]).toEqual(['codex', previous]);
  await world.json(['reopen', claude.id]);
  await mcp.ask(claude.id, 'Where were we?');
  expect(JSON.stringify((await script.seen('Where were we?')).body)).toContain('echo: stop and revert');
});

test('a script labels, moves, shelves and measures sessions', async () => {
  const { world, mcp, self, id, cwd, run, json, row } = await inOwnersShell();
  for (const line of [
    'maestro status-set "$SID" review --reason "needs review"',
    'maestro color "$SID" "#3fb87f"',
    'maestro card "$SID" --compact',
    'maestro snooze "$SID" --for 1h30m',
    'maestro job-set "$SID" code',
    'maestro job-set "$SID" release',
    'maestro pill-color "$SID" "#ffffff"',
    'maestro link-add "$SID" preview https://pr-482.preview.app',
    'maestro link-add "$SID" ticket https://linear.app/x/ENG-482',
    'maestro rename "$MAESTRO_SESSION_ID" "api tests"',
    'maestro state-set "$MAESTRO_SESSION_ID" "code review"',
    'maestro move "$MAESTRO_SESSION_ID" --new-window',
    'maestro focus "$MAESTRO_SESSION_ID"',
    'maestro focus "$SID"',
  ])
    await run(line);
  const { windowId, ...labelled } = await row();
  expect(labelled).toMatchObject({
    status: 'review',
    statusReason: 'needs review',
    color: '#3fb87f',
    compact: true,
    snoozedUntil: expect.any(Number),
    job: 'release',
    pillColor: '#ffffff',
    links: [{ name: 'preview' }, { name: 'ticket' }],
  });
  expect(await world.session(self)).toMatchObject({ title: 'api tests', state: 'code review', windowId });
  expect(await json('maestro focus --back')).toMatchObject({ windowId, focus: self });
  expect(await json('maestro move-project ~/dev/api --first')).toMatchObject({ projects: [cwd] });
  expect((await json('maestro duplicate-window')).windowId).not.toBe(windowId);

  await run('maestro reveal "$SID" editor');
  await expect.poll(() => readFileSync(join(world.scratch.home, 'edited'), 'utf8')).toBe(`${cwd}\n`);
  expect(await run(`maestro ps | jq '.[] | select(.measured) | {title, cpu, rssMb}'`)).toMatch(/"rssMb": \d+/);
  await run('maestro reap --dry-run');
  await run('maestro accounts strategy mostAvailable5h');
  expect(await json('maestro accounts list')).toBeInstanceOf(Array);
  await run('maestro settings set terminal.fontSize 14');
  expect(readFileSync(await run('maestro settings list'), 'utf8')).toMatch(/"terminal\.fontSize",\s+"value": 14/);
  expect(await run('maestro docs "how do I restore a closed tab"')).toContain('reopen');
  expect(await run('maestro help')).toContain('unarchive');
  expect(await run('maestro timeline --from 1721000000000 --stats')).toContain('leverage');
  await run('maestro render-mark --note "garble after scrolling back"');
  expect(await run('maestro daemon logs')).toContain('garble after scrolling back');
  expect(await run('maestro report --type feedback --text "would love vertical split panes"')).toContain('split panes');

  for (const [line, shelf] of [
    ['maestro stash "$SID"', 'stashed'],
    ['maestro unstash "$SID"', 'live'],
    ['maestro archive "$SID" && maestro unarchive "$SID"', 'live'],
    ['maestro delete "$SID" --force', 'closed'],
    ['maestro reopen', 'live'],
  ] as const) {
    await run(line);
    expect(await row(), line).toMatchObject({ shelf, parentId: self });
  }
  expect((await mcp.ask(id, 'still there?')).text).toBe(echoOf('still there?'));
  const other = await run('maestro open --child');
  expect(await json(`SID=${other}; maestro stash "$SID" >/dev/null; maestro promote "$SID"`)).toMatchObject({
    parentId: null,
  });
  await run('maestro archive "$MAESTRO_SESSION_ID" --cascade --force');
  await resourceMatching(mcp, `maestro://sessions/${id}`, /"shelf":"archived"/);
});

test("an agent's own shell compacts and swaps its session", async () => {
  const { world, mcp, script, open } = await agentWorld();
  const id = await open('claude', '--mode', 'ask');
  const run = async (command: string) => {
    const marker = `Run line ${script.requests.length}.`;
    script.on(marker, { shell: { command } }, ({ toolResults }) => ({ text: toolResults[0] }));
    const reply = jsonIn((await mcp.ask(id, marker)).text);
    await world.json(['wait', id]);
    return reply;
  };
  await mcp.ask(id, 'hello');
  const compacting = await run('maestro compact "$MAESTRO_SESSION_ID" --then-send "continue where you left off"');
  expect(compacting).toMatchObject({ detached: true, target: id, willSend: true });
  expect([script.compactions.length, script.requests.at(-1)?.prompt]).toEqual([1, expect.stringContaining('left off')]);
  await run('maestro swap "$MAESTRO_SESSION_ID" --to codex');
  expect(await world.session(id)).toMatchObject({ kind: 'codex' });
});
