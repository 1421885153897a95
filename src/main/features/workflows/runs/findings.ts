import { Refusal } from '../../../../shared/errors.ts';
import { isConfirmed, standingOf, type Finding } from '../../../../shared/findings.ts';
import { plural } from '../../../../shared/format.ts';
import { isJsonObject, type Json } from '../../../../shared/json.ts';
import { workspaceAccess } from '../../../../shared/profiles.ts';
import type { Reproduction } from '../../../../shared/reproductions.ts';
import { callsModel } from '../../../../shared/workflows.ts';
import type { Store } from '../../../platform/database/store.ts';
import { mergedName, roundOf, sourcesOf, type Reference, type Round, type Workflow } from '../format/workflow.ts';
import { amendedLists, amendmentsIn } from '../planning/amendments.ts';
import { judgementsOf, listsAt } from '../planning/state.ts';
import { resultsOf, Unplannable, type RoundRecord } from '../planning/unit.ts';
import { oneLine, textOf, valueAt } from '../planning/values.ts';
import { personaOf } from './crew.ts';
import { historyOf } from './rounds.ts';
import { snapshotOf, type Run } from './run.ts';

const MAX_TITLE_CHARACTERS = 120;

const keyOf = (item: Json) => JSON.stringify(item);

/** Each finding once, with its latest verdict. What was found before a round that edits files may be gone, and is left out. */
export function findingsOf(store: Store, runId: string): Finding[] {
  const snapshot = snapshotOf(store, runId);
  const { workflow } = snapshot;
  const typeOf = ({ roundId }: RoundRecord) => roundOf(workflow, roundId).type;
  const edits = (record: RoundRecord) =>
    typeOf(record) !== 'verdict' &&
    callsModel(roundOf(workflow, record.roundId)) &&
    record.units.some(({ unit }) => unit.writes !== false) &&
    workspaceAccess(personaOf(snapshot, roundOf(workflow, record.roundId)).profile.grants) === 'write';
  const history = historyOf(store, runId);
  const standing = history.slice(history.findLastIndex(edits) + 1);

  const found = new Map<string, Omit<Finding, 'number' | 'title'>>();
  for (const record of standing.filter((one) => typeOf(one) === 'verdict')) {
    const judged = new Map(judgementsOf(workflow, record).map((judgement) => [keyOf(judgement.item), judgement]));
    for (const [key, replicas] of Map.groupBy(record.units, ({ unit }) => keyOf(unit.item))) {
      const item = replicas[0]?.unit.item ?? null;
      const results = resultsOf([{ ...record, units: replicas }]);
      if (item === null || Array.isArray(item) || (results.length === 0 && found.has(key))) continue;
      const reasons = results.map((result) => textOf(valueAt(result, ['reason']) ?? ''));
      const outcome = results.length === 0 ? 'unverified' : (judged.get(key)?.outcome ?? agreedVerdict(results));
      const reproduction = judged.get(key)?.reproduction ?? found.get(key)?.reproduction;
      found.set(key, { item, outcome, reasons, reproduction });
    }
  }
  // A finding that a checkpoint dropped was not refuted, so it stays in the list.
  const dropped = amendmentsIn(standing)
    .filter(({ sources }) => sources.some(({ path }) => path.at(-1) === 'findings'))
    .flatMap(({ replaced }) => replaced.flatMap(({ entry, isDropped }) => (isDropped ? [entry] : [])));
  for (const item of [...reported(workflow, standing), ...dropped])
    if (!found.has(keyOf(item))) found.set(keyOf(item), { item, outcome: 'unverified', reasons: [] });
  return [...found.values()].map((finding, index) => ({
    number: index + 1,
    title: oneLine(textOf(valueAt(finding.item, ['title']) ?? finding.item), MAX_TITLE_CHARACTERS),
    ...finding,
  }));
}

