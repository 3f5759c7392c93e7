// What the services of the session domain are made from. Each picks what it needs.
import type { EventLog } from '../base/events.ts';
import type { Home } from '../base/home.ts';
import type { Settings } from '../base/settings.ts';
import type { Trust } from '../base/workspaces.ts';
import type { Launcher } from './launcher.ts';
import type { Questions } from './questions.ts';
import type { Rights } from './rights.ts';
import type { Hosts } from './terminal/host-link.ts';
import type { Tree } from './tree.ts';

export interface Parts {
  home: Home;
  hosts: Hosts;
  tree: Tree;
  rights: Rights;
  launcher: Launcher;
  settings: Settings;
  trust: Trust;
  events: EventLog;
  questions: Questions;
}
