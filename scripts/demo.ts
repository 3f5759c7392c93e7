// Drives maestro through MCP, as an agent would, in a scratch home that is removed afterwards.
import { styleText } from 'node:util';
import { type Json, World } from '../fixtures/world.ts';

const world = new World();

const say = (text: string): void => console.log(`\n${styleText('bold', text)}`);
const shorten = (value: unknown): string => JSON.stringify(value).replace(/([0-9a-f]{8})-[0-9a-f-]{27}/g, '$1');

async function demo(): Promise<void> {
  const mcp = await world.mcp('stdio');
  const call = async (
    tool: string,
    input: Record<string, unknown>,
    shown: (reply: Json) => unknown = (reply) => reply,
  ): Promise<Json> => {
    console.log(`  ${styleText('cyan', `> ${tool}`)} ${shorten(input)}`);
    const start = performance.now();
    const reply = await mcp.call(tool, input);
    console.log(`  < ${shorten(shown(reply))} ${styleText('dim', `${(performance.now() - start).toFixed(0)} ms`)}`);
    return reply;
  };
  const result = (reply: Json): unknown => reply.result;

  console.log(
    'An MCP client has started "maestro mcp". It uses shells, which need no login; agents take the same calls.',
  );

  say('Open a session, send it a command, and get the exact result');
  await call('open', { kind: 'shell', title: 'build' });
  await call('send', { target: 'build', text: 'echo "6 x 7 = $((6 * 7))"', wait: true }, result);
  await call('send', { target: 'build', text: 'ls missing-file', wait: true }, result);

  say('Answer a program that is still running');
  await call('send', { target: 'build', text: `sh -c 'read name; echo "Hello, $name"'` });
  await call('send', { target: 'build', text: 'maestro', wait: true }, result);

  say('Give two sessions work, and wait for both');
  await call('open', { title: 'tests', parent: 'build', prompt: 'sleep 0.5; echo tests done' });
  await call('send', { target: 'build', text: 'sleep 0.3; echo build done' });
  await call('wait', { targets: ['build', 'tests'], all: true }, ({ sessions }) =>
    sessions.map((row: Json) => row.result.text),
  );

  say('Kill the daemon in the middle of a turn, and lose nothing');
  await call('send', { target: 'tests', text: 'sleep 0.5; echo still here' });
  const { pid } = await mcp.call('daemon_status');
  process.kill(pid, 'SIGKILL');
  console.log(`  kill -9 ${pid}`);
  await call('wait', { target: 'tests' }, result);

  say('The CLI is one more MCP client');
  const { text } = await mcp.ask(await world.open(['--title', 'terminal']), 'maestro list');
  console.log(`$ maestro list\n${text}`.replace(/^/gm, '  '));

  say('Archive a session with its children');
  await call('archive', { target: 'build' });
}

process.once('SIGINT', () => world.close().finally(() => process.exit(130)));
try {
  await demo();
} finally {
  await world.close();
}
console.log('\nThe daemon is stopped and the scratch home is gone. Next: README.md, "Use it with your agents".');
