// The programs through which each system's desktop is reached.
import type { Environment } from '../../base/home.ts';

export const PLACES = ['finder', 'terminal', 'editor'] as const;

export type Place = (typeof PLACES)[number];

/** Stands for the folder in a command. */
export const PATH = '{path}';

/** A program and its arguments. */
export type Command = string[];

export interface Platform {
  /** Why no window can be opened, if that is so. */
  lacksDisplay(env: Environment): string | undefined;
  /** Undefined where there is no desktop. */
  notification(env: Environment, title: string, body: string): Command | undefined;
  /** Each takes a URL after it. */
  browsers: Command[];
  /** Those that put their standard input on the clipboard, best first. */
  copiers(env: Environment): Command[];
  /** Best first. */
  openers(place: Place, env: Environment, folder: string): Command[];
}

const WINDOWED_EDITORS =
  'code cursor windsurf zed codium code-insiders subl idea mate gvim mvim kate gnome-text-editor gedit'.split(' ');

/** Each starts in the folder that it is run in, unless it hands over to a server of its own. */
const TERMINALS: Command[] = [
  ['xdg-terminal-exec'],
  ['x-terminal-emulator'],
  ['gnome-terminal', `--working-directory=${PATH}`],
  ['ptyxis', '--new-window', `--working-directory=${PATH}`],
  ['konsole', '--workdir', PATH],
  ['xfce4-terminal', `--working-directory=${PATH}`],
  ['ghostty', `--working-directory=${PATH}`],
  ['wezterm', 'start', '--cwd', PATH],
  ['kitty'],
  ['alacritty'],
  ['foot'],
  ['xterm'],
];

/** An editor that needs a terminal would have none, so VISUAL and EDITOR count only if they name one with a window. */
function editors({ VISUAL = '', EDITOR = '' }: Environment): Command[] {
  const chosen = [VISUAL, EDITOR]
    .map((line) => line.replace(/\s+-.*/, '').trim())
    .filter((program) => WINDOWED_EDITORS.includes(program.split('/').at(-1) ?? ''));
  return [...chosen, ...WINDOWED_EDITORS].map((program) => [program, PATH]);
}

/** Notification servers read the body as markup, and notify-send reads escapes such as \n in it before that. */
const asPlainBody = (text: string): string =>
  text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;').replaceAll('\\', '\\\\');

const linux: Platform = {
  browsers: [['xdg-open'], ['gio', 'open']],
  lacksDisplay: ({ DISPLAY, WAYLAND_DISPLAY }) =>
    DISPLAY || WAYLAND_DISPLAY ? undefined : 'neither DISPLAY nor WAYLAND_DISPLAY is set',
  notification: (env, title, body) =>
    env.DBUS_SESSION_BUS_ADDRESS || !linux.lacksDisplay(env)
      ? ['notify-send', '--app-name=maestro', '--', title, asPlainBody(body)]
      : undefined,
  copiers: ({ DISPLAY, WAYLAND_DISPLAY }) => [
    ...(WAYLAND_DISPLAY ? [['wl-copy', '--type', 'text/plain;charset=utf-8']] : []),
    ...(DISPLAY
      ? [
          ['xclip', '-selection', 'clipboard'],
          ['xsel', '--clipboard', '--input'],
        ]
      : []),
  ],
  openers(place, env) {
    if (place === 'editor') return editors(env);
    if (place === 'finder')
      return [
        ['xdg-open', PATH],
        ['gio', 'open', PATH],
      ];
    const own = env.TERMINAL ? [TERMINALS.find(([name]) => name === env.TERMINAL) ?? [env.TERMINAL]] : [];
    return [...own, ...TERMINALS];
  },
};

/** The text comes as arguments, so none of it is read as AppleScript. */
const NOTIFY_SCRIPT = ['on run argv', 'display notification (item 2 of argv) with title (item 1 of argv)', 'end run'];

const darwin: Platform = {
  browsers: [['open']],
  lacksDisplay: ({ SSH_CONNECTION }) => (SSH_CONNECTION ? 'you are logged in over SSH' : undefined),
  notification: (env, title, body) =>
    darwin.lacksDisplay(env)
      ? undefined
      : ['osascript', ...NOTIFY_SCRIPT.flatMap((line) => ['-e', line]), '--', title, body],
  copiers: () => [['pbcopy']],
  openers(place, env, folder) {
    if (place === 'editor') return editors(env);
    // To open a folder such as Tool.app is to run it, so one with an ending is only shown in its parent.
    if (place === 'finder') return [/\.[^/]*$/.test(folder) ? ['open', '-R', PATH] : ['open', PATH]];
    return [['open', '-a', env.TERM_PROGRAM === 'iTerm.app' ? 'iTerm' : 'Terminal', PATH]];
  },
};

export const platformOf = (name: NodeJS.Platform = process.platform): Platform => (name === 'darwin' ? darwin : linux);
