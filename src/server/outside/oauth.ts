// OAuth as MCP lays it down: discovery, registration of a client, a code with PKCE, and renewal.
import {
  discoverOAuthServerInfo,
  exchangeAuthorization,
  extractWWWAuthenticateParams,
  refreshAuthorization,
  registerClient,
  startAuthorization,
} from '@modelcontextprotocol/sdk/client/auth.js';
import { CustomOAuthError, OAuthError } from '@modelcontextprotocol/sdk/server/auth/errors.js';
import {
  OAuthErrorResponseSchema,
  OAuthMetadataSchema,
  type OAuthTokens,
} from '@modelcontextprotocol/sdk/shared/auth.js';
import { checkResourceAllowed } from '@modelcontextprotocol/sdk/shared/auth-utils.js';
import * as z from 'zod';
import { MaestroError, messageOf } from '../../base/errors.ts';
import { parseJson } from '../../base/lines.ts';
import type { Authorization, Fetch, Grant, Remote } from '../../registry/model.ts';

/** A token is renewed this early, or after half its life if that is short. */
const MARGIN_SECONDS = 60;
const FOR_GOOD = ['invalid_grant', 'invalid_client', 'unauthorized_client'];
/** GitHub's and Slack's words for `invalid_grant`. */
const BAD_TOKEN = /^(bad|invalid)_refresh_token$/;
const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];

const issuerSchema = z.object({
  url: z.string(),
  metadata: OAuthMetadataSchema.optional(),
  clientInformation: z.object({
    client_id: z.string(),
    client_secret: z.string().optional(),
    token_endpoint_auth_method: z.string().optional(),
  }),
  resource: z.string().optional(),
});

type Issuer = z.infer<typeof issuerSchema>;

/** The library quotes a reply that it cannot read, which may hold a token. */
function failure(step: string, error: unknown): MaestroError {
  if (error instanceof MaestroError) return error;
  const code = error instanceof OAuthError ? `${error.errorCode} ` : '';
  const cause =
    error instanceof z.ZodError ? 'its reply has the wrong form' : messageOf(error).split(/Invalid OAuth|, \.*"/)[0];
  return new MaestroError('network_failed', `${step} failed: ${code}${cause}`.trim());
}

/** Some token endpoints refuse with status 200, or with a code of their own, which the library would drop. */
const strictly =
  (fetch: Fetch): Fetch =>
  async (url, init) => {
    const response = await fetch(url, init);
    const refusal = OAuthErrorResponseSchema.safeParse(parseJson(await response.clone().text())).data;
    if (!refusal?.error) return response;
    const { error, error_description: why = '' } = refusal;
    throw new CustomOAuthError(BAD_TOKEN.test(error) ? 'invalid_grant' : error, why);
  };

function grantOf({ access_token, refresh_token, expires_in: life }: OAuthTokens, issuer: Issuer): Grant {
  const dueAt = life ? Date.now() + (life - Math.min(MARGIN_SECONDS, life / 2)) * 1000 : undefined;
  return { accessToken: access_token, refreshToken: refresh_token, dueAt, issuer };
}

/** The sign-in's URL is handed to the desktop, which would also open a file or run a program for it. */
function assertSecure(address: string | URL): void {
  const { protocol, hostname } = new URL(address);
  if (protocol === 'https:' || (protocol === 'http:' && LOOPBACK.includes(hostname))) return;
  throw new MaestroError('forbidden', `The sign-in would go to ${protocol}//${hostname}, and it must use https.`);
}

/** What the server says when it is asked with no token. */
async function challengeOf(
  { url, transport }: Remote,
  fetch: Fetch,
): Promise<ReturnType<typeof extractWWWAuthenticateParams>> {
  const headers = { accept: 'application/json, text/event-stream', 'content-type': 'application/json' };
  const ping = { method: 'POST', body: JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'ping' }) };
  const response = await fetch(url, { headers, ...(transport !== 'sse' && ping) });
  await response.body?.cancel();
  return extractWWWAuthenticateParams(response);
}

