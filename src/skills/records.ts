// What maestro has installed. It changes and removes nothing else.
import { join } from 'node:path';
import * as z from 'zod';
import { openStore, type Store } from '../base/store.ts';

const FORMAT = 1;

const originSchema = z.object({
  /** In the `skills` CLI's words. */
  type: z.enum(['github', 'git', 'local', 'url', 'well-known']),
  /** As `parseSource` takes it. */
  source: z.string(),
  url: z.string(),
  ref: z.string().optional(),
  /** Of the skill's folder inside the source. */
  path: z.string().optional(),
  /** git's id of that folder. */
  tree: z.string().optional(),
});

const recordSchema = z.object({
  /** Its folder's. */
  name: z.string(),
  /** Absent for the user's own. */
  project: z.string().optional(),
  /** Absent for all, later ones included. */
  agents: z.array(z.string()).optional(),
  folder: z.string(),
  links: z.array(z.string()),
  /** The `skills` CLI's file that has an entry for it. */
  lockFile: z.string().optional(),
  /** Absent for one that was written here. */
  origin: originSchema.optional(),
  /** Of its files as they came. Any other content is somebody's work. */
  digest: z.string(),
  lockHashes: z.object({ first: z.string(), current: z.string() }),
  installedAt: z.number(),
  updatedAt: z.number(),
});

export type Origin = z.infer<typeof originSchema>;
export type SkillRecord = z.infer<typeof recordSchema>;

export const openRecords = (stateDir: string): Store<SkillRecord[]> =>
  openStore(join(stateDir, 'skills.json'), FORMAT, z.array(recordSchema), []);
