// Draws the session tree.
import type { Reply } from '../base/client/contract.ts';
import { cut, fittedWidths, folded, GAP, lineOf, oneLine, widthOf, wrapped } from './grid.ts';
import type { Colour, Display } from './output.ts';
import { answerCommand, shortId, shortPath, timeOf } from './values.ts';

/** Of a row of `list --full`. */
interface Row {
  id: string;
  parentId: string | null;
  title: string;
  kind: string;
  status: string;
  cwd: string;
  projectRoot?: string | null;
  job?: string | null;
  state?: string | null;
  branch?: string | null;
  dirty?: boolean | null;
  statusReason?: string | null;
  closesAt?: number | null;
  snoozedUntil?: number | null;
  contextTokens?: number | null;
  contextWindow?: number | null;
}

type Tree = {
  sessions: Row[];
  stashed: Row[];
  questions: Reply[];
  focus?: string | null;
  missingFolders?: string[];
  warnings?: string[];
};

interface Placed {
  row: Row;
  /** The lines that join it to its parent. */
  stem: string;
}

interface Column {
  text(placed: Placed): string;
  colour?(row: Row): Colour | undefined;
  /** It is narrowed to this before it is left out. */
  floor?: number;
}

const STATUS_COLOURS: Record<string, Colour> = {
  'needs-input': 'yellow',
  review: 'magenta',
  limited: 'red',
  exited: 'red',
  done: 'green',
  working: 'cyan',
  compacting: 'cyan',
  starting: 'cyan',
  dormant: 'dim',
};

const FOCUS_MARK = '> ';

const NEARLY_FULL = 0.8;

const HOW_TO_START = `No sessions. To start one:

  maestro open --kind claude --prompt "..."
  maestro open       # a shell
  maestro attach     # watch it, and type

"maestro doctor" shows the agents that you have,
and "maestro help" every verb.`;

const fillOf = ({ contextTokens, contextWindow }: Row): number | undefined =>
  typeof contextTokens === 'number' && contextWindow ? contextTokens / contextWindow : undefined;

function contextOf(row: Row): string {
  const fill = fillOf(row);
  if (fill !== undefined) return `${Math.round(fill * 100)}%`.padStart(4);
  return row.contextTokens ? `${Math.ceil(row.contextTokens / 1000)}k`.padStart(4) : '';
}

/** On a narrow terminal the last ones go first. */
const COLUMNS: Column[] = [
  { text: ({ row }) => shortId(row.id), colour: () => 'dim' },
  { text: ({ row, stem }) => stem + oneLine(row.title), floor: 14 },
  { text: ({ row }) => row.status, colour: ({ status }) => STATUS_COLOURS[status] },
  { text: ({ row }) => row.kind },
  { text: ({ row }) => contextOf(row), colour: (row) => ((fillOf(row) ?? 0) >= NEARLY_FULL ? 'red' : undefined) },
  { text: ({ row }) => oneLine([row.job, row.state].filter(Boolean).join(': ')), colour: () => 'magenta', floor: 10 },
  { text: ({ row }) => (row.branch ? `${row.branch}${row.dirty ? '*' : ''}` : ''), colour: () => 'dim', floor: 10 },
];

function groupBy<Key>(rows: Row[], keyOf: (row: Row) => Key): Map<Key, Row[]> {
  const groups = new Map<Key, Row[]>();
  for (const row of rows) {
    const group = groups.get(keyOf(row)) ?? [];
    group.push(row);
    groups.set(keyOf(row), group);
  }
  return groups;
}

/** By the heading of each root. A row whose parent is not among them is a root. */
function sectionsOf(rows: Row[], headingOf: (root: Row) => string): [string, Placed[]][] {
  const ids = new Set(rows.map(({ id }) => id));
  const byParent = groupBy(rows, ({ parentId }) => (parentId && ids.has(parentId) ? parentId : undefined));
  const withChildren = (row: Row, stem: string, trunk: string): Placed[] => [
    { row, stem },
    ...(byParent.get(row.id) ?? []).flatMap((child, index, { length }) =>
      index === length - 1
        ? withChildren(child, `${trunk}└ `, `${trunk}  `)
        : withChildren(child, `${trunk}├ `, `${trunk}│ `),
    ),
  ];
  return [...groupBy(byParent.get(undefined) ?? [], headingOf)].map(([heading, roots]) => [
    heading,
    roots.flatMap((root) => withChildren(root, '', '')),
  ]);
}

const nameOf = ({ id, title }: Row, width: number): string =>
  `${shortId(id)}  ${cut(oneLine(title), Math.floor(width / 3))}`;

const hanging = (text: string, margin: string, width: number): string[] =>
  folded(oneLine(text), width - margin.length).map((line) => margin + line);

