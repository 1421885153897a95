import type { CommandsOf, Handlers } from '../../shared/commands.ts';
import { spendReport } from '../budget/report.ts';
import { trustWorkspace } from '../config/trust.ts';
import { listCatalog } from '../models/catalog.ts';
import { installedIn, installWorkflow } from '../workflows/library/install.ts';
import { listWorkflows, loadFolder } from '../workflows/library/library.ts';
import { entryOf } from '../workflows/runs/entries.ts';
import { activityByWorkspace, activityOf } from './activity.ts';
import type { Services } from './services.ts';
import { branchOf, recentWorkspaces, workspacePath, workspaceSummary } from './workspaces.ts';

export function workspaceHandlers(
  services: Services,
  filesChanged: () => void,
): Handlers<CommandsOf<'workspaces' | 'workflows' | 'activity' | 'spend'>> {
  const { store } = services;
  return {
    'workspaces.recent': () => recentWorkspaces(store),

    'workspaces.activity': () => activityByWorkspace(store),

    'workspaces.view'({ workspace }) {
      const configuration = services.configurationOf(workspacePath(workspace));
      const profiles = [...configuration.profiles.values()];
      const { models, defaultModel } = listCatalog(configuration);
      return {
        ...workspaceSummary(workspace),
        models,
        defaultModel,
        branch: branchOf(workspace),
        trust: configuration.trust,
        problems: configuration.problems,
        profiles: profiles.map(({ name, scope, description, grants }) => ({ name, scope, description, grants })),
      };
    },

    'workspaces.trust'({ workspace, fingerprint }) {
      trustWorkspace(services.configurationOf(workspace), fingerprint);
      filesChanged();
    },

    'activity.view': () => activityOf(store),

    'spend.report': ({ days }) => spendReport(store, days),

    'workflows.list'({ workspace }) {
      const configuration = services.configurationOf(workspace);
      return listWorkflows(configuration).map((loaded) => entryOf(configuration, loaded));
    },

    'workflows.preview'({ workspace, folder }) {
      const configuration = services.configurationOf(workspace);
      const entry = entryOf(configuration, loadFolder(configuration, folder));
      return { ...entry, folder, replaces: installedIn(configuration, entry.name) };
    },

    'workflows.install'({ workspace, folder, scope, replace }) {
      installWorkflow(services.configurationOf(workspace), folder, scope, replace);
      filesChanged();
    },
  };
}
