import { stripVTControlCharacters } from 'node:util';
import { explainWithheld, type Check } from '../../shared/checks.ts';
import { formatDuration } from '../../shared/format.ts';
import { hasConsent } from '../core/approvals/consent.ts';
import type { Settings } from '../platform/config/settings.ts';
import { approvalStillNeeded } from '../tools/real-shell/host-approval.ts';
import { checkReadable, withMountedPaths } from '../tools/real-shell/host-program.ts';
import type { RunInSandbox, SandboxJob, SandboxOutcome } from '../tools/real-shell/sandbox-job.ts';
import { offlineVariables } from '../tools/real-shell/sandbox/tool-settings.ts';
import { NOT_FOUND_EXIT_CODE, type Approval } from '../tools/shell/program.ts';
import type { Store } from '../platform/database/store.ts';
import { withLinesAdded } from '../core/files/lines.ts';
import { maskerFor } from './masking.ts';
import type { LiveOutputs } from './streams.ts';

// The one way to run a check, for a workflow's round and for a task.

const BASH = ['bash', '-o', 'pipefail', '-c'];
const PLAIN_WORDS = /^[\w./][\w./-]*(?: +[\w@%+=:,./-]+)*$/;
const KEPT_CHARACTERS = 4000;

export interface CheckRunner {
  store: Store;
  sandbox: RunInSandbox;
  /** The workspace whose consent and secrets count, and its settings. */
  workspace: string;
  settings: Settings;
  /** The session that shows the output while a check runs. */
  watcher?: { outputs: LiveOutputs; sessionId: string };
}

/** The files that a check runs on, with their dependencies and build output, and its bounds. */
export type CheckSite = Pick<
  SandboxJob,
  'folder' | 'staged' | 'cacheKey' | 'inherits' | 'joins' | 'cwd' | 'network' | 'timeoutMs'
>;

/** A check as a person approves it. Plain words stand alone, so that an approval of `npm test …` covers them. */
export function wordsOfCheck(command: string): string[] {
  return PLAIN_WORDS.test(command) ? command.split(/ +/) : [...BASH, command];
}

/** The line that `argv` hands to a shell, if that is all that it does. */
export function scriptIn(argv: string[]): string | undefined {
  return ['sh -c', BASH.join(' ')].includes(argv.slice(0, -1).join(' ')) ? argv.at(-1) : undefined;
}

/** Undefined if the check may run. With the person's consent to the real shell, every check may. Refuses one too long to read. */
export function approvalOfCheck(
  { store, workspace, settings }: Pick<CheckRunner, 'store' | 'workspace' | 'settings'>,
  { command, network }: { command: string; network: boolean },
  isAllowed: (subject: string) => boolean,
): Approval | undefined {
  if (hasConsent(store, workspace, settings)) return undefined;
  const asked = { argv: wordsOfCheck(command), cwd: '', stdin: '', variables: {}, network };
  const approval = approvalStillNeeded(asked, isAllowed);
  if (approval) checkReadable(asked);
  return approval;
}

/**
 * Stores nothing, and drops what the command writes to source files, so a check that was cut off can simply run again.
 * Refuses where there is no sandbox. `printed` is the whole of the output, of which the check keeps the end.
 */
export async function runCheck(
  { store, sandbox, workspace, settings, watcher }: CheckRunner,
  command: string,
  site: CheckSite,
  signal: AbortSignal,
): Promise<{ check: Check; printed: string }> {
  const { allowedSecrets } = settings;
  const isConsented = hasConsent(store, workspace, settings);
  const masker = await maskerFor(store, { workspace, allowedSecrets }, signal, command);
  const live = watcher?.outputs.open(watcher.sessionId, null, masker);
  live?.append(`$ ${command}\n`);
  const job: SandboxJob = {
    ...site,
    argv: [...BASH, command],
    stdin: '',
    variables: { CI: '1', ...offlineVariables(site.network), ...(!site.network && { CARGO_NET_OFFLINE: 'true' }) },
    allowedSecrets,
    showsTrackedSecrets: isConsented,
    mergesOutput: true,
    // An install that fails offline has usually removed the dependencies first.
    sparesOutputOnFailure: true,
    onOutput: (text) => live?.append(text),
  };
  const outcome = await sandbox(job, signal).finally(() => live?.close());

  const plain = stripVTControlCharacters(withLinesAdded(outcome.stdout, outcome.stderr));
  // The person may have saved a new secret while the check ran.
  const masked = (await maskerFor(store, { workspace, allowedSecrets }, signal, command)).mask(plain);
  // Paths read as they do in the agents' shell, and only the real one has the workspace where it really is.
  const printed = site.folder === workspace && !isConsented ? withMountedPaths(masked, workspace) : masked;
  return { check: checkOf(command, outcome, printed, site.timeoutMs), printed };
}

function checkOf(command: string, outcome: SandboxOutcome, printed: string, timeoutMs: number): Check {
  const { exitCode, timedOut, withheld } = outcome;
  const tail = printed.trim().slice(-KEPT_CHARACTERS).toWellFormed();
  if (exitCode === NOT_FOUND_EXIT_CODE && isProgramMissing(command, tail)) {
    const advice = "It is not on the PATH. Name a project's own tool by its path, or run it with npx or the like.";
    return { command, outcome: 'not_run', exit_code: null, output: `${tail}\nquarterdeck: ${advice}` };
  }
  const notes = [
    ...(timedOut ? [`It was stopped after ${formatDuration(timeoutMs)}.`] : []),
    ...(withheld.length > 0 ? [explainWithheld(withheld)] : []),
  ];
  const success = withheld.length > 0 ? 'not_run' : 'passed';
  return {
    command,
    outcome: exitCode === 0 && !timedOut ? success : 'failed',
    exit_code: exitCode,
    output: withLinesAdded(tail, notes.map((note) => `quarterdeck: ${note}`).join('\n')),
    ...(timedOut && { timed_out: true }),
    ...(withheld.length > 0 && { withheld }),
  };
}

/** Only of the check's own program. One that a script or a test runner fails to find is a failure of the work. */
function isProgramMissing(command: string, output: string): boolean {
  const [program = ''] = wordsOfCheck(command);
  return (
    PLAIN_WORDS.test(command) &&
    !program.includes('/') &&
    output.startsWith('bash: ') &&
    output.includes(` ${program}:`)
  );
}