function forReview(row: Row, { width, paint }: Display): string[] {
  const what = [nameOf(row, width), 'review', oneLine(row.statusReason ?? '')].filter(Boolean).join(': ');
  const command = cut(`maestro attach ${shortId(row.id)}`, width - 2 * GAP.length);
  return [...folded(what, width - GAP.length).map((line) => GAP + line), GAP + GAP + paint('yellow', command)];
}

function needsYou(question: Reply, session: Row | undefined, { width, paint }: Display): string[] {
  const who = session ? `${nameOf(session, width)}: ` : '';
  // A screen's text makes no sense on one line.
  const what = question.kind === 'screen' ? 'its screen needs a look' : `${question.kind}: ${question.text}`;
  const byKeys = `maestro attach ${shortId(question.sessionId)}`;
  const whole = oneLine(answerCommand(question) ?? byKeys);
  const command = widthOf(whole) + 2 * GAP.length <= width ? whole : whole.replace(/<.*/, '<answer>');
  return [cut(GAP + who + oneLine(what), width), GAP + GAP + paint('yellow', command)];
}

/** The snoozed, with all below them. */
function underSnooze(sessions: Row[]): Set<Row> {
  const children = groupBy(sessions, ({ parentId }) => parentId);
  const found = new Set(sessions.filter(({ snoozedUntil }) => snoozedUntil));
  for (const { id } of found) for (const child of children.get(id) ?? []) found.add(child);
  return found;
}

const isForReview = ({ status, snoozedUntil }: Row): boolean => status === 'review' && !snoozedUntil;

export function treeView(reply: Reply, display: Display): string {
  const { sessions, stashed, questions, focus, missingFolders = [], warnings = [] } = reply as Tree;
  const { width, paint } = display;
  const live = new Map(sessions.map((row) => [row.id, row]));
  const snoozed = underSnooze(sessions);
  const wakes = Math.min(...[...snoozed].map(({ snoozedUntil }) => snoozedUntil ?? Infinity));
  const sections = [
    ...sectionsOf(
      sessions.filter((row) => !snoozed.has(row)),
      ({ projectRoot, cwd }) => oneLine(shortPath(projectRoot ?? cwd)),
    ),
    ...sectionsOf(
      sessions.filter((row) => snoozed.has(row)),
      () => `Snoozed (next wakes ${timeOf(wakes).slice(0, -3)})`,
    ),
    ...sectionsOf(stashed, () => 'Stashed'),
  ];
  const cellsOf = (placed: Placed): string[] => COLUMNS.map(({ text }) => text(placed));
  const cells = sections.flatMap(([, placed]) => placed.map(cellsOf));
  const widths = fittedWidths(cells, width - GAP.length, (column) => COLUMNS[column]?.floor ?? width);
  // These get lines of their own, since a narrow terminal would lose a column.
  const notesOf = ({ row, stem }: Placed): string[] => {
    const parent = stem ? undefined : live.get(row.parentId ?? '');
    const isToldElsewhere = !live.has(row.id) || isForReview(row) || row.status === 'needs-input';
    return [
      row.closesAt && `closes at ${timeOf(row.closesAt)}`,
      missingFolders.includes(row.cwd) && `its folder is gone: ${shortPath(row.cwd)}`,
      !isToldElsewhere && row.statusReason,
      snoozed.has(row) && !row.snoozedUntil && 'not snoozed itself',
      parent && `child of ${parent.title}`,
    ].flatMap((note) => note || []);
  };
  const margin = ' '.repeat(Math.min((widths[0] ?? 0) + 2 * GAP.length, Math.floor(width / 4)));
  const draw = (placed: Placed): string[] => [
    (placed.row.id === focus ? paint('bold', FOCUS_MARK) : GAP) +
      lineOf(cellsOf(placed), widths, (cell, column) => paint(COLUMNS[column]?.colour?.(placed.row), cell)),
    ...notesOf(placed).flatMap((note) => hanging(`↳ ${note}`, margin, width).map((line) => paint('yellow', line))),
  ];
  const blocks = sections.map(([heading, placed]) => [paint('bold', cut(heading, width)), ...placed.flatMap(draw)]);
  if (sessions.length === 0) blocks.push(wrapped(HOW_TO_START, width));
  if (warnings.length > 0)
    blocks.push([paint('red', 'Warnings'), ...warnings.flatMap((warning) => hanging(warning, GAP, width))]);

  const sessionOf = ({ sessionId }: Reply): Row | undefined => live.get(String(sessionId));
  const yours = [
    ...questions
      .filter((question) => question.to === 'owner' && !sessionOf(question)?.snoozedUntil)
      .flatMap((question) => needsYou(question, sessionOf(question), display)),
    ...sessions.filter(isForReview).flatMap((row) => forReview(row, display)),
  ];
  // Last, where it is still in view after a long tree.
  if (yours.length > 0) blocks.push([paint('bold', 'Needs you'), ...yours]);
  return blocks.map((lines) => lines.join('\n')).join('\n\n');
}
