// Webhooks against a bare server, many schedules at rest, and a long history against a short one.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { deliver, exportAtLogin, type Hook } from '../fixtures/triggers.ts';
import { type Mcp, World } from '../fixtures/world.ts';
import { jsonLine } from '../src/base/lines.ts';
import type { Run } from '../src/runs/model.ts';
import { compared, expectText, medians, type Row, type Trial, timed } from './measure.ts';
import { idleCpuRow } from './rest.ts';

const SCHEDULES = 1000;
const [SHORT_HISTORY, LONG_HISTORY] = [500, 50_000];
/** About the size of GitHub's push event. */
const BODY = JSON.stringify({ ref: 'refs/heads/main', commits: Array(40).fill({ message: 'words '.repeat(30) }) });

const BARE_SERVER = `const file = fs.openSync(process.argv[1], 'a');
const server = http.createServer((request, response) => {
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk)).on('end', () => {
    fs.writeSync(file, Buffer.concat(chunks) + '\\n');
    fs.fdatasyncSync(file);
    response.writeHead(202).end('{}');
  });
}).listen(0, '127.0.0.1', () => console.log(server.address().port));`;

async function inWorld(work: (world: World) => Promise<Row[]>): Promise<Row[]> {
  const world = new World();
  world.configure({ 'webhooks.port': 0 });
  exportAtLogin(world.scratch);
  return work(world).finally(() => world.close());
}

async function deliveryRows(world: World): Promise<Row[]> {
  const mcp = await world.mcp();
  const bare = spawn(process.execPath, ['-e', BARE_SERVER, join(world.scratch.root, 'bare.log')], { env: {} });
  world.onClose(async () => void bare.kill());
  const [port] = await once(bare.stdout, 'data');
  const hook = await mcp.call('automations_create', { name: 'hook', prompt: 'true', kind: 'shell', webhook: true });
  const acknowledging =
    (target: Hook): Trial =>
    async () => {
      let runId: string | undefined;
      const ms = await timed(async () => {
        const { status, body } = await deliver(target, BODY, {
          'x-github-event': 'push',
          'x-github-delivery': randomUUID(),
        });
        expectText(String(status), '202');
        runId = body.runId;
      });
      if (runId) expectText((await mcp.call('runs_wait', { run: runId })).status, 'completed');
      return ms;
    };
  const bareHook = { url: `http://127.0.0.1:${Number(port)}/`, secret: hook.secret };
  const [ours, theirs] = await medians(101, 20, acknowledging(hook), acknowledging(bareHook));
  return [compared('Webhook: request to 202', ours, 'a bare Node server that syncs one line', theirs, 3)];
}

async function scheduleRows(world: World): Promise<Row[]> {
  const mcp = await world.mcp();
  for (let index = 0; index < SCHEDULES; index++) {
    const cron = `${index % 60} ${index % 24} 29 2 *`;
    await mcp.call('automations_create', {
      name: `job ${index}`,
      prompt: 'true',
      kind: 'shell',
      cron,
      tz: 'Europe/Paris',
    });
  }
  return [await idleCpuRow(`with ${SCHEDULES.toLocaleString('en')} schedules`, mcp)];
}

/** Every hundredth has failed. */
function writeRuns({ scratch }: World, count: number): void {
  const automationId = randomUUID();
  const summaries = Array.from({ length: count }, (_, index) => {
    const [id, endedAt] = [randomUUID(), Date.now() - (count - index) * 60_000];
    const status = index % 100 === 0 ? 'failed' : 'completed';
    const run: Run = {
      id,
      automationId,
      name: 'old job',
      trigger: 'schedule',
      role: 'owner',
      cwd: scratch.cwd,
      worktree: false,
      timeLimit: 0,
      tasks: [],
      createdAt: endedAt,
      endedAt,
      verdict: { status, report: 'words '.repeat(100) },
    };
    scratch.write(`../maestro/runs/past/${id.slice(0, 2)}/${id}.json`, jsonLine({ format: 1, data: run }));
    return { id, automationId, status, endedAt };
  });
  scratch.write('../maestro/runs/past/index.jsonl', [{ format: 1 }, ...summaries].map(jsonLine).join(''));
}

async function listingRows(long: World, short: World): Promise<Row[]> {
  writeRuns(long, LONG_HISTORY);
  writeRuns(short, SHORT_HISTORY);
  const clients = await Promise.all([long.mcp(), short.mcp()]);
  const listing =
    (input: Record<string, unknown>, rows: number) =>
    (mcp: Mcp): Trial =>
    () =>
      timed(async () => expectText(`${(await mcp.call('runs_list', input)).runs.length}`, `${rows}`));
  const [first, firstShort] = [await listing({}, 50)(clients[0])(0), await listing({}, 50)(clients[1])(0)];
  const [all, allShort] = await medians(101, 5, ...clients.map(listing({}, 50)));
  const [failed, failedShort] = await medians(101, 5, ...clients.map(listing({ status: 'failed', limit: 5 }, 5)));
  const [among, baseline] = [`among ${LONG_HISTORY.toLocaleString('en')} runs`, `among ${SHORT_HISTORY}`];
  return [
    compared(`\`runs list\` ${among}`, all, baseline, allShort, 1.2),
    compared('The same, of the failed ones', failed, baseline, failedShort, 1.2),
    compared("The same, a daemon's first", first, baseline, firstShort),
  ];
}

export async function automationRows(): Promise<Row[]> {
  return [
    ...(await inWorld(deliveryRows)),
    ...(await inWorld(scheduleRows)),
    ...(await inWorld((long) => inWorld((short) => listingRows(long, short)))),
  ];
}
