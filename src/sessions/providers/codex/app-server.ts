// Asks a short-lived `codex app-server` about a login, which costs no turn.
import { spawn } from 'node:child_process';
import * as z from 'zod';
import { MaestroError } from '../../../base/errors.ts';
import type { Environment } from '../../../base/home.ts';
import { version } from '../../../base/install.ts';
import { jsonLine, onLines, parseJson } from '../../../base/lines.ts';

const PATIENCE_MS = 20_000;

const replySchema = z.object({
  id: z.string(),
  method: z.undefined().optional(),
  result: z.unknown().optional(),
  error: z.object({ message: z.string() }).optional(),
});

/** Resolves with the result of one request that takes no parameters. */
export function askAppServer(program: string, env: Environment, method: string): Promise<unknown> {
  const stdio: ['pipe', 'pipe', 'ignore'] = ['pipe', 'pipe', 'ignore'];
  const server = spawn(program, ['app-server'], { env, cwd: env.HOME, stdio, timeout: PATIENCE_MS });
  const send = (message: object): void => void server.stdin.write(jsonLine(message));
  let last: z.infer<typeof replySchema> | undefined;
  server.stdin.on('error', () => {});
  onLines(server.stdout, (line) => {
    const reply = replySchema.safeParse(parseJson(line)).data;
    if (reply?.id === 'hello' && !reply.error) {
      send({ method: 'initialized' });
      send({ id: method, method });
    } else if (reply) {
      last = reply;
      server.kill();
    }
  });
  send({ id: 'hello', method: 'initialize', params: { clientInfo: { name: 'maestro', version: version() } } });
  return new Promise((resolve, reject) => {
    server.on('error', reject).on('exit', () => {
      if (last && !last.error) resolve(last.result);
      else reject(new MaestroError('program_failed', last?.error?.message ?? '"codex app-server" did not answer.'));
    });
  });
}
