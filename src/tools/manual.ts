// The manual that is installed with maestro, as pages and their sections.
import { readdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { packagePath } from '../base/install.ts';

export interface ManualPage {
  name: string;
  title: string;
  text: string;
}

export interface Section {
  page: ManualPage;
  title: string;
  text: string;
  /** What the page as a whole is about. */
  context: string;
  weight: number;
}

/** These name nearly everything, and tell how to do nothing. */
const MINOR_PAGES = ['reference', 'architecture', 'performance'];

/** A fenced block is matched whole, so that a comment in it is not taken for a heading. */
const FENCE_OR_HEADING = /^```[\s\S]*?^```|^#{1,3} +(.*)/gm;

export const readManual = (): ManualPage[] =>
  readdirSync(packagePath('docs'))
    .filter((file) => file.endsWith('.md'))
    .map((file) => {
      const text = readFileSync(packagePath('docs', file), 'utf8');
      return { name: basename(file, '.md'), title: /# (.*)/.exec(text)?.[1] ?? file, text };
    });

export function sectionsOf(page: ManualPage): Section[] {
  const headings = [...page.text.matchAll(FENCE_OR_HEADING)].filter(([, title]) => title);
  const context = `${page.name} ${page.title}`;
  const weight = MINOR_PAGES.includes(page.name) ? 0.5 : 1;
  return headings
    .map(({ 0: line, 1: title = '', index }, number) => {
      const text = page.text.slice(index + line.length, headings[number + 1]?.index).trim();
      return { page, title, text, context, weight };
    })
    .filter(({ text }) => text);
}
