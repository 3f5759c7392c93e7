// `maestro mcp`: carries MCP between stdio and the daemon's socket.
import { helloFrom } from '../base/client/client.ts';
import { MAX_MESSAGE_BYTES } from '../base/client/contract.ts';
import { DaemonLink, type Message } from '../base/client/link.ts';
import { chosenToolsets } from '../base/client/toolsets.ts';
import type { Home } from '../base/home.ts';
import { jsonLine, onLines, parseJson } from '../base/lines.ts';

const PARSE_ERROR = -32700;
/** Time enough to start a daemon for requests that were piped in. */
const LAST_REPLIES_MS = 5000;

/** Resolves when stdin has ended and the requests that came before are answered. */
export function bridge(home: Home, toolsets: string | undefined): Promise<undefined> {
  // A client would take a refusal of its first request for a broken server, and show no reason.
  chosenToolsets(toolsets);
  return new Promise((resolve, reject) => {
    const write = (message: Message): void => {
      process.stdout.write(jsonLine(message));
      finishIfDone();
    };
    const link = new DaemonLink(home, { ...helloFrom('stdio'), toolsets }, write);
    const finishIfDone = (): void => {
      if (!process.stdin.readableEnded || link.busy) return;
      link.close();
      resolve(undefined);
    };
    const forward = (line: string): void => {
      const message = parseJson(line);
      if (typeof message === 'object' && message !== null && 'jsonrpc' in message) link.send(message as Message);
      else
        write({ jsonrpc: '2.0', id: null, error: { code: PARSE_ERROR, message: 'That is not a JSON-RPC message.' } });
    };
    onLines(process.stdin, forward, MAX_MESSAGE_BYTES);
    const onEnd = (): void => {
      // A client that has gone must not leave us behind, waiting on its account.
      setTimeout(() => process.exit(0), LAST_REPLIES_MS).unref();
      finishIfDone();
    };
    process.stdin.once('end', onEnd).once('error', (error) => {
      link.close();
      reject(error);
    });
  });
}
