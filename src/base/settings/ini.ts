// Settings in an INI file, which maestro reads and never writes.
//
// The `ini` package ends a value at any # or ;, which empties `#00ff00` and silently halves `npm ci; make`.
import type { Entry } from './json.ts';

function valueIn(text: string): string {
  const [, double, single] = /^(?:"([^"]*)"|'([^']*)')\s*(?:[#;].*)?$/.exec(text) ?? [];
  return double ?? single ?? text.replace(/\s[#;].*/, '').trim();
}

/** `depth` under `[limits]` is `limits.depth`. A key with nothing after its `=` is not set. */
export function iniEntries(text: string): Entry[] {
  const entries: Entry[] = [];
  let prefix = '';
  for (const [index, untrimmed] of text.split(/\r\n?|\n/).entries()) {
    const line = untrimmed.trim();
    if (/^([#;]|$)/.test(line)) continue;
    const section = /^\[([^\]]+)\]\s*([#;].*)?$/.exec(line)?.[1];
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(line) ?? [];
    if (section) prefix = `${section.trim()}.`;
    else if (!name) throw new Error(`line ${index + 1} is not "key = value", a [section] or a comment`);
    else if (value && !/^\s+[#;](\s|$)/.test(value))
      entries.push({ name: prefix + name.trim(), value: valueIn(value.trim()) });
  }
  return entries;
}
