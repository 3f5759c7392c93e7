// launchd, with an agent in the user's login session.
import { join } from 'node:path';
import type { Manager, UnitContent } from './manager.ts';

const escaped = (text: string): string => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);

const word = (text: string): string => `<string>${escaped(text)}</string>`;

/** Without Interactive, launchd would throttle every agent; and it waits ten seconds between starts by default. */
const text = ({ name, command, env, logFile }: UnitContent): string => `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${word(name)}
  <key>ProgramArguments</key>
  <array>
    ${command.map(word).join('\n    ')}
  </array>
  <key>EnvironmentVariables</key>
  <dict>
    ${Object.entries(env)
      .map(([variable, value]) => `<key>${variable}</key>${word(value)}`)
      .join('\n    ')}
  </dict>
  <key>StandardOutPath</key>${word(logFile)}
  <key>StandardErrorPath</key>${word(logFile)}
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>AbandonProcessGroup</key><true/>
  <key>ProcessType</key>${word('Interactive')}
  <key>ThrottleInterval</key><integer>1</integer>
</dict>
</plist>
`;

const domain = (): string => `gui/${process.getuid?.()}`;

export const launchd: Manager = {
  name: 'launchd',
  control: 'launchctl',
  // launchd never gives up on a job that fails.
  cannotStartCode: 0,
  place: (title, userHome) => ({
    name: `local.${title}`,
    file: join(userHome, 'Library/LaunchAgents', `local.${title}.plist`),
  }),
  text,
  word,
  comment: (line) => `<!-- ${line} -->`,
  steps({ name, file }) {
    const job = `${domain()}/${name}`;
    const [bootstrap, bootout] = [
      ['bootstrap', domain(), file],
      ['bootout', job],
    ];
    return {
      load: [bootout, ['enable', job]],
      start: [bootstrap, ['kickstart', job]],
      stop: [['kill', 'SIGTERM', job]],
      // bootout fails for a job that is not loaded, which is as good.
      unload: [bootout, ['print', domain()]],
      forget: [],
      byHand: [bootstrap],
    };
  },
  async condition({ name }, ask) {
    const shown = await ask(['print', `${domain()}/${name}`]).catch(() => ask(['print', domain()]).then(() => ''));
    const value = (field: string): string | undefined => new RegExp(`^\\s*${field} = (.*)`, 'm').exec(shown)?.[1];
    return { state: value('state') ?? 'not loaded', enabled: shown !== '', pid: Number(value('pid')) || undefined };
  },
};
