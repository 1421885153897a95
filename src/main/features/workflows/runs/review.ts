import { Refusal } from '../../../../shared/errors.ts';
import { plural } from '../../../../shared/format.ts';
import type { Allowance, Review } from '../../../../shared/runs.ts';
import type { Limits } from '../../../../shared/spend.ts';
import { openNeed } from '../../../core/approvals/needs.ts';
import { attributeToRun, chargeToRun } from '../../../core/budget/ledger.ts';
import { keepConventions, readConventions } from '../../../core/conventions/conventions.ts';
import type { Configuration } from '../../../platform/config/configuration.ts';
import { agentsAmong, resolveEndpoint, uncontainedAmong } from '../../../core/models/catalog.ts';
import { lastAskedAt } from '../../../sessions/events.ts';
import { getSession, titleOf, type Session } from '../../../sessions/session.ts';
import { newId } from '../../../platform/database/columns.ts';
import type { Store } from '../../../platform/database/store.ts';
import { createRunLayer } from '../../../core/files/layers.ts';
import { workflowToLaunch } from '../library/drafts.ts';
import type { LoadedWorkflow } from '../library/library.ts';
import { usualLeaders } from '../planning/forecast.ts';
import { planNext } from '../planning/plan.ts';
import { allowanceOf, grantedTo, grantLimits } from './allowance.ts';
import { leaderModels, snapshotOutline, takeSnapshot, usualManager, withRoundChoices } from './crew.ts';
import { keepSynthesis } from './ending.ts';
import { estimateOf } from './estimate.ts';
import { launchProposal } from './leader-sessions.ts';
import { saveProposal } from './rounds.ts';
import {
  checkManagerIsFree,
  createRun,
  getRun,
  lastStartedRunId,
  latestRunOf,
  placeOf,
  recordDecision,
  saveSnapshot,
  snapshotOf,
  type Run,
  type Snapshot,
} from './run.ts';
import { measureSubject } from './subject.ts';
import { type RoundChoices } from '../../../../shared/workflows.ts';

interface Wanted {
  name: string;
  args: Record<string, string>;
  choices?: RoundChoices | undefined;
  draft?: LoadedWorkflow | undefined;
}

/** Reads the workflow, and asks git, which lists the whole tree. Call it outside a transaction, so that others can write meanwhile. */
export function prepareRun(
  store: Store,
  configuration: Configuration,
  wanted: Wanted,
  { layerId, rehearsal }: { layerId?: number; rehearsal: boolean },
) {
  const { args, choices } = wanted;
  const { workspace } = configuration;
  const { workflow } = workflowToLaunch(store, configuration, wanted);
  readConventions(configuration);
  const subject = rehearsal ? undefined : measureSubject(store, { workspace, layerId }, workflow, args);
  return { workflow, args, choices, subject };
}

type RunRequest = ReturnType<typeof prepareRun> & { askedBy: 'person' | 'manager' };

/** Opens a review. Under a rehearsal's manager it starts at once, since the stand-in spends and changes nothing. */
export function requestRun(store: Store, configuration: Configuration, manager: Session, request: RunRequest): Run {
  const { workflow, args, askedBy, subject } = request;
  if (!manager.grants.includes('workflow')) {
    throw new Refusal(`The profile ${manager.profile} cannot run workflows. Add "workflow" to its grants.`);
  }
  const taken = { ...takeSnapshot(configuration, workflow, manager), subject, askedBy };
  const snapshot = withRoundChoices(configuration, taken, manager, request.choices);
  // A missing model or key is refused now, not by each leader after the review.
  if (!manager.rehearsal) for (const model of leaderModels(snapshot)) resolveEndpoint(configuration, model);
  const { skips, next } = planNext(snapshot.workflow, args, []);
  if (next.kind !== 'round') {
    throw new Refusal(`${workflow.name} cannot start: ${next.reason ?? 'every round would be skipped.'}`);
  }

  return store.transaction(() => {
    checkManagerIsFree(store, manager.id);
    // Whatever the manager says from here on is about the new run.
    const earlier = latestRunOf(store, manager.id);
    if (earlier?.expects === 'synthesis') keepSynthesis(store, earlier);
    const { workspace, id: managerId, rehearsal } = manager;
    const id = newId('run');
    const title = titleOf([workflow.name, ...Object.values(args)].join(' · '));
    const layerId = createRunLayer(store, manager.layerId, id, title);
    const run = createRun(store, { id, workspace, managerId, rehearsal, layerId, args, workflow: workflow.name });
    keepConventions(store, configuration);
    saveSnapshot(store, run.id, snapshot);
    saveProposal(store, run.id, { skips, next });
    if (askedBy === 'manager')
      attributeToRun(store, run.id, manager.ledgerId, lastAskedAt(store, managerId) ?? run.createdAt);
    if (rehearsal) {
      startRun(store, run, snapshot.limits, 'Began a rehearsal');
    } else {
      const detail = `${plural(workflow.rounds.length, 'round')}. Nothing starts until you approve.`;
      openNeed(store, { ...placeOf(run), kind: 'review', title: `Review ${workflow.name}`, detail });
    }
    return run;
  });
}

type Preview = Omit<Review, 'runId' | 'askedBy' | 'fork' | 'firstRound' | 'firstRoundLeaders'>;

/** The part of a review that can be told before any run exists. */
export function previewOf(
  store: Store,
  configuration: Configuration,
  snapshot: Snapshot,
  { workspace, managerId, args }: Pick<Run, 'workspace' | 'args'> & { managerId: string | null },
  inherited: string[] = [],
): Preview {
  const manager = managerId === null ? usualManager(configuration) : getSession(store, managerId);
  const models = [manager.model, ...leaderModels(snapshot)];
  return {
    args,
    outline: snapshotOutline(snapshot, args),
    models: leaderModels(snapshot).filter((model) => model !== null),
    outsideAgents: agentsAmong(configuration, models).map(({ id }) => id),
    uncontained: uncontainedAmong(configuration, models),
    usualLeaders: [...usualLeaders(snapshot.workflow).values()].reduce((total, count) => total + count, 0),
    allowance: offeredAllowance(store, managerId, snapshot),
    estimate: estimateOf(store, configuration, snapshot, { workspace, managerId, inherited }),
  };
}

/** A manager whose last run was on local models has no cost limit, but nobody chose that for a paid model. */
function offeredAllowance(store: Store, managerId: string | null, snapshot: Snapshot): Allowance {
  const allowance = allowanceOf(store, managerId, snapshot);
  const lastId = managerId === null ? undefined : lastStartedRunId(store, managerId);
  if (lastId === undefined || snapshotOf(store, lastId).priced) return allowance;
  return { ...allowance, limits: { ...allowance.limits, budgetUsd: snapshot.limits.budgetUsd } };
}

export function startRun(store: Store, run: Run, limits: Limits, verb: string): void {
  grantLimits(store, run.managerId, snapshotOf(store, run.id), limits);
  chargeToRun(store, run.id, grantedTo(store, run.managerId).ledgerId);
  const summary = `${verb}: started ${launchProposal(store, run)}`;
  recordDecision(store, run, { action: 'approve', by: 'person', summary, reason: '' });
}

export function awaitingReview(store: Store, runId: string): Run {
  const run = getRun(store, runId);
  if (run.status !== 'awaiting_review') throw new Refusal('This review has already been decided, so nothing changed.');
  return run;
}
