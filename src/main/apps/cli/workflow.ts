import { Command } from 'commander';
import { Refusal } from '../../../shared/errors.ts';
import { formatDuration, formatSpend, plural, shellWord } from '../../../shared/format.ts';
import { imageIdsIn } from '../../../shared/images.ts';
import { isRequest } from '../../../shared/needs.ts';
import { formatProblem } from '../../../shared/problems.ts';
import {
  describeBriefs,
  describeCheckpoint,
  describeDecision,
  describeLimits,
  describePreview,
  describeSharedLimits,
  labelOf,
  roundLabel,
  workflowLine,
} from '../../../shared/run-text.ts';
import {
  asShown,
  formatRunSpend,
  hasEnded,
  isUnfinished,
  type Checkpoint,
  type LeaderSummary,
  type Review,
  type RunView,
} from '../../../shared/runs.ts';
import type { RoundChoices } from '../../../shared/workflows.ts';
import {
  addChoiceOptions,
  argOption,
  choicesIn,
  type Args,
  type ChoiceOptions,
} from '../../features/workflows/programs/options.ts';
import { imageOption, withImages } from './images.ts';
import { INTERRUPTED_EXIT_CODE, printConfigurationNotices, type Door, type Invocation } from './invocation.ts';
import { askAmounts, askCap, askForRoom, isPaidFor, offerBudget, offerCap, offerRoom } from './limits.ts';
import { offerConsent, shellNotice, untilSettled } from './needs.ts';
import { addReproductionsVerb } from './reproductions.ts';
import { hasTerminal, isInChat, printOutcome, printProgress, printResult, whyNoTerminal } from './terminal.ts';
import { addReuseVerbs, fixHint, saveHint } from './workflow-reuse.ts';
import { addHoldAfter, askToDecide, confirmReview, DECIDED_ELSEWHERE, whileUndecided } from './steering.ts';
import type { Hold } from '../../../shared/steering.ts';
import { addPickVerb, choiceHint, choicesAfter, describeAttempts } from './attempts.ts';
import { addForkCommand } from './fork.ts';

const UNATTENDED = { asks: 'nothing', hold: false } as const;
const DECISION_VERBS = new Set(['continue', 'retry', 'keep', 'pick', 'recheck', 'stop']);