/** What the leaders reported, as merge rounds and checkpoints have left it. */
function reported(workflow: Workflow, history: RoundRecord[]): Json[] {
  const recordsOf = ({ id }: Round) => history.filter(({ roundId }) => roundId === id);
  const sourceIn = ({ id }: Round) => ({ round: id, path: ['findings'] });
  const merges = workflow.rounds.filter((round) => {
    const last = recordsOf(round).at(-1);
    const isDone = last !== undefined && (last.skipped || resultsOf([last]).length > 0);
    return round.type === 'merge' && mergedName(round) === 'findings' && isDone;
  });
  const merged = merges.flatMap(sourcesOf).map(({ round }) => round);
  return workflow.rounds.flatMap((round) => {
    if (merged.includes(round.id)) return [];
    if (merges.includes(round)) return mergedList(workflow, history, sourceIn(round));
    const results = round.type === 'findings' ? resultsOf(recordsOf(round)) : [];
    const lists = results.map((result) => valueAt(result, ['findings'])).filter((list) => Array.isArray(list));
    return amendedLists(workflow, history, sourceIn(round), lists).flat();
  });
}

/** A merge that was skipped for its `when` may have a source in which no leader succeeded. */
function mergedList(workflow: Workflow, history: RoundRecord[], source: Reference): Json[] {
  try {
    return listsAt(workflow, history, source).flat();
  } catch (error) {
    if (error instanceof Unplannable) return [];
    throw error;
  }
}

/** For a round with no accept rule. */
function agreedVerdict(results: Json[]): string {
  const [verdict = '', ...others] = new Set(results.map((result) => textOf(valueAt(result, ['verdict']) ?? '')));
  return others.length === 0 ? verdict : 'inconclusive';
}

/** With no numbers, the confirmed ones. Never empty. */
export function chooseFindings(store: Store, { id }: Run, numbers: readonly number[]): Finding[] {
  const findings = findingsOf(store, id);
  if (findings.length === 0) throw new Refusal(`${id} has no findings.`);
  const hint = `"workflow findings ${id}" lists them.`;
  const unknown = numbers.find((number) => !findings[number - 1]);
  if (unknown !== undefined)
    throw new Refusal(`${id} has ${plural(findings.length, 'finding')}, and none is number ${unknown}.`, { hint });
  const chosen = findings.filter(numbers.length === 0 ? isConfirmed : ({ number }) => numbers.includes(number));
  if (chosen.length === 0) throw new Refusal(`No finding of ${id} is confirmed, so choose by number.`, { hint });
  return chosen;
}

const UNTOLD_FIELDS = new Set(['id', 'title', 'needs_verification']);

/** A finding in full, for the leaders of another run and for the person who reviews that. */
export function findingText(finding: Finding): string {
  const { number, title, item, reasons, reproduction } = finding;
  const fields = Object.entries(isJsonObject(item) ? item : { finding: item });
  return [
    `## Finding ${number} (${standingOf(finding)}): ${title}`,
    ...fields.filter(([name]) => !UNTOLD_FIELDS.has(name)).map(([name, value]) => fieldText(name, value)),
    ...reasons.map((reason) => `verifier: ${reason}`),
    ...(reproduction ? reproductionLines(reproduction) : []),
  ].join('\n');
}

function reproductionLines({ script, symptom, reason }: Reproduction): string[] {
  const fence = '`'.repeat(Math.max(2, ...(script.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  return [
    `reproduction: while the fault is there, this script should fail and print ${JSON.stringify(symptom)}. With CONTROL=1 it should pass. ${reason}`,
    `${fence}bash\n${script}\n${fence}`,
  ];
}

function fieldText(name: string, value: Json): string {
  const inline = (entry: Json) => (typeof entry === 'string' ? entry : JSON.stringify(entry));
  if (!Array.isArray(value)) return `${name}: ${inline(value)}`;
  return [`${name}:`, ...value.map((entry) => `- ${inline(entry)}`)].join('\n');
}

/** The goal of the run that fixes them. It names them, so that it reads well as a title or in a commit, and refers to the rest. */
export function fixGoal(run: Run, chosen: Finding[], note: string): string {
  const titles = chosen.map(({ title }) => title.replaceAll(/\{(?=\{)/g, '{ '));
  const opening =
    titles.length === 1
      ? `Fix: ${titles[0]}`
      : `Fix ${titles.length} findings of the ${run.workflow}\n\n${titles.map((title) => `- ${title}`).join('\n')}`;
  const reference = `{{${run.id}.findings.${chosen.map(({ number }) => number).join('+')}}}`;
  return [opening, note.trim(), reference].filter(Boolean).join('\n\n');
}
