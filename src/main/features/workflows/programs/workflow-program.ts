import { InvalidArgumentError, Option, type Command } from 'commander';
import { MAX_REASON_CHARACTERS } from '../../../../shared/commands.ts';
import { plural } from '../../../../shared/format.ts';
import { formatProblem, type Problem } from '../../../../shared/problems.ts';
import {
  describeCheckpoint,
  describePreview,
  describeResult,
  describeRun,
  describeRuns,
} from '../../../../shared/run-text.ts';
import { table } from '../../../../shared/table.ts';
import { failed, printed, printedJson, type Program, type Step } from '../../../tools/shell/program.ts';
import { runWithArguments, wholeNumber } from '../../../tools/shell/program-arguments.ts';
import { lookAt } from '../../../core/files/fingerprint.ts';
import type { CheckServices } from '../../../sessions/run-check.ts';
import {
  contestViews,
  decide,
  explain,
  handIn,
  isSpokenTo,
  launchToFix,
  leaderIn,
  lapseOfRun,
  listRuns,
  markdownReport,
  problemsOf,
  requestUnderCaller,
  retry,
  runFor,
  runRecord,
  runView,
  wasApproved,
  workflowEntries,
  type Launch,
  type WorkflowServices,
} from '../workflows.ts';
import { addReadingVerbs, addRehearseVerb, NAME_OR_DRAFT, withDraft, type DraftingContext } from './drafting-verbs.ts';
import {
  addChoiceOptions,
  argOption,
  choicesIn,
  fixVerb,
  type Args,
  type ChoiceOptions,
  type FixOptions,
} from './options.ts';
import { addEditOptions } from './edit-options.ts';
import { describeContest } from '../../../../shared/attempts.ts';
import { addCompareVerb, addForkVerb } from './fork-verbs.ts';

type VerbContext = Omit<WorkflowServices, 'reviews'> & DraftingContext;

/** The verbs that a session's shell and the command line share. None of them approves a run or changes a limit. */
export function addWorkflowVerbs(workflow: Command, context: VerbContext): void {
  addLibraryVerbs(workflow, context);
  addReadingVerbs(workflow, context);
  addHistoryVerbs(workflow, context);
  addCompareVerb(workflow, context);
  addDecisionVerbs(workflow, context);
}

const STILL_IN_REVIEW =
  'still waits for its review, and the person has written to you. Answer them and end your turn: you will be told what ' +
  'they decide. A yes in the conversation approves nothing. Call `workflow run` again only for other arguments, which replaces this review.';

export function workflowProgram(services: WorkflowServices): Program {
  return {
    name: 'workflow',
    summary: 'Inspects workflows, asks the person to approve a run, and decides its checkpoints.',
    isGrantedTo: ({ grants }) => grants.includes('workflow'),

    begin: ({ argv, caller, cwd, files }) =>
      runWithArguments('workflow', argv, (workflow, finish) => {
        workflow.description('Inspect, request and steer workflows.');
        const context = { ...services, caller, script: { cwd, files }, finish };
        const ask = (launch: Launch): Step => ({ wait: requestUnderCaller(services, caller, launch).id });
        addWorkflowVerbs(workflow, context);
        addRehearseVerb(workflow, context);
        addForkVerb(workflow, context);
        fixVerb(workflow).action((runId: string, numbers: number[], { note = '' }: FixOptions) =>
          finish(ask(launchToFix(services.store, caller, runId, numbers, note))),
        );
        addChoiceOptions(workflow.command('run'))
          .description(
            "ask for the person's review, and wait for it; approval starts the first round and ends your turn",
          )
          .argument('<name>', NAME_OR_DRAFT)
          .addOption(argOption())
          .action((name: string, { arg: args = {}, ...chosen }: { arg?: Args } & ChoiceOptions) =>
            withDraft(context, name, (draft) => ask({ name, args, draft, choices: choicesIn(chosen) })),
          );
      }),

    finishWait(runId, caller) {
      const isApproved = wasApproved(services.store, runId);
      if (isApproved === undefined)
        return isSpokenTo(services.store, caller) ? printed(`${runId} ${STILL_IN_REVIEW}`) : undefined;
      return isApproved
        ? { ...printed(`${runId} was approved, and its first round has started.`), endsTurn: true }
        : failed(
            'workflow: the person did not approve the run, and nothing was started. Do not ask again unless they say so.',
          );
    },
  };
}

