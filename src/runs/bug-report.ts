// The built-in run that has an agent look into a bug report.
import { join } from 'node:path';
import { makeFolder } from '../base/files.ts';
import type { Environment } from '../base/home.ts';
import { existingFolder } from '../base/workspaces.ts';
import type { Engine, EngineParts } from './engine.ts';
import type { Run } from './model.ts';
import prompt from './prompts/bug-report.md';

const TIME_LIMIT_SECONDS = 600;

export class BugReports {
  readonly #parts: EngineParts;
  readonly #engine: Engine;

  constructor(parts: EngineParts, engine: Engine) {
    this.#parts = parts;
    this.#engine = engine;
  }

  /** The agent gets the redacted `facts` and an empty folder, so it has nothing else to put in its reply. */
  investigate(facts: string, kind: string, env: Environment, key: string | undefined): string {
    const { home, trust } = this.#parts;
    const earlier = key && this.#engine.idByKey(key);
    if (earlier) return earlier;
    const folder = join(home.stateDir, 'bug-reports');
    makeFolder(folder);
    const cwd = existingFolder(folder);
    trust.set(cwd, true);
    const tasks: Run['tasks'] = [
      { id: '1', title: 'Investigate', steps: [{ id: '1', spec: { kind, mode: 'ask' }, prompt: prompt.trim() }] },
    ];
    const attachment = { what: 'the report', text: facts };
    const confined = { tools: [], variables: [] };
    const run = { name: 'Bug report', trigger: 'manual', role: 'outside', worktree: false } as const;
    return this.#engine.submit({ ...run, key, cwd, timeLimit: TIME_LIMIT_SECONDS, confined, attachment, tasks }, env)
      .id;
  }
}
