import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import * as z from 'zod';
import { createScratch } from '../../fixtures/scratch.ts';
import { writeDefaults } from '../../src/base/settings/catalog.ts';
import { setIn, unsetIn } from '../../src/base/settings/editing.ts';
import { iniEntries } from '../../src/base/settings/ini.ts';
import { jsonEntries, withoutSetting, withSetting } from '../../src/base/settings/json.ts';
import { explainUnknown, spellingsOf } from '../../src/base/settings/names.ts';
import { DEFAULTS, KEYS } from '../../src/base/settings/table.ts';
import { accepted, allowedBy, flagsIn } from '../../src/base/settings/values.ts';
import { Settings } from '../../src/base/settings.ts';
import { deferred, SEEDED } from '../support.ts';

function userWith(files: Record<string, string | Buffer> = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'maestro-')));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const write = (name: string, content: string | Buffer) => {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  };
  for (const [name, content] of Object.entries(files)) write(name, content);
  const settings = new Settings({ configFile: join(root, 'config.json') });
  const read = (name = 'config.json') => readFileSync(join(root, name), 'utf8');
  return { root, settings, file: settings.layers.user[0], write, read };
}

describe('reading', () => {
  test.each([
    ['config.json', '{"limits.depth": 2}', 2],
    ['config.json', '\uFEFF{\r\n  // shallow\r\n  "Limits": {"Depth": "2",},\r\n}\r\n\r\n', 2],
    ['config.json', '', 4],
    ['config.json', '{"$schema": "x", "outsideAgents.maxMode": "Edits", "limits": {}, "limits": {"depth": 3}}', 3],
    ['config', 'limits.depth=2', 2],
    ['config', '\uFEFF; mine\r\n\r\n  [ Limits ] # all\r\n\tDEPTH = "2" ; shallow\r\n', 2],
    ['config', 'limits.depth =\nlimits.children = # later\nmax_iterations = 9\ncolor_task = #00ff00', 4],
    ['config/notes.txt', 'a folder of that name', 4],
  ])('%s with %j gives %i', (name, text, depth) =>
    expect(userWith({ [name]: text }).settings.get('limits.depth')).toBe(depth),
  );

  test.each([
    ['config.json', '{\n"limits.depth": two}', /not valid JSON on line 2/],
    ['config.json', '{"limits.depth": 0}', /"limits.depth" cannot be 0: it takes a whole number from 1 up to 1000000/],
    ['config.json', '{"limits": {"deep": 1}}', /no setting "limits.deep" .did you mean "limits.depth"/],
    ['config.json', '{"outsideAgents.maxMode": "yolo"}', /"outsideAgents.maxMode" cannot be "yolo".*plan, ask/],
    ['config.json', '{"limits.depth": 2, "limits": {"depth": 3}}', /"limits.depth" is set twice/],
    ['config.json', '{\0}\0', /not saved as UTF-8/],
    ['config.json', Buffer.from('{} // caf\xe9', 'latin1'), /not saved as UTF-8/],
    ['config.json', '[]', /expected a JSON object/],
    ['config.json/inside', '', /it is not a file/],
    ['config', '\nlimits.depth 2', /config: line 2 is not "key = value"/],
    ['config', ' '.repeat(2 ** 20 + 1), /the limit is 1048576/],
    ['config', 'a=1\n'.repeat(1001), /1001 keys, and the limit is 1000/],
    ['config', 'limits.depth = 2.5', /"limits.depth" cannot be "2.5"/],
    ['config', 'limits.depth = 2\n[limits]\ndepth = 3', /"limits.depth" is set twice/],
  ])('a bad %s is refused with its cause: %#', (name, text, message) =>
    expect(() => userWith({ [name]: text }).settings.get('limits.depth')).toThrow(message),
  );

  test('an INI value keeps a # or ; that starts no comment', () => {
    const values = iniEntries(`a = #00ff00\nb = npm ci; make\nc = 'x ; y' # z\nd = "a" && "b"\ne = k=v`);
    expect(values.map(({ value }) => value)).toEqual(['#00ff00', 'npm ci; make', 'x ; y', '"a" && "b"', 'k=v']);
  });

  test('through a mistake, a key that guards nothing keeps its last good value', () => {
    const { settings, write } = userWith({ 'config.json': '{"attach.prefix": "ctrl-b"}' });
    expect(settings.get('attach.prefix')).toBe('ctrl-b');
    write('config.json', '{"attach.prefix": ');
    expect(settings.get('attach.prefix')).toBe('ctrl-b');
    expect(() => settings.get('outsideAgents.maxMode')).toThrow(/not valid JSON/);
    write('config.json', '{}');
    expect([settings.get('attach.prefix'), settings.problem]).toEqual(['ctrl-^', undefined]);
  });

  test.each([
    [z.boolean(), 'Off', false, 'true or false'],
    [z.string(), '14', '14', 'text'],
    [z.number().positive(), ' 0.5 ', 0.5, 'a number above 0'],
    [z.int(), '', undefined, 'a whole number'],
    [z.enum(['useEvenly', 'ask']).default('ask'), 'USEEVENLY', 'useEvenly', 'one of useEvenly, ask'],
    [z.array(z.string()), 'a, b', ['a', 'b'], 'a list, each text'],
    [z.array(z.string()), '["a, b"]', ['a, b'], 'a list, each text'],
    [z.array(z.string()), '["a"', undefined, 'a list, each text'],
    [z.int().min(1).nullable(), 'null', null, 'a whole number from 1, or null'],
  ])('text is read as the type of its key: %#', (schema, text, value, allowed) =>
    expect([accepted(schema, text), allowedBy(schema)]).toEqual([value, allowed]),
  );

  test('a key goes by its aliases too', () => {
    const table = {
      'runs.maxIterations': z
        .int()
        .meta({ aliases: ['max_iterations'] })
        .default(50),
    };
    expect(spellingsOf(table).get('max_iterations')).toBe('runs.maxIterations');
  });

  test.each([
    ['fontsize', 'did you mean "terminal.fontSize"?'],
    ['terminal.font_size', 'did you mean "terminal.fontSize"?'],
    ['limits', 'its group has: limits.depth, '],
    ['weather.forecast', '"maestro settings list" has them all'],
  ])('the unknown name %s gets a hint', (name, hint) => expect(explainUnknown(name)).toContain(hint));
});

