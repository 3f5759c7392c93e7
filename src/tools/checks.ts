// Everything that `doctor` checks. A new check is one more row.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { messageOf } from '../base/errors.ts';
import {
  askProgram,
  type Check,
  type Finding,
  fail,
  isOlder,
  ok,
  type Surroundings,
  warn,
} from '../base/health/check.ts';
import { STANDALONE_CHECKS } from '../base/health/checks.ts';
import { Secrets } from '../base/secrets.ts';
import { loginEnvironment } from '../sessions/environment.ts';
import { installedAgents, PROVIDERS } from '../sessions/providers/index.ts';
import { isSignedIn } from '../sessions/providers/inquiries.ts';
import type { Provider } from '../sessions/providers/provider.ts';
import type { Services } from './tool.ts';

type Context = Surroundings & Pick<Services, 'daemon' | 'settings'>;

const HTTP_LIMIT_MS = 5000;
const RESTART = 'Run "maestro daemon restart".';

const AGENTS = PROVIDERS.filter(({ agent }) => agent);

function judgeVersion(program: string, printed: string, tested: string): Finding {
  const [found] = /\d+\.\d+\.\d+/.exec(printed) ?? [];
  if (!found) return warn(`${program} does not tell its version.`, 'See whether another program has its name.');
  const detail = `${found} at ${program}${found === tested ? '' : `; tested with ${tested}`}`;
  if (isOlder(found, tested)) return warn(detail, 'Upgrade it: an older one may lack a signal that maestro relies on.');
  if (parseInt(found, 10) > parseInt(tested, 10)) return warn(detail, `If it misbehaves, go back to ${tested}.`);
  return ok(detail);
}

const agentCheck = (provider: Provider): Check<Context> => ({
  group: 'agents',
  name: provider.kind,
  remedy: `Install ${provider.kind} again, or see what it needs to run.`,
  async run({ env }) {
    let program: string;
    try {
      program = provider.findProgram(env);
    } catch (error) {
      // Nobody needs every agent.
      const others = installedAgents(env).length > 0;
      return others ? ok('Not installed.') : warn('Not installed, nor is any other agent.', messageOf(error));
    }
    const [printed, signedIn] = await Promise.all([
      askProgram(program, ['--version'], env),
      isSignedIn(provider, program, env),
    ]);
    const finding = judgeVersion(program, printed, provider.agent?.testedVersion ?? '');
    if (signedIn !== false) return signedIn ? { ...finding, detail: `${finding.detail}; signed in` } : finding;
    const signIn = `Run "${[provider.kind, ...(provider.agent?.accounts?.loginArgs ?? [])].join(' ')}".`;
    return warn(`${finding.detail}; not signed in`, [signIn, finding.remedy].filter(Boolean).join(' '));
  },
});

/** Not with `fetch`, which would leave megabytes of its own in the daemon. */
async function ping({ daemon, home }: Context): Promise<Finding> {
  const { url } = daemon.status();
  const headers = { authorization: `Bearer ${readFileSync(home.tokenFile, 'utf8').trim()}` };
  const options = { method: 'POST', headers, agent: false, signal: AbortSignal.timeout(HTTP_LIMIT_MS) };
  const call = request(url, options).end(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' }));
  const [response] = await once(call, 'response');
  response.resume();
  if (response.statusCode === 200) return ok(`${url} takes the token.`);
  return fail(`${url} answers ${response.statusCode} to the token in ${home.tokenFile}.`, RESTART);
}

/** With a store of its own, which has nothing in memory, so it finds what a restarted daemon would. */
async function checkSecrets({ home, env }: Context): Promise<Finding> {
  const secrets = new Secrets(home, loginEnvironment);
  const reads = Promise.allSettled(secrets.names.map((name) => secrets.get(name)));
  const problem = await secrets.keychainProblem(env);
  const place = problem ? `private files in ${secrets.folder}, since no keychain answers: ${problem}` : 'the keychain';
  const detail = `New secrets go to ${place}.`;
  const errors = (await reads).flatMap((read) => (read.status === 'rejected' ? [messageOf(read.reason)] : []));
  if (!errors[0]) return ok(detail);
  return warn(`${errors.length} of ${secrets.names.length} stored cannot be read. ${detail}`, errors[0]);
}

export const CHECKS: Check<Context>[] = [
  ...STANDALONE_CHECKS,
  ...AGENTS.map(agentCheck),
  {
    group: 'files',
    name: 'settings',
    run: ({ settings: { problem }, home }) => (problem ? fail(problem, 'Correct the file.') : ok(home.configFile)),
  },
  { group: 'files', name: 'secrets', run: checkSecrets },
  {
    group: 'daemon',
    name: 'warnings',
    run({ daemon, settings }) {
      const warnings = daemon.status().warnings.filter((warning) => warning !== settings.problem);
      return warnings.length > 0 ? warn(warnings.join('\n'), `To clear them: ${RESTART}`) : ok('None.');
    },
  },
  { group: 'daemon', name: 'http', network: true, remedy: RESTART, run: ping },
];
