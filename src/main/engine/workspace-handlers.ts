import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import type { CommandsOf, Handlers } from '../../shared/commands.ts';
import { Refusal } from '../../shared/errors.ts';
import { holdsScript } from '../../shared/needs.ts';
import type { Activity, WorkspaceActivity } from '../../shared/workspaces.ts';
import { openNeeds } from '../core/approvals/needs.ts';
import { spendReport, spendSince } from '../core/budget/spend.ts';
import { problemsOf } from '../core/conventions/conventions.ts';
import { trustWorkspace } from '../platform/config/trust.ts';
import { listCatalog } from '../core/models/catalog.ts';
import { FileFinder } from '../features/search/search-files.ts';
import { searchText } from '../features/search/search-text.ts';
import { unfinishedTrees } from '../sessions/live-trees.ts';
import { getSession } from '../sessions/session.ts';
import { openTurns } from '../sessions/turns.ts';
import { viewStorage } from '../features/disk-space/areas.ts';
import { prune } from '../features/disk-space/prune.ts';
import { backUpInSteps } from '../platform/database/backups.ts';
import type { Store } from '../platform/database/store.ts';
import { runningDrives } from '../features/tasks/tasks.ts';
import { currentBranch } from '../core/files/git.ts';
import { liveRuns, openRuns, slotUse } from '../features/workflows/workflows.ts';
import { findMove, forgetFolder, noteFolder, renamedTo, takeAlong } from './moved-folders.ts';
import type { Services } from './services.ts';
import type { Upkeep } from './upkeep.ts';
import { recentWorkspaces, workspacePath, workspaceSummary } from './workspaces.ts';

export function workspaceHandlers(
  services: Pick<Services, 'store' | 'configurationOf'>,
  filesChanged: () => void,
): Handlers<CommandsOf<'workspaces' | 'activity' | 'spend'>> {
  const { store } = services;
  return {
    'workspaces.recent': () => {
      const recent = recentWorkspaces(store, (path) => renamedTo(store, path));
      // An older version noted none of them.
      for (const { path } of recent) noteFolder(store, path);
      return recent;
    },

    'workspaces.activity': () => activityByWorkspace(store),

    'workspaces.view'({ workspace }) {
      const renamed = existsSync(workspace) ? undefined : renamedTo(store, workspace);
      if (renamed)
        throw new Refusal(`${workspace} has been renamed to ${basename(renamed)}. Open that to take its work along.`);
      const path = workspacePath(workspace);
      noteFolder(store, path);
      const configuration = services.configurationOf(path);
      const profiles = [...configuration.profiles.values()];
      const { models, defaultModel } = listCatalog(configuration);
      return {
        ...workspaceSummary(workspace),
        models,
        defaultModel,
        branch: currentBranch(workspace) ?? null,
        move: findMove(store, path),
        trust: configuration.trust,
        problems: problemsOf(configuration),
        profiles: profiles.map(({ name, scope, description, grants }) => ({ name, scope, description, grants })),
      };
    },

    'workspaces.configuration'({ workspace }) {
      const configuration = services.configurationOf(workspace);
      return { problems: problemsOf(configuration), trust: configuration.trust };
    },

    'workspaces.unfinished'({ workspace }) {
      const runs = openRuns(store).filter((run) => run.workspace === workspace);
      const managers = new Set(runs.map((run) => run.managerId));
      return {
        runs: runs.map(({ id, managerId }) => ({ id, managerId })),
        sessions: unfinishedTrees(store, workspace).filter((rootId) => !managers.has(rootId)),
        tasks: runningDrives(store, workspace),
      };
    },

    'workspaces.findMove'({ workspace }) {
      noteFolder(store, workspace);
      return findMove(store, workspace);
    },

    'workspaces.trust'({ workspace, fingerprint }) {
      trustWorkspace(services.configurationOf(workspace), fingerprint);
      filesChanged();
    },

    'workspaces.takeAlong': ({ workspace, from }) =>
      takeAlong(store, services.configurationOf(workspacePath(workspace)), from),

    'workspaces.leaveBehind': ({ from }) => forgetFolder(store, from),

    'activity.view': () => activityOf(store),

    'spend.report': ({ days }) => spendReport(store, days),
  };
}

/** A turn that waits on the person is counted among the needs instead. */
function workingTurns(store: Store) {
  const holding = openNeeds(store).filter(holdsScript);
  const waiting = new Set(holding.map(({ sessionId }) => sessionId));
  return openTurns(store).filter(({ sessionId }) => !waiting.has(sessionId));
}

/** The recent workspaces, and then any other in which work runs or waits. */
function activityByWorkspace(store: Store): WorkspaceActivity[] {
  const running = liveRuns(store).map(({ workspace }) => workspace);
  const roots = new Set(workingTurns(store).map(({ rootId }) => rootId));
  const working = [...roots].map((rootId) => getSession(store, rootId).workspace);
  const waiting = openNeeds(store).map(({ workspace }) => workspace);
  const paths = new Set([...recentWorkspaces(store).map(({ path }) => path), ...waiting, ...running, ...working]);
  return [...paths].map((path) => {
    const countIn = (workspaces: string[]) => workspaces.filter((workspace) => workspace === path).length;
    return {
      ...workspaceSummary(path),
      liveRuns: countIn(running),
      workingSessions: countIn(working),
      waiting: countIn(waiting),
    };
  });
}

function activityOf(store: Store): Activity {
  const live = liveRuns(store);
  return {
    liveRuns: live.length,
    ...slotUse(store, live),
    workingSessions: workingTurns(store).length,
    today: spendSince(store, new Date().setHours(0, 0, 0, 0)),
  };
}

export function searchHandlers(store: Store): Handlers<CommandsOf<'search'>> {
  const files = new FileFinder(store);
  return {
    'search.text': (search) => searchText(store, search),
    'search.files'({ workspace, sessionId, query }) {
      const session = sessionId === null ? undefined : getSession(store, sessionId);
      return files.find(session?.workspace ?? workspacePath(workspace), session?.layerId, query);
    },
  };
}

export function storageHandlers(
  store: Store,
  upkeep: Upkeep,
  environment: NodeJS.ProcessEnv,
): Handlers<CommandsOf<'storage'>> {
  return {
    'storage.view': ({ sessions }) => viewStorage(store, sessions),
    'storage.prune': ({ area }) => prune({ file: store.file, open: () => store }, area, environment),
    'storage.backUp': () => backUpInSteps(store.file),
    'storage.hindrance': () => upkeep.hindrance,
  };
}
