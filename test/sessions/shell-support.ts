import { SYSTEM_SHELL } from '../../fixtures/scratch.ts';
import type { World } from '../../fixtures/world.ts';
import { newWorld } from '../support.ts';

const START_UP_FILES = { bash: '.bashrc', zsh: '.zshrc', fish: '.config/fish/config.fish' };

export type Shell = keyof typeof START_UP_FILES;

const ALL: Shell[] = ['bash', 'zsh', 'fish'];

/** Those that this run may use. */
export const INSTALLED = ALL.filter((shell) => process.env.EVERY_SHELL || shell === SYSTEM_SHELL);

/** Those that this run tests: the system's own in "npm test", and the others in "npm run test:shells". */
export const SHELLS = INSTALLED.filter((shell) => !process.env.EVERY_SHELL || shell !== SYSTEM_SHELL);

export function writeStartUpFiles({ scratch }: World, contents: Partial<Record<Shell, string>>) {
  for (const shell of ALL) scratch.write(START_UP_FILES[shell], `${contents[shell] ?? ''}\n`);
  // Keeps fish from building completions from every manual page.
  for (const folder of ['.local/share', '.cache']) scratch.write(`${folder}/fish/generated_completions/none`, '');
}

/** FISH names another fish than the system's. */
export const openShell = (world: World, shell: string) =>
  world.open([], { env: { SHELL: (shell === 'fish' && process.env.FISH) || shell } });

/** A user with these start-up files, and one session. */
export async function shellWith(shell: Shell, contents: Partial<Record<Shell, string>> = {}) {
  const world = newWorld();
  writeStartUpFiles(world, contents);
  const [mcp, id] = await Promise.all([world.mcp('stdio', { toolsets: 'all' }), openShell(world, shell)]);
  return {
    world,
    mcp,
    id,
    ask: (text: string) => mcp.ask(id, text),
    send: (text: string, more = {}) => mcp.call('send', { target: id, text, ...more }),
    wait: (more = {}) => mcp.call('wait', { target: id, ...more }),
    async press(...keys: string[]) {
      for (const key of keys) await mcp.call('send_key', { target: id, key });
    },
  };
}
