import { Option, type Command } from 'commander';
import { Refusal } from '../../../shared/errors.ts';
import { shellWord } from '../../../shared/format.ts';
import { describeBriefs } from '../../../shared/run-text.ts';
import type { Checkpoint, RunView } from '../../../shared/runs.ts';
import {
  applyEdits,
  describeHold,
  describePlan,
  EDIT_VERBS,
  isEditVerb,
  operandOf,
  readEdit,
  type Edit,
  type Hold,
} from '../../../shared/steering.ts';
import { table } from '../../../shared/table.ts';
import type { WorkflowOutline } from '../../../shared/workflows.ts';
import type { Invocation } from './invocation.ts';
import { untilSettled } from './needs.ts';
import { ask, isYes, printProgress } from './terminal.ts';
import { pick } from './attempts.ts';

/** What the person has typed at a checkpoint's prompt. */
interface Draft {
  edits: Edit[];
  reason: string;
}

const HELP = table([
  ...Object.entries(EDIT_VERBS).map(([verb, [operand, use]]) => [`  ${verb} ${operand.toUpperCase()}`, use]),
  ['  reason TEXT', 'why; kept with the decision'],
  ['  pick LEADER', 'let that attempt into the run'],
  ['  undo', 'take back the last change'],
  ['  plan', 'show the plan with your changes'],
]);

/** Returns whether the run has moved on. */
export async function askToDecide(invocation: Invocation, run: RunView, checkpoint: Checkpoint): Promise<boolean> {
  const draft: Draft = { edits: [], reason: '' };
  const choose = (leaderId: string) => pick(invocation.engine, run.id, leaderId);
  for (;;) {
    const action = await whileUndecided(invocation, run, (signal) => askForDecision(checkpoint, draft, choose, signal));
    if (action === undefined || action === DECIDED_ELSEWHERE) {
      printUnused(draft);
      return action !== undefined;
    }
    try {
      await invocation.engine.invoke('runs.decide', { runId: run.id, revision: run.revision, action, ...draft });
      return true;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      printProgress(error.message);
    }
  }
}

/** Adds to `draft` until the person says yes or no. Only a no stops the run, since a slip of the keys must not. */
async function askForDecision(
  { round, plan }: Checkpoint,
  draft: Draft,
  choose: (leaderId: string) => Promise<void>,
  signal: AbortSignal,
) {
  printProgress(
    'To change the plan first, type drop, merge, set, add, add-check, drop-check or note. ? explains them.',
  );
  for (;;) {
    const answer = await ask(`Continue to ${round}? No stops the run. [y/n/?] `, signal);
    if (answer === undefined) return undefined;
    if (isYes(answer)) return 'continue';
    if (/^no?$/i.test(answer)) return 'stop';
    const [, word = '', text = ''] = /^-*(\S*)\s*(.*)$/s.exec(answer) ?? [];
    const verb = word.toLowerCase();
    try {
      if (isEditVerb(verb)) {
        const edit = readEdit(verb, text);
        printProgress(`  ${applyEdits(plan, [...draft.edits, edit]).changes.at(-1)}`);
        draft.edits.push(edit);
      } else if (verb === 'pick' && text) {
        await choose(text);
      } else if (verb === 'reason') {
        draft.reason = text;
      } else if (verb === 'undo' || verb === 'plan') {
        if (verb === 'undo') draft.edits.pop();
        const edited = applyEdits(plan, draft.edits);
        printProgress([describePlan(edited), edited.note && `  Note: ${edited.note}`].filter(Boolean).join('\n'));
      } else printProgress(HELP);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      printProgress(error.message);
    }
  }
}

/** Hands back what was typed and not used, as options of `workflow continue`. */
function printUnused({ edits, reason }: Draft): void {
  const options = edits
    .flatMap((edit) => [`--${edit.kind}`, operandOf(edit)])
    .concat(reason ? ['--reason', reason] : []);
  if (options.length > 0)
    printProgress(`What you typed was not used. As options of workflow continue: ${options.map(shellWord).join(' ')}`);
}

