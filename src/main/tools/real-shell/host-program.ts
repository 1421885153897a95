import { availableParallelism } from 'node:os';
import { pathToFileURL } from 'node:url';
import { Refusal } from '../../../shared/errors.ts';
import { formatDuration, formatNumber } from '../../../shared/format.ts';
import { literalPattern } from '../../../shared/literal-pattern.ts';
import { hasConsent } from '../../core/approvals/consent.ts';
import type { CommandSettings, Settings } from '../../platform/config/settings.ts';
import { findOnPath } from '../shell/find-on-path.ts';
import { runWithArguments, wholeNumber } from '../shell/program-arguments.ts';
import {
  failed,
  HOST,
  NOT_FOUND_EXIT_CODE,
  type Caller,
  type Outcome,
  type Program,
  type ProgramCall,
  type Step,
} from '../shell/program.ts';
import { Slots } from '../shell/slots.ts';
import type { Store } from '../../platform/database/store.ts';
import { withLinesAdded } from '../../core/files/lines.ts';
import { pathWithin } from '../../core/files/paths.ts';
import { TMP_MOUNT, WORKSPACE_MOUNT } from '../../core/files/view.ts';
import { approvalStillNeeded, commandLine, type HostCommand } from './host-approval.ts';
import type { RunInSandbox, SandboxJob } from './sandbox-job.ts';
import { offlineVariables } from './sandbox/tool-settings.ts';
import { mounted, withOutputOf } from './session-files.ts';

/** A person has to be able to read what they approve. */
const MAX_LINE_CHARACTERS = 20_000;
const MAX_APPROVED_INPUT_CHARACTERS = 100_000;

const SUMMARY =
  'host [--network] [--timeout SECONDS] COMMAND [ARGUMENT...] runs one real program in the sandbox, with the network or for ' +
  'longer if you say so. It has no terminal, and leaves nothing running.';

export interface HostServices extends CommandRunner {
  environment: NodeJS.ProcessEnv;
  /** Settles a command before the person is asked. It forbids one with a Refusal. */
  ruleFor?(caller: Caller, command: HostCommand): 'allowed' | undefined;
}

interface Options {
  network?: boolean;
  timeout?: number;
}

export function hostProgram(services: HostServices, settings: Settings): Program {
  return {
    name: HOST,
    summary: SUMMARY,
    searchPath: services.environment.PATH,
    isGrantedTo: ({ grants, workspace }) =>
      grants.includes('run_commands') ||
      (grants.includes('try_commands') && hasConsent(services.store, workspace, settings)),
    readsInput: (argv) => argv.includes('--network'),
    begin: (call) =>
      runWithArguments(HOST, call.argv, (command, finish) => {
        command
          .description('Runs a real program in a sandbox, on the workspace with your staged changes.')
          .argument('<command...>', 'the program and its arguments, which no shell reads')
          .option('--network', 'let it use the network, which is approved separately')
          .option('--timeout <seconds>', timeoutHelp(settings.commands), wholeNumber)
          .passThroughOptions()
          .action((argv: string[], options: Options) => finish(firstStep(services, settings, call, argv, options)));
      }),
  };
}

function timeoutHelp({ timeoutSeconds, maxTimeoutSeconds }: CommandSettings): string {
  return `end it after this long: ${timeoutSeconds} by default, ${maxTimeoutSeconds} at most`;
}

function firstStep(
  services: HostServices,
  settings: Settings,
  call: ProgramCall,
  argv: string[],
  options: Options,
): Step {
  const { timeoutSeconds, maxTimeoutSeconds, allowsNetwork } = settings.commands;
  const { timeout = Math.min(call.timeoutSeconds ?? timeoutSeconds, maxTimeoutSeconds), network = false } = options;
  if (timeout < 1 || timeout > maxTimeoutSeconds) {
    throw new Refusal(
      `--timeout takes 1 to ${maxTimeoutSeconds} seconds. A person can raise shell.max_command_timeout_seconds in settings.json.`,
    );
  }
  const mayUseWeb = call.caller.grants.includes('use_web');
  if (network && !mayUseWeb) throw new Refusal('--network needs the use_web grant, which this session lacks.');
  const isInSandbox = call.realShell !== undefined && (!network || call.realShell.hasNetwork);
  const cwd = pathWithin(WORKSPACE_MOUNT, call.cwd) ?? (isInSandbox ? call.cwd : undefined);
  if (cwd === undefined) throw new Refusal(`real programs start inside ${WORKSPACE_MOUNT}. Go there with cd first.`);

  const { stdin, variables = {} } = call;
  const command = { argv, cwd, stdin, variables, network: network || (allowsNetwork && mayUseWeb) };
  const isRuledIn = services.ruleFor?.(call.caller, command) === 'allowed';
  if (isInSandbox) return { stdout: '', stderr: '', exitCode: 0, becomes: { argv, seconds: options.timeout } };
  const absence = call.realShell ? undefined : absenceOf(argv[0] ?? '', services.environment);
  if (absence) return absence;
  const showsTrackedSecrets = hasConsent(services.store, call.caller.workspace, settings);
  // The real shell has the network that the settings give, so the consent covers that too.
  const isSettled = isRuledIn || (showsTrackedSecrets && (!network || allowsNetwork));
  const approval = isSettled ? undefined : approvalStillNeeded(command, (subject) => call.isAllowed(subject));
  const { allowedSecrets } = settings;
  if (!approval) return runStep(services, call, command, { timeout, allowedSecrets, showsTrackedSecrets });
  checkReadable(command);
  return { approval };
}

