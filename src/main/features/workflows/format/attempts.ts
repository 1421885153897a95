import { callsModel } from '../../../../shared/workflows.ts';
import { didYouMean, Mistake } from '../../../platform/config/mistake.ts';
import { asChoice, asText, type Section } from './section.ts';
import type { Round } from './workflow.ts';

export const ATTEMPT_KEYS = ['changes', 'within', 'pick'];

/** Reads the keys that make, examine and pick attempts. They depend on the `earlier` rounds. */
export function withAttemptKeys(section: Section, round: Round, earlier: readonly Round[]): Round {
  const demand = (isMet: boolean, message: string, remedy: string) => {
    if (!isMet) throw new Mistake(message, remedy);
  };
  const readSource = (value: unknown) => {
    const id = asText(value);
    const ids = earlier.filter((other) => other.holds).map((other) => other.id);
    const remedy = didYouMean(id, ids, 'Name an earlier round that has `changes: hold`.');
    demand(ids.includes(id), `No earlier round "${id}" makes attempts.`, remedy);
    return id;
  };

  const holds = section.optional('changes', (value) => {
    if (asChoice(value, ['merge', 'hold']) === 'merge') return undefined;
    demand(round.profile !== null, 'This round changes no files, so it has none to hold.', 'Add `profile: coder`.');
    demand(round.accept === null, 'Attempts are picked, not voted on.', 'Remove `accept`.');
    return true;
  });
  const within = section.optional('within', (value) => {
    demand(!holds, 'A round within attempts changes no files.', 'Remove `changes: hold`.');
    const canRun = round.type === 'checks' || (callsModel(round) && round.type !== 'merge');
    demand(canRun, `A ${round.type} round cannot run within attempts.`, 'Remove this line.');
    return readSource(value);
  });
  const pick = section.optional('pick', (value) => {
    demand(
      round.type === 'free' && round.over.kind !== 'each' && round.fanout === 1 && !round.accept && !holds && !within,
      'One leader picks, in a round that does nothing else.',
      'Write `type: free` and `over: once`, with no fanout, accept, changes or within.',
    );
    return readSource(value);
  });
  return { ...round, holds, within, pick };
}