/** Gives `--hold-after` to each verb that has `--hold`. Both set that option's value. */
export function addHoldAfter(workflow: Command): void {
  for (const verb of workflow.commands.filter(({ options }) => options.some(({ long }) => long === '--hold'))) {
    const rounds: string[] = [];
    const description = 'decide only the checkpoint after this round, such as plan; repeat for more';
    verb.addOption(new Option('--hold-after <round>', description).argParser((round) => rounds.push(round)));
    verb.hook('preAction', () => {
      if (rounds.length > 0 && verb.getOptionValue('hold') !== true) verb.setOptionValue('hold', rounds);
    });
  }
}

/** The review's question, at which the person may first read briefs, choose where to hold, or ask Admiral something. Gives any other answer but yes. */
export async function confirmReview(
  invocation: Invocation,
  { managerId, rail }: RunView,
  choice: { question: string; hold: Hold; outline: WorkflowOutline },
  signal: AbortSignal,
): Promise<true | string> {
  const { outline } = choice;
  const ids = rail.map(({ id }) => id);
  const first = outline.rounds[0]?.id;
  const choose = (hold: Hold) => {
    const unknown = Array.isArray(hold) ? hold.find((id) => !ids.includes(id)) : undefined;
    choice.hold = unknown === undefined && hold;
    const refusal = unknown === undefined ? '' : `There is no round ${unknown}. The rounds are ${ids.join(', ')}. `;
    printProgress(refusal + describeHold(choice.hold));
  };
  choose(choice.hold);
  printProgress(`To decide one yourself, type: hold ${first}. For all of them: hold. To ask Admiral first: ask TEXT`);
  printProgress(`To read what a round is told, type: brief ${first}. For all of them: briefs`);
  for (;;) {
    const answer = (await ask(`${choice.question} [y/N] `, signal)) ?? '';
    const [, verb, text] = /^(hold|ask|briefs?)\b\s*(.*)$/is.exec(answer) ?? [];
    if (verb === undefined) return isYes(answer) || answer;
    const named = text?.match(/[^\s,]+/g);
    if (verb.toLowerCase() === 'hold') choose(named ?? true);
    else if (/^brief/i.test(verb))
      printProgress(
        describeBriefs(outline, named ?? []) ||
          `The rounds to come are ${outline.rounds.map(({ id }) => id).join(', ')}.`,
      );
    else if (text) await askManager(invocation, managerId, text);
  }
}

async function askManager(invocation: Invocation, sessionId: string, text: string): Promise<void> {
  const { engine } = invocation;
  await engine.invoke('sessions.send', { sessionId, text });
  await untilSettled(invocation, sessionId);
  const { failure } = engine.read('sessions.status', { sessionId });
  const last = engine.read('sessions.transcript', { sessionId, limit: 1 }).events.at(-1);
  if (failure !== null) printProgress(`Admiral could not answer: ${failure}`);
  else if (last?.kind === 'reply' && invocation.shownId !== sessionId) printProgress(last.reply.text);
}

export const DECIDED_ELSEWHERE = Symbol('decided elsewhere');

/** The window shows the same question, and an answer there withdraws this one. */
export async function whileUndecided<Answer>(
  { engine, signal }: Invocation,
  { id, status, revision }: RunView,
  question: (signal: AbortSignal) => Promise<Answer>,
): Promise<Answer | typeof DECIDED_ELSEWHERE> {
  const hasMoved = () => {
    const run = engine.read('runs.status', { runId: id });
    return run.status !== status || run.revision !== revision;
  };
  const moved = new AbortController();
  const stopListening = engine.onChange(() => hasMoved() && moved.abort());
  const answer = await question(AbortSignal.any([signal, moved.signal])).finally(stopListening);
  if (!hasMoved()) return answer;
  printProgress('That was decided elsewhere.');
  return DECIDED_ELSEWHERE;
}