/** The shell's `workflow` program, and the verbs that only a person at the command line has. */
export async function workflowCommand(invocation: Invocation, argv: string[]): Promise<number> {
  const { engine, workspace } = invocation;
  let exitCode = 0;

  const workflow = new Command('quarterdeck workflow')
    .description('Inspect, rehearse, run and steer workflows.')
    .exitOverride();
  engine.verbs.workflow(workflow, workspace, (outcome) => (exitCode = printOutcome(outcome)));

  // No other process may be there to drive what a decision launched, or the synthesis that follows a stop.
  workflow.hook('postAction', async (_, verb) => {
    const [runId] = verb.args;
    if (runId === undefined || !DECISION_VERBS.has(verb.name())) return;
    const followed = await followRun(invocation, runId, UNATTENDED);
    // Stopping a run that went wrong is no failure. Ending without its synthesis is.
    if (verb.name() !== 'stop' || engine.read('runs.status', { runId }).awaitsManager) exitCode = followed;
  });

  const checkLaunch = (name: string, args: Args) => {
    printConfigurationNotices(invocation);
    const { problems, refusal } = engine.read('workflows.check', { workspace, name, args });
    for (const problem of problems) printProgress(formatProblem(problem));
    if (refusal !== null) throw new Refusal(refusal);
    return { workspace, name, args };
  };

  workflow
    .command('rehearse')
    .description('run against the offline stand-in: no model, no cost, no changes')
    .argument('<name>')
    .addOption(argOption())
    .action(async (name: string, { arg = {} }: { arg?: Args }) => {
      const { runId } = await engine.invoke('runs.rehearse', checkLaunch(name, arg));
      printProgress(`Rehearsing ${name}. No model is called, and every result is a placeholder.`);
      exitCode = await followRun(invocation, runId, UNATTENDED);
    });

  addChoiceOptions(workflow.command('run'))
    .description('review a run at this terminal, then drive it to its end')
    .argument('<name>')
    .addOption(argOption())
    .addOption(imageOption('--image <[key=]file>', 'attach an image to that argument, or to the first'))
    .option('--hold', "decide each checkpoint yourself, in Admiral's place")
    .option('--session <id>', 'run it in this conversation, on top of what that has staged')
    .action(
      async (
        name: string,
        {
          arg: typed = {},
          image,
          hold = false,
          session,
          ...chosen
        }: { arg?: Args; image?: string[]; hold?: Hold; session?: string } & ChoiceOptions,
      ) => {
        const arg = await withImages(invocation, typed, image);
        const launch = checkLaunch(name, arg);
        const sessionId =
          session === undefined ? undefined : engine.read('sessions.find', { workspace, reference: session });
        if (!hasTerminal()) {
          throw new Refusal(
            `Nothing was started: a run needs a person's review, and ${whyNoTerminal()}. ` +
              `Start it in the window, or at a terminal: ${workflowLine('run', name, arg)}${sessionId ? ` --session ${sessionId}` : ''}\n` +
              `To see the review alone: ${workflowLine('explain', name, arg)}\nTo try it with no model: ${workflowLine('rehearse', name, arg)}`,
          );
        }
        const { runId } = await engine.invoke('runs.request', { ...launch, sessionId, choices: choicesIn(chosen) });
        exitCode = await followRun(invocation, runId, { asks: hold ? 'limits' : 'decisions', hold });
      },
    );

  addForkCommand(workflow, invocation, async (runId, { hold = false }: { hold?: Hold }) => {
    exitCode = await followRun(invocation, runId, { asks: hold ? 'limits' : 'decisions', hold });
  }).option('--hold', "decide each checkpoint yourself, in Admiral's place");

  workflow
    .command('resume')
    .description('take a run up at this terminal: its pause, review, checkpoint, limit or synthesis')
    .argument('<run>')
    .option('--hold', 'if it is still to be reviewed, decide each checkpoint yourself')
    .action(async (runId: string, { hold = false }: { hold?: Hold }) => {
      const { managerId } = engine.read('runs.status', { runId });
      engine.driver.adopt(managerId);
      if (engine.read('runs.view', { runId }).lacksSynthesis) await engine.invoke('runs.synthesize', { runId });
      await engine.invoke('sessions.resume', { sessionId: managerId });
      exitCode = await followRun(invocation, runId, hasTerminal() ? { asks: 'limits', hold } : UNATTENDED);
    });

  workflow
    .command('keep')
    .description("merge a failed leader's changes into the run after all")
    .argument('<run>')
    .argument('<leader>')
    .option('--overwrite', 'where they conflict, take its version of the whole file')
    .action(async (runId: string, leaderId: string, { overwrite = false }: { overwrite?: boolean }) => {
      if (engine.read('leaders.view', { leaderId }).runId !== runId)
        throw new Refusal(`${leaderId} is not a leader of ${runId}. To list those: quarterdeck workflow show ${runId}`);
      printResult(`${await engine.invoke('leaders.keepChanges', { leaderId, overwrite })}.`);
    });

  workflow
    .command('recheck')
    .description("run an ended run's checks again, on its files as they are now")
    .argument('<run>')
    .action((runId: string) => {
      // First, or an open window may take the work, and run the checks with its own environment.
      engine.driver.adopt(engine.read('runs.status', { runId }).managerId);
      return engine.invoke('runs.recheck', { runId });
    });

  addReproductionsVerb(workflow, invocation, (code) => (exitCode = code));

  workflow
    .command('cancel')
    .description('end a run now, with every leader in it')
    .argument('<run>')
    .action(async (runId: string) => {
      await engine.invoke('runs.cancel', { runId });
      printResult(`cancelled ${runId}`);
    });

  addPickVerb(workflow, engine);
  addReuseVerbs(workflow, invocation, async (runId, hold) => {
    exitCode = await followRun(invocation, runId, { asks: hold ? 'limits' : 'decisions', hold });
  });

  addHoldAfter(workflow);
  await engine.invoke('checks.look', { workspace });
  await workflow.parseAsync(argv, { from: 'user' });
  return exitCode;
}

