// Checks of maestro's own installation and the programs that it needs.
import { realpathSync } from 'node:fs';
import { messageOf } from '../errors.ts';
import { packagePath, version } from '../install.ts';
import { findProgram } from '../programs.ts';
import { askProgram, type Check, fail, isOlder, ok, warn } from './check.ts';

const OLDEST_NODE = '20.19';

/** In a process of its own, so that the daemon never loads the module. */
const TRY_A_PTY = `try {
  require(require.resolve('node-pty', { paths: [process.argv[1]] }))
    .spawn('/bin/sh', ['-c', ':'], {})
    .onExit(({ exitCode }) => process.exit(exitCode));
} catch (error) {
  console.error(error.message.split('\\n')[0]);
  process.exit(1);
}`;

export const INSTALLATION_CHECKS: Check[] = [
  {
    group: 'installation',
    name: 'node',
    run() {
      const detail = `${process.versions.node} at ${process.execPath}`;
      return isOlder(process.versions.node, OLDEST_NODE)
        ? fail(detail, `Use Node ${OLDEST_NODE} or later.`)
        : ok(detail);
    },
  },
  {
    group: 'installation',
    name: 'pty',
    remedy: 'Install maestro again on this machine.',
    run: () =>
      askProgram(process.execPath, ['-e', TRY_A_PTY, packagePath()], {}).then(() => ok('A terminal can be opened.')),
  },
  {
    group: 'installation',
    name: 'git',
    run: async ({ env }) => {
      try {
        return ok(await askProgram(findProgram('git', env, 'Worktrees and diffs need it.'), ['--version'], env));
      } catch (error) {
        return warn(messageOf(error), 'Install git.');
      }
    },
  },
  {
    group: 'installation',
    name: 'path',
    run({ env, home }) {
      const remedy = 'Run install.sh, or put the folder that holds this maestro first on your PATH.';
      let found: string;
      try {
        found = findProgram('maestro', env, '');
      } catch {
        return warn('There is no maestro on your PATH.', remedy);
      }
      const ours = realpathSync(found) === packagePath('bin/maestro.js') || found.startsWith(`${home.binDir}/`);
      if (ours) return ok(`maestro ${version()} at ${found}`);
      return warn(`The maestro on your PATH, ${found}, is not the one in ${packagePath()}.`, remedy);
    },
  },
];
