import type { SessionSummary, SessionView, TranscriptPage } from '../../shared/sessions.ts';
import { withRequests } from '../../shared/work-time.ts';
import { openNeeds, requestTimesOf } from '../core/approvals/needs.ts';
import { sessionSpend } from '../core/budget/spend.ts';
import { listCatalog } from '../core/models/catalog.ts';
import { findOwner } from '../features/changes/sets.ts';
import { eventsAfter, eventsBefore, hasEvent } from '../sessions/events.ts';
import { RULES } from '../sessions/kinds.ts';
import { hasWorkingChildren, treeHasChildren, type Session } from '../sessions/session.ts';
import { shellOf } from '../sessions/shell-choice.ts';
import type { Drafts } from '../sessions/drafts.ts';
import { pendingInputs } from '../sessions/turns.ts';
import type { Store } from '../platform/database/store.ts';
import type { Using } from '../sessions/services.ts';
import {
  cutShortAs,
  fellAtChecks,
  latestRunOf,
  roundOfLeader,
  STAND_IN,
  stateOf,
} from '../features/workflows/workflows.ts';

/** Only as a word of its own, so that a path, a branch or a reference that holds one stays whole. */
const ID = /(?<=^|\s)(?:run|s|step)-[\da-f]{12}(?=[.,:]?(?:\s|$))/g;

/** Calls each session, run and step in `text` by its title. An id that names nothing was typed, and stays. */
export function withTitles(store: Store, text: string): string {
  return text.replaceAll(ID, (id, at: number) => {
    const owner = findOwner(store, id);
    if (!owner) return id;
    if (owner.title !== id) return `“${owner.title}”`;
    return at === 0 || text.endsWith('. ', at) ? 'That session' : 'that session';
  });
}

export function sessionSummaries(store: Store, sessions: Session[]): SessionSummary[] {
  const needing = sessionsWithNeeds(store);
  return sessions.map((session) => summaryOf(store, session, needing));
}

export function sessionView(
  services: Using<'store' | 'sandbox' | 'hasCommandRules' | 'configurationOf'>,
  session: Session,
): SessionView {
  const { store } = services;
  const { id, workspace, state, grants, effort } = session;
  const configuration = services.configurationOf(workspace);
  return {
    ...summaryOf(store, session, sessionsWithNeeds(store)),
    workspace,
    state,
    isOutOfSteps: session.failure?.cause === 'steps',
    grants,
    shell: shellOf(services, session, configuration),
    effort,
    model: session.rehearsal ? STAND_IN : (session.model ?? listCatalog(configuration).defaultModel),
    spend: sessionSpend(store, id),
    context: { tokens: session.contextTokens, window: session.contextWindow },
    pending: pendingInputs(store, id)
      .filter(({ origin }) => origin !== 'system')
      .map((input) => ({ id: input.id, kind: input.kind, text: input.text })),
  };
}

export function transcriptPage(
  store: Store,
  drafts: Drafts,
  { sessionId, after, before, limit }: { sessionId: string; after?: number; before?: number; limit: number },
): TranscriptPage {
  const found =
    after === undefined
      ? eventsBefore(store, sessionId, before ?? Number.MAX_SAFE_INTEGER, limit + 1)
      : eventsAfter(store, sessionId, after, limit + 1);
  return {
    events: after === undefined ? found.slice(-limit) : found.slice(0, limit),
    more: found.length > limit,
    isCut: after !== undefined && after > 0 && !hasEvent(store, sessionId, after),
    draft: drafts.of(sessionId),
  };
}

function sessionsWithNeeds(store: Store): Set<string> {
  return new Set(openNeeds(store).flatMap((need) => [need.sessionId, need.rootId]));
}

function summaryOf(store: Store, session: Session, needing: Set<string>): SessionSummary {
  const { id, role, rootId, leaderId, parentId, archived, treePaused, title, profile, rehearsal, steps } = session;
  const { createdAt, endedAt } = session;
  const { startedAt, pausedAt } = role === 'leader' ? withRequests(session, requestTimesOf(store, id)) : session;
  const state = hasWorkingChildren(store, session) ? 'working' : stateOf(store, session);
  const managed = latestRunOf(store, id);
  const shortfall = () => (managed && cutShortAs(store, managed)) ?? (fellAtChecks(store, session) && 'not_passed');
  const outcome = (state === 'completed' && shortfall()) || state;
  const isHeld = treePaused && (state === 'working' || parentId === null);
  return {
    id,
    role,
    rootId,
    leaderId,
    archived,
    hasChildren: parentId === null && treeHasChildren(store, id),
    paused: treePaused,
    parentId,
    title,
    profile,
    rehearsal,
    steps,
    createdAt,
    startedAt,
    pausedAt,
    endedAt,
    round: RULES[session.kind].isScheduledByRun ? roundOfLeader(store, id) : null,
    runId: RULES[session.kind].isScheduledByRun ? session.runId : (managed?.id ?? null),
    status: needing.has(id) ? 'needs_you' : isHeld ? 'paused' : outcome,
  };
}