describe('layers', () => {
  test('each file gives way to the one before it', () => {
    const names = ['p/.maestro/config.json', 'p/.maestro/config', 'p/.maestrun/config.json', 'config.json', 'config'];
    const textOf = (name: string, size: number) =>
      name.endsWith('.json') ? `{"terminal": {"fontSize": ${size}}}` : `terminal.fontSize = ${size}`;
    const { root, settings } = userWith(
      Object.fromEntries(names.map((name, index) => [name, textOf(name, 20 + index)])),
    );
    const seen = [...names, undefined].map((name) => {
      const project = settings.inProject(join(root, 'p'));
      const found = `${project.get('terminal.fontSize')} ${project.sourceOf('terminal.fontSize')}`;
      if (name) rmSync(join(root, name));
      return found;
    });
    expect(seen).toEqual(['20 project', '21 project', '22 project', '23 user', '24 user', '13 default']);
  });

  test("a project cannot raise a limit, and its mistakes stop only its own keys' readers", () => {
    const { root, settings, write } = userWith({
      'p/.maestro/config.json': '{"limits.depth": 99, "outsideAgents.maxMode": "full"}',
    });
    const project = settings.inProject(join(root, 'p'));
    expect([project.get('limits.depth'), project.get('outsideAgents.maxMode')]).toEqual([4, 'auto']);
    expect(project.remarks).toEqual([expect.stringContaining('no effect: limits.depth, outsideAgents.maxMode')]);
    write('p/.maestro/config.json', '{');
    expect(() => project.get('terminal.fontSize')).toThrow(/not valid JSON/);
    expect([project.get('limits.depth'), settings.get('terminal.fontSize')]).toEqual([4, 13]);
  });

  test('a project is found from its subfolders and worktrees, and never above its checkout', () => {
    const { root, home, cwd, env, write, remove } = createScratch();
    onTestFinished(remove);
    const git = (...args: string[]) =>
      execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], {
        cwd,
        env,
        stdio: 'ignore',
      });
    git('commit', '--allow-empty', '-m', 'start');
    git('worktree', 'add', '../worktree');
    git('init', 'vendored');
    write('project/.maestro/config', 'terminal.fontSize = 20');
    write('project/web/.maestro/config', 'terminal.fontSize = 21');
    write('.maestro/config', 'terminal.fontSize = 22');
    const settings = new Settings({ configFile: join(root, 'config.json') });
    const folders = ['project/src/deep', 'project/web/src', 'worktree', 'project/vendored', 'plain', '.'];
    const sizes = folders.map((folder) => settings.inProject(join(home, folder)).get('terminal.fontSize'));
    expect(sizes).toEqual([20, 21, 20, 13, 13, 22]);
    const inHome = new Settings({ configFile: join(home, '.maestro/config.json') }).inProject(home);
    expect(inHome.sourceOf('terminal.fontSize')).toBe('user');
  });

  test('flags reach neither another call nor what their own call leaves running', async () => {
    const { settings } = userWith();
    const [mayEnd, later] = [deferred(), deferred()];
    const depth = () => settings.get('limits.depth');
    let leftOver: Promise<number> | undefined;
    await settings.during(flagsIn(['limits.depth=7']), undefined, async () => {
      leftOver = later.promise.then(depth);
    });
    const call = settings.during(flagsIn(['limits.depth=9']), undefined, () => mayEnd.promise.then(depth));
    later.resolve();
    expect([depth(), await leftOver]).toEqual([4, 4]);
    mayEnd.resolve();
    expect(await call).toBe(9);
  });
});

