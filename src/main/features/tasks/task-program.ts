import { posix, resolve } from 'node:path';
import { Option, type Command } from 'commander';
import { Refusal } from '../../../shared/errors.ts';
import { taskDriverSchema, type TaskDriver } from '../../../shared/tasks.ts';
import { decodeText } from '../../platform/config/text-file.ts';
import { breakDeadlock } from '../chat/mail/mail-wait.ts';
import { runWithArguments } from '../../tools/shell/program-arguments.ts';
import { printed, printedJson, type Program, type ProgramCall, type Step } from '../../tools/shell/program.ts';
import { WORKSPACE_MOUNT } from '../../core/files/view.ts';
import {
  agentsOf,
  cancelOwnTask,
  endOfWait,
  lookAtTasks,
  manualOutcome,
  parseTask,
  pendingTasks,
  readWait,
  rolesOutcome,
  spawnedOutcome,
  spawnOutput,
  startTask,
  taskLine,
  tasksIn,
  tasksToWaitFor,
  taskText,
  unreadVariables,
  verifyStaged,
  verifyWorktree,
  viewTask,
  waitStep,
  type Asker,
  type Started,
  type TaskServices,
  type VerifyOptions,
} from './tasks.ts';

/** One call of a verb, with what differs between the shell and the command line. */
export interface TaskContext extends Asker {
  services: TaskServices;
  /** `-` is the standard input. */
  readText(path: string): Promise<string>;
  /** Resolves a path on this machine. Only a person may name one. */
  realPath(path: string): string;
  /** The command line sets these: the kit to use unless one is named, and where an outside agent's bundle goes. */
  kitRoot?: string | undefined;
  bundleRoot?: string;
  finish(step: Step): void;
}

const SUMMARY =
  'Delegates work that must be verified. task drive FILE (or - for stdin) runs an agent of a role on a task.toml, on your ' +
  'budget, held to a list of files, and waits. Its edits join yours only if its checks pass: exit 0, or 2 if not. It sees the ' +
  'edits of your earlier calls. task --help shows a task.toml. For plain questions, chat is cheaper.';

const EXAMPLE = `
A task.toml:

  [task]
  role = "edit-local"    # "roles" lists them

  [scope]
  files-whitelist = ["src/parser/**", "test/parser.test.js"]

  [verification]
  commands = ["npm test"]

  [body]
  text = "All that the agent needs to know: it sees nothing else."

Exit codes: 0 done, 1 error, 2 verification failed or wrong usage, 64 left to an outside agent.`;

/** The one table of verbs, for a session's shell and the command line. */
export function addTaskVerbs(program: Command, context: TaskContext): void {
  program
    .description('Gives one agent a role, a scope and checks, and verifies its work.')
    .addHelpText('after', EXAMPLE);
  for (const add of [addStartVerbs, addVerifyVerb, addRecordVerbs]) add(program, context);
}

/** The program is offered as `task` and as `kei-spawn`. */
export function taskPrograms(services: TaskServices): Program[] {
  return Object.entries({ task: SUMMARY, 'kei-spawn': 'Another name for task.' }).map(([name, summary]) => ({
    name,
    summary,
    isUnlisted: name !== 'task',
    readsInput: (argv) => argv.includes('-'),
    // It starts agents, as chat does, and they read the workspace.
    isGrantedTo: ({ grants }) => grants.includes('chat') && grants.includes('read_workspace'),
    begin: (call) =>
      runWithArguments(name, call.argv, (program, finish) =>
        addTaskVerbs(program, { ...call, ...filesOf(call), services, finish }),
      ),
    finishWait(token, caller) {
      const { store } = services;
      const wait = readWait(token);
      for (const { agent } of agentsOf(store, wait.ids)) services.engage(agent);
      return endOfWait(store, wait) ?? breakDeadlock(store, name, caller, wait.ids);
    },
  }));
}

function filesOf({ caller, cwd, stdin, files }: ProgramCall): Pick<TaskContext, 'readText' | 'realPath'> {
  return {
    readText: async (path) => (path === '-' ? stdin : decodeText(await files.read(posix.resolve(cwd, path)), path)),
    realPath(path) {
      if (caller.origin === 'person') return resolve(caller.workspace, path);
      throw new Refusal(`Only the person can name a folder on their machine, such as ${path}.`);
    },
  };
}

interface Options {
  pipeline?: boolean;
  kitRoot?: string;
  driver?: TaskDriver;
  model?: string;
  detach?: boolean;
}

type Answer = (started: Started, warnings: string[], options: Options) => Step;

const KIT_OPTION = ['--kit-root <dir>', 'a folder with _roles/ and _capabilities/ of your own'] as const;

function kitRootOf(context: TaskContext, { kitRoot }: Options): string | undefined {
  return kitRoot === undefined ? context.kitRoot : context.realPath(kitRoot);
}

function addStartVerbs(program: Command, context: TaskContext): void {
  const verb = (name: string, description: string, answer: Answer) =>
    program
      .command(name)
      .description(description)
      .argument('<task>', 'a task.toml, or - for the standard input')
      .option('--pipeline', "hand the work on to the role's reviewer, whose PASS it then needs")
      .option(...KIT_OPTION)
      .action((path: string, options: Options) =>
        context.finish({ outside: (signal) => start(context, path, options, answer, signal) }),
      );

  verb('spawn', 'record a task, and print its bundle for an outside agent', spawnedOutcome);
  const drive = verb('drive', "run a task's agent, and verify its work", (...given) => answerDrive(context, ...given))
    .addOption(
      new Option('--driver <name>', 'manual prints the bundle and exits 64')
        .choices(taskDriverSchema.options)
        .default('session'),
    )
    .option('--model <id>', "the agent's model");
  // The command line has no --detach, because no process would be left to drive the task.
  if (context.caller.sessionId !== null) drive.option('--detach', 'return at once; "task wait" gives the result');
}

