import type { CommandsOf, Handlers } from '../../shared/commands.ts';
import { Refusal } from '../../shared/errors.ts';
import { scriptIn } from '../../shared/terminals.ts';
import { openNeeds } from '../core/approvals/needs.ts';
import { budgetOf, checkNewBudget, setBudget } from '../core/budget/ledger.ts';
import { ledgerSpend } from '../core/budget/spend.ts';
import { answersOf, sessionFor } from '../features/chat/chat.ts';
import { tellOfSkill } from '../sessions/conventions.ts';
import { lastReplyText, latestEventId, latestPlan, retriesAfter } from '../sessions/events.ts';
import { finishIfSettled } from '../sessions/finish.ts';
import { RULES } from '../sessions/kinds.ts';
import { configureSession, createTopLevelSession } from '../sessions/new-session.ts';
import { recentTalk } from '../sessions/recent.ts';
import { setArchived } from '../sessions/removal.ts';
import {
  acceptsInput,
  descendantIds,
  getSession,
  setTitle,
  titleOf,
  topLevelSessions,
  viewOf,
  type Session,
} from '../sessions/session.ts';
import { callerOf } from '../sessions/shells.ts';
import {
  answerQueuedAfter,
  inform,
  openTurn,
  pendingInputs,
  sendCommand,
  sendPrompt,
  setTreePaused,
} from '../sessions/turns.ts';
import { listFolder, readFile } from '../tools/shell/browse.ts';
import { deleteAndFree } from '../features/disk-space/deletion.ts';
import type { Store } from '../platform/database/store.ts';
import { latestRunOf, owesSynthesis, stateOf, tellOfReview } from '../features/workflows/workflows.ts';
import type { Using } from '../sessions/services.ts';
import { stopSession } from '../features/workflows/runs/controls.ts';
import { personCaller } from './programs.ts';
import type { Services } from './services.ts';
import { sessionSummaries, sessionView, transcriptPage } from './session-views.ts';
import { workspacePath } from './workspaces.ts';

const FILE_VIEW_BYTES = 1_000_000;
const BROWSE_TIMEOUT_MS = 60_000;

export function sessionHandlers(
  services: Using<'store' | 'sandbox' | 'hasCommandRules' | 'configurationOf' | 'mountsOf'> &
    Pick<Services, 'drafts' | 'peers' | 'home'>,
): Handlers<CommandsOf<'sessions'>> {
  const { store } = services;
  /** Reads the session in the transaction that acts on it. */
  const change = (sessionId: string, work: (session: Session) => void) =>
    store.transaction(() => work(getSession(store, sessionId)));

  return {
    'sessions.list': (listing) => sessionSummaries(store, topLevelSessions(store, listing)),
    'sessions.descendants': ({ sessionId }) =>
      sessionSummaries(
        store,
        descendantIds(store, sessionId).map((id) => getSession(store, id)),
      ),
    'sessions.view': ({ sessionId }) => sessionView(services, getSession(store, sessionId)),
    'sessions.transcript': (input) => transcriptPage(store, services.drafts, input),
    'sessions.find': ({ workspace, reference }) =>
      sessionFor({ store, caller: personCaller(workspace, 'chat') }, reference).id,
    'sessions.recent': ({ workspace }) => recentTalk(store, workspace),
    'sessions.answers': ({ sessionIds }) => answersOf(services.peers, sessionIds, 'person') ?? null,

    'sessions.status'({ sessionId }) {
      const { rootId, title, state, failure } = getSession(store, sessionId);
      const runId = latestRunOf(store, sessionId)?.id ?? null;
      return {
        rootId,
        title,
        state,
        runId,
        failure: failure?.message ?? null,
        isOutOfSteps: failure?.cause === 'steps',
        lastReply: lastReplyText(store, sessionId),
      };
    },

    'sessions.plan': ({ sessionId }) => latestPlan(store, sessionId),

    'sessions.retries'({ sessionId, after }) {
      const latest = latestEventId(store);
      return { latest, retries: after === undefined ? [] : retriesAfter(store, sessionId, after, latest) };
    },

    'sessions.create': ({ workspace, ...choices }) => ({
      sessionId: createTopLevelSession(store, services.configurationOf(workspacePath(workspace)), choices).id,
    }),

    'sessions.configure': ({ sessionId, ...choices }) =>
      change(sessionId, (session) => {
        const run = latestRunOf(store, sessionId);
        if (choices.profile !== undefined && run?.endedAt === null) {
          throw new Refusal(
            'The agent cannot change while it manages a run. Start a new session, or let the run end, or end it.',
            { command: `quarterdeck workflow cancel ${run.id}` },
          );
        }
        configureSession(store, services.configurationOf(session.workspace), session, choices);
      }),

    'sessions.prompt': ({ sessionId, text }) => change(sessionId, (session) => prompt(store, session, text)),
    'sessions.send': ({ sessionId, text }) => change(sessionId, (session) => send(store, session, text)),

    'sessions.cancel': ({ sessionId, answersQueued }) =>
      change(sessionId, (session) => {
        const stop = () => stopSession(store, services.drafts, session);
        return answersQueued ? answerQueuedAfter(store, session, stop) : stop();
      }),

    'sessions.resume': ({ sessionId }) => change(sessionId, (session) => resume(store, session)),

    'sessions.pause': ({ sessionId }) =>
      change(sessionId, (session) => setTreePaused(store, wholeTree(session, 'paused'), true)),

    'sessions.unpause': ({ sessionId }) =>
      change(sessionId, ({ rootId, state }) => {
        setTreePaused(store, rootId, false);
        if (state === 'failed' && owesSynthesis(store, sessionId)) openTurn(store, sessionId);
      }),

    'sessions.rename': ({ sessionId, title }) =>
      change(sessionId, ({ kind }) => {
        const { fixed } = RULES[kind];
        if (fixed.title) throw new Refusal(fixed.title);
        setTitle(store, sessionId, titleOf(title));
      }),

    'sessions.archive': ({ sessionId, archived }) =>
      change(sessionId, (session) => {
        const rootId = wholeTree(session, archived ? 'archived' : 'restored');
        if (archived && isUnfinished(store, rootId))
          throw new Refusal(
            'This session has unfinished work, which the archive would hide. Stop it or let it end first.',
            { hint: `To stop it: ${howToStop(store, rootId)}` },
          );
        setArchived(store, rootId, archived);
      }),

    'sessions.delete': ({ sessionId }) => deleteAndFree(store, services.home, sessionId),

    'sessions.budget'({ sessionId }) {
      const { ledgerId } = getSession(store, sessionId);
      return { budget: budgetOf(store, ledgerId), spend: ledgerSpend(store, ledgerId) };
    },

    'sessions.raiseBudget': ({ sessionId, budget }) =>
      change(sessionId, (session) => {
        if (session.leaderId !== null)
          throw new Refusal("A leader draws on its run's budget. Change the run's limits.", {
            command: `quarterdeck workflow resume ${session.runId}`,
          });
        checkNewBudget(store, session.ledgerId, budget);
        setBudget(store, session.ledgerId, budget);
        if (session.state === 'paused') resume(store, session);
      }),

    async 'sessions.readFile'({ sessionId, path }) {
      const { view, mounts, signal } = browsing(services, sessionId);
      return { path, ...(await readFile(store, view, mounts, path, FILE_VIEW_BYTES, signal)) };
    },

    'sessions.listFolder'({ sessionId, path }) {
      const { view, mounts, signal } = browsing(services, sessionId);
      return listFolder(store, view, mounts, path, signal);
    },
  };
}

