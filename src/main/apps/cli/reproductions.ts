import type { Command } from 'commander';
import { Refusal } from '../../../shared/errors.ts';
import { describeTrials, indented, outcomeWords } from '../../../shared/reproductions.ts';
import { spellOutLines } from '../../../shared/unseen.ts';
import type { Invocation } from './invocation.ts';
import { printProgress, printResult } from './terminal.ts';

export function addReproductionsVerb(workflow: Command, { engine }: Invocation, exit: (code: number) => void): void {
  workflow
    .command('reproductions')
    .description("the scripts that prove a run's findings, with their exit codes and output")
    .argument('<run>')
    .argument('[leader]', "only this verifier's")
    .option('--run', 'run them again, on the files as they are now; exits 0 only if every fault is gone')
    .action(async (runId: string, leaderId: string | undefined, options: { run?: boolean }) => {
      const leaders = engine
        .read('runs.view', { runId })
        .leaders.filter(({ id, type }) => type === 'verdict' && id === (leaderId ?? id));
      const found = leaders.flatMap(({ id, title }) => {
        const { reproduction } = engine.read('leaders.view', { leaderId: id });
        return reproduction ? { id, title, reproduction } : [];
      });
      if (found.length === 0)
        throw new Refusal(
          `${leaderId ?? runId} has no reproduction. To see its leaders: quarterdeck workflow show ${runId}`,
        );

      for (const { id, title, reproduction } of found) {
        const { script, symptom } = reproduction;
        const shown = options.run ? await engine.invoke('checks.reproduce', { runId, script, symptom }) : reproduction;
        const recipe = `Script:\n${indented(spellOutLines(script))}\nSymptom: ${symptom}\n`;
        printResult(`${id}  ${title}: ${outcomeWords(shown)}\n${options.run ? '' : recipe}${describeTrials(shown)}\n`);
        if (options.run && shown.outcome !== 'not_reproduced') exit(1);
      }
      const command = ['quarterdeck workflow reproductions', runId, leaderId, '--run'].filter(Boolean).join(' ');
      if (!options.run)
        printProgress(`To run ${found.length === 1 ? 'it' : 'them'} on the files as they are now: ${command}`);
    });
}
