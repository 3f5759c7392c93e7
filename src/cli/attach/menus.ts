// What attach shows of its own: the list of sessions, the help, and the lines that name its keys.
import { type About, type Size, VIEWER_COMMANDS } from '../../base/client/viewing.ts';
import { RESET_TERMINAL } from '../../base/terminal-modes.ts';
import { columns } from '../layout.ts';
import { harmless } from '../output.ts';

export interface SessionRow {
  id: string;
  title: string;
  kind: string;
  status: string;
  cwd: string;
}

export interface Menu {
  lines(rows: number): string[];
  /** Returns the session that the key chose, `close`, or nothing if the menu stays. */
  press(name: string | undefined): SessionRow | 'close' | undefined;
}

/** A paste is bracketed here too, so that it is not taken for keys. */
export const ENTER_MENU = `${RESET_TERMINAL}\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h`;

const MAX_TITLE_CHARS = 40;
const SHORT_ID_CHARS = 8;
const HEADING_ROWS = 2;

export const drawMenu = (menu: Menu, { rows }: Size): string =>
  `\x1b[H${menu.lines(rows).slice(0, rows).join('\x1b[K\r\n')}\x1b[J`;

const spelled = (prefix: string): string =>
  prefix.replace(/^ctrl-(.)/, (_, key: string) => `Ctrl-${key.toUpperCase()}`);

function keysFor(prefix: string, command: string): string {
  return `${spelled(prefix)} ${VIEWER_COMMANDS.find(({ name }) => name === command)?.key ?? spelled(prefix)}`;
}

const hintOf = ({ prefix }: About): string =>
  `${keysFor(prefix, 'detach')} detaches, ${keysFor(prefix, 'help')} for help`;

export const greetingOf = (about: About): string => `${about.title.slice(0, MAX_TITLE_CHARS)}: ${hintOf(about)}`;

export const parkedOf = ({ parked, prefix }: About): string =>
  parked ? `${parked} parked behind your draft, ${keysFor(prefix, 'flush')} sends now` : '';

export const COMMANDS_LINE = VIEWER_COMMANDS.flatMap(({ key, brief }) => (key ? `${key} ${brief}` : [])).join(', ');

export const titleOf = (about: About): string =>
  `\x1b]2;${[parkedOf(about), about.title, hintOf(about)].filter(Boolean).join(' | ')}\x07`;

export function helpMenu({ prefix, title }: About): Menu {
  const keys = columns(VIEWER_COMMANDS.map(({ name, meaning }) => [keysFor(prefix, name), meaning]));
  return {
    lines: () => [`Attached to "${title}". Any key goes back.`, '', ...keys.split('\n')],
    press: () => 'close',
  };
}

export function listMenu(sessions: SessionRow[], currentId?: string): Menu {
  const cells = sessions.map(({ id, title, kind, status, cwd }, index) =>
    [
      index < 9 ? `${index + 1}` : '',
      id.slice(0, SHORT_ID_CHARS),
      status,
      kind,
      title.slice(0, MAX_TITLE_CHARS),
      cwd,
    ].map((cell) => harmless(cell).replace(/\s/g, ' ')),
  );
  const table = columns(cells).split('\n');
  let selected = Math.max(
    sessions.findIndex(({ id }) => id === currentId),
    0,
  );
  return {
    lines(rows) {
      const first = Math.max(selected + 1 - Math.max(rows - HEADING_ROWS, 1), 0);
      const marked = table.map((line, index) => (index === selected ? `\x1b[7m> ${line}\x1b[m` : `  ${line}`));
      return ['Choose a session: arrows and Enter, or its number. Escape goes back.', '', ...marked.slice(first)];
    },
    press(name = '') {
      if (name === 'enter') return sessions[selected];
      if (/^[1-9]$/.test(name)) return sessions[Number(name) - 1];
      if (['escape', 'q', 'ctrl-c'].includes(name)) return 'close';
      const step = ['down', 'j'].includes(name) ? 1 : ['up', 'k'].includes(name) ? -1 : 0;
      selected = (selected + step + sessions.length) % sessions.length;
      return undefined;
    },
  };
}
