// Time zones, as people and the variable TZ write them.
import { MaestroError } from './errors.ts';
import type { Environment } from './home.ts';

/** TZ may be `:Europe/Paris`, a path into the zone database, or a fixed offset such as `JST-9`. */
function nameIn(tz: string): string | undefined {
  const name = tz
    .trim()
    .replace(/^:/, '')
    .replace(/^.*\/zoneinfo\/(posix\/)?/, '');
  if (name === '/etc/localtime') return undefined;
  return name.replace(/^[A-Z]{3,}(?:\+|(-))?(\d\d?)$/, (_all, sign = '+', hours) => `Etc/GMT${sign}${+hours}`) || 'UTC';
}

/** The IANA name of the zone that is `given`, else of the one in the environment, else of the system's. */
export function zoneOf(given: string | undefined, env: Environment = {}): string {
  const tz = given ?? env.TZ;
  // In TZ, UTC+2 is two hours behind, and BST may be Bangladesh's. Nobody who types those means that.
  const isPlain = given === undefined || /^([a-z_]+\/.+|UTC|GMT)$/i.test(given.trim());
  try {
    if (!isPlain) throw new RangeError();
    return new Intl.DateTimeFormat('en', { timeZone: tz === undefined ? tz : nameIn(tz) }).resolvedOptions().timeZone;
  } catch {
    const source = given === undefined ? ', which TZ has,' : '';
    throw new MaestroError('invalid_input', `"${tz}"${source} is no time zone. Give a name such as Europe/Paris.`);
  }
}

/** As 2027-01-31 09:00 CET. Swedish writes dates in ISO order. */
export function localTime(time: number, timeZone: string): string {
  const fields = { year: 'numeric', month: '2-digit', day: '2-digit', hour: '2-digit', minute: '2-digit' } as const;
  return new Intl.DateTimeFormat('sv', { ...fields, timeZone, timeZoneName: 'short' }).format(time).replace('−', '-');
}
