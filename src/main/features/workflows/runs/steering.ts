import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { describeOutcome, type RunChecks } from '../../../../shared/checks.ts';
import { Refusal } from '../../../../shared/errors.ts';
import { listFiles } from '../../../../shared/format.ts';
import type { Json } from '../../../../shared/json.ts';
import { roundLabel } from '../../../../shared/run-text.ts';
import type { Decision } from '../../../../shared/runs.ts';
import {
  applyEdits,
  fieldsOf,
  keyed,
  mayChangeAnyFile,
  titleOfItem,
  type Edit,
  type EditedPlan,
  type Hold,
  type Plan,
  type PlanItem,
} from '../../../../shared/steering.ts';
import { callsModel } from '../../../../shared/workflows.ts';
import { getLayer } from '../../../core/files/layers.ts';
import type { Store } from '../../../platform/database/store.ts';
import { isRepeated, roundOf, sourcesOf, type Reference, type Workflow } from '../format/workflow.ts';
import { amendedCommands, amendmentsIn, commandsIn, type Amendment } from '../planning/amendments.ts';
import { planNext, type Next, type RoundRecord } from '../planning/plan.ts';
import { entryFault } from '../planning/results.ts';
import { listsAt } from '../planning/state.ts';
import { Unplannable } from '../planning/unit.ts';
import { asWorkItems, orderingFault } from '../planning/work-items.ts';
import { checksOfRun } from './checks.ts';
import { addAmendment, addRound, dropProposal, historyOf, proposalOf, roundsOf, saveProposal } from './rounds.ts';
import { snapshotOf, updateRun, type Run } from './run.ts';

// The plan that a checkpoint shows, and what a decision may change in it.

export type Decider = Pick<Decision, 'by' | 'reason'>;

interface Standing {
  workflow: Workflow;
  args: Run['args'];
  history: RoundRecord[];
}

function standingOf(store: Store, { id, args }: Run): Standing {
  return { workflow: snapshotOf(store, id).workflow, args, history: historyOf(store, id) };
}

export function planOf(store: Store, run: Run): Plan {
  const standing = standingOf(store, run);
  const { next } = proposalOf(store, run.id);
  const steered = nextToSteer(standing);
  const { rounds } = standing.workflow;
  const later = next.kind === 'round' ? rounds.slice(rounds.findIndex(({ id }) => id === next.roundId)) : [];
  return {
    // A round that waits for a check to fail cannot be planned yet, but it can be left a note.
    round: steered.kind === 'round' ? roundLabel(steered) : (later.find(callsModel)?.id ?? null),
    items: keyed(itemsOf(standing.workflow, steered)),
    checks: checksToCome(standing, next.roundId),
  };
}

/** The next round that calls a model. A plan is often followed by checks, and is best changed before they run. */
function nextToSteer({ workflow, args, history }: Standing): Next {
  for (let records = history; ;) {
    const { skips, next } = planNext(workflow, args, records);
    if (next.kind !== 'round' || callsModel(roundOf(workflow, next.roundId))) return next;
    const units = next.units.map((unit) => ({ unit, result: { results: [], failed: [] } }));
    const skipped = skips.map((skip) => ({ ...skip, skipped: true, units: [] }));
    records = [...records, ...skipped, { ...next, skipped: false, units }];
  }
}

function itemsOf(workflow: Workflow, next: Next): Json[] {
  if (next.kind !== 'round') return [];
  const { over } = roundOf(workflow, next.roundId);
  const items = next.units
    .filter(({ replica, attempt }) => replica === 0 && attempt === next.units[0]?.attempt)
    .map(({ item }) => item);
  if (over.kind === 'all') return Array.isArray(items[0]) ? items[0] : [];
  return over.kind === 'each' ? items : [];
}

function checksToCome({ workflow, history }: Standing, nextId: string): string[] | null {
  const start = workflow.rounds.findIndex(({ id }) => id === nextId);
  const rounds = workflow.rounds.filter(
    ({ id, type }, index) => type === 'checks' && (index >= start || isRepeated(workflow, id)),
  );
  if (rounds.length === 0) return null;
  const listed = rounds.flatMap(sourcesOf).flatMap((source) => listsSoFar(workflow, history, source).flat());
  return amendedCommands(history, commandsIn([...rounds.flatMap(({ commands }) => commands), ...listed]));
}

function listsSoFar(workflow: Workflow, history: RoundRecord[], source: Reference): Json[][] {
  try {
    return listsAt(workflow, history, source);
  } catch (error) {
    if (error instanceof Unplannable) return [];
    throw error;
  }
}

/**
 * Stores the edits and proposes the round afresh with them. Call it in the decision's transaction. `isSkipped` says that they
 * left the proposed round nothing to do, and that it has been recorded as skipped.
 */
