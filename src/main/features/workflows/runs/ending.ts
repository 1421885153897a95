import type { RunChecks } from '../../../../shared/checks.ts';
import { Refusal } from '../../../../shared/errors.ts';
import { plural } from '../../../../shared/format.ts';
import { labelOf } from '../../../../shared/run-text.ts';
import { callsModel } from '../../../../shared/workflows.ts';
import { raiseAlert } from '../../../core/approvals/alerts.ts';
import { closeNeedsAbout, closeRunNeeds, hadNeedSince, openNeed } from '../../../core/approvals/needs.ts';
import { answerToCard } from '../../../sessions/events.ts';
import { getSession } from '../../../sessions/session.ts';
import { openTurn, sendPrompt } from '../../../sessions/turns.ts';
import type { Store } from '../../../platform/database/store.ts';
import { roundOf } from '../format/workflow.ts';
import { affordableNotice } from './allowance.ts';
import { checksNow, checksOfRun } from './checks.ts';
import { fellShort, leadersOf, leadersWithStatus } from './leaders.ts';
import { finishedNotice } from './notices.ts';
import {
  latestRunOf,
  placeOf,
  synthesisOfRun,
  setSynthesis,
  snapshotOf,
  updateRun,
  type Run,
  type RunServices,
} from './run.ts';
import { outrunLeaders, unpickedOf } from './attempts.ts';
import { filesStagedBy } from '../../../core/files/steps.ts';
import { caveatsOf } from './steering.ts';
import { setMark } from './marks.ts';

type EndStatus = 'completed' | 'stopped' | 'failed' | 'cancelled';

export function closeRun(store: Store, run: Run, status: EndStatus, reason: string | null): Run {
  closeRunNeeds(store, run.id);
  setMark(store, run);
  return updateRun(store, run, { status, reason, revision: run.revision + 1, expects: null, endedAt: Date.now() });
}

/** After the last round. A run never reads as completed if a leader fell short, or if it has a check that did not pass. */
export function finishRun(services: RunServices, run: Run): void {
  const { store } = services;
  const { status, reason } = endingOf(store, run);
  announce(store, askForSynthesis(services, closeRun(store, run, status, reason)));
}

export function endingOf(store: Store, run: Run): { status: EndStatus; reason: string | null } {
  const shortfall = shortfallOf(store, run);
  const unpicked = unpickedOf(store, run.id);
  const hasNothingToCheck = unpicked && filesStagedBy(store, run.workspace, run.layerId).length === 0;
  const checks = hasNothingToCheck ? null : unmetChecks(store, run);
  const status = shortfall || unpicked?.isFailure || (checks && checks.outcome !== 'none') ? 'failed' : 'completed';
  const reasons = [shortfall, unpicked?.reason, checks?.summary, ...caveatsOf(store, run, true)];
  return { status, reason: reasons.filter(Boolean).join(' ') || null };
}

export function stopRun(services: RunServices, run: Run, reason: string): void {
  const { store } = services;
  const reasons = [reason, shortfallOf(store, run), unmetChecks(store, run)?.summary, ...caveatsOf(store, run, true)]
    .filter(Boolean)
    .join(' ');
  announce(store, askForSynthesis(services, closeRun(store, run, 'stopped', reasons)));
}

export function failOnBudget(services: RunServices, run: Run, cause: string): void {
  const { store } = services;
  const detail = `${cause} Raise the limit and resume: nothing is redone.`;
  askForSynthesis(services, closeRun(store, run, 'failed', `It ran out of budget. ${detail}`));
  openNeed(store, { ...placeOf(run), kind: 'run_budget', title: `${labelOf(run)} ran out of budget`, detail });
}

/** A manager whose turn failed or paused can still be asked to go on, so the run keeps waiting for it. */
export function synthesisIsSettled(store: Store, run: Run): boolean {
  const { state } = getSession(store, run.managerId);
  return state === 'completed' || state === 'cancelled';
}

