import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import {
  auth,
  computeScopeUnion,
  extractWWWAuthenticateParams,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
} from '@modelcontextprotocol/client';
import { codeOf, Refusal, unlessThrown } from '../../../../shared/errors.ts';
import { formatDuration } from '../../../../shared/format.ts';
import type { KeyStorage } from '../../../../shared/models.ts';
import { isPastDeadline, withDeadline } from '../../../platform/clock/deadline.ts';
import type { HttpServer } from '../../../platform/config/mcp-servers.ts';
import { fetchOutward } from '../../../platform/network/fetch-outward.ts';
import { SHOWN_CHARACTERS, SIGN_IN_MS, SIGN_IN_REQUEST_MS } from './limits.ts';
import { readSignIn, saveSignIn, type SignIn } from './saved-sign-in.ts';
import { hideSecrets } from './secrets.ts';
import { authorizationFetch, checkIsSecure, describeFailure } from './signed-fetch.ts';

interface Order {
  home: string;
  server: HttpServer;
  storage: KeyStorage;
  /** Is given the page that the person must open. */
  show: (url: string) => void;
}

/** One sign-in, from discovery to the saved tokens. Its port is open for just that long. */
export async function signIn(order: Order, signal: AbortSignal): Promise<void> {
  const listener = createServer();
  try {
    checkIsSecure(order.server.url);
    await withDeadline(SIGN_IN_MS, signal, (limited) => authorize(order, listener, limited));
  } catch (error) {
    const cause = signal.aborted ? 'It was cancelled.' : hideSecrets(order.server, causeOf(order.server, error));
    throw new Refusal(`The sign-in to ${order.server.name} did not finish. ${cause.slice(0, SHOWN_CHARACTERS)}`);
  } finally {
    listener.close().closeAllConnections();
  }
}

function causeOf({ oauth }: HttpServer, error: unknown): string {
  if (codeOf(error) === 'EADDRINUSE') return `Port ${oauth?.callbackPort}, its "oauth.callbackPort", is in use.`;
  if (!isPastDeadline(error)) return describeFailure(error);
  return `A server took over ${formatDuration(SIGN_IN_REQUEST_MS)}, or the browser over ${formatDuration(SIGN_IN_MS)}. Try again.`;
}

async function authorize({ home, server, storage, show }: Order, listener: Server, signal: AbortSignal): Promise<void> {
  const { clientId, clientSecret, callbackPort, scopes } = server.oauth ?? {};
  const challenge = await challengeOf(server, signal);
  signal.throwIfAborted();
  await once(listener.listen(callbackPort ?? 0, '127.0.0.1'), 'listening');
  const { port } = listener.address() as AddressInfo;
  const redirectUrl = `http://${callbackPort ? 'localhost' : '127.0.0.1'}:${port}/callback`;
  const state = randomUUID();
  const returned = browserReturn(listener, state);
  const scope = scopes ?? computeScopeUnion(challenge.scope, unlessThrown(() => readSignIn(home, server))?.scope);

  // Without a given client, each sign-in registers its own, since its port is new.
  let client: SignIn['client'] | undefined = clientId
    ? { client_id: clientId, client_secret: clientSecret }
    : undefined;
  let discovery: OAuthDiscoveryState | undefined;
  let resource: string | undefined;
  let verifier = '';
  const provider: OAuthClientProvider = {
    redirectUrl,
    clientMetadata: {
      client_name: 'Quarterdeck',
      redirect_uris: [redirectUrl],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
      token_endpoint_auth_method: 'none',
    },
    // The SDK's warnings quote a server's answers.
    sdkLogger: { warn() {} },
    state: () => state,
    discoveryState: () => discovery,
    saveDiscoveryState: (found) => void (discovery = found),
    saveResourceUrl: (url) => void (resource = url),
    clientInformation() {
      if (client || discovery?.authorizationServerMetadata?.registration_endpoint) return client;
      if (discovery?.authorizationServerMetadata)
        throw new Refusal('It does not let clients register themselves. Register one, and give its "oauth.clientId".');
      // Servers from before the metadata have their endpoints at fixed paths, which the SDK tries.
      if (challenge.isRefused) return undefined;
      throw new Refusal('It neither asks for a sign-in nor offers one. Test it, and check its "url".');
    },
    saveClientInformation: (registered) => void (client = registered),
    codeVerifier: () => verifier,
    saveCodeVerifier: (made) => void (verifier = made),
    redirectToAuthorization(url) {
      checkIsSecure(url);
      show(url.href);
    },
    tokens: () => undefined,
    saveTokens({ access_token: accessToken, refresh_token: refreshToken, scope: granted = scope }) {
      signal.throwIfAborted();
      if (!client || !discovery) throw new Error('Tokens came before discovery.');
      const { authorizationServerUrl: authorizationServer, authorizationServerMetadata: metadata } = discovery;
      const saved = { authorizationServer, metadata, resource, client, accessToken, refreshToken, scope: granted };
      saveSignIn(home, server, saved, storage);
    },
  };
  const options = {
    serverUrl: server.url,
    resourceMetadataUrl: challenge.resourceMetadataUrl,
    scope,
    fetchFn: (target: string | URL, init?: RequestInit) => authorizationFetch(target, { ...init, signal }),
  };
  await auth(provider, options);

  const { query, response } = await returned;
  let page = 'The sign-in did not finish. Quarterdeck says why.';
  try {
    const authorizationCode = query.get('code');
    if (!authorizationCode) {
      const reason = [query.get('error') ?? 'no code', query.get('error_description')].filter(Boolean).join(': ');
      throw new Refusal(`The authorization server answered ${reason}`);
    }
    await auth(provider, { ...options, authorizationCode, iss: query.get('iss') ?? undefined });
    page = `Quarterdeck is signed in to ${server.name}. You can close this page.`;
  } finally {
    if (!response.closed) await once(reply(response, 200, page), 'close');
  }
}

/** A server's refusal says where its metadata is, and which scopes to ask for. */
async function challengeOf({ url, headers }: HttpServer, signal: AbortSignal) {
  const response = await withDeadline(SIGN_IN_REQUEST_MS, signal, (limited) =>
    fetchOutward(url, {
      method: 'POST',
      headers: { ...headers, 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
      body: JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'ping' }),
      redirect: 'manual',
      signal: limited,
    }),
  );
  await response.body?.cancel();
  return { ...extractWWWAuthenticateParams(response), isRefused: response.status === 401 };
}

/** Waits for the request that carries this sign-in's state. Any other is turned away, and ends nothing. */
function browserReturn(listener: Server, state: string) {
  return new Promise<{ query: URLSearchParams; response: ServerResponse }>((resolve) => {
    listener.on('request', (request, response) => {
      const url = URL.parse(request.url ?? '', 'http://127.0.0.1');
      if (url?.pathname === '/callback' && url.searchParams.get('state') === state)
        resolve({ query: url.searchParams, response });
      else reply(response, 400, 'This is not the sign-in that Quarterdeck is waiting for.');
    });
  });
}

function reply(response: ServerResponse, status: number, text: string): ServerResponse {
  return response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8', connection: 'close' }).end(text);
}