async function start(context: TaskContext, path: string, options: Options, answer: Answer, signal: AbortSignal) {
  const { task, warnings } = parseTask(await context.readText(path), path === '-' ? 'task.toml' : path);
  signal.throwIfAborted();
  const { driver = 'manual', pipeline = false, model } = options;
  const kitRoot = kitRootOf(context, options);
  const bundleRoot = context.bundleRoot && (kitRoot ?? context.bundleRoot);
  const isKitFound = options.kitRoot === undefined;
  const started = startTask(context.services, context, {
    task,
    driver,
    pipeline,
    model,
    kitRoot,
    isKitFound,
    bundleRoot,
  });
  if ('approval' in started) return started;
  const { sessionId, workspace } = context.caller;
  const unread = sessionId === null ? unreadVariables(context.services.configurationOf(workspace).environment) : [];
  return answer(started, [...warnings, ...unread], options);
}

function answerDrive({ caller }: TaskContext, started: Started, warnings: string[], { driver, detach }: Options): Step {
  if (!started.isDriven)
    return manualOutcome(started, warnings, driver === 'manual' ? 'The driver is manual.' : 'No model is set up.');
  const { id } = started.record;
  const output = {
    // The bundle is for an outside agent, and a model would pay for its whole prompt.
    ...(caller.origin === 'agent' ? { agent_id: id } : spawnOutput(started.record, started.steps)),
    next_step: `None: Quarterdeck runs the agent and verifies its work. "task ${detach ? 'wait' : 'show'} ${id}" tells how it went.`,
  };
  const opening = { stdout: `${JSON.stringify(output, null, 2)}\n`, stderr: spawnedOutcome(started, warnings).stderr };
  return detach ? { ...opening, exitCode: 0 } : waitStep({ ids: [id], start: opening });
}

const MAX_LISTED = 200;

function addRecordVerbs(program: Command, context: TaskContext): void {
  const { caller, services } = context;
  const { store } = services;
  const print = (value: unknown, text: string, { json }: { json?: boolean }) =>
    json ? printedJson(value) : printed(text);
  const afterLook = (step: () => Step) =>
    context.finish({ outside: () => lookAtTasks(store, caller.workspace).then(step), repeatable: true });

  program
    .command('list-pending')
    .description('the tasks that are running, newest first')
    .option('--json', 'print JSON')
    .action((options: { json?: boolean }) => {
      const { tasks, text } = pendingTasks(store, caller.workspace);
      context.finish(print(tasks, text, options));
    });

  program
    .command('list')
    .description(`the latest ${MAX_LISTED} tasks: id, stage, role and body`)
    .option('--json', 'print JSON')
    .action((options: { json?: boolean }) =>
      afterLook(() => {
        const tasks = tasksIn(store, caller.workspace, { limit: MAX_LISTED });
        return print(tasks, tasks.map(taskLine).join('\n') || '(no tasks)', options);
      }),
    );

  program
    .command('show')
    .description("a task's stage, cost, checks and report")
    .argument('<id>')
    .option('--json', 'print JSON')
    .action((id: string, options: { json?: boolean }) =>
      afterLook(() => {
        const task = viewTask(store, caller.workspace, id);
        return print(task, taskText(task), options);
      }),
    );

  program
    .command('wait')
    .description('wait until driven tasks have ended, and show them; exits as drive does')
    .argument('<id...>')
    .action((given: string[]) => {
      const ids = tasksToWaitFor(store, caller, given);
      afterLook(() => waitStep({ ids }));
    });

  program
    .command('cancel')
    .description('stop a task; changes that have not passed do not count')
    .argument('<id>')
    .action((id: string) => context.finish(printed(`cancelled ${cancelOwnTask(store, caller, id)}`)));

  program
    .command('roles')
    .description('the roles that a task can name')
    .option(...KIT_OPTION)
    .option('--json', 'print JSON')
    .action(({ json = false, ...options }: { kitRoot?: string; json?: boolean }) =>
      context.finish(rolesOutcome(services.configurationOf(caller.workspace), kitRootOf(context, options), json)),
    );
}

function addVerifyVerb(program: Command, context: TaskContext): void {
  const { sessionId } = context.caller;
  program
    .command('verify')
    .description("run every check on an outside agent's work, and close the task; exits 2 if one fails")
    .argument('<id>')
    .argument(
      '<worktree>',
      `the folder that it worked in${sessionId ? `; ${WORKSPACE_MOUNT} is your staged work` : ''}`,
    )
    .option('--report <file>', "the agent's report")
    .option('--base <ref>', 'the commit that the work started from')
    .option('--again', 'verify a task that has ended')
    .option(KIT_OPTION[0], "ignored: the task's record holds the role")
    .action((id: string, worktree: string, options: VerifyOptions) => {
      const { report, again } = options;
      const readReport = async () => (report === undefined ? null : context.readText(report));
      const outside = (signal: AbortSignal) =>
        sessionId !== null && ['.', WORKSPACE_MOUNT].includes(worktree.replace(/\/$/, ''))
          ? verifyStaged(context.services, context, { id, again, readReport }, signal)
          : verifyWorktree(context.services, id, context.realPath(worktree), realOptions(context, options), signal);
      context.finish({ outside: async (signal) => outside(signal) });
    });
}

function realOptions(context: TaskContext, options: VerifyOptions): VerifyOptions {
  const { AGENT_REPORT_PATH } = context.services.configurationOf(context.caller.workspace).environment;
  const report = options.report ?? AGENT_REPORT_PATH;
  return { ...options, report: report ? context.realPath(report) : undefined };
}
