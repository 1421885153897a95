import type { CommandsOf, Handlers, InputOf } from '../../shared/commands.ts';
import { inert } from '../../shared/unseen.ts';
import { getSession } from '../sessions/session.ts';
import type { Drafts } from '../sessions/drafts.ts';
import {
  approveRun,
  cancelLeader,
  cancelRun,
  changeLimits,
  declineRun,
  dropGivenPrices,
  keepChanges,
  pickByHand,
  recheckRun,
  resumeOnBudget,
  retryLeaders,
  reviewOf,
  synthesize,
  takeCheckpoint,
} from '../features/workflows/runs/controls.ts';
import {
  checkLaunch,
  contestViews,
  decide,
  findingsFor,
  launchToFix,
  leaderIn,
  listRuns,
  markdownReport,
  PERSON,
  requestInConversation,
  requestUnderNewManager,
  retry,
  runFor,
  runRecord,
  runView,
  workflowEntries,
  type WorkflowServices,
} from '../features/workflows/workflows.ts';
import { installWorkflow, previewInstall, saveDraft, saveOfferOf } from '../features/workflows/library/install.ts';
import { workspacePath } from './workspaces.ts';

export function runHandlers(
  services: Omit<WorkflowServices, 'reviews'>,
  drafts: Drafts,
  filesChanged: () => void,
): Handlers<CommandsOf<'workflows' | 'runs' | 'leaders'>> {
  const { store } = services;
  const configurationFor = (runId: string) => services.configurationOf(runFor(store, PERSON, runId).workspace);
  const repriced = (runId: string) => {
    dropGivenPrices(store, configurationFor(runId), runId);
    return runId;
  };
  const request = (launch: InputOf<'runs.request'>, rehearsal: boolean) =>
    requestUnderNewManager(store, services.configurationOf(workspacePath(launch.workspace)), launch, rehearsal);
  return {
    'workflows.list': ({ workspace }) => workflowEntries(services.configurationOf(workspace)),
    'workflows.check': ({ workspace, ...launch }) => checkLaunch(store, services.configurationOf(workspace), launch),
    'workflows.preview': ({ workspace, folder }) => previewInstall(services.configurationOf(workspace), folder),
    'workflows.saveOffer': (order) => saveOfferOf(store, configurationFor(order.runId), order),
    'workflows.save'(order) {
      const folder = saveDraft(store, configurationFor(order.runId), order);
      filesChanged();
      return folder;
    },
    'workflows.install'({ workspace, folder, scope, replace }) {
      installWorkflow(services.configurationOf(workspace), folder, scope, replace);
      filesChanged();
    },

    'runs.request'({ sessionId, ...launch }) {
      if (sessionId === undefined) return request(launch, false);
      return requestInConversation(
        store,
        services.configurationOf(getSession(store, sessionId).workspace),
        launch,
        sessionId,
      );
    },
    'runs.rehearse': (launch) => request(launch, true),
    'runs.findings': ({ runId }) => findingsFor(store, PERSON, runId),
    'runs.fix'({ runId, numbers, note }) {
      const launch = launchToFix(store, PERSON, runId, numbers, note);
      return requestInConversation(store, configurationFor(runId), launch, runFor(store, PERSON, runId).managerId);
    },
    'runs.list': ({ workspace, limit, offset }) => listRuns(store, workspace, limit, offset),
    'runs.view': ({ runId }) => runView(store, runId),
    'runs.status'({ runId }) {
      const { managerId, status, revision, expects } = runFor(store, PERSON, runId);
      return { managerId, status, revision, awaitsManager: expects !== null };
    },
    'runs.review'({ runId, choices }) {
      repriced(runId);
      return store.snapshot(() => reviewOf(store, runId, { configuration: configurationFor(runId), choices }));
    },
    'runs.approve': ({ runId, choices, limits, hold }) =>
      approveRun(services, repriced(runId), limits, hold, { configuration: configurationFor(runId), choices }),
    'runs.decline': ({ runId }) => declineRun(store, runId),
    'runs.decide': (decision) => void decide(services, PERSON, decision),
    'runs.takeCheckpoint': ({ runId, revision }) => takeCheckpoint(store, runId, revision),
    'runs.setLimits': ({ runId, limits }) => changeLimits(store, runId, limits),
    'runs.resume': ({ runId, limits }) => resumeOnBudget(services, repriced(runId), limits),
    'runs.attempts': ({ runId }) => contestViews(store, runFor(store, PERSON, runId)),
    'runs.pick': ({ runId, ...order }) => pickByHand(store, runId, order),
    'runs.recheck': ({ runId }) => recheckRun(store, runId),
    'runs.synthesize': ({ runId }) => synthesize(services, runId),
    'runs.cancel': ({ runId }) => cancelRun(store, drafts, runId),
    'runs.report'({ runId, format }) {
      const record = runRecord(store, runId);
      return format === 'json' ? `${inert(JSON.stringify(record, null, 2))}\n` : markdownReport(record);
    },

    'leaders.view': ({ leaderId }) => leaderIn(store, leaderId),
    'leaders.cancel': ({ leaderId }) => cancelLeader(store, drafts, leaderId),
    'leaders.retry': ({ leaderId }) => void retry(services, PERSON, { leaderId }),
    'leaders.retryAll': ({ leaderIds }) => retryLeaders(services, leaderIds),
    'leaders.keepChanges': ({ leaderId, overwrite }) => keepChanges(store, leaderId, overwrite),
  };
}