export interface Attendance {
  /** Which questions the person at the terminal is asked: none, the review and checkpoints, or limits too. */
  asks: 'nothing' | 'decisions' | 'limits';
  hold: Hold;
}

/** Drives a run, with live progress, until it ends or waits for something that is not asked here. Returns the exit code. */
export async function followRun(invocation: Invocation, runId: string, attendance: Attendance): Promise<number> {
  const { engine, signal } = invocation;
  const view = () => engine.read('runs.view', { runId });
  const { managerId } = engine.read('runs.status', { runId });
  const progress = new RunProgress(engine, runId);
  engine.driver.adopt(managerId);
  try {
    do {
      await untilSettled(invocation, managerId);
      if (signal.aborted) engine.driver.pause(managerId);
      progress.flush();
    } while (!signal.aborted && (await askWhatWaits(invocation, view(), attendance)));
  } finally {
    progress.close();
  }
  await engine.invoke('checks.look', { workspace: view().workspace });
  const exitCode = reportRun(invocation, view());
  return signal.aborted ? INTERRUPTED_EXIT_CODE : exitCode;
}

async function askWhatWaits(invocation: Invocation, run: RunView, { asks, hold }: Attendance): Promise<boolean> {
  if (run.checkpoint && asks !== 'nothing')
    for (const text of describeAttempts(invocation.engine, run.id))
      printProgress(`${text}\nAt this prompt, type: pick LEADER`);
  if (run.checkpoint) printProgress(describeCheckpoint(run.checkpoint));
  if (asks === 'nothing' && run.status === 'awaiting_review')
    printProgress(describeReview(await invocation.engine.invoke('runs.review', { runId: run.id })));
  if (asks === 'nothing' || run.status === 'paused') return false;
  if (run.status === 'awaiting_review') return askReview(invocation, run, hold);
  if (run.resumable || run.synthesisUnpaid) return asks === 'limits' && askBudget(invocation, run);
  if (
    asks === 'limits' &&
    !run.checkpoint &&
    invocation.engine.read('sessions.status', { sessionId: run.managerId }).state === 'paused'
  ) {
    return askSessionBudget(invocation, run.managerId);
  }
  if (!run.checkpoint || (run.checkpoint.obstacle && asks !== 'limits')) return false;
  return askCheckpoint(invocation, run, run.checkpoint);
}

