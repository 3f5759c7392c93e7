// Names the entries of an agent's home that its accounts share.

/** Instructions, and the files that they and the settings refer to. */
const LOOSE_FILES = '[^.].*\\.(md|sh|py|[cm]?[jt]s)';

/** Each list has spaces between its names, in which `*` stands for any text. */
export function sharedEntries(...lists: string[]): RegExp {
  const names = lists.join('|').replaceAll(' ', '|').replaceAll('.', '\\.').replaceAll('*', '.*');
  return new RegExp(`^(${LOOSE_FILES}|${names})$`);
}
