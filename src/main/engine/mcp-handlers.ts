import type { CommandsOf, Handlers } from '../../shared/commands.ts';
import { Refusal } from '../../shared/errors.ts';
import type { Configuration } from '../platform/config/configuration.ts';
import { quoted } from '../platform/config/fields.ts';
import { hasKeychain } from '../platform/config/keys.ts';
import type { HttpServer, McpServer } from '../platform/config/mcp-servers.ts';
import { testServer } from '../tools/integrations/mcp/connections.ts';
import { forgetSignIn, signInStorage, takesSignIn } from '../tools/integrations/mcp/saved-sign-in.ts';
import { addressOf } from '../tools/integrations/mcp/secrets.ts';
import type { Services } from './services.ts';
import { workspacePath } from './workspaces.ts';

export function mcpHandlers(
  services: Pick<Services, 'home' | 'configurationOf'>,
  closing: AbortSignal,
  filesChanged: () => void,
): Handlers<CommandsOf<'mcp'>> {
  const { home } = services;
  const configurationOf = (workspace: string) => services.configurationOf(workspacePath(workspace));
  /** A person does one sign-in at a time, so a new one ends the last. */
  let latest: { page: string | undefined; stop: AbortController; ended: Promise<void> } | undefined;

  return {
    'mcp.list': ({ workspace }) =>
      configurationOf(workspace).settings.mcpServers.map((server) => ({
        name: server.name,
        address: addressOf(server),
        isSignedIn: takesSignIn(server) ? signInStorage(home, server) !== undefined : null,
      })),

    'mcp.test'({ workspace, name }) {
      const configuration = configurationOf(workspace);
      return testServer(configuration, serverNamed(configuration, name), closing);
    },

    async 'mcp.beginSignIn'({ workspace, name, keyStorage: storage }) {
      const server = signInServer(configurationOf(workspace), name);
      if (storage === 'keychain' && !hasKeychain(home)) {
        throw new Refusal('The keychain is locked or missing. Unlock it, or keep the sign-in in a private file.', {
          command: `quarterdeck mcp login ${name} --file`,
        });
      }
      latest?.stop.abort();
      const stop = new AbortController();
      const shown = Promise.withResolvers<string>();
      const ended = import('../tools/integrations/mcp/sign-in.ts').then(({ signIn }) =>
        signIn({ home, server, storage, show: shown.resolve }, AbortSignal.any([closing, stop.signal])),
      );
      ended.then(filesChanged, shown.reject);
      const begun: typeof latest = (latest = { page: undefined, stop, ended });
      return (begun.page = await shown.promise);
    },

    async 'mcp.awaitSignIn'({ page }) {
      if (latest?.page !== page) throw new Refusal('A later sign-in has taken the place of this one.');
      await latest.ended;
    },

    'mcp.cancelSignIn': () => latest?.stop.abort(),

    'mcp.signOut'({ workspace, name }) {
      const server = serverNamed(configurationOf(workspace), name);
      if (server.transport === 'http') forgetSignIn(home, server);
      filesChanged();
    },
  };
}

/** What trust withholds is not in the settings, so it is neither started nor contacted. */
function serverNamed({ settings, trust }: Configuration, name: string): McpServer {
  const server = settings.mcpServers.find((each) => each.name === name);
  if (server) return server;
  const cause = `No MCP server named ${quoted(name)} is in force.`;
  if (trust.state !== 'withheld') throw new Refusal(cause, { hint: '"quarterdeck mcp" lists those that are.' });
  throw new Refusal(`${cause} This workspace's own servers are withheld until you trust it.`, {
    command: 'quarterdeck trust',
  });
}

function signInServer(configuration: Configuration, name: string): HttpServer {
  const server = serverNamed(configuration, name);
  if (takesSignIn(server)) return server;
  throw new Refusal(`${name} takes no sign-in. That is for a server with a "url" and no Authorization header.`);
}
