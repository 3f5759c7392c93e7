// The folders for skills that several agents read.
import { join } from 'node:path';
import type { Environment } from '../../base/home.ts';

/** In a project, and in the user's home. */
export const SHARED_SKILLS = '.agents/skills';

export const inHome = (env: Environment, path: string): string => join(env.HOME ?? '', path);
