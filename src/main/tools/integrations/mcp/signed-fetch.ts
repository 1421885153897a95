import {
  computeScopeUnion,
  extractWWWAuthenticateParams,
  OAuthError,
  refreshAuthorization,
} from '@modelcontextprotocol/client';
import { messageOf, Refusal } from '../../../../shared/errors.ts';
import { withDeadline } from '../../../platform/clock/deadline.ts';
import type { HttpServer } from '../../../platform/config/mcp-servers.ts';
import { fetchOutward } from '../../../platform/network/fetch-outward.ts';
import { MAX_SIGN_IN_ANSWER_BYTES, SIGN_IN_REQUEST_MS } from './limits.ts';
import { readSignIn, saveSignIn, SignInNeeded, signInStorage, type SignIn } from './saved-sign-in.ts';

/**
 * Sends a request with the saved token, which it renews once if the server refuses it. Agents reach this, so it never begins a sign-in.
 * The token is read for each request, so that signing in or out holds at once in every process. A refusal's words follow "the server".
 */
export async function signedFetch(home: string, server: HttpServer, target: string | URL, init?: RequestInit) {
  const send = (signIn: SignIn | undefined) => {
    const headers = new Headers(init?.headers);
    if (signIn && new URL(target).origin === new URL(server.url).origin)
      headers.set('Authorization', `Bearer ${signIn.accessToken}`);
    return fetchOutward(target, { ...init, headers });
  };
  const signIn = read(home, server);
  let response = await send(signIn);
  if (response.status === 401 && signIn) {
    await response.body?.cancel();
    response = await send(await renewed(home, server, signIn));
  }

  const { error, scope } = extractWWWAuthenticateParams(response);
  const lacksScope = response.status === 403 && error === 'insufficient_scope';
  if (response.status !== 401 && !lacksScope) return response;
  await response.body?.cancel();
  if (!signIn) throw needsSignIn(server, 'needs a sign-in', '\nIf it takes a fixed token, put that in its "headers".');
  if (!lacksScope) throw needsSignIn(server, 'does not accept the saved sign-in');
  amend(home, server, (saved) => ({ ...saved, scope: computeScopeUnion(saved.scope, scope) }));
  throw needsSignIn(server, 'needs more access for this than the sign-in gave');
}

function needsSignIn({ name }: HttpServer, cause: string, otherwise = ''): SignInNeeded {
  const remedy = `Only a person can sign in, in Settings or at their own terminal: quarterdeck mcp login ${name}`;
  return new SignInNeeded(`${cause}. ${remedy}${otherwise}`);
}

function read(home: string, server: HttpServer): SignIn | undefined {
  try {
    return readSignIn(home, server);
  } catch (error) {
    throw new Refusal(`was not contacted. ${messageOf(error)}`);
  }
}

/** Does nothing once the person has signed out. */
function amend(home: string, server: HttpServer, change: (saved: SignIn) => SignIn): void {
  const [saved, storage] = [read(home, server), signInStorage(home, server)];
  if (saved && storage) saveSignIn(home, server, change(saved), storage);
}

/** By refresh token. Many are good for one use, so requests that are refused together share a renewal. */
const renewals = new Map<string, Promise<void>>();

async function renewed(home: string, server: HttpServer, refused: SignIn): Promise<SignIn | undefined> {
  const { accessToken, refreshToken } = refused;
  if (refreshToken && read(home, server)?.accessToken === accessToken) {
    const renewal =
      renewals.get(refreshToken) ??
      renew(home, server, refused, refreshToken).finally(() => renewals.delete(refreshToken));
    renewals.set(refreshToken, renewal);
    await renewal;
  }
  return read(home, server);
}

/** It outlasts a cancelled request, since the old token may be spent by then. */
async function renew(home: string, server: HttpServer, old: SignIn, refreshToken: string): Promise<void> {
  const { authorizationServer, metadata, resource, client: clientInformation } = old;
  try {
    const options = { metadata, resource, clientInformation, refreshToken, fetchFn: authorizationFetch };
    const tokens = await refreshAuthorization(authorizationServer, options);
    const fresh = { accessToken: tokens.access_token, refreshToken: tokens.refresh_token };
    amend(home, server, (saved) => (saved.refreshToken === refreshToken ? { ...saved, ...fresh } : saved));
  } catch (error) {
    // Nothing is deleted, as another process may have spent the token and saved the next one.
    if (error instanceof OAuthError && /^(?:invalid|unauthorized)_/.test(error.code)) return;
    throw new Refusal(`could not renew its sign-in. Try again later. ${describeFailure(error)}`);
  }
}

export function describeFailure(error: unknown): string {
  if (error instanceof OAuthError) return `The authorization server answered ${error.code}: ${error.message}`;
  if (error instanceof TypeError && error.cause instanceof Error) return `A request failed: ${error.cause.message}`;
  return messageOf(error);
}

/** Refuses any address but one on https, or on http on this machine. */
export function checkIsSecure(address: string | URL): void {
  const { protocol, hostname, host } = new URL(address);
  if (protocol === 'https:' || (protocol === 'http:' && ['localhost', '127.0.0.1', '[::1]'].includes(hostname))) return;
  throw new Refusal(`A sign-in needs https, or http on this machine, and ${protocol}//${host} is neither.`);
}

/** For discovery, registration and tokens. It carries none of the entry's headers. */
export async function authorizationFetch(target: string | URL, init?: RequestInit): Promise<Response> {
  checkIsSecure(target);
  return withDeadline(SIGN_IN_REQUEST_MS, init?.signal ?? new AbortController().signal, async (signal) => {
    const response = await fetchOutward(target, { redirect: 'manual', ...init, signal });
    const chunks: Uint8Array[] = [];
    let bytes = 0;
    for await (const chunk of response.body ?? []) {
      bytes += chunk.length;
      if (bytes > MAX_SIGN_IN_ANSWER_BYTES) throw new Refusal(`${new URL(target).origin} sent too large an answer.`);
      chunks.push(chunk);
    }
    return new Response(bytes > 0 ? Buffer.concat(chunks) : null, response);
  });
}
