// Settings in JSON with comments: reading them, and changing one while all else stays as it was written.
//
// jsonc-parser's `modify` deletes the comments beside a key that it removes, and hands the last key's comment to one
// that it adds. So the edits are placed here, from its syntax tree.
import {
  applyEdits,
  createScanner,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from 'jsonc-parser';
import { findKey } from './names.ts';

export interface Entry {
  name: string;
  value: unknown;
}

interface Member {
  name: string;
  property: Node;
  value: Node;
}

const INDENT = '  ';

const endOf = ({ offset, length }: Node): number => offset + length;

function rootOf(text: string): Node | undefined {
  const errors: ParseError[] = [];
  // A space for the byte order mark keeps the offsets right.
  const root = parseTree(text.replace(/^\uFEFF/, ' '), errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error) {
    const line = text.slice(0, error.offset).split(/\r\n?|\n/).length;
    throw new Error(`not valid JSON on line ${line} (${printParseErrorCode(error.error)})`);
  }
  if (root && root.type !== 'object') throw new Error('expected a JSON object');
  return root;
}

const isGroup = ({ name, value }: Member): boolean => value.type === 'object' && !findKey(name);

/** `{"limits": {"depth": 2}}` and `{"limits.depth": 2}` say the same. A group comes before its members. */
function membersOf(group: Node | undefined, prefix = ''): Member[] {
  return (group?.children ?? []).flatMap((property) => {
    const [key, value] = property.children ?? [];
    if (!key || !value) return [];
    const member = { name: prefix + key.value, property, value };
    return isGroup(member) ? [member, ...membersOf(value, `${member.name}.`)] : [member];
  });
}

export const jsonEntries = (text: string): Entry[] =>
  membersOf(rootOf(text))
    .filter((member) => !isGroup(member) && member.name !== '$schema')
    .map(({ name, value }) => ({ name, value: getNodeValue(value) }));

export const isSameSetting = (name: string, other: string): boolean =>
  (findKey(name) ?? name.toLowerCase()) === (findKey(other) ?? other.toLowerCase());

const occurrences = (text: string, name: string): Member[] =>
  membersOf(rootOf(text)).filter((member) => !isGroup(member) && isSameSetting(member.name, name));

function commaAfter(text: string, property: Node | undefined): number | undefined {
  if (!property) return undefined;
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(property));
  scanner.scan();
  return text[scanner.getTokenOffset()] === ',' ? scanner.getTokenOffset() : undefined;
}

/** All of the line that comes before the offset. */
const lineBefore = (text: string, offset: number): string =>
  text.slice(Math.max(text.lastIndexOf('\n', offset), text.lastIndexOf('\r', offset)) + 1, offset);

function remove(text: string, { property }: Member): string {
  const cut = (from: string, comma: number | undefined): string =>
    comma === undefined ? from : applyEdits(from, [{ offset: comma, length: 1, content: '' }]);
  const own = commaAfter(text, property);
  const previous = own === undefined ? commaAfter(text, property.parent?.children?.at(-2)) : undefined;
  const before = cut(text.slice(0, property.offset), previous);
  const after = cut(text, own).slice(endOf(property));
  const line = lineBefore(before, before.length);
  if (line.trim()) return line.endsWith('{') ? before + after.replace(/^ /, '') : before.trimEnd() + after;
  const blank = /^[ \t]*(\r\n?|\n)/.exec(after)?.[0];
  return blank ? before.slice(0, before.length - line.length) + after.slice(blank.length) : before + after.trimStart();
}

function append(text: string, group: Node, property: string, newline: string): string {
  const inside = text.slice(group.offset + 1, endOf(group) - 1);
  const last = group.children?.at(-1);
  const indentOf = ({ offset }: Node): string => /^[ \t]*/.exec(lineBefore(text, offset))?.[0] ?? '';
  const spansLines = /[\r\n]/.test(inside);
  const trailingComma = commaAfter(text, last) !== undefined;
  const opening = last && !spansLines ? ' ' : newline + (last ? indentOf(last) : indentOf(group) + INDENT);
  const closing = trailingComma ? ',' : last || spansLines ? '' : newline + indentOf(group);
  const added = {
    offset: group.offset + 1 + inside.trimEnd().length,
    length: 0,
    content: opening + property + closing,
  };
  const comma = last && !trailingComma ? [{ offset: endOf(last), length: 0, content: ',' }] : [];
  return applyEdits(text, [...comma, added]);
}

export function withoutSetting(text: string, name: string, keep = 0): string {
  let rest = text;
  for (let extra = occurrences(rest, name)[keep]; extra; extra = occurrences(rest, name)[keep])
    rest = remove(rest, extra);
  return rest;
}

/** A key stays where it is. A new one goes into its group, if the file has that. */
export function withSetting(given: string, key: string, value: unknown): string {
  const newline = /\r\n?|\n/.exec(given)?.[0] ?? '\n';
  const text = withoutSetting(given, key, 1);
  const root = rootOf(text);
  if (!root) return withSetting(`${text}${/[^\r\n\uFEFF]$/.test(text) ? newline : ''}{}${newline}`, key, value);
  // A list of objects, such as the stages, is there to be read and edited: one to a line.
  const isTable = Array.isArray(value) && typeof value[0] === 'object';
  const rows = isTable
    ? value.map((row) => newline + INDENT.repeat(2) + JSON.stringify(row, null, 1).replace(/\n */g, ' '))
    : [];
  const content = isTable ? `[${rows.join(',')}${newline}${INDENT}]` : JSON.stringify(value);
  const old = occurrences(text, key)[0]?.value;
  if (old) return applyEdits(text, [{ offset: old.offset, length: old.length, content }]);
  const group = membersOf(root).findLast((member) => isGroup(member) && key.startsWith(`${member.name}.`));
  const name = group ? key.slice(group.name.length + 1) : key;
  return append(text, group?.value ?? root, `${JSON.stringify(name)}: ${content}`, newline);
}