function addLibraryVerbs(workflow: Command, context: VerbContext): void {
  const { store, caller, finish } = context;
  const configuration = () => context.configurationOf(caller.workspace);

  workflow
    .command('list')
    .description('the workflows that this workspace can run')
    .option('--json', 'print JSON')
    .action(({ json }: { json?: boolean }) => {
      const entries = workflowEntries(configuration());
      if (json)
        return finish(
          printedJson(
            entries.map(({ name, outline, problems }) => ({ name, ...outline, valid: outline !== null, problems })),
          ),
        );
      const rows = entries.map(({ name, outline }) =>
        outline
          ? [
              name,
              outline.scope,
              outline.args.map((arg) => (outline.optionalArgs.includes(arg) ? `[${arg}=…]` : `${arg}=…`)).join(' '),
              outline.description.replaceAll(/\s+/g, ' '),
            ]
          : [name, 'invalid', '', `See: workflow check ${name}`],
      );
      finish({ ...printed(table(rows)), stderr: problemLines(entries.flatMap(({ problems }) => problems)) });
    });

  workflow
    .command('check')
    .description('report every problem of a workflow')
    .argument('<name>', caller.sessionId === null ? 'its name, or its folder' : NAME_OR_DRAFT)
    .option('--json', 'print JSON')
    .action((target: string, { json }: { json?: boolean }) =>
      withDraft(context, target, (draft) => {
        const { name, problems, scope } = draft ?? problemsOf(configuration(), caller, target);
        const note =
          scope === 'workspace' && context.script
            ? " That is the person's copy: to check your staged edits, give the folder's path."
            : '';
        const errors = problems.filter(({ severity }) => severity === 'error').length;
        const verdict = errors > 0 ? `${name} has ${plural(errors, 'error')}.` : `${name} is valid.`;
        const output = json
          ? printedJson({ name, valid: errors === 0, problems })
          : printed(problemLines(problems) + verdict + note);
        return { ...output, exitCode: errors > 0 ? 1 : 0 };
      }),
    );

  addChoiceOptions(workflow.command('explain'))
    .description("a workflow's rounds, leaders, limits and likely cost; starts nothing")
    .argument('<name>', context.script ? NAME_OR_DRAFT : 'its name')
    .addOption(argOption())
    .option('--briefs', "print each round's brief too", caller.sessionId === null)
    .option('--json', 'print JSON')
    .action(
      (
        name: string,
        { arg: args = {}, json, briefs, ...chosen }: { arg?: Args; json?: boolean; briefs: boolean } & ChoiceOptions,
      ) =>
        withDraft(context, name, (draft) => {
          const { preview, problems } = explain(store, configuration(), caller, {
            name,
            args,
            draft,
            choices: choicesIn(chosen),
          });
          return {
            ...(json ? printedJson(preview) : printed(describePreview(preview, briefs))),
            stderr: problemLines(problems),
          };
        }),
    );
}

function problemLines(problems: Problem[]): string {
  return problems.map((problem) => `${formatProblem(problem)}\n`).join('');
}

interface Options {
  revision: number;
  reason?: string;
}

const DESCRIPTIONS = {
  continue: "launch a checkpoint's proposed round, after any changes to its plan, made in the order given",
  stop: 'end a run at its checkpoint',
};

function addDecisionVerbs(workflow: Command, context: VerbContext): void {
  const { caller } = context;
  const finish = (summary: string) => {
    const sleep = caller.origin === 'person' ? '' : ' Your turn ends here; you will be woken with the news.';
    context.finish({ ...printed(`${summary}.${sleep}`), endsTurn: true });
  };

  for (const action of ['continue', 'stop'] as const) {
    const verb = workflow
      .command(action)
      .description(DESCRIPTIONS[action])
      .argument('<run>')
      .requiredOption('--revision <number>', "the checkpoint's revision", wholeNumber)
      .option('--reason <text>', 'why; kept with the decision', reasonText);
    const edits = action === 'continue' ? addEditOptions(verb) : [];
    verb.action((runId: string, { revision, reason = '' }: Options) =>
      finish(decide(context, caller, { runId, action, revision, reason, edits })),
    );
  }

  workflow
    .command('plan')
    .description("the open checkpoint's items, with every field, and the checks to come")
    .argument('<run>')
    .action((runId: string) => {
      const { checkpoint, status } = runView(context.store, runFor(context.store, caller, runId).id);
      context.finish(
        checkpoint
          ? printed(describeCheckpoint(checkpoint))
          : failed(`workflow: ${runId} is ${status}, and only a checkpoint has a plan to show.`),
      );
    });

  workflow
    .command('retry')
    .description('run one failed leader again, in a new slot')
    .argument('<run>')
    .argument('<leader>')
    .option('--revision <number>', "the checkpoint's revision; a manager must give it", wholeNumber)
    .option('--reason <text>', 'why; kept with the decision', reasonText)
    .action((runId: string, leaderId: string, options: Partial<Options>) =>
      finish(retry(context, caller, { ...options, runId, leaderId })),
    );
}

