import { callsModel } from '../../../../shared/workflows.ts';
import { roundOf, sourcesOf, type Reference, type Round, type Workflow } from '../format/workflow.ts';
import { resultsOf, type RoundRecord } from './unit.ts';
import { valueAt } from './values.ts';

// How many leaders a workflow will take, from its shape and from what its rounds have given so far.

/** What to expect of lists that no leader has given yet. */
interface Guess {
  /** Entries from a round's only leader, and from each of several. */
  alone: number;
  each: number;
  /** Of a diff round. */
  parts: number;
  /** The share of a list that passes a filter, and of verdicts that are inconclusive. */
  filtered: number;
  inconclusive: number;
  passes: number;
}

const USUAL: Guess = { alone: 4, each: 3, parts: 2, filtered: 1 / 3, inconclusive: 1 / 8, passes: 1 };
/** A cap costs nothing, and a second stall costs the person's attention. */
const AMPLE: Guess = { alone: 6, each: 6, parts: 4, filtered: 1, inconclusive: 1, passes: Infinity };

interface Upcoming {
  roundId: string;
  pass: number;
  leaders: number;
}

/** The leader slots that each round of a whole run usually takes, repeats included. */
export function usualLeaders(workflow: Workflow): Map<string, number> {
  return forecast(workflow, USUAL, []);
}

/** The slots that are still to be taken, from the round `next` to the end. */
export function leadersToCome(workflow: Workflow, history: readonly RoundRecord[], next: Upcoming) {
  const total = (guess: Guess) => sum([...forecast(workflow, guess, history, next).values()]);
  return { usual: total(USUAL), ample: total(AMPLE) };
}

const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);

function forecast(workflow: Workflow, guess: Guess, history: readonly RoundRecord[], next?: Upcoming) {
  const { rounds, repeat } = workflow;
  const lastPass = Math.max(next?.pass ?? 0, Math.min(repeat?.maxPasses ?? 0, guess.passes));
  const order = Array.from({ length: lastPass + 1 }, (_, pass) =>
    (pass === 0 ? rounds.map(({ id }) => id) : (repeat?.rounds ?? [])).map((roundId) => ({ roundId, pass })),
  ).flat();
  const start = order.findIndex(({ roundId, pass }) => roundId === next?.roundId && pass === next.pass);

  /** How many items each round's latest pass had, or will have. Only rounds that have run have results. */
  const items = new Map<string, number>();
  const results = new Map(history.map((record) => [record.roundId, resultsOf([record])]));
  for (const { roundId, units } of history) items.set(roundId, units.length / roundOf(workflow, roundId).fanout);

  const lengthOf = ({ round: id, path }: Reference): number => {
    const round = roundOf(workflow, id);
    const count = items.get(id) ?? 0;
    if (round.type === 'merge') return sum(sourcesOf(round).map(lengthOf));
    if (round.accept) return count * (path[0] === 'inconclusive' ? guess.inconclusive : 1);
    const leaders = count * round.fanout;
    if (path.length === 0) return leaders;
    const lists = results.get(id)?.map((result) => valueAt(result, path));
    if (lists) return lists.flat().length;
    if (round.type === 'diff' && path[0] === 'parts') return guess.parts;
    return leaders * (round.over.kind === 'each' ? guess.each : guess.alone);
  };
  const itemsOf = ({ over }: Round) =>
    over.kind === 'each' ? Math.ceil(lengthOf(over.source) * (over.where ? guess.filtered : 1)) : 1;

  const slots = new Map(rounds.map(({ id }) => [id, 0]));
  for (const [index, { roundId }] of order.slice(Math.max(0, start)).entries()) {
    const round = roundOf(workflow, roundId);
    const attempts = round.within === undefined ? 1 : lengthOf({ round: round.within, path: [] });
    const count = next && index === 0 ? next.leaders / round.fanout : itemsOf(round) * attempts;
    items.set(roundId, count);
    results.delete(roundId);
    if (callsModel(round)) slots.set(roundId, (slots.get(roundId) ?? 0) + count * round.fanout);
  }
  return slots;
}
