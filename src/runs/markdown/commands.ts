// The commands of a validation section. What may be a command but cannot be read as one is an error.
import { itemOf } from './items.ts';
import { isBlank, type Line } from './lines.ts';
import { mistake, quoted } from './source.ts';

const SHELLS = /^(|sh|bash|zsh|shell|console|shell-?session|terminal|text|txt)$/;
const NOTHING = /^[_*(]*(none|n\/a)\b/i;
/** A command in backticks, perhaps after a label. */
const SPAN = /^(?:[^`]{0,200}:[*_]{0,2}\s+|run\s+|\*\*)?(`{1,3})(?!`)(.*?[^`])\1(?!`)(.*)$/is;
const REMARK = /^\**\s*([-–—#:(]|$)/;
const LABEL_OR_RULE = /^([^`]*:\**|[-*_ ]+)$/;
const CONTINUED = /(\\|&&|\|)$/;
/** It changes the shell for the lines after it. */
const PREPARES = /^((cd|pushd|export|unset|source|set|\.)\s[^&;|#]*|\w+=(\S*|"[^"]*"|'[^']*'|\$\([^)]*\)))$/;
const OPENS_BLOCK = /^(if|for|while|until|case|function|trap|popd)\b|<<|[{(]$/;

const hasOpenQuote = (line: string): boolean => /['"]/.test(line.replace(/\\.|'[^']*'|"(?:\\.|[^"\\])*"|\s#.*/g, ''));

function joinContinued(lines: string[]): string[] {
  const groups: string[][] = [];
  for (const line of lines) {
    const group = groups.at(-1);
    if (group && CONTINUED.test(group.at(-1) ?? '')) group.push(line);
    else if (line.trim() && !line.trimStart().startsWith('#')) groups.push([line.trimStart()]);
  }
  return groups.map((group) => group.join('\n'));
}

/** A command a line, so that each one's failure counts. Lines that need one shell stay in one piece. */
function commandsOfBlock(code: string): string[] {
  const all = joinContinued(code.split('\n').map((line) => line.trimEnd()));
  const prompted = all.filter((line) => line.startsWith('$ ')).map((line) => line.slice(2).trim());
  const lines = prompted.length > 0 ? prompted : all;
  if (lines.some((line) => OPENS_BLOCK.test(line) || hasOpenQuote(line)))
    return [`set -e\n${code.replace(/^\$ /gm, '').trimEnd()}`];
  if (!lines.some((line) => PREPARES.test(line))) return lines;
  return [lines.map((line) => (/[;#]|\|\||&$/.test(line) ? `{ ${line}\n}` : line)).join(' && ')];
}

function commandIn(line: Line): string | undefined {
  const item = itemOf(line);
  const text = item?.text ?? line.text.trim();
  const [, , command, rest = ''] = SPAN.exec(text) ?? [];
  // A sentence or a checkbox may well begin with a name in backticks.
  const isCommand = item && !item.box ? REMARK.test(rest) || !rest.includes('`') : /^\.?$/.test(rest);
  return command?.trim() && isCommand ? command.trim().replace(/^\$ /, '') : undefined;
}

/** `rest` is what else the section holds. Its first line is its heading. */
export function readValidation([heading, ...lines]: Line[], inTask: boolean): { commands: string[]; rest: Line[] } {
  const commands: string[] = [];
  const rest: Line[] = [];
  let isEmptyOnPurpose = false;
  for (const line of lines) {
    if (line.fence) {
      if (!SHELLS.test(line.fence.language))
        throw mistake(
          line.at,
          `a block of ${quoted(line.fence.language)} is no shell command. Mark it sh, or move it.`,
        );
      for (const command of commandsOfBlock(line.fence.code)) commands.push(command);
    }
    if (line.kind !== 'text' || isBlank(line)) continue;
    const item = itemOf(line);
    const text = item?.text ?? line.text.trim();
    const command = commandIn(line);
    if (command) commands.push(command);
    else if (NOTHING.test(text)) isEmptyOnPurpose = true;
    else if (LABEL_OR_RULE.test(text)) continue;
    else if (item ? inTask && item.box : !/^(`|\$ | {4}|\t)/.test(line.text)) rest.push(line);
    else throw mistake(line.at, `${quoted(text)} is not one command in backticks. Write it as: - \`npm test\``);
  }
  if (heading && commands.length === 0 && !isEmptyOnPurpose)
    throw mistake(heading.at, 'this section has no command. List each as - `npm test`, or write "None".');
  return { commands, rest };
}

/** Whether lines under some other heading look like a list of commands. */
export const listsCommands = (lines: Line[]): boolean =>
  lines.some((line) =>
    line.fence ? /^(sh|bash|zsh|shell|console)$/.test(line.fence.language) : /^`[^`]+`$/.test(itemOf(line)?.text ?? ''),
  );
