// A hook command for agents that cannot post by themselves: forwards stdin to the terminal host, under the name that is
// its argument.
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';

const { MAESTRO_HOOK_URL = '', MAESTRO_TOKEN } = process.env;
const { hostname, port, pathname } = new URL(MAESTRO_HOOK_URL);
const query = process.argv[2] ? `?name=${process.argv[2]}` : '';
const body = readFileSync(0);
// The agent waits for this process, and loading node:http would make it half as slow again.
const head = `POST ${pathname}${query} HTTP/1.0\r\nAuthorization: Bearer ${MAESTRO_TOKEN}\r\nContent-Length: ${body.length}\r\n\r\n`;
connect(Number(port), hostname)
  .resume()
  .write(Buffer.concat([Buffer.from(head), body]));
