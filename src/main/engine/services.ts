import { release } from 'node:os';
import { join } from 'node:path';
import type { EngineEvent } from '../../shared/bridge.ts';
import { loadConfiguration } from '../platform/config/configuration.ts';
import { homeFolder } from '../platform/config/home.ts';
import { VERSION } from '../platform/config/version.ts';
import { commandSlots } from '../tools/real-shell/host-program.ts';
import { Sandbox } from '../tools/real-shell/sandbox.ts';
import { log, logFault, logIn } from '../platform/log/log.ts';
import type { PeerServices } from '../features/chat/chat.ts';
import { commandListsOf } from '../sessions/agent-commands.ts';
import { CacheWarming } from '../sessions/cache-warming.ts';
import { Dialogue } from '../sessions/dialogue.ts';
import { providerModel, Throttles } from '../sessions/model.ts';
import { nextCallOf } from '../sessions/next-call.ts';
import { Drafts } from '../sessions/drafts.ts';
import { LiveOutputs } from '../sessions/live-output.ts';
import { sentPromptOf } from '../sessions/system-prompt.ts';
import type { SessionServices } from '../sessions/services.ts';
import { ShellPool } from '../tools/shell/portable/pool.ts';
import { DATABASE_NAME, Store } from '../platform/database/store.ts';
import { findChange } from '../features/changes/find-change.ts';
import { examine } from '../features/tasks/drive/examine.ts';
import { hasCommandRules } from '../features/tasks/drive/program-gates.ts';
import type { TaskServices } from '../features/tasks/tasks.ts';
import { checkRunnerOf } from '../sessions/run-check.ts';
import { stateOf, type WorkflowServices } from '../features/workflows/workflows.ts';
import { workflowLedgerOf } from '../features/workflows/runs/allowance.ts';
import { nextCheckStep } from '../features/workflows/runs/checks.ts';
import { isDiffRound, nextDiffStep } from '../features/workflows/runs/diff-round.ts';
import { joinEarlyRuns } from '../features/workflows/runs/early-runs.ts';
import { standInModel } from '../features/workflows/runs/stand-in.ts';
import { buildCapabilities } from './programs.ts';
import { Upkeep } from './upkeep.ts';

export type Services = ReturnType<typeof buildServices>;

/** Builds what each layer asks for, and joins those that may not import one another. */
export function buildServices(
  environment: NodeJS.ProcessEnv,
  reviews: WorkflowServices['reviews'],
  emit: (event: EngineEvent) => void,
) {
  const home = homeFolder(environment);
  startLog(home);
  const store = new Store(join(home, DATABASE_NAME));
  const upkeep = new Upkeep(store, () => emit({ kind: 'changed' }));
  // An apply that a crash cut off is taken back before anything reads the folder.
  upkeep.look();
  joinEarlyRuns(store);
  const configurationOf = (workspace: string) => loadConfiguration(workspace, environment);
  const sandbox = new Sandbox({ home, environment });
  const slots = commandSlots();
  const drafts = new Drafts(store, emit);
  const outputs = new LiveOutputs(emit);
  const throttles = new Throttles();
  const warming = new CacheWarming();
  /** The roots of the trees that `chat` has given work or waited for, in this process. */
  const engaged = new Set<string>();

  const workflows: WorkflowServices = { store, reviews, configurationOf, nextCallOf: (id) => nextCallOf(sessions, id) };
  const peers: PeerServices = {
    store,
    configurationOf,
    sentPromptOf: (session) => sentPromptOf(sessions, session, configurationOf(session.workspace)),
    engage: ({ rootId }) => engaged.add(rootId),
    stateOf: (session) => stateOf(store, session),
    workflowLedgerOf: (sessionId) => workflowLedgerOf(store, sessionId),
  };
  const tasks: TaskServices = {
    ...peers,
    // Checks queue for the same few slots as every other real command.
    async sandbox(job, signal) {
      const release = await slots.take(signal);
      return sandbox.run(job, signal).finally(release);
    },
  };
  const host = { store, environment, sandbox: sandbox.run, slots };
  const { programsOf, mountsOf, disconnect } = buildCapabilities(workflows, peers, tasks, host);
  const sessions: SessionServices = {
    store,
    sandbox,
    outputs,
    configurationOf,
    programsOf,
    mountsOf,
    pool: new ShellPool(store.file),
    hasCommandRules: (session) => commandListsOf(store, session).length > 0 || hasCommandRules(store, session.taskId),
    ownSteps: {
      task: { examine: (session, signal) => examine(tasks, outputs, session, signal) },
      checks: {
        work(session, signal) {
          const find = (target: string) => findChange(store, environment, session, target, signal);
          if (isDiffRound(store, session.id)) return nextDiffStep(store, session, find, signal);
          const watcher = { outputs, sessionId: session.id };
          return nextCheckStep({ ...checkRunnerOf(tasks, session.workspace), watcher }, session, signal);
        },
      },
    },
    replierFor(session, configuration, turn) {
      const model = session.rehearsal
        ? standInModel(store, session)
        : providerModel(configuration, session.model, session.id);
      return new Dialogue({ ...turn, store, drafts, throttles, warming }, model);
    },
  };
  return { ...sessions, workflows, peers, tasks, home, upkeep, drafts, engaged, disconnect };
}

const logCrash = (error: unknown) => logFault('crash', error);

/** Opens this process's log with what a bug report needs first. The arguments are left out: they may be a prompt. */
function startLog(home: string): void {
  logIn(home);
  const { platform, arch, versions } = process;
  const system = `${platform} ${release()} ${arch}`;
  log('start', { version: VERSION, node: versions.node, electron: versions.electron, system });
  process.off('uncaughtExceptionMonitor', logCrash).on('uncaughtExceptionMonitor', logCrash);
}
