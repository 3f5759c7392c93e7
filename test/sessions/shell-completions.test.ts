import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MAESTRO_BIN } from '../../fixtures/scratch.ts';
import { Person } from '../../fixtures/viewer.ts';
import { forBash, wordsOf } from '../../src/cli/completions/answer.ts';
import { newWorld, SEEDED } from '../support.ts';
import { SHELLS, writeStartUpFiles } from './shell-support.ts';

const AWKWARD = `api: it's $(touch ran) "a" \`touch ran\` *!x \\ 漢`;

test.each(SHELLS)(
  '%s loads its completions, and completes verbs, flags, choices, folders and titles',
  async (shell) => {
    const world = newWorld();
    const { home, cwd, env, write } = world.scratch;
    const { file } = await world.json(['completions', shell, '--install']);
    // In place of running the line, it shows the words that the shell has made of it.
    write('real/.keep', '');
    symlinkSync(MAESTRO_BIN, join(home, 'real/maestro'));
    const show = `[ "$1" = __complete ] && exec '${home}/real/maestro' "$@"\nprintf '<%s>' "$@"; echo ' #'`;
    write('bin/maestro', `#!/bin/sh\n${show}\n`, 0o755);
    writeStartUpFiles(world, {
      bash: `source '${file}'; PS1='ready '`,
      zsh: `fpath+=('${dirname(file)}'); autoload compinit; compinit -uD; PS1='ready '`,
      fish: 'set -g fish_autosuggestion_enabled 0; function fish_prompt; echo "ready "; end',
    });
    mkdirSync(join(cwd, 'some folder'));
    write('project/some file', '');
    const person = new Person(world, [shell], { columns: 200, env: { PATH: `${home}/bin:${env.PATH}` } });
    const prompt = () => person.sees(/^ready$(?![\s\S])/m);
    const completed = async (typed: string) => {
      await prompt();
      const shown = () => person.history.match(/^<.*> #$/gm) ?? [];
      const before = shown().length;
      person.type(`maestro ${typed}\r`);
      await person.until(() => shown().length > before);
      return shown().at(-1)?.slice(1, -3).split('><');
    };

    expect(await completed('dae\tunin\t')).toEqual(['daemon', 'uninstall']);
    expect(await completed('open --ki\tcod\t--mode=pl\t')).toEqual(['open', '--kind', 'codex', '--mode=plan']);
    expect(await completed('open --cwd so\t')).toEqual(['open', '--cwd', expect.stringMatching(/^some folder\/?$/)]);
    expect(await completed('open --cwd=so\t')).toEqual(['open', expect.stringMatching(/^--cwd=some folder\/?$/)]);
    expect(await completed('swap x --handoff some\\ fi\t')).toEqual(['swap', 'x', '--handoff', 'some file']);
    expect(await completed('send ap\t')).toEqual(['send', 'ap']);
    expect(await world.json(['daemon', 'status'])).toMatchObject({ running: false });

    const id = await world.open(['--title', AWKWARD]);
    for (const start of ['ap', 'api:', 'api:\\ i', '"ap', "'api: "])
      expect(await completed(`send --wait ${start}\t`), start).toEqual(['send', '--wait', AWKWARD]);
    expect(await completed(`open --parent ${id.slice(0, 4)}\t`)).toEqual(['open', '--parent', id.slice(0, 8)]);
    expect(existsSync(join(cwd, 'ran'))).toBe(false);
  },
);

test('what is quoted for bash reads back as it was', () => {
  fc.assert(
    fc.property(fc.string({ minLength: 1 }), fc.constantFrom('', '"', "'"), (text, quote) => {
      const inserted = forBash(text, quote);
      const closing = inserted.endsWith(quote) ? '' : quote;
      expect(wordsOf(quote + inserted + closing)).toEqual({ words: [text], quote: '' });
    }),
    SEEDED,
  );
});
