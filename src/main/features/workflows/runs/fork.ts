import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { Refusal, unlessThrown } from '../../../../shared/errors.ts';
import { forkSchema, roundName, type Fork, type ForkChoices } from '../../../../shared/forks.ts';
import { formatNumber } from '../../../../shared/format.ts';
import { roundLabel } from '../../../../shared/run-text.ts';
import type { Limits } from '../../../../shared/spend.ts';
import { callsModel, type RoundChoices } from '../../../../shared/workflows.ts';
import { openNeed } from '../../../core/approvals/needs.ts';
import { keepConventions, readConventions } from '../../../core/conventions/conventions.ts';
import { createRunLayer } from '../../../core/files/layers.ts';
import { modelIdFor, resolveEndpoint } from '../../../core/models/catalog.ts';
import type { Configuration } from '../../../platform/config/configuration.ts';
import { didYouMean } from '../../../platform/config/mistake.ts';
import { idRow, jsonColumn, newId } from '../../../platform/database/columns.ts';
import type { Store } from '../../../platform/database/store.ts';
import { createTopLevelSession } from '../../../sessions/new-session.ts';
import { ownMessages, setAside } from '../../../sessions/rewind.ts';
import { getSession, titleOf, type Session } from '../../../sessions/session.ts';
import { inform } from '../../../sessions/turns.ts';
import { checkArgs } from '../format/args.ts';
import { mistakesInBrief } from '../format/read-document.ts';
import { isRepeated, roundOf, type Round, type Workflow } from '../format/workflow.ts';
import { MAX_BRIEF_BYTES } from '../library/folder.ts';
import { findWorkflow } from '../library/library.ts';
import { amendmentsIn } from '../planning/amendments.ts';
import { planNext } from '../planning/plan.ts';
import { allowanceOf } from './allowance.ts';
import { leaderModels, MANAGER_PROFILE, takeSnapshot, withRoundChoices } from './crew.ts';
import { inherit } from './inherit.ts';
import { findRound } from './marks.ts';
import { findProposal, historyOf, roundsOf, saveProposal } from './rounds.ts';
import { createRun, placeOf, saveSnapshot, snapshotOf, type Run } from './run.ts';

// A fork is a new run, in a conversation of its own, that starts at a checkpoint of another.

export interface ForkRequest {
  /** The first round that the fork runs itself. */
  from: string;
  briefs?: Record<string, string> | undefined;
  choices?: RoundChoices | undefined;
  /** What the review offers in place of the original's limits. */
  limits?: Partial<Limits> | undefined;
}

/** Opens the fork's review. A request that is refused leaves nothing behind. */
export function forkRun(
  store: Store,
  configuration: Configuration,
  origin: Run,
  { from, briefs: given = {}, choices, limits: wanted }: ForkRequest,
  askedBy: 'person' | 'manager',
): Run {
  // Git lists the whole tree for these, which must not keep other processes from writing.
  readConventions(configuration);
  return store.transaction(() => {
    const { position } = findRound(roundsReached(store, origin), from, origin.id);
    const original = snapshotOf(store, origin.id);
    const { workflow, notes, ...rest } = workflowFrom(store, configuration, origin, position);
    const toRun = roundsToRun(withBriefs(workflow, rest.briefs), rest.inherited);
    const briefs = { ...rest.briefs, ...checkedBriefs(workflow, toRun, given) };
    for (const id of Object.keys(choices ?? {})) if (rest.inherited.includes(id)) throw notToRun(id, toRun);

    const title = titleOf(`Fork from ${from}: ${[origin.workflow, ...Object.values(origin.args)].join(' · ')}`);
    const manager = createManager(store, configuration, getSession(store, origin.managerId), title);
    const taken = takeSnapshot(configuration, withBriefs(workflow, briefs), manager);
    const { limits } = allowanceOf(store, origin.managerId, original);
    if (taken.priced !== original.priced) limits.budgetUsd = taken.limits.budgetUsd;
    const snapshot = withRoundChoices(
      configuration,
      { ...taken, subject: original.subject, limits, askedBy },
      manager,
      choices,
    );
    const changed = Object.entries(wanted ?? {}).filter(([, limit]) => limit !== undefined);
    snapshot.limits = { ...snapshot.limits, ...Object.fromEntries(changed) };
    const rounds = roundsToRun(snapshot.workflow, rest.inherited);
    for (const model of leaderModels({ ...snapshot, workflow: { ...workflow, rounds } }))
      resolveEndpoint(configuration, model);

    const id = newId('run');
    const layerId = createRunLayer(store, manager.layerId, id, title);
    const { workspace, args } = origin;
    const run = createRun(store, {
      id,
      workspace,
      args,
      layerId,
      managerId: manager.id,
      workflow: origin.workflow,
      rehearsal: false,
    });
    const fork: Fork = {
      originId: origin.id,
      from,
      position,
      inherited: rest.inherited,
      briefs,
      notes: [...notes, ...changesIn(rounds, original.workflow), ...steeringBefore(store, origin, position)],
    };
    store.run('INSERT INTO forks (run_id, fork) VALUES (?, ?)', id, JSON.stringify(fork));
    keepConventions(store, configuration);
    saveSnapshot(store, id, snapshot);
    inherit(store, origin, run, position);

    const { skips, next } = planNext(snapshot.workflow, args, historyOf(store, id));
    if (next.kind !== 'round') {
      const why = next.reason ?? 'Every round from there on would be skipped.';
      throw new Refusal(`A fork from ${from} cannot start. ${why} Fork from an earlier round.`);
    }
    saveProposal(store, id, { skips, next });
    tellManager(store, run, fork, origin);
    const detail = `From ${from} on. Nothing starts until you approve.`;
    openNeed(store, { ...placeOf(run), kind: 'review', title: `Review a fork of ${origin.workflow}`, detail });
    return run;
  });
}

