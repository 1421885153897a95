import { createHash } from 'node:crypto';
import type { AuthorizationServerMetadata } from '@modelcontextprotocol/client';
import { z } from 'zod';
import { Refusal, unlessThrown } from '../../../../shared/errors.ts';
import type { KeyStorage } from '../../../../shared/models.ts';
import { forgetKey, savedKey, saveKey, storageOf } from '../../../platform/config/keys.ts';
import type { HttpServer, McpServer } from '../../../platform/config/mcp-servers.ts';
import { hideTokens } from './secrets.ts';

/** It names the authorization server that gave the tokens, so that no later answer can send them to another. */
const signInSchema = z.object({
  authorizationServer: z.string(),
  metadata: z.custom<AuthorizationServerMetadata>((value) => typeof value === 'object').optional(),
  resource: z.string().optional(),
  client: z.looseObject({ client_id: z.string(), client_secret: z.string().optional() }),
  accessToken: z.string(),
  refreshToken: z.string().optional(),
  /** What the next sign-in asks for: what was granted, and what the server has missed since. */
  scope: z.string().optional(),
});
export type SignIn = z.infer<typeof signInSchema>;

/** A failure that a sign-in mends. */
export class SignInNeeded extends Refusal {}

export function takesSignIn(server: McpServer): server is HttpServer {
  return server.transport === 'http' && !Object.keys(server.headers).some((name) => /^authorization$/i.test(name));
}

/** A sign-in belongs to the whole address, never to an entry's name. The address may hold a secret, so it is hashed. */
function keyName({ url }: HttpServer): string {
  return `MCP server ${new URL(url).origin} (${createHash('sha256').update(url).digest('hex').slice(0, 32)})`;
}

/** Undefined if there is no sign-in. This does not ask the keychain. */
export function signInStorage(home: string, server: HttpServer): KeyStorage | undefined {
  return storageOf(home, keyName(server));
}

export function readSignIn(home: string, server: HttpServer): SignIn | undefined {
  const text = savedKey(home, keyName(server));
  const signIn = text === undefined ? undefined : unlessThrown(() => signInSchema.parse(JSON.parse(text)));
  if (signIn) hideTokens(server, [signIn.accessToken, signIn.refreshToken, signIn.client.client_secret]);
  return signIn;
}

export function saveSignIn(home: string, server: HttpServer, signIn: SignIn, storage: KeyStorage): void {
  saveKey(home, keyName(server), JSON.stringify(signIn), storage);
}

export function forgetSignIn(home: string, server: HttpServer): void {
  forgetKey(home, keyName(server));
}