/** Prints the synthesis and how the run stands. Returns 0 only if nothing in it went wrong. */
function reportRun({ engine, shownId }: Invocation, run: RunView): number {
  const { failure, runId: latest } = engine.read('sessions.status', { sessionId: run.managerId });
  if (run.synthesis !== null && run.managerId !== shownId) printResult(run.synthesis.trimEnd());
  const lines = [
    `${labelOf(run)} ${run.id}: ${run.status} · ${plural(run.leaderCount, 'leader')} · ${formatRunSpend(run)}`,
    describeSharedLimits(run),
    run.reason,
    run.checks && hasEnded(run.status) && !run.reason?.includes(run.checks.summary) && run.checks.summary,
    ...describeAttempts(engine, run.id),
    run.changedFiles.length > 0 && `Staged, not applied: ${run.changedFiles.join(', ')}`,
    failure !== null && `Admiral could not go on: ${failure}`,
    run.rail.some(({ judgements }) => judgements.some(({ reproduction }) => reproduction)) &&
      `To read the reproductions, or run them again: quarterdeck workflow reproductions ${run.id}`,
    ...nextSteps(run, failure !== null, isInChat() && run.managerId === shownId),
    run.lacksSynthesis && `To have its synthesis written: quarterdeck workflow resume ${run.id}`,
    fixHint(engine, run),
    saveHint(engine, run.id),
    latest !== null &&
      latest !== run.id &&
      engine.read('runs.status', { runId: latest }).status === 'awaiting_review' &&
      `Admiral asks for another run. To review it: quarterdeck workflow resume ${latest}`,
  ];
  printProgress(lines.filter(Boolean).join('\n'));

  const wentWrong =
    (run.status !== 'completed' && run.rail.some(({ status }) => status === 'failed' || status === 'cancelled')) ||
    run.checkpoint?.obstacle;
  return wentWrong || failure !== null || ['failed', 'cancelled', 'paused', 'running_round'].includes(run.status)
    ? 1
    : 0;
}

function nextSteps(
  {
    id,
    managerId,
    status,
    reason,
    revision,
    resumable,
    checkpoint,
    leaders,
    changedFiles,
    canRecheck,
    checks,
  }: RunView,
  managerFailed: boolean,
  isChatShown: boolean,
): string[] {
  const canGoOn = resumable || managerFailed || (!hasEnded(status) && checkpoint?.obstacle?.kind !== 'unplannable');
  const retryable = leaders.find((leader) => leader.canRetry);
  const conflicting = leaders.filter(({ conflicts, replaced }) => conflicts.length > 0 && !replaced);
  return [
    ...(canGoOn
      ? [
          `${status === 'awaiting_review' ? 'To review it, at a terminal' : 'To go on'}: quarterdeck workflow resume ${id}`,
        ]
      : []),
    ...(status === 'paused' && reason ? ['To go on with another model: quarterdeck resume --switch-to MODEL'] : []),
    ...(retryable ? [`To retry a leader: quarterdeck workflow retry ${id} ${retryable.id}`] : []),
    ...conflicting.map(
      (leader) => `To keep its version of what conflicts: quarterdeck workflow keep ${id} ${leader.id} --overwrite`,
    ),
    ...(canRecheck && checks?.outcome !== 'passed'
      ? [`To run the checks again: quarterdeck ${status === 'completed' ? 'changes check' : 'workflow recheck'} ${id}`]
      : []),
    ...(checkpoint?.plan.items[0]
      ? [
          `To go on with a changed plan (--help has more): quarterdeck workflow continue ${id} --revision ${revision} --drop ${shellWord(checkpoint.plan.items[0].key)}`,
        ]
      : []),
    ...(checkpoint ? [`To stop: quarterdeck workflow stop ${id} --revision ${revision}`] : []),
    ...(hasEnded(status) && changedFiles.length > 0 && !isChatShown
      ? [
          `To read the changes: quarterdeck changes diff ${id}`,
          `To apply them: quarterdeck changes apply ${id}`,
          `To commit them on a branch: quarterdeck changes commit ${id}`,
          `To go on from them: quarterdeck chat ${managerId}`,
        ]
      : []),
  ];
}

const REFRESH_MS = 200;

interface Line {
  key: string;
  at: number;
  text: string;
}

/** Prints each thing that happens in a run from now on, once, as a line. */
class RunProgress {
  readonly #engine: Door;
  readonly #runId: string;
  readonly #printed: Set<string>;
  readonly #timer = setInterval(() => this.#isAsking || this.flush(), REFRESH_MS);
  readonly #stopListening: () => void;
  #isAsking = false;