export function forkChoices(store: Store, configuration: Configuration, origin: Run): ForkChoices {
  const reached = roundsReached(store, origin);
  const skipped = new Set(roundsOf(store, origin.id).flatMap((round) => (round.skipReason ? round.position : [])));
  const points = reached.flatMap((round, position) => {
    if (skipped.has(position)) return [];
    const { workflow, inherited, briefs } = workflowFrom(store, configuration, origin, position);
    const rounds = roundsToRun(withBriefs(workflow, briefs), inherited).filter(callsModel);
    return {
      from: roundName(round),
      inherits: reached.slice(0, position).map(roundLabel),
      briefs: rounds.map(({ id, brief }) => ({ round: id, text: brief })),
    };
  });
  return { points };
}

const forkRow = z.object({ fork: jsonColumn(forkSchema) });

export function forkOf(store: Store, runId: string): Fork | null {
  return store.get(forkRow, 'SELECT fork FROM forks WHERE run_id = ?', runId)?.fork ?? null;
}

/** A declined fork holds only copies, which must not wait in Changes. One that the person has talked to stays. */
export function shelveFork(store: Store, { id, managerId }: Run): void {
  if (forkOf(store, id) && ownMessages(store, getSession(store, managerId)).length === 0) setAside(store, managerId);
}

/** The forks of a run that still wait for their review. */
export function unreviewedForks(store: Store, originId: string): string[] {
  const sql = `SELECT id FROM runs JOIN forks ON run_id = id WHERE status = 'awaiting_review' AND fork ->> 'originId' = ?`;
  return store.all(idRow, sql, originId);
}

/** Those that have begun or were skipped, and then what the run's last checkpoint proposed. A recheck is none of them. */
function roundsReached(store: Store, run: Run): { roundId: string; pass: number }[] {
  if (run.rehearsal) throw new Refusal('A rehearsal has only placeholders to inherit. Fork a real run, or start one.');
  const { workflow } = snapshotOf(store, run.id);
  const proposal = findProposal(store, run.id);
  const rounds = [...roundsOf(store, run.id), ...(proposal ? [...proposal.skips, proposal.next] : [])];
  const recheck = rounds.findIndex(({ roundId, pass }) => pass > 0 && !isRepeated(workflow, roundId));
  return recheck === -1 ? rounds : rounds.slice(0, recheck);
}

function roundsToRun({ rounds }: Workflow, inherited: string[]): Round[] {
  return rounds.filter(({ id }) => !inherited.includes(id));
}

/**
 * The rounds still to run are read from the workflow's files as they are today, so that an edit there counts. The original's
 * copy serves if those are gone or no longer fit what is inherited.
 */
function workflowFrom(store: Store, configuration: Configuration, origin: Run, position: number) {
  const { workflow: own } = snapshotOf(store, origin.id);
  const before = roundsReached(store, origin).slice(0, position);
  const done = [...new Set(before.map(({ roundId }) => roundId))];
  const saved = unlessThrown(() => {
    const { workflow } = findWorkflow(configuration, own.name);
    checkArgs(workflow, origin.args);
    return workflow;
  });
  const fits =
    saved &&
    done.every((id, at) => saved.rounds[at]?.id === id && saved.rounds[at].type === roundOf(own, id).type) &&
    (position <= done.length || isDeepStrictEqual(saved.repeat?.rounds, own.repeat?.rounds));
  const isDraft = own.scope === 'draft';
  const current = fits && !isDraft ? saved : own;
  const inherited = done.filter((id) => !isRepeated(current, id));
  const rounds = current.rounds.map((round) => {
    const was = own.rounds.find(({ id }) => id === round.id);
    if (!was || inherited.includes(round.id)) return was ?? round;
    // What was chosen at the original's review stays, unless the files say otherwise.
    const fanout = round.holds && was.holds ? was.fanout : round.fanout;
    return {
      ...round,
      fanout,
      models: round.models ?? was.models?.slice(0, fanout),
      effort: round.effort ?? was.effort,
    };
  });
  const workflow = { ...own, ...current, repeat: current.repeat, rounds };
  const carried = Object.entries(forkOf(store, origin.id)?.briefs ?? {}).filter(([id, text]) =>
    rounds.some((round) => round.id === id && mistakesInBrief(workflow, round, text).length === 0),
  );
  const unused = `The saved ${own.name} ${saved ? 'no longer fits the inherited rounds' : 'is gone or cannot run'}`;
  const notes = fits || isDraft ? [] : [`${unused}, so the original's copy is used.`];
  return { workflow, inherited, briefs: Object.fromEntries(carried), notes };
}

