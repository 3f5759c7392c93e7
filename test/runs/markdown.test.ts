import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { MaestroError } from '../../src/base/errors.ts';
import { readAgentFile } from '../../src/runs/markdown/agent-file.ts';
import { parsePlan, readPlan } from '../../src/runs/markdown/parse.ts';
import { MAX_PLAN_BYTES } from '../../src/runs/markdown/source.ts';
import { SEEDED } from '../support.ts';

const outside = realpathSync(mkdtempSync(join(tmpdir(), 'maestro-plans-')));
const root = join(outside, 'project');
mkdirSync(join(root, '.git'), { recursive: true });
afterAll(() => rmSync(outside, { recursive: true }));

function write(name: string, content: string | Buffer) {
  const path = join(root, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

const parse = (text: string) => parsePlan(text, join(root, 'plan.md'));
const ONE = '### Task 1: One\n- [ ] do it\n';
const commandsOf = async (section: string) => (await parse(`## Validation Commands\n${section}\n\n${ONE}`)).validation;

describe('a plan', () => {
  test('of checkboxes gives its tasks, and boxes outside them are no work', async () => {
    const text = [
      '# Plan: Export\n\n## Overview\nAs CSV.\n\n## Validation Commands\n- `npm test`\n',
      '### Task 1: Encode\n- [x] first\n  - [ ] nested\n- [ ] write `- [ ]` in the docs\n- [x](a.md)\n',
      '#### Validation Commands\n- `node a.js`\n\n#### Notes\nMind quotes.\n---\n- [ ] last\n',
      '### Iteration 2.5 - Route\n~~~md\n### Task 9: Example\n- [ ] not work\n~~~\n<!--\n- [ ] dropped\n-->\n> - [ ] quoted\n',
      '## Success criteria\n- [ ] everyone is happy\n',
    ].join('\n');
    const plan = await parse(text);
    expect(plan).toMatchObject({ text, title: 'Export', validation: ['npm test'], declaresOrder: false, linked: [] });
    expect(plan.context).toBe('## Overview\nAs CSV.\n\n## Success criteria\n- [ ] everyone is happy');
    expect(plan.tasks).toMatchObject([
      {
        id: '1',
        at: 'plan.md:9',
        validation: ['node a.js'],
        boxes: [true, false, false].map((ticked) => ({ ticked })),
      },
      { id: '2.5', title: 'Route', boxes: [], validation: [] },
    ]);
    expect(plan.tasks[0]?.instructions).toMatch(/^- \[x\] first.*a\.md\)\n\n#### Notes.*last$/s);
  });

  test('with fields gives them apart from the instructions', async () => {
    const { tasks, declaresOrder } = await parse(
      [
        '## Task API: Serve\nDependencies: express\nSteps:\n1. Listen\n\nTarget: 80% coverage',
        '## Task docs: Describe\n- **Depends on:** Task api (its routes)\n* __Parent__: `API`\n- steps: Tests → custom:Fact check',
        '- Target: manual\n- Agents: {"custom:fact check": "agents/a.md"}\n\nWrite it.',
        '## Task last: Ship\nShip it.\n\nDepends on API and docs.',
        '## Validation Commands\n- `true`',
      ].join('\n'),
    );
    expect(declaresOrder).toBe(true);
    expect(tasks[0]?.instructions).toBe('Dependencies: express\nSteps:\n1. Listen\n\nTarget: 80% coverage');
    expect(tasks[1]).toMatchObject({
      instructions: 'Write it.',
      dependsOn: ['API'],
      parent: 'API',
      steps: ['testing', 'custom:Fact check'],
      target: 'manual',
      agents: { 'custom:Fact check': 'agents/a.md' },
    });
    expect(tasks[2]).toMatchObject({ dependsOn: ['API', 'docs'], validation: [] });
  });

  test.each([
    ['# Notes\n\nNothing yet.', /plan.md:1: the plan has no task/],
    ['', /plan.md:1: the plan has no task/],
    ['# P\n\n### 1. Config\n- [x] done', /plan.md:3: the plan has no task/],
    [`${ONE}### Task 1: Again\nx`, /plan.md:3: the id "1" is taken by the task at plan.md:1/],
    ['### Task __Orchestrator__: A\nx', /:1: .*reserved/],
    ['### Task a/b: A\nx', /:1: "a\/b" is no id/],
    ['### Task a: A\n- Depends on: none\n\n---\n<!-- later -->', /:1: task a has no instructions/],
    ['### Task a: A\n- Depends on: b\nx', /:2: "Depends on" names "b"/],
    ['### Task a: A\n- Depends on:\n  - b\nx', /:2: "Depends on" is empty/],
    ['### Task a: A\n- Depends on: a\nx', /:2: the dependencies form a cycle: a -> a/],
    ['### Task a: A\n- Parent: b\nx\n### Task b: B\n- Parent: a\nx', /:2: the parents form a cycle: a -> b -> a/],
    ['### Task a: A\n- Steps: planning\nx', /:2: planning .* cannot be a step/],
    ['### Task a: A\nx\n- Steps: implmentation, tests', /:3: there is no step "implmentation"/],
    ['### Task a: A\n- Steps: test, Tests\nx', /:2: .*twice/],
    ['### Task a: A\n- Steps: test\n- Steps: review\nx', /:3: .*already, at plan.md:2/],
    ['### Task a: A\n- Agents: tester.md\nx', /:2: "Agents" takes JSON/],
    ['### Task a: A\n- Agents: {"review": "a/../../x.md"}\nx', /:2: .*stays in the project/],
    ['### Task a: A\n- Steps: test\n- Agents: {"review": "x.md"}\nx', /:3: .*not among this task's steps/],
    [`${ONE}- [] slip`, /:3: write a checkbox/],
    [`${ONE}\n\`\`\`sh\nls\n### Task 2: Two\nx`, /:4: this code block is not closed/],
    [`${ONE}\n\`\`\`sh\nls\n### Task 2: Two\n\`\`\`sh\nls\n\`\`\``, /:4: this code block is not closed/],
    [`${ONE}\n<!-- old\n### Task 2: Two\nx`, /:4: this comment is not closed/],
    [`${ONE}## Validation\n- \`npm test\``, /:3: .*would not run/],
    [`${ONE}\n**Validation Commands:**\n- \`npm test\``, /:4: .*would not run/],
    [`${ONE}- Validation: \`npm test\``, /:3: .*would not run/],
    [`${ONE}### Task 2: Two\nx\n### Validation Commands\n- \`a\``, /:5: whose commands/],
    ...['###Task 2: Two', '**Task 2: Two**', 'Task 2: Two', '## Task 2: Two', '#### Task 2: Two', '## Task two: Two']
      .concat(
        '### Task 2 Two',
        '### Task: Two',
        '### Tsak 2: Two',
        '\u200b### Task 2: Two',
        '# Task 2: Two',
        '        ### Task 2: Two',
      )
      .map((line) => [`${ONE}\n${line}\n- [ ] more`, /plan.md:4: .* looks like a task/] as const),
    [`### Step 0: Prepare\n- [ ] first\n${ONE}`, /:1: .* looks like a task/],
  ])('%j is refused with its line', async (text, message) => {
    await expect(parse(text)).rejects.toMatchObject({ code: 'invalid_input', message: expect.stringMatching(message) });
  });

  test('may speak of its tasks, and group them', async () => {
    const text = `# Task Manager: a plan\nTask 1: comes first\n## Task list: phase one\n${ONE}#### Task 1.1: Part\n- [ ] b`;
    expect(await parse(text)).toMatchObject({ title: 'Task Manager: a plan', tasks: [{ boxes: [{}, {}] }] });
  });

  test('in the manual is read', async () => {
    const [, example = ''] = /```markdown\n(.*?)```/s.exec(readFileSync('docs/plan-format.md', 'utf8')) ?? [];
    expect((await parse(example)).tasks).toMatchObject([{ validation: ['node --test test/csv.test.js'] }]);
  });

  test('of 10,000 tasks in a chain is read, and a cycle through them all is named in short', async () => {
    const chain = (last: string) =>
      Array.from({ length: 10_000 }, (_, n) => `### Task ${n}: T\nDepends on: ${n < 9999 ? n + 1 : last}\nx\n`).join(
        '',
      );
    expect((await parse(chain('none'))).tasks).toHaveLength(10_000);
    await expect(parse(chain('0'))).rejects.toThrow(/^plan.md:2: .* 0 -> 1 .{0,60} \.\.\. -> 0\.$/);
  });

  test('that is too large, missing or not UTF-8 is refused', async () => {
    const tooLarge = { code: 'limit_exceeded' };
    await expect(readPlan(write('big.md', 'x'.repeat(MAX_PLAN_BYTES + 1)))).rejects.toMatchObject(tooLarge);
    await expect(parse('\n'.repeat(200_001))).rejects.toMatchObject(tooLarge);
    await expect(readPlan(write('wide.md', Buffer.from(ONE, 'utf16le')))).rejects.toThrow(/Save it as UTF-8/);
    await expect(readPlan(join(root, 'none.md'))).rejects.toThrow(/none.md: there is no such file/);
    await expect(readPlan(root)).rejects.toThrow(/not a file/);
  });
});

describe('validation commands', () => {
  test.each([
    ['These must pass:\n\n1. `a` - builds `dist`\n2) Lint: `b`\n* [ ] `c`\n+ Run `$ d`\n\n`e`\n\n---', [...'abcde']],
    ['- ``echo `date` ``', ['echo `date`']],
    ['```bash\n# build\na \\\n  --all\n\ncd web && b\n```', ['a \\\n  --all', 'cd web && b']],
    ['```console\n$ a\n3 passed\n$ b\n```', ['a', 'b']],
    ['- Both:\n  ~~~\n  cd web\n  a\n  ~~~', ['cd web && a']],
    ['### Backend\n- `a`\n### Web\n- `b`', ['a', 'b']],
    ['None.', []],
  ])('%j', async (section, commands) => expect(await commandsOf(section)).toEqual(commands));

  test.each([
    '- npm test',
    '- `a` and `b`',
    '- See that `a.ts` exists',
    '```json\n{}\n```',
    'Test it well.',
    '\n    npm test',
  ])('%j is refused', (section) => expect(commandsOf(section)).rejects.toThrow(/^plan.md:\d: /));

  test.each([
    'X=1\nLINE\ntest $X = 1 || true # the last one passes',
    'for n in 1 2; do\n  LINE\ndone\ntrue',
    "echo 'two\nlines'\nLINE\ntrue",
  ])('the script %j fails with any of its lines', async (script) => {
    const run = async (line: string) => {
      const commands = await commandsOf(`\`\`\`sh\n${script.replace('LINE', line)}\n\`\`\``);
      for (const command of commands) execFileSync('sh', ['-c', command]);
      return commands.length;
    };
    expect(await run('true')).toBe(1);
    await expect(run('false')).rejects.toThrow(/Command failed/);
  });
});

describe('task files', () => {
  write('tasks/a b.md', '\uFEFF# Task a: First\r\n\r\nDo a.\r\n- [ ] own\r\n\r\n## Validation Commands\r\n- `a`\r\n');
  write('tasks/b.md', '# Task b: Second\n- Depends on: a\n\n## How\nDo b.');
  write('tasks/bad.md', '# Task bad: Bad\n\n- Depends on: gone\n\nx');
  write('README.md', '# Read me');
  symlinkSync(write('../secret.md', '# Task s: Secret\nx'), join(root, 'tasks/link.md'));
  const read = (list: string) => readPlan(write('docs/plan.md', `# P\n${list}`));

  test('are read in the order of their links, ticked or not', async () => {
    const plan = await read(
      '- [Background](../README.md)\n- [x] [A](../tasks/a%20b.md)\n- [ ] [B](<../tasks/b.md#how>)',
    );
    expect(plan.linked).toEqual([join(root, 'tasks/a b.md'), join(root, 'tasks/b.md')]);
    expect(plan.context).toBe('- [Background](../README.md)');
    expect(plan.tasks).toMatchObject([
      {
        id: 'a',
        instructions: 'Do a.\n- [ ] own',
        validation: ['a'],
        boxes: [{ offset: plan.text.indexOf('[x]') + 1 }],
      },
      { id: 'b', at: 'tasks/b.md:1', dependsOn: ['a'], instructions: '## How\nDo b.', boxes: [{ ticked: false }] },
    ]);
  });

  test.each([
    ['- [ ] [S](../../secret.md)', /^docs\/plan.md:2: .*leads out of the project/],
    ['- [ ] [S](../tasks/link.md)', /leads out of the project/],
    ['- [ ] [G](gone.md)', /:2: "gone.md" does not exist/],
    ['- [ ] [R](../README.md)', /must begin "# Task/],
    ['- [B](../tasks/b.md)', /Put \[ \] before its link/],
    ['- [ ] [B](../tasks/bad.md)', /^tasks\/bad.md:3: /],
  ])('%s is refused', (list, message) => expect(read(list)).rejects.toThrow(message));
});

test('an agent file gives its instructions, and who follows them', async () => {
  const read = (text: string) => readAgentFile(write('agent.md', text));
  const full =
    '\uFEFF---\r\nname: x\r\nExecutor: Codex\r\nmodel: 4.10\r\neffort: HIGH\r\n---\r\n\r\nCheck.\r\n---\r\nTwice.';
  expect(await read(full)).toEqual({
    instructions: 'Check.\n---\nTwice.',
    kind: 'codex',
    model: '4.10',
    effort: 'high',
  });
  expect(await read('Check.')).toEqual({ instructions: 'Check.' });
  expect(await read('---\nmodel: inherit\n---\nCheck.')).toEqual({ instructions: 'Check.' });
  await expect(read('---\nmodel: a\nCheck.')).rejects.toThrow(/agent.md:1: .*not closed/);
  await expect(read('---\nmodel: a\nmodel: b\n---\nx')).rejects.toThrow(/agent.md:3: .*not valid YAML/);
  await expect(read('---\nmodel: [a]\n---\nx')).rejects.toThrow(/one word/);
  await expect(read('---\nmodel: a\n---\n')).rejects.toThrow(/no instructions/);
});

describe('properties', () => {
  const task = fc.record({
    ticks: fc.array(fc.boolean(), { minLength: 1, maxLength: 3 }),
    after: fc.nat(),
    checked: fc.boolean(),
  });
  const style = fc.record({
    bom: fc.constantFrom('', '\uFEFF'),
    newline: fc.constantFrom('\n', '\r\n', '\r', '\n\n', '  \r\n'),
    bullet: fc.constantFrom('-', '*', '+', '1.', '2)', '  -', '-\t', '-\u00a0'),
    bold: fc.constantFrom('', '**'),
    shout: fc.boolean(),
  });

  test('however a plan is typed, it gives the same tasks, and each offset is that of its box', () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(task, { minLength: 1, maxLength: 5 }),
        style,
        async (tasks, { bom, newline, bullet, bold, shout }) => {
          const say = (words: string) => (shout ? words.toUpperCase() : words);
          const expected = tasks.map(({ ticks, after, checked }, n) => ({
            id: `t${n}`,
            dependsOn: n > 0 ? [`t${after % n}`] : [],
            boxes: ticks.map((ticked) => ({ ticked })),
            validation: checked ? [`check ${n}`] : [],
          }));
          const lines = expected.flatMap(({ id, dependsOn, boxes, validation }) => [
            `### ${bold}${say('task')} ${id}: Título 🎯${bold}`,
            `${bullet} ${bold}${say('depends on:')}${bold} ${say(dependsOn[0] ?? 'none')}`,
            ...boxes.map(({ ticked }) => `${bullet} [${ticked ? say('x') : ' '}] work`),
            ...validation.flatMap((command) => [`#### ${say('validation commands')}`, `${bullet} \`${command}\``]),
          ]);
          const plan = await parse(bom + lines.join(newline));
          expect(plan.tasks).toMatchObject(expected);
          for (const { offset, ticked } of plan.tasks.flatMap(({ boxes }) => boxes))
            expect(plan.text.slice(offset - 1, offset + 2).toLowerCase()).toBe(ticked ? '[x]' : '[ ]');
        },
      ),
      SEEDED,
    ));

  test('any mix of lines gives a plan with known dependencies, or an error with a line', () => {
    const lines = [
      ...[
        '### Task a: A',
        '### Task b: B',
        '## Task 3: C',
        '# T',
        '## Validation Commands',
        '#### Validation Commands',
      ],
      ...[
        '- [ ] x',
        '- `x`',
        '- Depends on: a',
        '- Parent: b',
        '- Steps: test',
        '```',
        '<!--',
        '-->',
        '---',
        '===',
        '',
        '  - x',
      ],
    ];
    const line = fc.oneof({ arbitrary: fc.constantFrom(...lines), weight: 9 }, fc.string({ unit: 'binary' }));
    return fc.assert(
      fc.asyncProperty(fc.array(line, { maxLength: 10 }), async (chosen) => {
        const result = await parse(chosen.join('\n')).catch((error: MaestroError) => error);
        if (result instanceof Error) {
          expect(result).toBeInstanceOf(MaestroError);
          expect(result.message).toMatch(/^plan.md:\d+: /);
        } else {
          const ids = result.tasks.map(({ id }) => id);
          expect(ids).toEqual(expect.arrayContaining(result.tasks.flatMap(({ dependsOn }) => dependsOn)));
          expect(new Set(ids).size).toBe(Math.max(1, ids.length));
        }
      }),
      SEEDED,
    );
  });
});
