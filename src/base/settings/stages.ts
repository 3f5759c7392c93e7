// The names of a workflow's stages.

const BUILT_IN = new Map([
  ['planning', 'planning'],
  ['implementation', 'implementation'],
  ['implement', 'implementation'],
  ['testing', 'testing'],
  ['tests', 'testing'],
  ['test', 'testing'],
  ['review', 'review'],
]);

/** A built-in stage in lower case, or `custom:Name`. Undefined if the name is neither. */
export function stageIdOf(name: string): string | undefined {
  const custom = /^custom\s?:(.{1,100})$/i.exec(name.trim())?.[1]?.trim();
  return custom ? `custom:${custom}` : BUILT_IN.get(name.trim().toLowerCase());
}
