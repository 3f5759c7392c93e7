// The shells' completion scripts. They only ask maestro, so they stay right when the verbs change.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Reply } from '../../base/client/contract.ts';
import { userHome } from '../../base/home.ts';
import { packagePath } from '../../base/install.ts';
import { writeOwnFile } from '../../base/own-file.ts';
import { shellQuote } from '../../base/programs.ts';
import { UsageError } from '../arguments.ts';
import { SHELLS } from '../verbs.ts';

const inFolder = (variable: string, usual: string, path: string): string =>
  join(process.env[variable] || join(userHome(), usual), path);

const PLACES: Record<(typeof SHELLS)[number], { file(): string; note(file: string): string }> = {
  bash: {
    file: () => inFolder('XDG_DATA_HOME', '.local/share', 'bash-completion/completions/maestro'),
    note: (file) => `Unless you use bash-completion, add to ~/.bashrc: source ${shellQuote(file)}`,
  },
  zsh: {
    file: () => inFolder('XDG_DATA_HOME', '.local/share', 'zsh/site-functions/_maestro'),
    note: (file) => `Add to ~/.zshrc, before compinit: fpath+=(${shellQuote(dirname(file))})`,
  },
  fish: {
    file: () => inFolder('XDG_CONFIG_HOME', '.config', 'fish/completions/maestro.fish'),
    note: () => 'fish loads it by itself.',
  },
};

export function completions(input: Reply): Reply {
  const shell = SHELLS.find((name) => name === String(input.shell).toLowerCase());
  if (!shell) throw new UsageError(`There are no completions for "${input.shell}". Choose from: ${SHELLS.join(', ')}.`);
  const script = readFileSync(packagePath('bin/completions', `maestro.${shell}`), 'utf8');
  if (!input.install) return { script: script.trimEnd() };
  const file = PLACES[shell].file();
  writeOwnFile(file, script);
  return { file, note: PLACES[shell].note(file) };
}