function reasonText(text: string): string {
  if (text.length > MAX_REASON_CHARACTERS) {
    throw new InvalidArgumentError(`Keep it to ${MAX_REASON_CHARACTERS} characters.`);
  }
  return text.trim();
}

const RUNS_A_PAGE = 50;

function addHistoryVerbs(workflow: Command, context: VerbContext): void {
  const { store, caller, finish } = context;
  const reader = caller.sessionId === null ? 'person' : 'agent';
  // Checks are judged by the last look at the folder. The command line has just looked.
  const afterLook = (step: () => Step) =>
    finish(
      caller.sessionId === null
        ? step()
        : { outside: () => lookAt(store, caller.workspace).then(step), repeatable: true },
    );

  workflow
    .command('runs')
    .description("this workspace's runs, newest first")
    .option('--limit <count>', 'how many', wholeNumber, RUNS_A_PAGE)
    .option('--offset <count>', 'how many to pass over', wholeNumber, 0)
    .option('--json', 'print JSON')
    .action(({ limit, offset, json }: { limit: number; offset: number; json?: boolean }) => {
      const found = listRuns(store, caller.workspace, limit + 1, offset);
      const runs = found.slice(0, limit);
      const stderr = found.length > limit ? `Older runs: --offset ${offset + limit}\n` : '';
      if (json) return afterLook(() => ({ ...printedJson(runs.map(({ id }) => runRecord(store, id))), stderr }));
      const none = found.length + offset > 0 ? 'No runs in that range.' : 'No runs yet.';
      afterLook(() => ({ ...printed(describeRuns(runs, (id) => lapseOfRun(store, id)) || none), stderr }));
    });

  workflow
    .command('attempts')
    .description("a run's attempts side by side, with their models, checks and costs")
    .argument('<run>')
    .option('--json', 'print JSON')
    .action((runId: string, { json }: { json?: boolean }) =>
      afterLook(() => {
        const contests = contestViews(store, runFor(store, caller, runId));
        if (json) return printedJson(contests);
        return printed(
          contests.map((contest) => describeContest(runId, contest, reader)).join('\n\n') ||
            `${runId} has made no attempts.`,
        );
      }),
    );

  workflow
    .command('show')
    .description("a run's rounds, leaders, checkpoint, decisions and synthesis")
    .argument('<run>')
    .option('--leader <id>', "only that leader's complete result")
    .option('--json', 'print JSON, with every result')
    .addOption(new Option('--markdown', 'print the report, with every result').conflicts(['json', 'leader']))
    .action((runId: string, options: { leader?: string; json?: boolean; markdown?: boolean }) => {
      runFor(store, caller, runId);
      if (options.leader !== undefined) {
        const leader = leaderIn(store, options.leader, runId);
        return finish(options.json ? printedJson(leader) : printed(describeResult(leader)));
      }
      afterLook(() => {
        if (options.json) return printedJson(runRecord(store, runId));
        if (options.markdown) return printed(markdownReport(runRecord(store, runId)).trimEnd());
        const attempts = contestViews(store, runFor(store, caller, runId)).map((one) =>
          describeContest(runId, one, reader),
        );
        return printed([describeRun(runView(store, runId)), ...attempts].join('\n\n'));
      });
    });
}

/** How a leader hands in its work. */
export function resultProgram(services: CheckServices): Program {
  const answer = (complaint: string | undefined): Step =>
    complaint
      ? failed(`result: not accepted. Correct this and hand it in again on standard input.\n${complaint}`)
      : { ...printed('Result accepted.'), endsTurn: true };
  return {
    name: 'result',
    summary: 'Hands in your result from standard input, where your brief asks for that.',
    isGrantedTo: ({ runId }) => runId !== null,
    readsInput: (argv) => argv.length === 0,
    begin: ({ argv, stdin, caller }) =>
      runWithArguments('result', argv, (command, finish) => {
        command
          .description("Hand in your result on standard input, as in: result <<'EOF'. A valid one ends your work.")
          .action(() => {
            const received = handIn(services, caller, stdin);
            if (typeof received !== 'function') return finish(answer(received));
            finish({ outside: (signal) => received(signal).then(answer), repeatable: true });
          });
      }),
  };
}
