import { isJsonObject, type Json, type JsonObject } from '../../../../shared/json.ts';
import type { Judgement } from '../../../../shared/runs.ts';
import { reproductionIn } from '../../../../shared/reproductions.ts';
import { VERDICTS } from '../format/shape.ts';
import {
  isRepeated,
  mergedName,
  roundOf,
  sourcesOf,
  type AcceptRule,
  type Reference,
  type Round,
  type Workflow,
} from '../format/workflow.ts';
import { amendedLists, amendedPaths } from './amendments.ts';
import { distinctEntries } from './merging.ts';
import { firstOfEach } from './novelty.ts';
import { resultsOf, Unplannable, withoutReplicaMark, type RoundRecord } from './unit.ts';
import { equalsLiteral, oneLine, textOf, valueAt } from './values.ts';

/** Gives the passes of a round so far. If no leader of the last one succeeded, planning stops rather than go on with an empty list. */
function recordsOf(history: readonly RoundRecord[], { id: roundId, type }: Round): RoundRecord[] {
  const records = history.filter((record) => record.roundId === roundId);
  if (type !== 'merge' && hasFailed(history, roundId)) {
    throw new Unplannable(`It needs the results of ${roundId}, where no leader succeeded. Retry one, or stop the run.`);
  }
  return records;
}

function hasFailed(history: readonly RoundRecord[], roundId: string): boolean {
  const last = history.findLast((record) => record.roundId === roundId);
  return last !== undefined && !last.skipped && resultsOf([last]).length === 0;
}

/** Each leader's list from a merge round's sources. One source that failed must not keep the others' entries from going on. */
export function listsToMerge(workflow: Workflow, history: readonly RoundRecord[], round: Round): Json[][] {
  const listsOf = (sources: Reference[]) => sources.flatMap((source) => listsAt(workflow, history, source));
  const sound = listsOf(sourcesOf(round).filter((source) => !hasFailed(history, source.round)));
  return sound.flat().length > 0 ? sound : listsOf(sourcesOf(round));
}

/** The list at `source`, in one part for each leader that gave some of it. `latest` leaves out earlier passes. */
export function listsAt(
  workflow: Workflow,
  history: readonly RoundRecord[],
  source: Reference,
  { latest = false } = {},
): Json[][] {
  const round = roundOf(workflow, source.round);
  const records = recordsOf(history, round).slice(latest ? -1 : 0);
  const derived = derivedValue(workflow, history, round, records);
  const given = (derived ? [derived] : resultsOf(records)).map((value) => {
    const found = valueAt(value, source.path);
    if (found === undefined)
      throw new Unplannable(`A result of ${round.id} has no ${source.path.join('.')}. Stop the run.`);
    return Array.isArray(found) ? found : [found];
  });
  return amendedLists(workflow, history, source, given);
}

/** What later rounds read in place of the leaders' own results, where Quarterdeck works that out. */
function derivedValue(
  workflow: Workflow,
  history: readonly RoundRecord[],
  round: Round,
  records: readonly RoundRecord[],
): JsonObject | undefined {
  if (round.accept) return judgedValue(round, records);
  if (round.type !== 'merge') return undefined;
  // A merge that was skipped, or whose leader failed, passes its entries on as they are.
  const { unit, result } = records.at(-1)?.units[0] ?? {};
  const entries = Array.isArray(unit?.item) ? unit.item : listsToMerge(workflow, history, round).flat();
  return { [mergedName(round)]: distinctEntries(entries, result) };
}

/** The value of `{{state.…}}`, with each list in it as the checkpoints left it. */
export function stateAt(workflow: Workflow, history: readonly RoundRecord[], source: Reference): Json | undefined {
  const { round, path } = source;
  const dedupeBy = isRepeated(workflow, round) ? (workflow.repeat?.dedupeBy ?? []) : [];
  const listAt = (place: string[]) => merge(listsAt(workflow, history, { round, path: place }), dedupeBy);
  let value = givenAt(workflow, history, source);
  for (const place of amendedPaths(workflow, history, round)) {
    if (startsWith(place, path)) value = withValueAt(value, place.slice(path.length), listAt(place));
    else if (place.length > 0 && startsWith(path, place)) value = valueAt(listAt(place), path.slice(place.length));
  }
  return value;
}

const startsWith = (path: string[], start: string[]) => start.every((step, index) => path[index] === step);

function withValueAt(whole: Json | undefined, [step, ...rest]: string[], value: Json): Json {
  if (step === undefined) return value;
  return isJsonObject(whole) ? { ...whole, [step]: withValueAt(whole[step], rest, value) } : (whole ?? null);
}

/** Every successful leader of every pass, merged. */
function givenAt(workflow: Workflow, history: readonly RoundRecord[], source: Reference): Json | undefined {
  const round = roundOf(workflow, source.round);
  const records = recordsOf(history, round);
  const derived = derivedValue(workflow, history, round, records);
  if (derived) return valueAt(derived, source.path);

  const results = resultsOf(records);
  if (results.length === 0) return `(nothing: the ${round.id} round was skipped)`;
  const dedupeBy = isRepeated(workflow, round.id) ? (workflow.repeat?.dedupeBy ?? []) : [];
  if (source.path.length === 0 && results.every(isJsonObject)) return mergeObjects(results, dedupeBy);
  return mergeAt(results, source.path, dedupeBy);
}

