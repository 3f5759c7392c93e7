// Listing 1,000 installed skills, each a folder and a link, against listing none.
import { join } from 'node:path';
import { skillText, writeFiles } from '../fixtures/skills.ts';
import { type Json, World } from '../fixtures/world.ts';
import { compared, expectText, medians, type Row, type Trial, timed } from './measure.ts';

const SKILLS = 1000;
const TARGET_MS = 50;
const DESCRIPTION = 'Use when a task needs this particular way of working, and say so before you start. '.repeat(2);
const BODY = 'A line of instructions, as long as such lines tend to be.\n'.repeat(80);

async function trialsIn(world: World, count: number): Promise<Trial[]> {
  const names = Array.from({ length: count }, (_, index) => `skill-${index}`);
  const files = Object.fromEntries(names.map((name) => [`${name}/SKILL.md`, skillText(name, DESCRIPTION, BODY)]));
  if (count > 0)
    await world.json(['skills', 'install', writeFiles(join(world.scratch.root, 'source'), files), '--all']);
  const mcp = await world.mcp('stdio');
  const counted = (skills: unknown[]): void => expectText(String(skills.length), String(count));
  return [
    () => timed(async () => expectText((await mcp.call('skills_list')).skills[0]?.name ?? '', names[0] ?? '')),
    () =>
      timed(async () => {
        const all: unknown[] = [];
        for (let cursor: number | undefined = 0; cursor !== undefined; ) {
          const page: Json = await mcp.call('skills_list', { cursor });
          all.push(...page.skills);
          cursor = page.cursor;
        }
        counted(all);
      }),
    () =>
      timed(async () => {
        const [content] = (await mcp.client.readResource({ uri: 'maestro://skills' })).contents;
        counted(JSON.parse(content && 'text' in content ? content.text : '').skills);
      }),
    () => timed(async () => counted(await world.json(['skills', 'list']))),
  ];
}

export async function skillRows(): Promise<Row[]> {
  const [full, empty] = [new World(), new World()];
  try {
    const times = await medians(21, 20, ...(await trialsIn(full, SKILLS)), ...(await trialsIn(empty, 0)));
    const ways = [
      '`skills_list` over stdio, first page',
      '`skills_list` over stdio, every page',
      '`maestro://skills` over stdio, whole',
      '`maestro skills list`, whole',
    ];
    return ways.map((way, index) => {
      const ms = times[index] ?? NaN;
      const row = compared(
        `${SKILLS.toLocaleString('en')} skills: ${way}`,
        ms,
        'with none',
        times[index + ways.length],
      );
      // The CLI's own start is no part of the listing.
      if (!way.includes('maestro skills')) return { ...row, target: `under ${TARGET_MS} ms`, met: ms < TARGET_MS };
      return {
        ...row,
        target: `under ${TARGET_MS} ms more`,
        met: ms - (times[index + ways.length] ?? NaN) < TARGET_MS,
      };
    });
  } finally {
    await Promise.all([full.close(), empty.close()]);
  }
}
