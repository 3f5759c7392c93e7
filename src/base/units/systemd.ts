// systemd's user manager.
import { join } from 'node:path';
import type { Manager, UnitContent } from './manager.ts';

const withoutSpecifiers = (text: string): string => text.replaceAll('%', '%%');

const quoted = (text: string): string => `"${withoutSpecifiers(text).replace(/["\\]/g, '\\$&')}"`;

/** Only a command line expands variables. */
const word = (text: string): string => quoted(text).replace(/\$/g, '$&$&');

/** The program is `env` because systemd refuses one whose path has a quote in it. */
const text = ({ command, env, logFile }: UnitContent): string => `# Change it with "systemctl --user edit", not here.
[Unit]
Description=maestro daemon
StartLimitIntervalSec=60
StartLimitBurst=5

[Service]
ExecStart=/usr/bin/env ${command.map(word).join(' ')}
${Object.entries(env)
  .map(([name, value]) => `Environment=${quoted(`${name}=${value}`)}`)
  .join('\n')}
WorkingDirectory=/
StandardOutput=append:${withoutSpecifiers(logFile)}
StandardError=inherit
Restart=on-failure
# The terminal host and the agents share this unit's control group. They must outlive the daemon, and it them.
KillMode=process
OOMPolicy=continue
TasksMax=infinity

[Install]
WantedBy=default.target
`;

const user = (...steps: string[][]): string[][] => steps.map((step) => ['--user', ...step]);

export const systemd: Manager = {
  name: 'systemd',
  control: 'systemctl',
  cannotStartCode: 1,
  // The manager seldom has a shell's XDG_CONFIG_HOME. Enabling the unit by its path links it in wherever that looks.
  place: (title, userHome) => ({
    name: `${title}.service`,
    file: join(userHome, '.config/systemd/user', `${title}.service`),
  }),
  text,
  word,
  comment: (line) => `# ${line}`,
  steps: ({ name, file }) => ({
    load: user(['daemon-reload'], ['enable', file]),
    // Starts that were asked for count towards the limit on restarts too.
    start: user(['reset-failed', name], ['start', name]),
    stop: user(['stop', name]),
    unload: user(['stop', name], ['reset-failed', name], ['disable', name]),
    forget: user(['daemon-reload']),
    byHand: user(['daemon-reload'], ['enable', '--now', file]),
  }),
  async condition({ name }, ask) {
    const shown = await ask(['--user', 'show', name, '--property=ActiveState,UnitFileState,MainPID']);
    const value = (property: string): string => new RegExp(`^${property}=(.*)`, 'm').exec(shown)?.[1] ?? '';
    return {
      state: value('ActiveState'),
      enabled: value('UnitFileState') === 'enabled',
      pid: Number(value('MainPID')) || undefined,
    };
  },
};
