import type { Command } from 'commander';
import { describeFindings } from '../../../../shared/findings.ts';
import { printed, printedJson, type ProgramCall, type Step } from '../../../tools/shell/program.ts';
import { draftAt, findingsFor, formatGuide, rehearse, type Draft, type WorkflowServices } from '../workflows.ts';
import { argOption, type Args } from './options.ts';

export interface DraftingContext extends Pick<WorkflowServices, 'store' | 'configurationOf'> {
  caller: ProgramCall['caller'];
  /** The command line has no script, and so no drafts. */
  script?: Pick<ProgramCall, 'cwd' | 'files'>;
  finish: (step: Step) => void;
}

export const NAME_OR_DRAFT = 'its name, or the path of a draft, such as /tmp/NAME';

/** Finishes with `step`, which gets the draft if `target` is a path in the script's files. */
export function withDraft(context: DraftingContext, target: string, step: (draft?: Draft) => Step): void {
  const { store, caller, script, finish } = context;
  if (!script || (!target.includes('/') && target !== '.')) return finish(step());
  finish({
    repeatable: true,
    async outside(signal) {
      const draft = await draftAt(store, context.configurationOf(caller.workspace), script, target);
      signal.throwIfAborted();
      return step(draft);
    },
  });
}

/** For a session's shell and the command line alike. */
export function addReadingVerbs(workflow: Command, context: DraftingContext): void {
  const { store, caller, finish } = context;

  workflow
    .command('format')
    .description("how to write a workflow, and how to pass one run's results to another")
    .action(() => finish(printed(formatGuide(context.configurationOf(caller.workspace), caller.sessionId !== null))));

  workflow
    .command('findings')
    .description("a run's findings, with their numbers and verdicts")
    .argument('<run>')
    .option('--json', 'print JSON, with each finding in full')
    .action((runId: string, { json }: { json?: boolean }) => {
      const findings = findingsFor(store, caller, runId);
      finish(json ? printedJson(findings) : printed(describeFindings(findings) || `${runId} has no findings.`));
    });
}

/** A person's rehearsal is a run that they can watch. An agent's only needs to show that the plan holds together. */
export function addRehearseVerb(workflow: Command, context: DraftingContext): void {
  workflow
    .command('rehearse')
    .description('plan every round on placeholder results, at no cost; starts nothing')
    .argument('<name>', NAME_OR_DRAFT)
    .addOption(argOption())
    .option('--round <id>', "also print all that this round's first leader would be told")
    .action((name: string, { arg: args = {}, round }: { arg?: Args; round?: string }) =>
      withDraft(context, name, (draft) => {
        const configuration = context.configurationOf(context.caller.workspace);
        const { text, reachesEnd } = rehearse(context.store, configuration, { name, args, draft }, round);
        return { ...printed(text), exitCode: reachesEnd ? 0 : 1 };
      }),
    );
}