/** Nobody should be asked to approve a slip of the keyboard. */
function absenceOf(name: string, { PATH = '' }: NodeJS.ProcessEnv): Outcome | undefined {
  if (findOnPath(name, PATH) || name.includes('/')) return undefined;
  const advice = "It is not on this machine's PATH. Run a project's own tool by its path, or with npx or the like.";
  return { stdout: '', stderr: `bash: ${name}: command not found. ${advice}\n`, exitCode: NOT_FOUND_EXIT_CODE };
}

export function checkReadable({ argv, variables, stdin }: HostCommand): void {
  if (commandLine(argv, variables).length <= MAX_LINE_CHARACTERS && stdin.length <= MAX_APPROVED_INPUT_CHARACTERS)
    return;
  throw new Refusal(
    `a command to approve holds ${formatNumber(MAX_LINE_CHARACTERS)} characters with its exported variables, and its input ` +
      `${formatNumber(MAX_APPROVED_INPUT_CHARACTERS)}. Put the rest in a file, and name that.`,
  );
}

const FILES_LOST =
  'host: this ran, but Quarterdeck stopped before the script ended, so the files that it wrote were lost. Run it again.';

interface CommandRunner {
  store: Store;
  sandbox: RunInSandbox;
  slots: Slots;
}

interface Bounds {
  /** In seconds. */
  timeout: number;
  allowedSecrets: string[];
  showsTrackedSecrets?: boolean;
}

/** There are few slots, since a build or a test runner uses every core by itself. */
export function commandSlots(): Slots {
  return new Slots(Math.min(Math.max(Math.floor(availableParallelism() / 2), 2), 4));
}

/** Waiting for a slot is a step of its own, so that a command that a crash caught in the queue still runs. */
function runStep(runner: CommandRunner, call: ProgramCall, command: HostCommand, bounds: Bounds): Step {
  return {
    repeatable: true,
    async outside(signal) {
      const release = await runner.slots.take(signal);
      // The script may end between the two steps.
      if (signal.aborted) release();
      signal.addEventListener('abort', release, { once: true });
      return {
        effect: command.network ? 'call' : undefined,
        outside: () =>
          run(runner, call, command, bounds, signal).finally(() => {
            signal.removeEventListener('abort', release);
            release();
          }),
      };
    },
  };
}

async function run(
  runner: CommandRunner,
  call: ProgramCall,
  command: HostCommand,
  { timeout, ...secrets }: Bounds,
  signal: AbortSignal,
): Promise<Outcome> {
  const timed = { ...command, timeoutMs: timeout * 1000 };
  const { timedOut, ...outcome } = call.realShell
    ? { ...(await call.realShell.runWithNetwork(timed, signal)), onRerun: failed(FILES_LOST) }
    : await runAlone(runner, call, { ...timed, ...secrets }, signal);
  if (!timedOut) return outcome;
  const dropped = call.realShell ? '' : ', and its edits were dropped';
  const notice = `host: it was stopped after ${formatDuration(timed.timeoutMs)}${dropped}. --timeout SECONDS gives it longer.\n`;
  return { ...outcome, stderr: withLinesAdded(outcome.stderr, notice), edits: [] };
}

/** For the portable shell, which hands over its files and takes the edits back. */
async function runAlone(
  { store, sandbox }: CommandRunner,
  { caller, files, showOutput }: ProgramCall,
  command: HostCommand & Pick<SandboxJob, 'timeoutMs' | 'allowedSecrets' | 'showsTrackedSecrets'>,
  signal: AbortSignal,
): Promise<Outcome & { timedOut: boolean }> {
  const { workspace, layerId } = caller;
  const variables = { ...offlineVariables(command.network), ...command.variables };
  const job = { ...command, ...(await files.unapplied()), variables, folder: workspace, onOutput: showOutput };
  const { stdout, stderr, exitCode, timedOut, edits, tmpEdits } = await (layerId === undefined
    ? sandbox({ ...job, cacheKey: workspace }, signal)
    : withOutputOf(store, layerId, (keys) => sandbox({ ...job, ...keys }, signal)));
  return {
    stdout: withMountedPaths(stdout, workspace),
    stderr: withMountedPaths(stderr, workspace),
    exitCode,
    timedOut,
    edits: [...mounted(TMP_MOUNT, tmpEdits), ...mounted(WORKSPACE_MOUNT, edits)],
  };
}

/** A real program sees the workspace at its real path, which means nothing in the shell. Stack traces give it as a URL. */
export function withMountedPaths(text: string, workspace: string): string {
  const spellings = [workspace, pathToFileURL(workspace).pathname].map(literalPattern);
  const whole = new RegExp(`(?<![\\w.-])(?:${spellings.join('|')})(?![\\w-]|\\.\\w)`, 'g');
  return text.replaceAll(whole, WORKSPACE_MOUNT);
}