export function steer(
  store: Store,
  run: Run,
  edits: Edit[],
  decider: Decider,
): { changes: string[]; isSkipped: boolean } {
  const { next: proposed } = proposalOf(store, run.id);
  const position = roundsOf(store, run.id).length - 1;
  if (proposed.kind === 'unplannable' || (edits.length === 0 && decider.by === 'manager'))
    return { changes: [], isSkipped: false };
  const plan = planOf(store, run);
  if (edits.length === 0) {
    // The manager may meet this plan at the next checkpoint, and must leave it as the person saw it.
    if (plan.round !== roundLabel(proposed)) addAmendment(store, run.id, position, { by: 'person', round: plan.round });
    return { changes: [], isSkipped: false };
  }

  const before = standingOf(store, run);
  const edited = applyEdits(plan, edits);
  const checks = checksOfRun(store, run, before.workflow)?.results ?? [];
  const steered = nextToSteer(before);
  const sources = steered.kind === 'round' ? sourcesOf(roundOf(before.workflow, steered.roundId)) : [];
  const change = { ...differenceOf(plan, edited), by: decider.by, round: plan.round, note: edited.note };
  const hasChanges = getLayer(store, run.layerId).revision > 0;
  if (decider.by === 'manager') checkManagerMay(before, change, { checks, hasChanges }, decider.reason);
  const caveats = caveatsFor(change, edited.dropped, checks, decider);
  addAmendment(store, run.id, position, { ...change, sources: changesItems(change) ? sources : [], caveats });

  const after = standingOf(store, run);
  if (changesItems(change)) checkItems(after, sources, plan, edited);
  return { changes: edited.changes, isSkipped: proposeAgain(store, run, after, proposed) };
}

type Change = Omit<Amendment, 'sources' | 'caveats'>;

const changesItems = ({ replaced, added }: Change) => replaced.length + added.length > 0;

function differenceOf(plan: Plan, edited: EditedPlan) {
  const valuesOf = ({ items }: Plan) => new Map(items.map(({ key, value }) => [key, [value]]));
  const [was, is] = [valuesOf(plan), valuesOf(edited)];
  const lacking = (one: Plan, other: Plan) => (one.checks ?? []).filter((command) => !other.checks?.includes(command));
  return {
    replaced: plan.items
      .map(({ key, value }) => ({
        entry: value,
        becomes: is.get(key) ?? [],
        isDropped: edited.dropped.some((item) => item.key === key),
      }))
      .filter(({ entry, becomes }) => !isDeepStrictEqual([entry], becomes)),
    added: edited.items.filter(({ key }) => !was.has(key)).map(({ value }) => value),
    addedChecks: commandsIn(lacking(edited, plan)),
    droppedChecks: lacking(plan, edited),
  };
}

/**
 * The manager may change whatever another model chose, since the round's profile still bounds every leader. It may undo
 * nothing that the person chose, and cannot make a run pass by removing a check that works.
 */
function checkManagerMay(
  { workflow, history }: Standing,
  change: Change,
  { checks, hasChanges }: { checks: RunChecks['results']; hasChanges: boolean },
  reason: string,
): void {
  const refuse = (why: string) => new Refusal(`Nothing changed: ${why}`);
  if (reason === '') throw refuse('give a --reason, which is kept with your changes.');
  const ofPerson = amendmentsIn(history).filter(({ by }) => by === 'person');
  const isSettled = ofPerson.some(({ round }) => round === change.round);
  if (isSettled && changesItems(change))
    throw refuse(`the person has settled the items of ${change.round}. You may add a --note.`);

  const unconfined = (entry: Json) => mayChangeAnyFile(fieldsOf(entry));
  const were = change.replaced.filter(({ entry }) => unconfined(entry)).length;
  if ([...change.replaced.flatMap(({ becomes }) => becomes), ...change.added].filter(unconfined).length > were)
    throw refuse('an item that writes and names no files may change any. Name its files: --set ITEM.files=A,B');

  const chosen = commandsIn([
    ...workflow.rounds.flatMap(({ commands }) => commands),
    ...ofPerson.flatMap(({ addedChecks }) => addedChecks),
  ]);
  for (const command of change.droppedChecks) {
    if (chosen.includes(command)) throw refuse(`the person chose the check "${command}", so only they can remove it.`);
    const check = checks.find((one) => one.command === command);
    // Before any change a failure may be the command's own, as with a wrong path. Afterwards it may be the work's.
    if (check?.outcome === 'passed' || (check?.outcome === 'failed' && hasChanges))
      throw refuse(`"${command}" has run and ${check.outcome}, so only the person can remove it.`);
  }
}

function caveatsFor(
  change: Change,
  dropped: PlanItem[],
  checks: RunChecks['results'],
  { by, reason }: Decider,
): string[] {
  const titles = dropped.map((item) => `"${titleOfItem(item)}"`);
  const ending = `by ${by === 'person' ? 'hand' : 'Admiral'}${reason ? `: ${sentence(reason)}` : '.'}`;
  const removed = change.droppedChecks.map((command) => {
    const check = checks.find((one) => one.command === command);
    return `The check "${command}" (${check ? `it last ${describeOutcome(check)}` : 'it had not run'}) was removed ${ending}`;
  });
  if (titles.length === 0) return removed;
  return [
    `${listFiles(titles)} ${titles.length > 1 ? 'were' : 'was'} dropped from ${change.round} ${ending}`,
    ...removed,
  ];
}

