import type { CommandsOf, Handlers } from '../../shared/commands.ts';
import { Refusal } from '../../shared/errors.ts';
import { SETTING_KEYS, type EntryKey, type EntryView, type SettingsScope } from '../../shared/settings.ts';
import { allowConsentedCommands } from '../core/approvals/consent.ts';
import { loadConfiguration, type Configuration } from '../platform/config/configuration.ts';
import { quoted } from '../platform/config/fields.ts';
import type { SettingsDocument } from '../platform/config/settings-document.ts';
import { openSettings, setEntry, setSetting, shownEntries, shownValue } from '../platform/config/settings-edits.ts';
import { SettingsInForce } from '../platform/config/settings-in-force.ts';
import { listCatalog, modelIdFor } from '../core/models/catalog.ts';
import { listModels, testConnection } from '../core/models/probe.ts';
import {
  addModel,
  assumedRatesOf,
  keyStorageOptions,
  removeModel,
  setDefaultModel,
  setKey,
  setPrices,
  withCredentials,
} from '../core/models/setup.ts';
import { accountOf, addAgent, agentNamed, offeredAgents } from '../tools/agents/agent-setup.ts';
import { testAgent } from '../tools/agents/probe.ts';
import type { Services } from './services.ts';
import { workspacePath } from './workspaces.ts';

export function settingsHandlers(
  services: Pick<Services, 'store' | 'configurationOf'>,
  filesChanged: () => void,
): Handlers<CommandsOf<'settings'>> {
  const configurationOf = (workspace: string) => services.configurationOf(workspacePath(workspace));
  return {
    'settings.view'({ workspace, scope }) {
      const configuration = configurationOf(workspace);
      const inForce = new SettingsInForce(configuration, listCatalog(configuration).defaultModel, (name) =>
        modelIdFor(configuration, name),
      );
      const { document, obstacle } = tryToOpen(configuration, scope);
      const entriesOf = (key: EntryKey) =>
        document ? withWritten(inForce.entries(key), document, key) : inForce.entries(key);
      return {
        file: document?.file ?? null,
        obstacle,
        settings: SETTING_KEYS.map((key) => ({
          ...inForce.setting(key),
          written: document && shownValue(document, key),
        })),
        entries: { models: entriesOf('models'), mcpServers: entriesOf('mcpServers'), programs: entriesOf('programs') },
      };
    },

    'settings.set'({ workspace, scope, ...edit }) {
      const configuration = configurationOf(workspace);
      const document = openSettings(configuration.scopes, scope);
      if (edit.key === 'default_model' && typeof edit.to === 'string') checkIsModel(configuration, document, edit.to);
      setSetting(document, edit);
      if (edit.key === 'shell.real_shell')
        allowConsentedCommands(services.store, (one) => services.configurationOf(one).settings);
      filesChanged();
    },

    'settings.setEntry'({ workspace, scope, ...edit }) {
      setEntry(openSettings(configurationOf(workspace).scopes, scope), edit);
      filesChanged();
    },
  };
}

/** A default that the catalog lacks would stop every model call. The file's own models may still wait for trust. */
function checkIsModel(configuration: Configuration, { source }: SettingsDocument, id: string): void {
  if (modelIdFor(configuration, id) !== undefined || source.models.some((model) => model.id === id)) return;
  throw new Refusal(`There is no model ${quoted(id)}. Write the id of one in the catalog.`);
}

function tryToOpen({ scopes }: Configuration, scope: SettingsScope) {
  try {
    return { document: openSettings(scopes, scope), obstacle: null };
  } catch (error) {
    if (error instanceof Refusal) return { document: undefined, obstacle: error.message };
    throw error;
  }
}

/** The file's own entries come first, with those too faulty to be read, so that they can be repaired. */
function withWritten(entries: EntryView[], document: SettingsDocument, key: EntryKey): EntryView[] {
  const origin = { kind: document.source.origin, name: document.file };
  const states = new Map(
    entries.filter((entry) => entry.origin.name === origin.name).map(({ name, state }) => [name, state]),
  );
  const own = shownEntries(document, key).map(({ entry: written }): EntryView => {
    // A server that has the name of one of the shell's commands is known by a longer one.
    const state = states.get(written.name) ?? states.get(`${written.name}-mcp`) ?? 'off';
    return { name: written.name, origin, state, written };
  });
  return [...own, ...entries.filter((entry) => entry.origin.name !== origin.name)];
}

export function modelHandlers(
  home: string,
  environment: NodeJS.ProcessEnv,
  filesChanged: () => void,
): Handlers<CommandsOf<'models'>> {
  const configurationOf = (workspace: string) => loadConfiguration(workspacePath(workspace), environment);
  return {
    'models.agents': () => offeredAgents(home, environment),
    async 'models.addAgent'({ agent }) {
      const id = await addAgent(home, environment, agent);
      filesChanged();
      return { id };
    },
    'models.account': ({ workspace, id }) => accountOf(configurationOf(workspace), id),
    'models.testAgent': ({ workspace, id }) =>
      testAgent(agentNamed(configurationOf(workspace), id), { home, environment }),
    'models.keyStorage': () => keyStorageOptions(home),
    'models.discover': (connection) => listModels(withCredentials(home, environment, connection)),
    'models.test': ({ model, ...connection }) => testConnection(withCredentials(home, environment, connection), model),
    'models.add'(input) {
      addModel(home, input);
      filesChanged();
    },
    'models.assumedRates': (input) => assumedRatesOf(home, input),
    'models.setPrices'({ id, prices }) {
      setPrices(home, id, prices);
      filesChanged();
    },
    'models.setKey'(input) {
      setKey(home, environment, input);
      filesChanged();
    },
    'models.remove'({ id }) {
      removeModel(home, id);
      filesChanged();
    },
    'models.setDefault'({ id }) {
      setDefaultModel(home, id);
      filesChanged();
    },
  };
}
