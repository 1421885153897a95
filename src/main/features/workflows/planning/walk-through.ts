import { Refusal } from '../../../../shared/errors.ts';
import { plural } from '../../../../shared/format.ts';
import { roundLabel } from '../../../../shared/run-text.ts';
import { callsModel } from '../../../../shared/workflows.ts';
import { didYouMean } from '../../../platform/config/mistake.ts';
import type { Args } from '../format/args.ts';
import { roundOf, type Workflow } from '../format/workflow.ts';
import { placeholderResult } from './placeholder.ts';
import { planNext, type RoundRecord } from './plan.ts';
import { resultContract, resultShape } from './results.ts';

const SHOWN_TITLES = 3;
const FILES = ['first/file', 'second/file', 'third/file'];

/**
 * An agent's rehearsal: the real planner, on the stand-in's placeholders, with no session. Gives a line for each round,
 * and for the round `shown` its first leader's whole brief.
 */
export function walkThrough(workflow: Workflow, args: Args, shown?: string): { text: string; reachesEnd: boolean } {
  const ids = workflow.rounds.map(({ id }) => id);
  if (shown !== undefined && !ids.includes(shown))
    throw new Refusal(`There is no round "${shown}". ${didYouMean(shown, ids)}`);
  const history: RoundRecord[] = [];
  const lines: string[] = [];
  for (;;) {
    const { skips, next } = planNext(workflow, args, history);
    for (const skip of skips) {
      lines.push(`${roundLabel(skip)}: skipped. ${skip.reason}`);
      history.push({ roundId: skip.roundId, pass: skip.pass, units: [], skipped: true });
    }
    if (next.kind !== 'round') {
      lines.push(
        next.kind === 'end'
          ? `${workflow.name} reaches its end. The results were placeholders, so real counts will differ. No model or command ran.`
          : `${roundLabel(next)} cannot be planned: ${next.reason}`,
      );
      return { text: lines.join('\n'), reachesEnd: next.kind === 'end' };
    }

    const { roundId, pass, units } = next;
    const isLed = callsModel(roundOf(workflow, roundId));
    const titles = units.slice(0, SHOWN_TITLES).map(({ title }) => JSON.stringify(title));
    const fields = [...resultShape(workflow, roundId).fields.keys()].join(', ');
    lines.push(
      !isLed
        ? `${roundLabel(next)}: calls no model`
        : `${roundLabel(next)}: ${plural(units.length, 'leader')} (${titles.join(', ')}); each hands in ${fields || 'prose'}`,
    );
    if (roundId === shown && pass === 0 && isLed)
      lines.push(`${units[0]?.brief}\n\n${resultContract(workflow, roundId).instructions}`.replaceAll(/^/gm, '  │ '));
    const answered = units.map((unit) => ({ unit, result: placeholderResult(workflow, roundId, unit, FILES) }));
    history.push({ roundId, pass, units: answered, skipped: false });
  }
}
