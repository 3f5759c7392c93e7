import * as z from 'zod';
import { runProgram } from '../base/programs.ts';
import { launcherPath } from '../sessions/environment.ts';
import { byKind, CONNECTORS } from '../sessions/providers/index.ts';
import { defineTool } from './tool.ts';

const SERVER_NAME = 'maestro';

export const connect = defineTool({
  name: 'connect',
  toolset: 'daemon',
  summary: "Register maestro as an MCP server with an agent that you start yourself, through that agent's own command.",
  effect: 'write',
  access: 'owner',
  repeatable: true,
  input: z.strictObject({ kind: z.enum(CONNECTORS.map(({ kind }) => kind)) }),
  output: z.object({
    kind: z.string(),
    server: z.array(z.string()).describe('The command that the agent will run.'),
    note: z.string(),
  }),
  cli: { positionals: ['kind'], examples: ['connect claude'] },
  async run({ kind }, { caller, home }) {
    const connector = byKind(CONNECTORS, kind);
    const env = await caller.environment();
    const program = connector.findProgram(env);
    const server = [launcherPath(home), 'mcp'];
    const { add, remove } = connector.commands(SERVER_NAME, server);
    // Away from any project, whose own settings might otherwise be the ones that change.
    const options = { env, cwd: home.stateDir };
    // This fails when there was nothing to remove. Any other trouble shows in the next command.
    if (remove) await runProgram(program, remove, options).catch(() => {});
    await runProgram(program, add, options);
    return { kind, server, note: `${kind} has maestro's tools from its next start.` };
  },
});
