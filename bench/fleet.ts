// A daemon with many sessions, live and closed, against an empty one.
import { setTimeout as pause } from 'node:timers/promises';
import { writeClosedSessions } from '../fixtures/history.ts';
import { type Mcp, World } from '../fixtures/world.ts';
import { compared, expectText, medians, type Row, type Trial, timed } from './measure.ts';

const LIVE = 200;
const CLOSED = 10_000;
const LINES = 3000;
const MAX_MEGABYTES_EACH = 1;
const MAX_CALL_MS = 100;
/** As for the figures at rest: V8 gives memory back some seconds after the last work. */
const SETTLE_MS = 30_000;
/** Lines of 100 columns, in colour, of which no two are alike. */
const PRINT = `awk 'BEGIN { for (i = 0; i < ${LINES}; i++) { printf "\\033[32m%5d\\033[m", i; for (j = 0; j < 10; j++) printf " %08x", rand() * 2147483647; print " done" } }'`;

async function megabytesOf(world: World, mcp: Mcp): Promise<number> {
  const { pid, hostPid } = await mcp.call('daemon_status');
  await pause(SETTLE_MS);
  const { stdout } = await world.run('ps', ['-o', 'rss=', '-p', `${pid},${hostPid}`]);
  return stdout.split('\n').reduce((total, kilobytes) => total + Number(kilobytes) / 1024, 0);
}

const memoryRow = (work: string, before: number, after: number): Row => ({
  work,
  ours: `${((after - before) / LIVE).toFixed(2)} MB`,
  baseline: `daemon + host grew from ${before.toFixed(0)} to ${after.toFixed(0)} MB`,
  target: `under ${MAX_MEGABYTES_EACH} MB`,
  met: (after - before) / LIVE < MAX_MEGABYTES_EACH,
});

const callRow = (work: string, ms = NaN, emptyMs = NaN): Row => ({
  ...compared(work, ms, 'empty daemon', emptyMs),
  ratio: undefined,
  target: `under ${MAX_CALL_MS} ms`,
  met: ms < MAX_CALL_MS,
});

async function openShell(mcp: Mcp, parent?: string): Promise<string> {
  const { id } = await mcp.call('open', { kind: 'shell', parent });
  await mcp.ask(id, 'true');
  return id;
}

/** An agent's client is given a long list in pages, and all of them count. */
async function everyPage(mcp: Mcp, tool: string, input: object, expected: number): Promise<void> {
  let rows = 0;
  let cursor: number | undefined;
  do {
    const page = await mcp.call(tool, { ...input, cursor });
    rows += page.sessions.length;
    cursor = page.cursor;
  } while (cursor !== undefined);
  expectText(`${rows} rows`, `${expected} rows`);
}

async function rowsOf(fullWorld: World, emptyWorld: World): Promise<Row[]> {
  fullWorld.configure({ 'limits.children': LIVE });
  writeClosedSessions(fullWorld.scratch, CLOSED);
  const [full, empty] = await Promise.all([fullWorld.mcp(), emptyWorld.mcp()]);
  const [root, alone] = await Promise.all([openShell(full), openShell(empty)]);

  const withOne = await megabytesOf(fullWorld, full);
  const shells: string[] = [];
  while (shells.length < LIVE) shells.push(await openShell(full, root));
  const idle = await megabytesOf(fullWorld, full);
  for (const id of shells) expectText((await full.ask(id, PRINT)).text.slice(0, 5), '    0');
  const filled = await megabytesOf(fullWorld, full);

  const echo =
    (mcp: Mcp, id: string): Trial =>
    (round) =>
      timed(async () => expectText((await mcp.ask(id, `echo round-${round}`)).text, `round-${round}`));
  const inBoth = (tool: string, input: object): Promise<number[]> =>
    medians(
      21,
      50,
      () => timed(() => everyPage(full, tool, input, LIVE + 1)),
      () => timed(() => everyPage(empty, tool, input, 1)),
    );
  const [send, sendAlone] = await medians(201, 5, echo(full, root), echo(empty, alone));
  const list = await inBoth('list', { full: true });
  const ps = await inBoth('ps', {});
  const archive = await timed(() => full.call('archive', { target: root, force: true }));
  const fleet = `${LIVE} live shells and ${CLOSED.toLocaleString('en')} closed sessions`;
  return [
    memoryRow(`Memory for each of ${LIVE} live shells (RSS)`, withOne, idle),
    memoryRow(`The same, once each has printed ${LINES.toLocaleString('en')} lines`, withOne, filled),
    compared(`Shell \`echo\` among ${fleet}`, send, 'empty daemon', sendAlone, 1.5),
    callRow('`list --full` of those, over stdio', ...list),
    callRow('`ps` of those, over stdio', ...ps),
    { work: `\`archive\` of those ${LIVE} shells`, ours: `${archive.toFixed(0)} ms`, baseline: '' },
  ];
}

export async function fleetRows(): Promise<Row[]> {
  const worlds = [new World(), new World()] as const;
  try {
    return await rowsOf(...worlds);
  } finally {
    await Promise.all(worlds.map((world) => world.close()));
  }
}
