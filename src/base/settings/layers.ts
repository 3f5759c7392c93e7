// The four layers as one caller sees them: flags, then the project's files, the user's files and the defaults.
import type { MaestroError } from '../errors.ts';
import type { Problem, SettingsFile } from './file.ts';
import { findKey } from './names.ts';
import type { LayerFiles } from './places.ts';
import { DEFAULTS, KEYS, marksOf, type SettingKey, type SettingValues, TABLE } from './table.ts';

export const SOURCES = ['flag', 'project', 'user', 'default'] as const;

export type Source = (typeof SOURCES)[number];

export interface Found<Value = unknown> {
  value: Value;
  source: Source;
  file?: string;
}

const STRICT = new Set(KEYS.filter((key) => marksOf(TABLE[key]).strict));

/** A bad value is no obstacle once a stronger file of its layer gives that key. */
function problemsOf(file: SettingsFile, layer: SettingsFile[]): { standing: Problem[]; overridden: Problem[] } {
  const stronger = layer.slice(0, layer.indexOf(file));
  const isOverridden = ({ name = '' }: Problem): boolean => {
    const key = findKey(name);
    return key !== undefined && stronger.some((other) => other.read().values.has(key));
  };
  const { problems } = file.read();
  return { standing: problems.filter((problem) => !isOverridden(problem)), overridden: problems.filter(isOverridden) };
}

function refusalIn(layer: SettingsFile[] = []): MaestroError | undefined {
  for (const file of layer) {
    const { standing } = problemsOf(file, layer);
    if (standing.length > 0) return file.refusal(standing);
  }
  return undefined;
}

export class Layers {
  readonly flags: ReadonlyMap<SettingKey, unknown>;
  readonly user: LayerFiles;
  readonly project: LayerFiles | undefined;

  constructor(flags: ReadonlyMap<SettingKey, unknown>, user: LayerFiles, project?: LayerFiles) {
    this.flags = flags;
    this.user = user;
    this.project = project;
  }

  get files(): SettingsFile[] {
    return [...(this.project ?? []), ...this.user];
  }

  /** Fails on a mistake in the files only where going on could do what their writer meant to prevent. */
  get<Key extends SettingKey>(key: Key): SettingValues[Key] {
    const refusal =
      (this.project && marksOf(TABLE[key]).project && refusalIn(this.project)) ||
      (STRICT.has(key) && refusalIn(this.user));
    if (refusal) throw refusal;
    return this.find(key).value;
  }

  sourceOf(key: SettingKey): Source {
    return this.find(key).source;
  }

  /** Never fails: it passes over what is wrong in the files. */
  find<Key extends SettingKey>(key: Key): Found<SettingValues[Key]> {
    type Value = SettingValues[Key];
    if (this.flags.has(key)) return { value: this.flags.get(key) as Value, source: 'flag' };
    for (const file of this.files) {
      const { values } = file.read();
      if (values.has(key)) return { value: values.get(key) as Value, source: file.layer, file: file.path };
    }
    return { value: DEFAULTS[key], source: 'default' };
  }

  /** For the first file that has a mistake. */
  get refusal(): MaestroError | undefined {
    return refusalIn(this.user) ?? refusalIn(this.project);
  }

  /** What the files hold to no effect. */
  get remarks(): string[] {
    return [this.project ?? [], this.user].flatMap((layer) =>
      layer.flatMap((file) => {
        const { overridden } = problemsOf(file, layer);
        return overridden.length > 0
          ? [...file.remarks, `${file.explain(overridden)} It is overridden.`]
          : file.remarks;
      }),
    );
  }
}
