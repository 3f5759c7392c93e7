// Files that maestro writes into the user's own folders. A last line with a checksum tells them from anybody else's, and
// from ones that have been edited since.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { MaestroError } from './errors.ts';
import { replaceFile } from './files.ts';

const MARK = /^.*Written by maestro, checksum (\w+)\..*\s*$(?![\s\S])/m;

export const digestOf = (text: string): string =>
  process.getBuiltinModule('node:crypto').createHash('sha256').update(text).digest('hex').slice(0, 8);

export function assertOursOrAbsent(path: string): void {
  if (!existsSync(path)) return;
  const text = new TextDecoder().decode(readFileSync(path)).replaceAll('\r\n', '\n');
  const mark = MARK.exec(text);
  if (mark?.[1] === digestOf(text.slice(0, mark?.index))) return;
  const why = mark ? 'has been edited since maestro wrote it' : 'is not as maestro wrote it';
  throw new MaestroError('conflict', `${path} ${why}, so it is left alone. Move it away, and try again.`);
}

/** `comment` turns a line into a comment of the file's language. Tells whether the file has changed. */
export function writeOwnFile(path: string, text: string, comment = (line: string): string => `# ${line}`): boolean {
  assertOursOrAbsent(path);
  const marked = `${text}${comment(`Written by maestro, checksum ${digestOf(text)}.`)}\n`;
  if (existsSync(path) && readFileSync(path, 'utf8') === marked) return false;
  replaceFile(path, marked, 0o644);
  return true;
}

export function removeOwnFile(path: string): void {
  assertOursOrAbsent(path);
  rmSync(path, { force: true });
}