function mergeObjects(objects: JsonObject[], dedupeBy: readonly string[]): JsonObject {
  const fields = Map.groupBy(objects.flatMap(Object.entries<Json>), ([name]) => name);
  return Object.fromEntries(
    [...fields].map(([name, pairs]) => [
      name,
      merge(
        pairs.map(([, value]) => value),
        dedupeBy,
      ),
    ]),
  );
}

function mergeAt(values: Json[], path: readonly string[], dedupeBy: readonly string[]): Json | undefined {
  const [step, ...rest] = path;
  if (step === undefined || !values.every(isJsonObject)) return valueAt(merge(values, dedupeBy), path);
  const fields = values.map((value) => valueAt(value, [step])).filter((field) => field !== undefined);
  return fields.length === 0 ? undefined : mergeAt(fields, rest, dedupeBy);
}

/** Lists are joined, a lone value stays, and several other values become a list. */
function merge(values: Json[], dedupeBy: readonly string[]): Json {
  if (values.every((value) => Array.isArray(value))) return values.flat().filter(firstOfEach(dedupeBy));
  return values.length === 1 ? (values[0] ?? null) : values;
}

const UNAVAILABLE = '(unavailable)';
const MAX_LABEL_CHARACTERS = 120;

interface Decision extends Omit<Judgement, 'reasons'> {
  accepted: boolean;
  results: Json[];
}

/** Empty for a round with no accept rule. */
export function judgementsOf(workflow: Workflow, record: RoundRecord): Judgement[] {
  const round = roundOf(workflow, record.roundId);
  return decisionsOf(round, record).map(({ item, title, outcome, tally, results }) => {
    const tried = round.reproduce ? results.flatMap((result) => reproductionIn(result) ?? []) : [];
    const reproduction = tried.find((one) => one.outcome === 'reproduced') ?? tried[0];
    const reasons = results.flatMap((result) => {
      const [vote, text] = [valueAt(result, round.accept?.field ?? []), valueAt(result, ['reason'])];
      return typeof text === 'string' && text.trim() ? { vote: textOf(vote ?? null), text } : [];
    });
    return { item, title, outcome, tally, reasons, ...(reproduction && { reproduction }) };
  });
}

/** What later rounds read from a round with an accept rule. */
function judgedValue(round: Round, records: readonly RoundRecord[]): JsonObject {
  const decisions = records.flatMap((record) => decisionsOf(round, record));
  const items = (test: (decision: Decision) => boolean) => decisions.filter(test).map(({ item }) => item);
  const verdicts = round.type === 'verdict' ? VERDICTS : [];
  return {
    decisions: decisions.map(({ item, accepted, outcome, tally, results }) => ({
      item,
      accepted,
      outcome,
      tally,
      results,
    })),
    accepted: items(({ accepted }) => accepted),
    rejected: items(({ accepted }) => !accepted),
    ...Object.fromEntries(verdicts.map((verdict) => [verdict, items(({ outcome }) => outcome === verdict)])),
  };
}

function decisionsOf({ accept, type }: Round, record: RoundRecord): Decision[] {
  if (!accept) return [];
  return [...Map.groupBy(record.units, ({ unit }) => unit.itemIndex).values()].map((replicas) => {
    const item = replicas[0]?.unit.item ?? null;
    const answers = replicas.map(({ result }) => result);
    const votes = answers.map((result) => valueAt(result, accept.field));
    const accepted = votes.filter((vote) => equalsLiteral(vote, accept.value)).length >= accept.votes;
    const plainOutcome = accepted ? 'accepted' : 'rejected';
    return {
      item,
      title: titleOf(item) ?? withoutReplicaMark(replicas[0]?.unit.title ?? ''),
      accepted,
      outcome: type === 'verdict' ? verdictOf(accept, accepted, answers) : plainOutcome,
      tally: tallyOf(votes),
      results: answers.filter((result) => result !== undefined),
    };
  });
}

function titleOf(item: Json): string | undefined {
  const title = typeof item === 'string' ? item : valueAt(item, ['title']);
  return typeof title === 'string' ? oneLine(title, MAX_LABEL_CHARACTERS) : undefined;
}

/** The rule decides the verdict that it names, and any other takes a majority: "not refuted" is not "confirmed". */
function verdictOf(rule: AcceptRule, accepted: boolean, answers: (Json | undefined)[]): string {
  const ruled = rule.field.join('.') === 'verdict' ? rule.value.toLowerCase() : undefined;
  if (ruled !== undefined && accepted) return ruled;
  const hasMajority = (verdict: string) =>
    answers.filter((result) => valueAt(result, ['verdict']) === verdict).length * 2 > answers.length;
  return VERDICTS.find((verdict) => verdict !== ruled && hasMajority(verdict)) ?? 'inconclusive';
}

function tallyOf(votes: (Json | undefined)[]): Record<string, number> {
  const groups = Map.groupBy(votes, (vote) =>
    vote === undefined ? UNAVAILABLE : oneLine(textOf(vote), MAX_LABEL_CHARACTERS).toLowerCase(),
  );
  return Object.fromEntries([...groups].map(([label, group]) => [label, group.length]));
}