export function keepSynthesis(store: Store, run: Run): void {
  setSynthesis(store, run.id, answerToCard(store, run.managerId, 'finished', run.id) ?? null);
  updateRun(store, run, { expects: null });
  closeNeedsAbout(store, run.managerId, unpaidSubject(run));
}

/** True when the manager could not pay for the synthesis that the run waits for. */
export function synthesisIsUnpaid(store: Store, { expects, managerId }: Run): boolean {
  if (expects !== 'synthesis') return false;
  const { state, failure } = getSession(store, managerId);
  return state === 'failed' && failure?.cause === 'budget';
}

/** A run whose leaders ran out too has its entry already, and resuming it asks for a new synthesis. */
export function unpaidSynthesisIsNews(store: Store, run: Run): boolean {
  if (!synthesisIsUnpaid(store, run)) return false;
  const { endedAt } = getSession(store, run.managerId);
  return (
    !hadNeedSince(store, run.managerId, unpaidSubject(run), endedAt ?? 0) &&
    leadersWithStatus(store, run.id, 'budget_exhausted').length === 0
  );
}

export function askToPayForSynthesis(store: Store, run: Run): void {
  openNeed(store, {
    ...placeOf(run),
    kind: 'run_budget',
    subject: unpaidSubject(run),
    title: `${labelOf(run)} needs a higher cost limit for its synthesis`,
    detail: getSession(store, run.managerId).failure?.message ?? '',
  });
}

export function retrySynthesis(store: Store, run: Run): void {
  closeNeedsAbout(store, run.managerId, unpaidSubject(run));
  openTurn(store, run.managerId);
}

/** True when the synthesis was stopped, or came to nothing, and the manager has gone on to no other run. */
export function lacksSynthesis(store: Store, { id, status, endedAt, expects, managerId }: Run): boolean {
  const isOver = endedAt !== null && status !== 'cancelled' && expects === null;
  return isOver && synthesisOfRun(store, id) === null && latestRunOf(store, managerId)?.id === id;
}

export function askAgainForSynthesis(services: RunServices, run: Run): void {
  if (!lacksSynthesis(services.store, run))
    throw new Refusal('This run has no synthesis to ask for. Only a session’s latest run that ended without one has.');
  askForSynthesis(services, run);
}

function unpaidSubject({ id }: Run): string {
  return `synthesis of ${id}`;
}

function askForSynthesis(services: RunServices, run: Run): Run {
  const { store } = services;
  const notice = affordableNotice(services, run, (room) => finishedNotice(store, run, room));
  sendPrompt(store, run.managerId, { origin: 'system', ...notice });
  return updateRun(store, run, { expects: 'synthesis' });
}

function announce(store: Store, run: Run): void {
  const detail = run.reason ?? 'Every leader finished.';
  raiseAlert(store, { ...placeOf(run), needId: null, title: `${labelOf(run)} ${run.status}`, detail });
}

function unmetChecks(store: Store, run: Run): RunChecks | null {
  const { workflow } = snapshotOf(store, run.id);
  const checks = checksOfRun(store, run, workflow);
  if (checks?.outcome === 'passed') return null;
  // A pick after a discard or a rewind may bring back the very files that passed.
  return run.endedAt !== null && checksNow(store, run, workflow)?.outcome === 'passed' ? null : checks;
}

function shortfallOf(store: Store, run: Run): string | null {
  const outrun = outrunLeaders(store, run.id);
  const short = leadersOf(store, run.id).filter((leader) => fellShort(leader) && !outrun.has(leader.id));
  const [first] = short;
  if (!first) return null;
  const { workflow } = snapshotOf(store, run.id);
  if (!short.some(({ roundId }) => callsModel(roundOf(workflow, roundId))))
    return `The round ${first.roundId} did not finish. ${first.error}`;
  const example = `"${first.title}": ${first.error}`;
  return `${plural(short.length, 'leader')} did not finish. ${short.length > 1 ? `The first was ${example}` : example}`;
}
