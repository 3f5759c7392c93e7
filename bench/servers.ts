// What registered MCP servers and skills cost a launch, and what the gateway costs a call.
import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { serveEverything } from '../fixtures/servers/index.ts';
import { fileOnce } from '../fixtures/stand-in.ts';
import { Mcp, World } from '../fixtures/world.ts';
import { compared, medians, type Row, type Trial, timed } from './measure.ts';

const SERVERS = 20;
const SKILLS = 100;
const MOST_ADDED_MS = 20;

/** In the agent's place runs a program that only tells that it has started, so all that is timed is maestro's. */
async function launching(world: World): Promise<{ trial: Trial; start(): Promise<string> }> {
  const told = world.scratch.write('told', '');
  const program = world.scratch.write('bin/claude', `#!/bin/sh\necho "$MAESTRO_TOKEN" >>${told}\nexec cat\n`, 0o755);
  world.scratch.env.PATH = `${dirname(program)}:${world.scratch.env.PATH}`;
  const mcp = await world.mcp();
  let target = '';
  async function start(): Promise<string> {
    const { length } = readFileSync(told, 'utf8');
    const started = fileOnce(told, (text) => text.length > length);
    target = (await mcp.call('open', { kind: 'claude' })).id;
    return (await started).slice(length).trim();
  }
  return {
    start,
    async trial() {
      const ms = await timed(start);
      await mcp.call('archive', { target, force: true });
      return ms;
    },
  };
}

async function calling(url: string, token = ''): Promise<Trial & { close(): Promise<void> }> {
  const { client } = new Mcp();
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  const trial: Trial = () => timed(() => client.callTool({ name: 'echo', arguments: { message: 'hello' } }));
  return Object.assign(trial, { close: () => client.close() });
}

export async function serverRows(): Promise<Row[]> {
  const [full, empty] = [new World(), new World()];
  try {
    const [loaded, bare] = [await launching(full), await launching(empty)];
    const url = await serveEverything(full, 'streamableHttp');
    const kinds = [{ command: 'true' }, { command: 'true', env: { API_KEY: 'made-up' } }, { url }];
    const mcpServers = Object.fromEntries(
      Array.from({ length: SERVERS }, (_, index) => [`s${index}`, kinds[index % 3]]),
    );
    await full.json(['servers', 'import', '-'], { stdin: JSON.stringify({ mcpServers }) });
    for (let index = 0; index < SKILLS; index++)
      full.scratch.write(
        `.claude/skills/k${index}/SKILL.md`,
        `---\nname: k${index}\ndescription: One of many.\n---\nDo it.\n`,
      );
    const [launch = NaN, bareLaunch = NaN] = await medians(31, 50, loaded.trial, bare.trial);

    const gateway = new URL('/servers/s2', (await full.json(['daemon', 'status'])).url).href;
    const callers = [await calling(gateway, await loaded.start()), await calling(url)];
    const [relayed, direct] = await medians(201, 0, ...callers);
    await Promise.all(callers.map(({ close }) => close()));
    return [
      {
        ...compared(
          `\`open\` to the agent's start, with ${SERVERS} servers and ${SKILLS} skills`,
          launch,
          'with none',
          bareLaunch,
        ),
        target: `under ${MOST_ADDED_MS} ms more`,
        met: launch - bareLaunch < MOST_ADDED_MS,
      },
      compared("A remote MCP server's tool, through the daemon", relayed, 'directly', direct),
    ];
  } finally {
    await Promise.all([full.close(), empty.close()]);
  }
}
