// What a person may write to say where a skill comes from.
import { MaestroError } from '../base/errors.ts';

export interface Source {
  kind: 'folder' | 'git' | 'file' | 'site';
  /** As it was written, without credentials. Only this is stored or shown. */
  text: string;
  /** A path or a URL with no credentials; or `owner/repo`, if `onGithub`. */
  location: string;
  onGithub?: boolean;
  ref?: string;
  /** A folder inside the repository. */
  path?: string;
  skill?: string;
  secrets?: { username: string; password: string; query: string };
  /** A question for the owner shows the call as JSON. */
  toJSON(): string;
}

type Parsed = Omit<Source, 'toJSON' | 'text'> & { text?: string };

const FORMS = 'Give owner/repo, owner/repo@skill, a git URL, the URL of a SKILL.md, or a folder such as ./my-skill.';
const GIT_PROTOCOLS = ['http:', 'https:', 'ssh:', 'git:', 'file:'];
const SHORTHAND = /^(\w[\w-]*\/\w[\w.-]*|\w[\w-]*\/\.[\w-][\w.-]*)(?:\/([^@]*))?(?:@([^/]+))?$/;
const SCP_LIKE = /^\w[\w.-]*@\w[\w.-]*:[\w/~.][^:@]*$/;
const DOMAIN = /^(\w[\w-]*(?:\.[\w-]+)+)(?:\/([\w.-]+))?\/?$/;
const GITHUB_PAGE = /^(\/[^/]+\/[^/]+)(?:\/(?:tree|blob)\/([^/]+)(?:\/(.*))?)?\/?$/;
const GITLAB_PAGE = /^(.+?)\/-\/(?:tree|blob)\/([^/]+)(?:\/(.*))?$/;

/** It never quotes the source, which may hold a password. */
const refusal = (why: string): MaestroError => new MaestroError('invalid_input', `The source ${why}`);

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function fromUrl(given: string): Parsed {
  if (!URL.canParse(given)) throw refusal(`is not a valid URL. ${FORMS}`);
  const url = new URL(given);
  if (!GIT_PROTOCOLS.includes(url.protocol) || url.hostname.startsWith('-') || decoded(url.username).startsWith('-'))
    throw refusal(`is not an https, http, ssh, git or file URL. ${FORMS}`);
  const isWeb = url.protocol.startsWith('http');
  const secrets = { username: decoded(url.username), password: decoded(url.password), query: url.search };
  Object.assign(url, { password: '', search: '' }, isWeb && { username: '' });
  const { href: text, origin, pathname, hostname } = url;
  if (!isWeb) return { kind: 'git', text, location: text };
  const whole = { text, location: text, secrets };
  if (/\.(zip|tar|tgz|gz|skill)$/i.test(pathname))
    throw refusal('is an archive. Unpack it, and install the folder that it holds.');
  if (/^(www\.)?skills\.sh$/.test(hostname)) return { ...fromWords(pathname.slice(1)), text };
  if (pathname === '/' || /\/\.well-known\/.*index\.json$/.test(pathname)) return { ...whole, kind: 'site' };
  const page = GITLAB_PAGE.exec(pathname) ?? (hostname === 'github.com' ? GITHUB_PAGE.exec(pathname) : null);
  if (!page) return { ...whole, kind: /\.md$/i.test(pathname) ? 'file' : 'git' };
  const [, repository, ref, path = ''] = page;
  const folder = decoded(path).replace(/(^|\/)skill\.md$/i, '');
  return { ...whole, kind: 'git', location: origin + repository, ref: ref && decoded(ref), path: folder };
}

function fromWords(given: string): Parsed {
  if (/^gitlab:/i.test(given)) return fromUrl(given.replace(/^gitlab:/i, 'https://gitlab.com/'));
  if (/^(git(hub|lab)\.com|skills\.sh)\//i.test(given)) return fromUrl(`https://${given}`);
  if (SCP_LIKE.test(given)) return { kind: 'git', location: given };
  const [, repository, path, skill] = SHORTHAND.exec(given.replace(/^github:/i, '')) ?? [];
  if (repository) return { kind: 'git', onGithub: true, location: repository.replace(/\.git$/, ''), path, skill };
  if (/^[\w.-]+\.md$/i.test(given) || /^\w[\w -]*\/?$/.test(given)) return { kind: 'folder', location: given };
  const [, domain, named] = DOMAIN.exec(given) ?? [];
  if (domain) return { kind: 'site', location: `https://${domain}/`, skill: named };
  throw refusal(`has no form that is known. ${FORMS}`);
}

function fromText(given: string): Parsed {
  if (/\p{Cc}/u.test(given)) throw refusal('has a control character in it.');
  if (/^([./]|~(\/|$))/.test(given)) return { kind: 'folder', location: given };
  const [, base = '', fragment] = /^([^#]*)(?:#(.*))?$/s.exec(given) ?? [];
  const parsed = /^[a-z+]+:\/\//i.test(base) ? fromUrl(base.replace(/^git\+/, '')) : fromWords(base);
  const [ref, skill] = parsed.kind === 'git' && fragment ? fragment.split('@') : [];
  const suffix = parsed.kind === 'git' && fragment ? `#${fragment}` : '';
  return { ...parsed, text: (parsed.text ?? base) + suffix, ref: ref || parsed.ref, skill: skill || parsed.skill };
}

export function parseSource(given: string): Source {
  const { text = given.trim(), ...parsed } = fromText(given.trim());
  const path = parsed.path?.split('/').filter((part) => part && part !== '.');
  if (path?.includes('..')) throw refusal('has a path that leads outside its repository.');
  if (parsed.ref && !/^\w[\w./+-]*$/.test(parsed.ref)) throw refusal('has a ref that is no branch, tag or commit.');
  return { ...parsed, path: path?.join('/') || undefined, text, toJSON: () => text };
}