describe('writing', () => {
  test.each([
    ['', '{\n  "limits.depth": 2\n}\n'],
    ['// mine', '// mine\n{\n  "limits.depth": 2\n}\n'],
    ['{"http.port": 0}', '{"http.port": 0, "limits.depth": 2}'],
    ['{"Limits.Depth": /* a */ 9 /* b */}', '{"Limits.Depth": /* a */ 2 /* b */}'],
    [
      '\uFEFF{\r\n\t"limits": {\r\n\t\t"agents": 1 // few\r\n\t}\r\n}',
      '\uFEFF{\r\n\t"limits": {\r\n\t\t"agents": 1, // few\r\n\t\t"depth": 2\r\n\t}\r\n}',
    ],
    ['{\n  "limits.depth": 7,\n  "limits.depth": 8\n}', '{\n  "limits.depth": 2\n}'],
  ])('a set in %j keeps the layout', (before, after) => expect(withSetting(before, 'limits.depth', 2)).toBe(after));

  const keys = fc.constantFrom('limits.depth', 'limits.agents', 'limits.children', 'http.port', 'terminal.fontSize');
  const gap = fc.constantFrom('', ' ', '\n  ', ' // NOTE, }\n', '/* NOTE, " */', '\n\n\t// NOTE\n');
  const member = fc.record({ key: keys, nested: fc.boolean(), gaps: fc.tuple(gap, gap, gap, gap) });
  const document = fc
    .tuple(fc.uniqueArray(member, { selector: ({ key }) => key }), gap, gap, fc.boolean(), fc.boolean())
    .map(([members, head, tail, trailingComma, windows]) => {
      const properties = members.map(({ key, nested, gaps: [a, b, c, d] }) => {
        const [group, name] = key.split('.');
        return nested ? `${a}"${group}": {${b}"${name}": 10${c}}${d}` : `${a}"${key}": 10${d}`;
      });
      const comma = trailingComma && members.length > 0 ? ',' : '';
      let notes = 0;
      const text = `${head}{${properties.join(',')}${comma}${tail}}\n`.replace(/NOTE/g, () => `note ${notes++}`);
      return { text: windows ? `\uFEFF${text.replaceAll('\n', '\r\n')}` : text, trailingComma };
    });
  const comments = (text: string) => text.match(/\/\/[^\r\n]*|\/\*.*?\*\//g);
  const valuesIn = (text: string) => jsonEntries(text).map(({ name, value }) => `${name}=${JSON.stringify(value)}`);

  test('any sets and unsets are read back, and leave the other keys and the comments alone', () => {
    const changes = fc.array(fc.tuple(keys, fc.option(fc.integer({ min: 6, max: 72 }))), { minLength: 1 });
    fc.assert(
      fc.property(document, changes, ({ text: original, trailingComma }, steps) => {
        let text = original;
        for (const [key, value] of steps) {
          const others = valuesIn(text).filter((entry) => !entry.startsWith(`${key}=`));
          text = value === null ? withoutSetting(text, key) : withSetting(text, key, value);
          expect(valuesIn(text).sort()).toEqual([...others, ...(value === null ? [] : [`${key}=${value}`])].sort());
        }
        expect(comments(text)).toEqual(comments(original));
        if (original.includes('\r')) expect(text).toMatch(/^\uFEFF([^\r\n]|\r\n)*$/);
        if (!trailingComma) JSON.parse(text.replace(/^\uFEFF|\/\/[^\r\n]*|\/\*.*?\*\//g, ''));
      }),
      SEEDED,
    );
  });

  test('a symlink and its mode are kept, and one that leads nowhere yet is followed', () => {
    const { root, file, settings, read } = userWith({ 'dotfiles/config.json.new': 'mine' });
    symlinkSync('dotfiles/config.json', file.path);
    setIn(file, 'limits.depth', 2);
    chmodSync(file.path, 0o664);
    setIn(file, 'limits.depth', 3);
    expect([lstatSync(file.path).isSymbolicLink(), statSync(file.path).mode & 0o777]).toEqual([true, 0o664]);
    expect([settings.get('limits.depth'), read('dotfiles/config.json.new')]).toEqual([3, 'mine']);
    expect(readdirSync(join(root, 'dotfiles'))).toHaveLength(2);
  });

  test("a project's symlink is not written through to a file outside it", () => {
    const { root, settings, read } = userWith({ 'other/config.json': '{}', 'p/readme': '' });
    symlinkSync('../other', join(root, 'p/.maestro'));
    const [file] = settings.inProject(join(root, 'p')).project ?? [];
    expect(() => file && setIn(file, 'terminal.fontSize', 14)).toThrow(/leads out of the project/);
    expect(read('other/config.json')).toBe('{}');
  });

  test('a file with mistakes takes only the changes that mend them', () => {
    const broken = '{"limits.depth": 0, "limits.agnets": 5}';
    const { file, settings, read } = userWith({ 'config.json': broken, config: 'limits.children = lots' });
    expect(() => setIn(file, 'http.port', 1)).toThrow(/"limits.depth" cannot be 0.*"limits.agnets"/);
    expect(read()).toBe(broken);
    setIn(file, 'limits.depth', 2);
    unsetIn(file, 'limits.agnets');
    expect(settings.problem).toMatch(/"limits.children" cannot be "lots"/);
    setIn(file, 'limits.children', 3);
    expect([settings.problem, read()]).toEqual([undefined, '{"limits.depth": 2, "limits.children": 3}']);
    expect(settings.layers.remarks).toEqual([expect.stringContaining('It is overridden')]);
  });

  test('the commented defaults are the defaults once their comment marks go', () => {
    const { root, settings, write, read } = userWith();
    writeDefaults(root);
    expect([settings.problem, settings.layers.sourceOf('limits.depth')]).toEqual([undefined, 'default']);
    write('config.json', read().replace(/\/\/ (?="[\w.]+": )/g, ''));
    expect(settings.problem).toBeUndefined();
    for (const key of KEYS.filter((each) => DEFAULTS[each] !== undefined))
      expect(settings.layers.find(key), key).toMatchObject({ value: DEFAULTS[key], source: 'user' });
  });
});
