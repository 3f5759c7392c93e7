// The checks that need no daemon, so that the CLI can make them when there is none.
import type { Check } from './check.ts';
import { FILE_CHECKS } from './files.ts';
import { INSTALLATION_CHECKS } from './installation.ts';
import { SERVICE_CHECKS } from './service.ts';

export const STANDALONE_CHECKS: Check[] = [...INSTALLATION_CHECKS, ...FILE_CHECKS, ...SERVICE_CHECKS];
