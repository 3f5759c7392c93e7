// Skills that come over HTTP: from the catalog, as one SKILL.md, or from a site's index.
import { createHash } from 'node:crypto';
import * as z from 'zod';
import { MaestroError } from '../base/errors.ts';
import { type Download, HttpError, type Web } from '../base/web.ts';
import { assertStaysInside, assertWithinLimits, MAX_BYTES, type SkillFile } from './contents.ts';
import { MANIFEST, MAX_MANIFEST_BYTES } from './manifest.ts';
import { loneOffer, type Offer } from './offers.ts';
import type { Source } from './sources.ts';

const INDEXES = ['/.well-known/agent-skills/index.json', '/.well-known/skills/index.json'];

const snapshotSchema = z.object({ files: z.array(z.object({ path: z.string(), contents: z.string() })) });

const indexSchema = z.object({
  skills: z.array(
    z.object({
      name: z.string(),
      files: z.array(z.string()).optional(),
      type: z.string().optional(),
      url: z.string().optional(),
      digest: z.string().optional(),
    }),
  ),
});

async function fetchAs<Value>(schema: z.ZodType<Value>, web: Web, url: URL, download: Download): Promise<Value> {
  const { data } = schema.safeParse(await web.json(url, download));
  if (data) return data;
  throw new MaestroError('network_failed', `${url.host} answered in a form that is not known.`);
}

const encodePath = (path: string): string => path.split('/').map(encodeURIComponent).join('/');

function urlOf({ location, secrets }: Source): URL {
  if (secrets?.username || secrets?.password)
    throw new MaestroError('invalid_input', 'Only a git URL may have a user and a password in it.');
  return new URL(location + (secrets?.query ?? ''));
}

export async function offerOfFile(web: Web, source: Source, download: Download): Promise<Offer> {
  const url = urlOf(source);
  const bytes = await web.bytes(url, { ...download, maxBytes: MAX_MANIFEST_BYTES });
  if (/^\s*<(!doctype|html)/i.test(new TextDecoder().decode(bytes.subarray(0, 200))))
    throw new MaestroError('invalid_input', `${source.text} is a web page. Give the URL of the raw file.`);
  return loneOffer(bytes, url.pathname, { type: 'url', source: source.text, url: source.location });
}

/** `repositoryUrl` is where the catalog has it from. */
export async function offerOfCatalog(
  web: Web,
  {
    catalogUrl,
    repositoryUrl,
    source,
    skill,
  }: { catalogUrl: string; repositoryUrl: string; source: Source; skill: string },
  download: Download,
): Promise<Offer> {
  const slug = skill
    .toLowerCase()
    .replace(/[\s_]+/g, '-')
    .replace(/[^a-z\d-]/g, '');
  const url = new URL(`${catalogUrl}/api/download/${source.location}/${slug}`);
  const { files: texts } = await fetchAs(snapshotSchema, web, url, { ...download, maxBytes: MAX_BYTES });
  return {
    name: skill,
    folder: slug,
    origin: { type: 'github', source: `${source.location}@${skill}`, url: repositoryUrl },
    files() {
      assertWithinLimits(texts.length, 0, `"${skill}"`);
      for (const { path } of texts) assertStaysInside(path);
      return texts.map(({ path, contents }) => ({
        path,
        bytes: Buffer.from(contents),
        executable: contents.startsWith('#!'),
      }));
    },
  };
}

async function filesOfEntry(
  web: Web,
  index: URL,
  { name, files: paths, type, url, digest }: z.infer<typeof indexSchema>['skills'][number],
  download: Download,
): Promise<SkillFile[]> {
  if (!paths) {
    if (type !== 'skill-md' || !url || !URL.canParse(url, index.href))
      throw new MaestroError(
        'invalid_input',
        `${index.host} has "${name}" only as an archive. Unpack it, and install the folder.`,
      );
    const bytes = await web.bytes(new URL(url, index), { ...download, maxBytes: MAX_MANIFEST_BYTES });
    if (digest && digest.toLowerCase() !== `sha256:${createHash('sha256').update(bytes).digest('hex')}`)
      throw new MaestroError('network_failed', `"${name}" does not have the digest that ${index.host} gives for it.`);
    return [{ path: MANIFEST, bytes }];
  }
  for (const path of [name, ...paths]) assertStaysInside(path);
  const files: SkillFile[] = [];
  let size = 0;
  for (const path of paths) {
    assertWithinLimits(paths.length, size, `"${name}"`);
    const bytes = await web.bytes(new URL(encodePath(`${name}/${path}`), index), download);
    size += bytes.length;
    files.push({ path, bytes, executable: bytes.subarray(0, 2).toString() === '#!' });
  }
  assertWithinLimits(paths.length, size, `"${name}"`);
  return files;
}

export async function offersOfSite(web: Web, source: Source, download: Download): Promise<Offer[]> {
  const given = urlOf(source);
  for (const index of given.pathname === '/' ? INDEXES.map((path) => new URL(path, given)) : [given]) {
    const listed = await fetchAs(indexSchema, web, index, download).catch((error) => {
      if (!(error instanceof HttpError && error.status === 404)) throw error;
    });
    if (listed)
      return listed.skills.map((entry) => ({
        name: entry.name,
        folder: entry.name,
        origin: { type: 'well-known', source: source.text, url: source.location, path: entry.name },
        files: () => filesOfEntry(web, index, entry, download),
      }));
  }
  throw new MaestroError('not_found', `${given.host} has no index of skills at ${INDEXES[0]}.`);
}