/** In a new brief, `{{brief}}` stands for the one that it replaces. */
function checkedBriefs(workflow: Workflow, toRun: Round[], briefs: Record<string, string>): Record<string, string> {
  const checked = Object.entries(briefs).map(([id, given]) => {
    const round = toRun.filter(callsModel).find((candidate) => candidate.id === id);
    if (!round) throw notToRun(id, toRun);
    const text = given.replace(/\{\{\s*brief\s*\}\}/, () => round.brief.trim());
    if (text.trim() === '') throw new Refusal(`The brief of ${id} is empty. Write in it what the leader should do.`);
    if (Buffer.byteLength(text) > MAX_BRIEF_BYTES)
      throw new Refusal(`The brief of ${id} is over ${formatNumber(MAX_BRIEF_BYTES)} bytes. Shorten it.`);
    const mistakes = mistakesInBrief(workflow, round, text);
    if (mistakes.length > 0) throw new Refusal([`The brief of ${id} cannot be used:`, ...mistakes].join('\n'));
    return [id, text] as const;
  });
  return Object.fromEntries(checked);
}

function notToRun(id: string, toRun: Round[]): Refusal {
  const ids = toRun.filter(callsModel).map((round) => round.id);
  const remedy = didYouMean(
    id,
    ids,
    ids.length > 0 ? `It would in: ${ids.join(', ')}.` : 'Fork from an earlier round.',
  );
  return new Refusal(`This fork would call no model in a round "${id}". ${remedy}`);
}

function withBriefs(workflow: Workflow, briefs: Record<string, string>): Workflow {
  const texts = new Map(Object.entries(briefs));
  const rounds = workflow.rounds.map((round) => ({ ...round, brief: texts.get(round.id) ?? round.brief }));
  return { ...workflow, rounds };
}

function changesIn(rounds: Round[], original: Workflow): string[] {
  const changes = rounds.flatMap((round) => {
    const was = original.rounds.find(({ id }) => id === round.id);
    if (!was) return `${round.id} (new)`;
    const [now, then] = [new Map(Object.entries(round)), new Map(Object.entries(was))];
    const changed = [...new Set([...now.keys(), ...then.keys()])].filter(
      (key) => !isDeepStrictEqual(now.get(key), then.get(key)),
    );
    return changed.length > 0 ? `${round.id} (${changed.join(', ')})` : [];
  });
  return changes.length > 0 ? [`Changed: ${changes.join('; ')}.`] : [];
}

/** The briefs in a review do not show what checkpoints did to the plan, and the fork's first round starts on that. */
function steeringBefore(store: Store, origin: Run, position: number): string[] {
  const amendments = amendmentsIn(roundsOf(store, origin.id).slice(0, position));
  const hasEdits = amendments.some(({ sources, addedChecks }) => sources.length + addedChecks.length > 0);
  return [
    ...(hasEdits ? ['Checkpoints changed the plan, and it keeps those changes.'] : []),
    ...amendments.flatMap(({ caveats, addedChecks, note, round }) => [
      ...caveats,
      ...addedChecks.map((command) => `The check "${command}" was added.`),
      ...(note === '' ? [] : [`The note for ${round} stays: "${note}"`]),
    ]),
  ];
}

/** It has the original manager's profile and model, where those can still be had. */
function createManager(store: Store, configuration: Configuration, was: Session, title: string): Session {
  const canManage = configuration.profiles.get(was.profile)?.grants.includes('workflow');
  const model = was.model === null ? undefined : modelIdFor(configuration, was.model);
  const choices = { profile: canManage ? was.profile : MANAGER_PROFILE, ...(model && { model, effort: was.effort }) };
  return createTopLevelSession(store, configuration, choices, { title });
}

/** It is short, since every later call carries it. The closing message brings the inherited results. */
function tellManager(store: Store, run: Run, { from, notes }: Fork, origin: Run): void {
  const inherited = roundsOf(store, run.id).map(roundLabel).join(', ') || 'no round';
  const text = [
    `${run.id} (${run.workflow}) is a fork of ${origin.id}, and runs from ${from} on. You manage it once the person approves.`,
    `It inherits ${inherited}, and your files are as they then stood.`,
    ...notes,
    `For the inherited results: workflow show ${run.id}. To see how the two runs differ: workflow compare ${origin.id} ${run.id}`,
  ].join(' ');
  const card = { kind: 'notice', title: `Forked from ${from}`, sessionId: origin.managerId } as const;
  inform(store, run.managerId, text, { ...card, detail: 'The original run stays as it is.' });
}
