// Tasks in files of their own, to which a plan's checklist links.
import { existsSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import { unescape as decode } from 'node:querystring';
import { itemOf } from './items.ts';
import type { Line, LineReader } from './lines.ts';
import type { Box } from './plan.ts';
import { type Sections, sectionOfTaskFile, type TaskSection } from './sections.ts';
import { assertSize, liesIn, mistake, quoted, readText } from './source.ts';

const LINK = /^[^[]{0,80}\[(.{0,500}?)\]\(\s?(?:<([^>]+)>|([^)"]+))(?:\s?"[^"]*")?\)/;
const LOCAL_MARKDOWN = /^(?![a-z][a-z\d+.-]*:|\/\/).*\.(md|markdown)$/i;

export interface LinkedTask extends TaskSection {
  path: string;
  link: Line;
  boxes: Box[];
}

export interface Place {
  /** The plan's file, and its size. */
  path: string;
  bytes: number;
  root: string;
}

/** A plain link may be to any document, so only what must be a task is an error when it is none. */
export function linkedTasks({ body, tasks }: Sections, place: Place, linesOf: LineReader): LinkedTask[] {
  let { bytes } = place;
  const seen = new Set([place.path]);
  return body.flatMap((link) => {
    const { text = '', box } = itemOf(link) ?? {};
    const [, label = '', angled, plain] = LINK.exec(text) ?? [];
    const target = decode((angled ?? plain ?? '').trim().replace(/#.*/, '')).replaceAll('\\', '/');
    const path = resolve(dirname(place.path), target);
    const isListed = text.startsWith('[') || /^(\*\*|task\b)/i.test(text);
    if (!LOCAL_MARKDOWN.test(target) || !isListed || seen.has(path)) return [];
    const isTask = box && (tasks.length === 0 || /^task\b/i.test(label));
    const refuse = (why: string): [] => {
      if (isTask) throw mistake(link.at, `${quoted(target)} ${why}.`);
      return [];
    };
    if (!liesIn(place.root, path)) return refuse('leads out of the project');
    if (!existsSync(path)) return refuse('does not exist');
    const name = relative(place.root, path);
    const content = readText(path, name);
    if (!/^\uFEFF?#+\s\W{0,8}(task|iteration)/im.test(content)) return refuse('must begin "# Task <id>: <title>"');
    bytes += Buffer.byteLength(content);
    assertSize(`${relative(place.root, place.path)} with its task files`, bytes);
    const task = sectionOfTaskFile(linesOf(content, name));
    if (!task) return refuse('must begin "# Task <id>: <title>"');
    if (!box) throw mistake(link.at, `${quoted(target)} is a task. Put [ ] before its link, or take the bullet away.`);
    seen.add(path);
    return [{ ...task, path, link, offset: link.offset, boxes: [box] }];
  });
}
