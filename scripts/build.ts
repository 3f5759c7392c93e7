// Bundles each process into one file in dist/.
import { createHash } from 'node:crypto';
import { cpSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { cardOf } from '../src/tools/cards.ts';
import { CATALOG } from '../src/tools/catalog.ts';

const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
const cards = [...CATALOG.values()].map((tool) => ({ ...cardOf(tool), replyFields: [] }));

const { outputFiles } = await build({
  entryPoints: {
    cli: 'src/cli/main.ts',
    daemon: 'src/server/main.ts',
    host: 'src/sessions/terminal/host-main.ts',
    hook: 'src/sessions/terminal/hook-post.ts',
    keychain: 'src/base/secrets/keychain-main.ts',
  },
  outdir: 'dist',
  outExtension: { '.js': '.cjs' },
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  format: 'cjs',
  // Names stay, so that a stack trace in the log can be read.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  // jsonc-parser's CommonJS build cannot be bundled.
  alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
  // The last three are large and seldom needed, and a bundle's whole source stays in memory.
  external: ['node-pty', 'keytar', 'undici', 'yaml', 'markdown-it'],
  // bin/load.js gives a bundle `require`, and no `import()`.
  supported: { 'dynamic-import': false },
  loader: { '.md': 'text' },
  banner: { js: `"use strict";const BUNDLE_URL = require('node:url').pathToFileURL(__dirname + '/').href;` },
  define: {
    BUILT_VERSION: JSON.stringify(version),
    BUILT_CARDS: JSON.stringify(cards),
    'import.meta.url': 'BUNDLE_URL',
  },
  write: false,
});

/** esbuild leaves regular expressions unescaped, and one such character doubles the memory that V8 needs for the source. */
const inAscii = (code: string): string =>
  code.replace(/[^\0-\x7f]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

mkdirSync('dist', { recursive: true });
for (const { path, text } of outputFiles) {
  // bin/load.js names its code cache after this first line.
  const hash = createHash('sha256').update(text).digest('hex').slice(0, 16);
  // A running maestro may start a process from here at any moment.
  writeFileSync(`${path}.new`, `//${hash}\n${inAscii(text)}`);
  renameSync(`${path}.new`, path);
}
cpSync('src/sessions/providers/shell/rc', 'dist/shell', { recursive: true });
cpSync('src/automations/templates', 'dist/templates', { recursive: true });
cpSync('src/runs/samples/files', 'dist/samples', { recursive: true });
