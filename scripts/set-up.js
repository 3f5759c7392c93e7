// Installs a package's locked dependencies unless they are already there, so that one command works on a fresh clone.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

const folder = process.argv[2] ?? '.';
const packagesIn = (file) =>
  existsSync(join(folder, file)) ? JSON.parse(readFileSync(join(folder, file))).packages : {};

const installed = packagesIn('node_modules/.package-lock.json');
const missing = Object.entries(packagesIn('package-lock.json')).some(
  ([path, { version, optional }]) => path && !optional && installed[path]?.version !== version,
);

if (missing) {
  // Only the agents' packages need their scripts, which put the native binary in place.
  const scripts = folder === '.' ? '--ignore-scripts' : '--no-ignore-scripts';
  // Under `npm install --global` or `npm pack --dry-run`, npm would pass those settings down to this install.
  const flags = [
    '--include=dev',
    '--global=false',
    '--dry-run=false',
    '--prefix=.',
    scripts,
    '--no-audit',
    '--no-fund',
  ];
  // Grok's script would otherwise replace the user's own Grok.
  const env = { ...process.env, GROK_HOME: resolve(folder, 'node_modules/.grok') };
  const { status } = spawnSync('npm', ['ci', ...flags], { cwd: folder, env, stdio: ['ignore', 2, 2] });
  process.exit(status ?? 1);
}