function browsing(services: Using<'store' | 'configurationOf' | 'mountsOf'>, sessionId: string) {
  const session = getSession(services.store, sessionId);
  const configuration = services.configurationOf(session.workspace);
  return {
    view: viewOf(session, configuration.settings.allowedSecrets),
    mounts: services.mountsOf(configuration, callerOf(session, 'person')),
    signal: AbortSignal.timeout(BROWSE_TIMEOUT_MS),
  };
}

function checkAcceptsInput(store: Store, session: Session): void {
  if (!acceptsInput(store, session))
    throw new Refusal('A leader and its sub-agents take messages only while it runs. Write to its manager instead.', {
      command: `quarterdeck chat ${session.rootId}`,
    });
}

function prompt(store: Store, session: Session, text: string): void {
  checkAcceptsInput(store, session);
  setTreePaused(store, session.rootId, false);
  sendPrompt(store, session.id, { origin: 'person', text });
  tellOfSkill(store, session, text);
}

function send(store: Store, session: Session, text: string): void {
  const script = scriptIn(text);
  if (script === undefined) {
    tellOfReview(store, session.id);
    return prompt(store, session, text);
  }
  checkAcceptsInput(store, session);
  if (!script) throw new Refusal('Write a command after the $, such as "$ ls".');
  sendCommand(store, session.id, { origin: 'person', text: script });
}

function resume(store: Store, session: Session): void {
  const { id, rootId, state, failure } = session;
  setTreePaused(store, rootId, false);
  if (!acceptsInput(store, session)) return;
  // The agent was last told to finish with what it had.
  if (failure?.cause === 'steps')
    inform(store, id, 'You have all your steps again. Go on with the job.', { kind: 'notice', title: 'Continued' });
  if (failure?.cause === 'conflict') finishIfSettled(store, id);
  else if (state === 'failed' || state === 'paused') openTurn(store, id);
}

function wholeTree({ id, rootId }: Session, done: string): string {
  if (id !== rootId) throw new Refusal(`Only a whole tree can be ${done}. Its top-level session is ${rootId}.`);
  return rootId;
}

function howToStop(store: Store, rootId: string): string {
  const run = latestRunOf(store, rootId);
  return run?.endedAt === null ? `quarterdeck workflow cancel ${run.id}` : `quarterdeck chat cancel ${rootId}`;
}

function isUnfinished(store: Store, rootId: string): boolean {
  return (
    openNeeds(store).some((need) => need.rootId === rootId) ||
    [rootId, ...descendantIds(store, rootId)].some(
      (id) => stateOf(store, getSession(store, id)) === 'working' || pendingInputs(store, id).length > 0,
    )
  );
}
