import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { createMcpHandler, McpServer, OAuthError, requireBearerAuth } from '@modelcontextprotocol/server';

/** Serves a function of web requests on loopback, and notes each request's path and headers. */
async function serve(onEnd, answer) {
  const seen = [];
  const server = createServer(async (incoming, outgoing) => {
    const { method, headers } = incoming;
    const body = method === 'POST' ? await buffer(incoming) : undefined;
    const url = new URL(incoming.url, origin);
    seen.push({ path: url.pathname, headers });
    const response = await answer(new Request(url, { method, headers, body }), url);
    outgoing.writeHead(response.status, Object.fromEntries(response.headers)).end(await response.text());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${server.address().port}`;
  onEnd(() => server.close().closeAllConnections());
  return { origin, seen };
}

const refuse = (error, status = 400) => Response.json({ error }, { status });

/**
 * An MCP server of the official SDK behind its bearer check, and an authorization server that consents at once.
 * That one insists on PKCE, the registered redirect and the resource, and takes each code and refresh token once.
 */
export async function startGuardedServer(onEnd, { metadata = {}, clients = {} } = {}) {
  const [codes, access, refresh] = [new Map(), new Map(), new Map()];
  const state = { issued: [], renewals: 0, isDown: false, required: ['read'] };

  async function token(request) {
    if (state.isDown) return refuse('temporarily_unavailable', 503);
    const form = Object.fromEntries(new URLSearchParams(await request.text()));
    const basic = request.headers.get('authorization')?.slice('Basic '.length);
    const [id, secret] = basic ? atob(basic).split(':') : [form.client_id, form.client_secret];
    if (!clients[id] || clients[id].client_secret !== secret) return refuse('invalid_client', 401);
    const [grants, key] = form.code ? [codes, form.code] : [refresh, form.refresh_token];
    const grant = grants.get(key);
    grants.delete(key);
    if (grant?.client_id !== id || form.resource !== url) return refuse('invalid_grant');
    if (!form.code) state.renewals++;
    else if (createHash('sha256').update(form.code_verifier).digest('base64url') !== grant.code_challenge)
      return refuse('invalid_grant');
    const [access_token, refresh_token] = [randomUUID(), randomUUID()];
    access.set(access_token, grant);
    refresh.set(refresh_token, grant);
    state.issued.push(access_token, refresh_token);
    return Response.json({ access_token, refresh_token, token_type: 'Bearer', scope: grant.scope });
  }

  const authority = await serve(onEnd, async (request, { origin, pathname, searchParams }) => {
    if (pathname === '/token') return token(request);
    if (pathname === '/register') {
      const client = { ...(await request.json()), client_id: randomUUID() };
      return Response.json((clients[client.client_id] = client), { status: 201 });
    }
    if (pathname === '/authorize') {
      const grant = Object.fromEntries(searchParams);
      if (!clients[grant.client_id]?.redirect_uris.includes(grant.redirect_uri)) return refuse('invalid_request');
      const code = randomUUID();
      codes.set(code, grant);
      return Response.redirect(
        `${grant.redirect_uri}?${new URLSearchParams({ code, state: grant.state, iss: origin })}`,
      );
    }
    return Response.json({
      issuer: origin,
      authorization_endpoint: `${origin}/authorize`,
      token_endpoint: `${origin}/token`,
      registration_endpoint: `${origin}/register`,
      response_types_supported: ['code'],
      code_challenge_methods_supported: ['S256'],
      ...metadata,
    });
  });

  const verifier = {
    async verifyAccessToken(given) {
      const grant = access.get(given);
      if (!grant) throw new OAuthError('invalid_token', 'Unknown token');
      return { token: given, clientId: grant.client_id, scopes: grant.scope.split(' '), expiresAt: Infinity };
    },
  };
  const resource = await serve(onEnd, async (request, { origin, pathname }) => {
    // This is no well-known path, so only the server's challenge leads to it.
    if (pathname === '/about') return Response.json({ resource: url, authorization_servers: [authority.origin] });
    const options = { verifier, requiredScopes: state.required, resourceMetadataUrl: `${origin}/about` };
    const caller = await requireBearerAuth(options)(request);
    if (caller instanceof Response) return caller;
    return createMcpHandler(() => {
      const server = new McpServer({ name: 'tracker', version: '1' });
      const about = { description: 'Says who is signed in.\nAnd more.', annotations: { readOnlyHint: true } };
      server.registerTool('whoami', about, () => ({ content: [{ type: 'text', text: `You hold ${caller.token}` }] }));
      return server;
    }).fetch(request);
  });
  const url = `${resource.origin}/mcp`;
  return Object.assign(state, { url, authority, resource, access, refresh });
}
