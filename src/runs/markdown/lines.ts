// A Markdown file as lines, each marked with what the Markdown library takes it for.
import type { Token } from 'markdown-it';
import { MaestroError } from '../../base/errors.ts';
import { mistake } from './source.ts';

/** Five megabytes of very short lines would keep the daemon busy for seconds. */
const MAX_LINES = 200_000;

export interface Line {
  text: string;
  /** Of its first character in the file. */
  offset: number;
  at: string;
  /** `code` is a fenced block with its fences. `underline` is the second line of a heading. */
  kind: 'text' | 'heading' | 'underline' | 'code' | 'comment';
  /** The text has no bold or italic marks round it. */
  heading?: { level: number; text: string };
  /** On a block's first line. */
  fence?: { language: string; code: string };
}

export type LineReader = (text: string, name: string) => Line[];

const KEPT = new Set(['heading_open', 'fence', 'html_block']);
const HIDDEN = /^ {0,3}(#{1,6} +\**(task|iteration|validation)\b|[-*+] \[ \])/im;

export const isBlank = ({ text }: Line): boolean => text.trim() === '';

export const textOf = (lines: Line[]): string =>
  lines
    .slice(
      Math.max(
        0,
        lines.findIndex((line) => !isBlank(line)),
      ),
    )
    .map(({ text }) => text)
    .join('\n')
    .trimEnd();

function split(text: string, name: string): Line[] {
  const lines: Line[] = [];
  const start = text.startsWith('\uFEFF') ? 1 : 0;
  // Text that is pasted from a page or a word processor has no-break spaces.
  const plain = text.slice(start).replaceAll('\u00a0', ' ');
  for (const { 1: content = '', index } of plain.matchAll(/([^\r\n]*)(?:\r\n?|\n|$)/g)) {
    lines.push({ text: content, offset: start + index, at: `${name}:${lines.length + 1}`, kind: 'text' });
    if (lines.length > MAX_LINES)
      throw new MaestroError('limit_exceeded', `${name} has more than ${MAX_LINES} lines, the limit. Split it.`);
  }
  return lines;
}

function markHeading(first: Line, rest: Line[], { tag }: Token, content: string): void {
  const text = content
    .replaceAll('**', '')
    .replace(/^(_{1,2}|\*)(.+)\1$/, '$2')
    .replace(/\s+/g, ' ')
    .trim();
  // Three dashes right under a sentence are meant as a rule, though Markdown makes a heading of it.
  const isRule = rest.length > 1 || (rest[0]?.text.trim() === '---' && !/^(task \S+:|validation commands)/i.test(text));
  if (isRule) return;
  first.kind = 'heading';
  first.heading = { level: Number(tag.slice(1)), text };
  for (const line of rest) line.kind = 'underline';
}

function markFence(first: Line, rest: Line[], { markup, info, content }: Token): void {
  const isClosed = rest.at(-1)?.text.trim().startsWith(markup) ?? false;
  // A forgotten fence is closed by the end of the next block, whose opening is then inside.
  const reopens = rest.some(({ text }) => text.startsWith(markup) && /^\w/.test(text.slice(markup.length)));
  if ((!isClosed || reopens) && HIDDEN.test(content))
    throw mistake(first.at, `this code block is not closed, and hides a part of the plan. End it with ${markup}.`);
  first.fence = { language: info.trim().toLowerCase().split(/\s/)[0] ?? '', code: content };
  for (const line of [first, ...rest]) line.kind = 'code';
}

function markComment(first: Line, rest: Line[], { content }: Token): void {
  if (!content.trimStart().startsWith('<!--')) return;
  if (!content.includes('-->')) throw mistake(first.at, 'this comment is not closed. End it with -->.');
  for (const line of [first, ...rest]) line.kind = 'comment';
}

async function load(): Promise<LineReader> {
  const { default: MarkdownIt } = await import('markdown-it');
  const markdown = new MarkdownIt({ html: true }).disable(['table', 'reference', 'blockquote']);
  // The tokens of lists and paragraphs would take a hundred times the memory of their text.
  markdown.block.State = class extends markdown.block.State {
    #previous = '';

    override push(type: string, tag: string, nesting: -1 | 0 | 1): Token {
      const token = super.push(type, tag, nesting);
      if (!KEPT.has(type) && this.#previous !== 'heading_open') this.tokens.pop();
      this.#previous = type;
      return token;
    }
  };
  return (text, name) => {
    const lines = split(text, name);
    const tokens: Token[] = [];
    markdown.block.parse(lines.map((line) => line.text).join('\n'), markdown, {}, tokens);
    for (const [index, token] of tokens.entries()) {
      const [first, ...rest] = token.map ? lines.slice(...token.map) : [];
      if (!first) continue;
      if (token.type === 'heading_open') markHeading(first, rest, token, tokens[index + 1]?.content ?? '');
      else if (token.type === 'fence') markFence(first, rest, token);
      else if (token.type === 'html_block') markComment(first, rest, token);
    }
    return lines;
  };
}

let loaded: Promise<LineReader> | undefined;

export function lineReader(): Promise<LineReader> {
  loaded ??= load();
  return loaded;
}
