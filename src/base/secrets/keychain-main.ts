// The only process that loads keytar, whose calls can hang and cannot be cancelled. One line in, one line out.
import { createInterface } from 'node:readline';
import { messageOf } from '../errors.ts';
import type { Answer, Item, Request } from './keychain.ts';

/** Declared here because an optional package may be missing when the types are checked. */
interface Keytar {
  getPassword(service: string, account: string): Promise<string | null>;
  setPassword(service: string, account: string, value: string): Promise<void>;
  deletePassword(service: string, account: string): Promise<boolean>;
}

function loadKeytar(): Keytar {
  try {
    return require('keytar');
  } catch {
    throw new Error(`keytar${process.platform === 'linux' ? ' or libsecret' : ''} is not installed, or does not load`);
  }
}

async function write(keytar: Keytar, { service, id }: Item, value: string): Promise<void> {
  await keytar.setPassword(service, id, value);
  if ((await keytar.getPassword(service, id)) === value) return;
  await keytar.deletePassword(service, id);
  throw new Error('it did not give back what it was given');
}

async function serve({ write: written, read = [], remove = [] }: Request): Promise<Answer> {
  const keytar = loadKeytar();
  const answer: Answer = { values: {}, removed: [] };
  if (written) await write(keytar, written.item, written.value);
  for (const { service, id } of read) {
    const value = await keytar.getPassword(service, id);
    if (value !== null) answer.values[id] = value;
  }
  for (const { service, id } of remove) if (await keytar.deletePassword(service, id)) answer.removed.push(id);
  return answer;
}

/** `process.exit` would wait for a thread that hangs in the keychain. */
const end = (): boolean => process.kill(process.pid, 'SIGKILL');

createInterface(process.stdin)
  .once('close', end)
  .once('line', async (line) => {
    const answer = await serve(JSON.parse(line)).catch((error) => ({
      values: {},
      removed: [],
      problem: messageOf(error),
    }));
    process.stdout.write(JSON.stringify(answer), end);
  });
