// Checks of a home's folders and files.
import { accessSync, constants, existsSync, readdirSync, statfsSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { assertOwnFolder } from '../files.ts';
import { shellQuote } from '../programs.ts';
import { type Check, fail, ok, warn } from './check.ts';

const MEGABYTE = 1024 * 1024;
const LOW_MB = 1024;
const FULL_MB = 50;

const isShared = (path: string): boolean => ((statSync(path, { throwIfNoEntry: false })?.mode ?? 0) & 0o077) !== 0;

const nearestThatExists = (path: string): string => (existsSync(path) ? path : nearestThatExists(dirname(path)));

export const FILE_CHECKS: Check[] = [
  {
    group: 'files',
    name: 'permissions',
    remedy: 'Make it a folder that you own and can write to, or set MAESTRO_HOME to one.',
    run({ home: { stateDir, runDir, tokenFile, logFile } }) {
      for (const folder of [stateDir, runDir]) {
        assertOwnFolder(folder);
        accessSync(nearestThatExists(folder), constants.W_OK);
      }
      const shared = [stateDir, runDir, tokenFile, logFile].filter(isShared);
      if (shared.length === 0) return ok(`${stateDir} is private.`);
      const exposed = shared.includes(stateDir) && shared.includes(tokenFile);
      const remedy = `chmod go-rwx ${shared.map(shellQuote).join(' ')}`;
      return (exposed ? fail : warn)(`Other users have access to ${shared.join(', ')}.`, remedy);
    },
  },
  {
    group: 'files',
    name: 'set-aside',
    run({ home: { stateDir } }) {
      const aside = (existsSync(stateDir) ? readdirSync(stateDir) : []).filter((name) => name.includes('.unreadable-'));
      if (aside.length === 0) return ok('No file has been set aside as unreadable.');
      const paths = aside.map((name) => join(stateDir, name)).join(', ');
      return warn(`Set aside as unreadable: ${paths}.`, 'If you miss nothing, delete them.');
    },
  },
  {
    group: 'files',
    name: 'disk',
    run({ home: { stateDir } }) {
      const { bavail, bsize } = statfsSync(nearestThatExists(stateDir));
      const freeMb = Math.floor((bavail * bsize) / MEGABYTE);
      if (freeMb >= LOW_MB) return ok(`${Math.floor(freeMb / 1024)} GB free.`);
      return (freeMb < FULL_MB ? fail : warn)(`${freeMb} MB free.`, `Make room on the disk that holds ${stateDir}.`);
    },
  },
];
