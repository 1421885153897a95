import type { Command } from 'commander';
import { Refusal } from '../../../../shared/errors.ts';
import { describeComparison } from '../../../../shared/forks.ts';
import { listFiles } from '../../../../shared/format.ts';
import { lookAt } from '../../../core/files/fingerprint.ts';
import type { Store } from '../../../platform/database/store.ts';
import { patchOfFiles } from '../../../tools/shell/patch.ts';
import { printed, printedJson, type Caller, type Step } from '../../../tools/shell/program.ts';
import { compare, comparedFiles, fork, type WorkflowServices } from '../workflows.ts';
import { addForkOptions, choicesIn, type ForkOptions } from './options.ts';

interface Context {
  store: Store;
  caller: Caller;
  finish: (step: Step) => void;
}

export function addCompareVerb(workflow: Command, { store, caller, finish }: Context): void {
  workflow
    .command('compare')
    .description('two runs side by side: rounds, results, checks, cost, time and files')
    .argument('<run>')
    .argument('<other>')
    .option('--diff', "print only the patch from the first run's files to the other's")
    .option('--json', 'print JSON')
    .action((runId: string, otherId: string, { diff, json }: { diff?: boolean; json?: boolean }) => {
      const files = () => comparedFiles(store, caller, { runId, otherId });
      if (diff) return finish({ stdout: patchOfFiles(files()).toString(), stderr: '', exitCode: 0 });
      const step = () => {
        const comparison = compare(store, caller, { runId, otherId });
        const difference = differenceOf(files);
        if (json) return printedJson({ ...comparison, ...difference });
        const command = `${caller.sessionId === null ? 'quarterdeck ' : ''}workflow compare ${runId} ${otherId} --diff`;
        const differing = difference.files?.length
          ? `Their files differ in ${listFiles(difference.files)}. For the patch from A to B: ${command}`
          : 'Their files are the same.';
        return printed(`${describeComparison(comparison)}\n\n${difference.filesUnknown ?? differing}`);
      };
      // Checks are judged by the last look at the folder. The command line has just looked.
      if (caller.sessionId === null) return finish(step());
      finish({ outside: () => lookAt(store, caller.workspace).then(step), repeatable: true });
    });
}

/** The rest of a comparison is worth having where the files cannot be told. */
function differenceOf(files: () => Iterable<{ path: string }>) {
  try {
    return { files: Array.from(files(), ({ path }) => path), filesUnknown: null };
  } catch (error) {
    if (error instanceof Refusal) return { files: null, filesUnknown: error.message };
    throw error;
  }
}

/** A session's form of the verb. The fork gets a manager of its own, so the caller has nothing to wait for. */
export function addForkVerb(workflow: Command, { caller, finish, ...services }: WorkflowServices & Context): void {
  const brief = `a round's new brief, in which {{brief}} stands for the old: --brief 'mend={{brief}} Add a test too.'`;
  addForkOptions(workflow.command('fork'), ['--brief <round=text>', brief])
    .description(
      'ask the person to review a new run that repeats a run from one round on, and inherits the earlier ones',
    )
    .action((runId: string, { from, brief: briefs, ...options }: ForkOptions) => {
      const { id } = fork(services, caller, { runId, from, briefs, choices: choicesIn(options) });
      finish(
        printed(
          `${id} waits for the person's review, in Needs you or with: quarterdeck workflow resume ${id}\n` +
            'It has a conversation and a manager of its own, so you will not be woken for it, and your files stay as they are. ' +
            `Once it has ended: workflow compare ${runId} ${id}`,
        ),
      );
    });
}
