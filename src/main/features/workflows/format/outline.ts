import { listInWords, plural } from '../../../../shared/format.ts';
import { callsModel, type RoundOutline, type WorkflowOutline } from '../../../../shared/workflows.ts';
import { fillArgs, shownArgs, type Args } from './args.ts';
import { formatFilter, formatReference, formatSelector } from './expressions.ts';
import { isRepeated, type Reference, type Repeat, type Round, type Workflow } from './workflow.ts';

const DEFAULT_SYNTHESIS = 'Sum up the results for the person who asked. Lead with what matters most to them.';

const REPRODUCE_NOTE =
  '\n(If you have allowed the real shell, Quarterdeck runs the script that a leader offers as proof, in the sandbox and offline.)';

const ENTRY_NOUNS = new Map([
  ['work_items', 'work item'],
  ['findings', 'finding'],
  ['coverage_gaps', 'coverage gap'],
  ['unknowns', 'unknown'],
  ['failed', 'failure'],
  ['inconclusive', 'inconclusive verdict'],
  ['parts', 'part'],
]);

export function outlineOf(
  workflow: Workflow,
  given: Args,
  profileOf: (round: Round) => Pick<RoundOutline, 'profile' | 'may' | 'staffing'>,
): WorkflowOutline {
  const { name, description, scope, folder, repeat } = workflow;
  const args = shownArgs(workflow, given);
  return {
    name,
    description,
    scope,
    folder,
    hides: workflow.hides ?? null,
    passed: workflow.passed ?? {},
    args: workflow.args,
    optionalArgs: workflow.optionalArgs,
    rounds: workflow.rounds.map((round) => ({
      id: round.id,
      type: round.type,
      title: fillArgs(round.title, args),
      brief: [
        fillArgs(round.brief, args),
        ...round.commands.map((command) => `$ ${command}`),
        ...(round.target ? [`Target: ${fillArgs(round.target, args)}`] : []),
        ...(round.reproduce ? [REPRODUCE_NOTE] : []),
      ].join('\n'),
      ...profileOf(round),
      over: formatSelector(round.over),
      leaders: leadersOf(round),
      repeats: isRepeated(workflow, round.id),
      holds: round.holds ?? false,
    })),
    repeat: repeat ? repeatSentence(repeat) : null,
    synthesis: synthesisOf(workflow, args),
  };
}

export function synthesisOf(workflow: Workflow, args: Args): string {
  return fillArgs(workflow.synthesis, shownArgs(workflow, args)) || DEFAULT_SYNTHESIS;
}

const nounOf = ({ path }: Reference) => ENTRY_NOUNS.get(path.join('.'));

function leadersOf({ type, over, fanout, when, within }: Round): string {
  if (type === 'merge') return '1, if several leaders gave entries';
  const condition = when.map(conditionOf).join(' or ').replaceAll(' or there are ', ' or ');
  if (!callsModel({ type })) return condition ? `none; it runs if ${condition}` : 'none';
  let text = String(fanout);
  if (over.kind === 'each') {
    const noun = nounOf(over.source) ?? `item of ${formatReference(over.source)}`;
    const filter = over.where && formatFilter(over.where);
    if (filter === 'needs_verification') text += ` per flagged ${noun}`;
    else text += ` per ${noun}${filter ? ` where ${filter}` : ''}`;
  }
  if (within !== undefined) text += ' per attempt';
  return condition ? `${text}, if ${condition}` : text;
}

function conditionOf(source: Reference): string {
  if (source.path.length === 0) return `${source.round} ran`;
  const noun = nounOf(source);
  return noun ? `there are ${noun}s` : `${formatReference(source)} is not empty`;
}

function repeatSentence({ rounds, until, dryPasses, maxPasses }: Repeat): string {
  const opening = `Then ${listInWords(rounds)} ${rounds.length === 1 ? 'runs' : 'run'}`;
  if (maxPasses === 1) return `${opening} once more, for anything new.`;
  const again = `${opening} up to ${plural(maxPasses, 'more time')}`;
  if (until === 'budget') return `${again}, while the budget lasts.`;
  return `${again}, until ${dryPasses === 1 ? 'a pass finds' : `${dryPasses} passes in a row find`} nothing new.`;
}
