// Asks a short-lived `codex app-server` about a login, which costs no turn.
import { spawn } from 'node:child_process';
import * as z from 'zod';
import { MaestroError } from '../../../base/errors.ts';
import type { Environment } from '../../../base/home.ts';
import { version } from '../../../base/install.ts';
import { jsonLine, onLines, parseJson } from '../../../base/lines.ts';

const PATIENCE_MS = 20_000;

const replySchema = z.object({
  id: z.int(),
  method: z.undefined().optional(),
  result: z.unknown().optional(),
  error: z.object({ message: z.string() }).optional(),
});

export type Request = (method: string, params?: object) => Promise<unknown>;

export async function withAppServer<Value>(
  program: string,
  env: Environment,
  use: (request: Request) => Promise<Value>,
): Promise<Value> {
  const server = spawn(program, ['app-server'], {
    env,
    cwd: env.HOME,
    stdio: ['pipe', 'pipe', 'ignore'],
    timeout: PATIENCE_MS,
  });
  const failure = (why: string): MaestroError => new MaestroError('program_failed', why);
  const ended = new Promise((resolve) => server.on('exit', resolve).on('error', resolve));
  const pending = new Map<number, (reply: z.infer<typeof replySchema>) => void>();
  server.stdin.on('error', () => {});
  onLines(server.stdout, (line) => {
    const reply = replySchema.safeParse(parseJson(line)).data;
    if (reply) pending.get(reply.id)?.(reply);
  });
  const request: Request = (method, params) =>
    new Promise((resolve, reject) => {
      const id = pending.size + 1;
      pending.set(id, ({ result, error }) => (error ? reject(failure(error.message)) : resolve(result)));
      void ended.then(() => reject(failure(`"codex app-server" did not answer ${method}.`)));
      server.stdin.write(jsonLine({ id, method, params }));
    });
  try {
    await request('initialize', { clientInfo: { name: 'maestro', version: version() } });
    server.stdin.write(jsonLine({ method: 'initialized' }));
    return await use(request);
  } finally {
    server.kill();
    await ended;
  }
}
