import type { Command } from 'commander';
import { describeContest, NO_ATTEMPT } from '../../../shared/attempts.ts';
import { Refusal } from '../../../shared/errors.ts';
import type { Review } from '../../../shared/runs.ts';
import type { RoundChoices } from '../../../shared/workflows.ts';
import { choicesIn } from '../../features/workflows/programs/options.ts';
import type { Door } from './invocation.ts';
import { printProgress, printResult } from './terminal.ts';

// Who does a run's rounds, and which of its attempts is kept, at a terminal.

export function addPickVerb(workflow: Command, engine: Door): void {
  workflow
    .command('pick')
    .description('let one attempt into the run, in place of any that was picked before')
    .argument('<run>')
    .argument('<leader>', `the attempt's id, or ${NO_ATTEMPT}`)
    .option('--overwrite', 'where later edits conflict, replace the whole file')
    .action((runId: string, leaderId: string, { overwrite }: { overwrite?: boolean }) =>
      pick(engine, runId, leaderId, overwrite),
    );
}

export async function pick(engine: Door, runId: string, leaderId: string, overwrite = false): Promise<void> {
  const attemptId = leaderId === NO_ATTEMPT ? null : leaderId;
  printResult(`${await engine.invoke('runs.pick', { runId, attemptId, overwrite })}.`);
}

export function describeAttempts(engine: Door, runId: string): string[] {
  return engine.read('runs.attempts', { runId }).map((contest) => describeContest(runId, contest, 'person'));
}

export function choiceHint({ outline }: Review): string {
  const round = outline.rounds.find(({ holds }) => holds) ?? outline.rounds.find(({ staffing }) => staffing);
  if (!round?.staffing) return '';
  const examples = [
    `model ${round.id}=${round.staffing.models[0]}${round.holds ? ',OTHER' : ''}`,
    `effort ${round.id}=high`,
    ...(round.holds ? [`attempts ${round.id}=2`] : []),
  ];
  return `To change who does a round, answer with a line such as: ${examples.join('  or  ')}\n`;
}

const CHOICE = /^\s*-*(model|effort|attempts)\b\s*([^=]*)=?(.*)$/i;

/** Undefined for an answer that is no choice. One that is refused is explained, and changes nothing. */
export async function choicesAfter(
  engine: Door,
  runId: string,
  earlier: RoundChoices | undefined,
  answer: string,
): Promise<RoundChoices | undefined> {
  const [, key, round = '', value = ''] = CHOICE.exec(answer) ?? [];
  if (key === undefined) return undefined;
  try {
    if (value.trim() === '') throw new Refusal(`Write it as: ${key} ROUND=VALUE`);
    const choices = choicesIn({ [key.toLowerCase()]: { [round.trim()]: value } }, earlier);
    await engine.invoke('runs.review', { runId, choices });
    return choices;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    printProgress(error.message);
    return earlier ?? {};
  }
}