  constructor(engine: Door, runId: string) {
    this.#engine = engine;
    this.#runId = runId;
    const run = engine.read('runs.view', { runId });
    this.#printed = new Set(linesOf(run).map(({ key }) => key));
    // What led to a question comes before it, and nothing is written over the answer being typed.
    this.#stopListening = engine.onChange(() => {
      const isAsking =
        hasTerminal() && engine.read('needs.list', {}).some((need) => isRequest(need) && need.rootId === run.managerId);
      // The manager's words may be on screen too, and belong after what it speaks of.
      const isManaging = engine.read('sessions.status', { sessionId: run.managerId }).state === 'working';
      if ((isAsking || isManaging) && !this.#isAsking) this.flush();
      this.#isAsking = isAsking;
    });
  }

  flush(): void {
    for (const { key, text } of linesOf(this.#engine.read('runs.view', { runId: this.#runId }))) {
      if (!this.#printed.has(key)) printProgress(text);
      this.#printed.add(key);
    }
  }

  close(): void {
    clearInterval(this.#timer);
    this.#stopListening();
  }
}

function linesOf(run: RunView): Line[] {
  const { decisions, leaders, rail } = run;
  const decided = decisions.map((decision, index) => {
    const { at, by, revision } = decision;
    const who = by === 'manager' ? `Checkpoint ${revision}, Admiral: ` : '';
    return { key: `decision ${index}`, at, text: who + describeDecision(decision) };
  });
  const judged = rail.flatMap(({ position, id, pass, status, note, judgements }) => {
    const at = Math.max(
      0,
      ...leaders.filter((leader) => leader.position <= position).map(({ endedAt }) => endedAt ?? 0),
    );
    const label = roundLabel({ roundId: id, pass });
    const texts =
      status === 'skipped'
        ? [`Skipped ${label}: ${note}`]
        : judgements.map(({ outcome, title }) => `  ${outcome}: ${title}`);
    return texts.map((text) => ({ key: `${label} ${text}`, at, text }));
  });
  return [...decided, ...leaders.flatMap((leader) => leaderLines(leader, run)), ...judged].sort(
    (first, second) => first.at - second.at,
  );
}

function leaderLines(leader: LeaderSummary, run: RunView): Line[] {
  const { id, title, status, startedAt, endedAt, steps, usage } = leader;
  const started = startedAt === null ? [] : [{ key: id, at: startedAt, text: `  started    ${title}` }];
  if (isUnfinished(leader)) return started;
  const totals = startedAt !== null &&
    endedAt !== null && [plural(steps, 'step'), formatDuration(endedAt - startedAt), formatSpend(usage)];
  const outcome = leader.error ?? (leader.type === 'free' ? null : leader.gist);
  const text = `  ${asShown(leader, run.status).status.padEnd(9)}  ${title}${outcome === null ? '' : `: ${outcome}`}${totals ? ` (${totals.join(' · ')})` : ''}`;
  return [...started, { key: `${id} ${status} ${endedAt}`, at: endedAt ?? Date.now(), text }];
}

// Each question below returns whether the run has moved on. False leaves it as it is.

/** Briefs would bury the decision, so they are shown on request. Those of a draft, or given for a fork, are new and always shown. */
function describeReview(review: Review): string {
  const { outline, fork } = review;
  if (outline.scope === 'draft') return describePreview(review);
  const given = Object.keys(fork?.briefs ?? {});
  return [given.length > 0 && describeBriefs(outline, given), describePreview(review, false)]
    .filter(Boolean)
    .join('\n\n');
}

async function askReview(invocation: Invocation, run: RunView, hold: Hold, choices?: RoundChoices): Promise<boolean> {
  const { engine } = invocation;
  const runId = run.id;
  const review = await engine.invoke('runs.review', { runId, choices });
  const { used } = review.allowance;
  printProgress(
    `${describeReview(review)}\n${await shellNotice(invocation, { willOffer: true })}\n${choiceHint(review)}`,
  );
  if (imageIdsIn(Object.values(review.args).join()).length > 0) {
    const warning = engine.read('images.warning', { workspace: run.workspace, models: review.models });
    if (warning) printProgress(warning);
  }
  const offer = saveHint(engine, runId);
  if (offer) printProgress(offer);
  const { firstRound, firstRoundLeaders, outline } = review;
  const needed = used.leaders + firstRoundLeaders;
  const start = firstRoundLeaders > 0 ? plural(firstRoundLeaders, 'leader') : `the round ${firstRound}`;
  const choice = { question: `Approve, and start ${start}?`, hold, outline };
  for (let { limits } = review.allowance, isTooLow = false; ; isTooLow = true) {
    const answer = await whileUndecided(invocation, run, async (signal) => {
      const fitting =
        needed > limits.maxTotalLeaders
          ? await askCap(limits, needed, signal)
          : isTooLow
            ? limits
            : await offerRoom(review, signal);
      const raised = fitting && isTooLow ? await askForRoom(invocation, run, fitting, signal) : fitting;
      const typed = raised && (await confirmReview(invocation, run, choice, signal));
      if (typed !== true) return typed;
      await offerConsent(invocation, run.workspace, signal);
      return signal.aborted ? undefined : raised;
    });
    if (answer === DECIDED_ELSEWHERE) return true;
    const changed = typeof answer === 'string' && (await choicesAfter(engine, runId, choices, answer));
    if (changed) return askReview(invocation, run, choice.hold, changed);
    if (!answer || typeof answer === 'string')
      return engine.invoke(invocation.signal.aborted ? 'runs.cancel' : 'runs.decline', { runId }).then(() => true);
    if (await isPaidFor(engine.invoke('runs.approve', { runId, choices, limits: answer, hold: choice.hold })))
      return true;
    limits = answer;
  }
}

async function askCheckpoint(invocation: Invocation, run: RunView, checkpoint: Checkpoint): Promise<boolean> {
  const { obstacle } = checkpoint;
  const { engine } = invocation;
  const runId = run.id;
  if (obstacle?.kind === 'unplannable') return false;
  if (obstacle) {
    const limits = await whileUndecided(invocation, run, (signal) =>
      askCap(run.allowance.limits, obstacle.needed, signal).then(
        async (raised) => raised && (await offerBudget(run, raised, signal)),
      ),
    );
    if (limits && limits !== DECIDED_ELSEWHERE) await engine.invoke('runs.setLimits', { runId, limits });
    return limits !== undefined;
  }
  return askToDecide(invocation, run, checkpoint);
}

/** For a run whose leaders, or whose synthesis alone, ran out of budget. */
async function askBudget(invocation: Invocation, run: RunView): Promise<boolean> {
  const command = run.resumable ? 'runs.resume' : 'runs.setLimits';
  const cause = run.resumable ? run.reason : 'The cost limit has too little left for the synthesis.';
  printProgress(`${cause}\nUsed: ${formatRunSpend(run)}`);
  if (run.enough)
    printProgress(`To finish, it should need no more than: ${describeLimits(run.enough, run.allowance.priced)}`);
  for (;;) {
    const limits = await whileUndecided(invocation, run, (signal) =>
      askForRoom(invocation, run, run.allowance.limits, signal).then(
        async (raised) => raised && (await offerCap(run, raised, signal)),
      ),
    );
    if (!limits || limits === DECIDED_ELSEWHERE) return limits !== undefined;
    if (await isPaidFor(invocation.engine.invoke(command, { runId: run.id, limits }))) return true;
  }
}

export async function askSessionBudget({ engine, signal }: Invocation, sessionId: string): Promise<boolean> {
  const current = await engine.invoke('sessions.budget', { sessionId });
  printProgress(`The session has paused at its own budget. It has used ${formatSpend(current.spend)}.`);
  for (let budget; (budget = await askAmounts(current.budget, signal));)
    if (await isPaidFor(engine.invoke('sessions.raiseBudget', { sessionId, budget }))) return true;
  return false;
}