async function prepare(remote: Remote, redirectUrl: string, state: string, fetchFn: Fetch): Promise<Authorization> {
  const { resourceMetadataUrl, scope: asked } = await challengeOf(remote, fetchFn);
  const found = await discoverOAuthServerInfo(remote.url, { resourceMetadataUrl, fetchFn });
  const { authorizationServerUrl: url, authorizationServerMetadata: metadata, resourceMetadata } = found;
  const { clientId, clientSecret, scope: chosen } = remote.oauth ?? {};
  const resource = resourceMetadata?.resource;
  // Else a server could have itself given a token that is meant for another.
  if (resource && !checkResourceAllowed({ requestedResource: remote.url, configuredResource: resource }))
    throw new MaestroError('forbidden', `The server asks for a token for ${resource}, which is not its own address.`);
  if (!clientId && !metadata?.registration_endpoint) {
    const advice = 'Add the server again with a token, or with the "clientId" of an app that you register there.';
    const lack = metadata ? `${url} does not let programs register themselves.` : 'The server describes no sign-in.';
    throw new MaestroError('invalid_input', `${lack} ${advice}`);
  }
  for (const address of [url, metadata?.token_endpoint ?? url]) assertSecure(address);

  const needed = asked ?? resourceMetadata?.scopes_supported?.join(' ') ?? '';
  const lasting =
    metadata?.scopes_supported?.includes('offline_access') && needed && !needed.includes('offline_access');
  const scope = (chosen ?? (lasting ? `${needed} offline_access` : needed)) || undefined;
  const clientMetadata = {
    client_name: 'maestro',
    redirect_uris: [redirectUrl],
    grant_types: ['authorization_code', 'refresh_token'],
    response_types: ['code'],
    token_endpoint_auth_method: (metadata?.token_endpoint_auth_methods_supported ?? ['none']).includes('none')
      ? 'none'
      : metadata?.token_endpoint_auth_methods_supported?.find((method) => /^client_secret_(basic|post)$/.test(method)),
  };
  const clientInformation = clientId
    ? { client_id: clientId, client_secret: clientSecret }
    : await registerClient(url, { metadata, clientMetadata, scope, fetchFn });
  const issuer = issuerSchema.parse({ url, metadata, clientInformation, resource });
  const { authorizationUrl, codeVerifier } = await startAuthorization(url, { ...issuer, redirectUrl, scope, state });
  assertSecure(authorizationUrl);
  return {
    url: authorizationUrl,
    async finish(query) {
      const [authorizationCode, from] = [query.get('code'), query.get('iss')];
      const why = query.get('error_description') ?? query.get('error') ?? 'no code came back';
      if (!authorizationCode) throw new MaestroError('forbidden', `The sign-in was refused: ${why}.`);
      if (from && metadata && from !== metadata.issuer)
        throw new MaestroError('forbidden', `The code comes from ${from}, and not from ${metadata.issuer}.`);
      const request = {
        ...issuer,
        authorizationCode,
        codeVerifier,
        redirectUri: redirectUrl,
        fetchFn: strictly(fetchFn),
      };
      const tokens = await exchangeAuthorization(url, request).catch((error) => {
        throw failure('The sign-in', error);
      });
      return grantOf(tokens, issuer);
    },
  };
}

export const authorize: typeof prepare = (...request) =>
  prepare(...request).catch((error) => {
    throw failure('Starting the sign-in', error);
  });

export async function refresh(
  { issuer: stored, refreshToken = '' }: Grant,
  fetchFn: Fetch,
): Promise<Grant | undefined> {
  const issuer = issuerSchema.parse(stored);
  try {
    return grantOf(
      await refreshAuthorization(issuer.url, { ...issuer, refreshToken, fetchFn: strictly(fetchFn) }),
      issuer,
    );
  } catch (error) {
    if (error instanceof OAuthError && FOR_GOOD.includes(error.errorCode)) return undefined;
    throw failure('Renewing the sign-in', error);
  }
}