export function sentence(text: string): string {
  return /[.!?]$/.test(text) ? text : `${text}.`;
}

/** An item without these would pass for valid, and give its leader nothing to do. */
const TELLING_FIELDS = ['title', 'goal', 'claim', 'text'];

/** Holds edited items to what a leader's are held to, and makes sure that each one reaches the round. */
function checkItems(after: Standing, sources: Reference[], plan: Plan, edited: EditedPlan): void {
  const { workflow, history } = after;
  const untouched = new Set(plan.items);
  const faults = edited.items
    .filter((item) => !untouched.has(item))
    .flatMap((item) => {
      const { key, value } = item;
      const empty = TELLING_FIELDS.filter((name) => fieldsOf(value)[name] === '');
      if (empty.length > 0) return `The item ${key} ("${titleOfItem(item)}") needs its ${empty.join(' and ')}.`;
      return (sources[0] && entryFault(workflow, sources[0], value, key)) ?? [];
    });
  const ordered = sources.filter((source) => !roundOf(workflow, source.round).accept);
  for (const list of ordered.flatMap((source) => listsAt(workflow, history, source)))
    faults.push(orderingFault(asWorkItems(list) ?? []) ?? '');
  const fault = faults.find(Boolean);
  if (fault) throw new Refusal(`Nothing changed. ${fault}`);

  const next = nextToSteer(after);
  if (next.kind === 'unplannable') throw new Refusal(`Nothing changed. With these edits: ${next.reason}`);
  const isSame = next.kind === 'round' && roundLabel(next) === plan.round;
  const selected = new Set((isSame ? itemsOf(workflow, next) : []).map((item) => JSON.stringify(item)));
  const unselected = edited.items.find((item) => !untouched.has(item) && !selected.has(JSON.stringify(item.value)));
  const { over, type } = roundOf(workflow, plan.round?.split(' ')[0] ?? '');
  if (unselected && type !== 'merge') {
    const cause =
      over.kind === 'each' && over.where ? `its ${over.where.field.join('.')} rules it out` : 'it is not new';
    throw new Refusal(
      `Nothing changed. ${plan.round} would pass over ${unselected.key}, as ${cause}. Drop it, or change that.`,
    );
  }
}

/** Returns whether the round that was proposed is skipped instead. */
function proposeAgain(
  store: Store,
  run: Run,
  { workflow, args, history }: Standing,
  proposed: { roundId: string; pass: number },
): boolean {
  const { skips, next } = planNext(workflow, args, history);
  const count = skips.findIndex((skip) => roundLabel(skip) === roundLabel(proposed)) + 1;
  for (const [index, { roundId, pass, reason }] of skips.slice(0, count).entries())
    addRound(store, run.id, roundId, pass, index + 1 < count ? reason : 'Its checkpoint left it nothing to do.');
  if (count > 0 || next.kind === 'end') return true;
  dropProposal(store, run.id);
  saveProposal(store, run.id, { skips, next });
  return false;
}

/** What was left out on the way, which the outcome, the synthesis and a pull request all tell. */
export function caveatsOf(store: Store, run: Run, hasEnded = run.endedAt !== null): string[] {
  const rounds = roundsOf(store, run.id);
  const added = hasEnded && !run.rehearsal ? amendedCommands(rounds, []) : [];
  const checks = added.length > 0 ? checksOfRun(store, run, snapshotOf(store, run.id).workflow)?.results : [];
  const unrun = added.filter((command) => !checks?.some((check) => check.command === command));
  return [
    ...amendmentsIn(rounds).flatMap(({ caveats }) => caveats),
    ...unrun.map((command) => `The added check "${command}" never ran, as no round of checks followed.`),
  ];
}

export function setHold(store: Store, run: Run, hold: Hold): Run {
  const after = Array.isArray(hold) ? hold : [];
  const ids = snapshotOf(store, run.id).workflow.rounds.map(({ id }) => id);
  const unknown = after.find((id) => !ids.includes(id));
  if (unknown !== undefined)
    throw new Refusal(`There is no round ${unknown} to hold after. The rounds are ${ids.join(', ')}.`);
  store.run('UPDATE runs SET hold_after = ? WHERE id = ?', JSON.stringify(after), run.id);
  return updateRun(store, run, { hold: hold === true });
}

const heldRow = z.object({ roundId: z.string() });

export function holdAfterOf(store: Store, runId: string): string[] {
  const sql = 'SELECT value AS roundId FROM runs, json_each(hold_after) WHERE runs.id = ?';
  return store.all(heldRow, sql, runId).map(({ roundId }) => roundId);
}

/** A hold after a round that is skipped applies where that round would have been. */
export function isHeld(store: Store, run: Run, { skips }: { skips: { roundId: string }[] }): boolean {
  const passed = [...roundsOf(store, run.id).slice(-1), ...skips];
  return run.hold || holdAfterOf(store, run.id).some((id) => passed.some(({ roundId }) => roundId === id));
}
