// The files that plans are made of: reading one, and pointing at its lines.
import { isUtf8 } from 'node:buffer';
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { errnoOf, MaestroError, messageOf } from '../../base/errors.ts';
import { isInWorkspace } from '../../base/workspaces.ts';

/** Of a plan together with its task files. */
export const MAX_PLAN_BYTES = 5 * 1024 * 1024;
const MAX_QUOTED_CHARS = 80;

/** `at` is a file, or `file:line`. */
export const mistake = (at: string, what: string): MaestroError => new MaestroError('invalid_input', `${at}: ${what}`);

export const quoted = (text: string): string =>
  JSON.stringify(text.length > MAX_QUOTED_CHARS ? `${text.slice(0, MAX_QUOTED_CHARS)}...` : text);

export function assertSize(name: string, bytes: number): void {
  if (bytes <= MAX_PLAN_BYTES) return;
  throw new MaestroError('limit_exceeded', `${name} has ${bytes} bytes, and the limit is ${MAX_PLAN_BYTES}. Split it.`);
}

/** Symbolic links count for where they lead. */
export const liesIn = (root: string, path: string): boolean =>
  existsSync(path) ? isInWorkspace(realpathSync(path), realpathSync(root)) : isInWorkspace(path, root);

/** A byte order mark stays. */
export function readText(path: string, name = path): string {
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw mistake(name, 'this is not a file.');
    assertSize(name, stats.size);
    const bytes = readFileSync(path);
    if (bytes.includes(0) || !isUtf8(bytes)) throw mistake(name, 'this is not UTF-8 text. Save it as UTF-8.');
    return bytes.toString();
  } catch (error) {
    if (error instanceof MaestroError) throw error;
    throw mistake(name, errnoOf(error) === 'ENOENT' ? 'there is no such file.' : messageOf(error));
  }
}
