import { randomUUID } from 'node:crypto';
import { dirname } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { z } from 'zod';
import { checkSchema, explainWithheld, type Check } from '../../shared/checks.ts';
import { formatDuration } from '../../shared/format.ts';
import { hasConsent } from '../core/approvals/consent.ts';
import type { Settings } from '../platform/config/settings.ts';
import { approvalStillNeeded } from '../tools/real-shell/host-approval.ts';
import { checkReadable, withMountedPaths } from '../tools/real-shell/host-program.ts';
import type { RunInSandbox, SandboxJob, SandboxOutcome } from '../tools/real-shell/sandbox-job.ts';
import { forgetCache } from '../tools/real-shell/sandbox/cache-upkeep.ts';
import { withOutputOf } from '../tools/real-shell/session-files.ts';
import { idRow, jsonColumn, textRow } from '../platform/database/columns.ts';
import type { Result } from '../core/files/fingerprint.ts';
import { offlineVariables } from '../tools/real-shell/sandbox/tool-settings.ts';
import { NOT_FOUND_EXIT_CODE, type Approval } from '../tools/shell/program.ts';
import type { Store } from '../platform/database/store.ts';
import { withLinesAdded } from '../core/files/lines.ts';
import { maskerFor } from './masking.ts';
import type { LiveOutputs } from './live-output.ts';

// The one way to run a check, for a workflow's round, for a task and for Check again, and the record of what each ran on.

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

export interface CheckServices extends Pick<CheckRunner, 'store' | 'sandbox'> {
  configurationOf: (workspace: string) => { settings: Settings };
}

export function checkRunnerOf({ store, sandbox, configurationOf }: CheckServices, workspace: string): CheckRunner {
  return { store, sandbox, workspace, settings: configurationOf(workspace).settings };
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

export type RunCheck = (
  command: string,
  bounds: Pick<CheckSite, 'cwd' | 'network' | 'timeoutMs'>,
) => ReturnType<typeof runCheck>;

/** Lets `work` run checks on these files, with a copy of the layer's dependencies and builds that is then thrown away. */
export async function withCopyOfOutput<Value>(
  runner: CheckRunner,
  { layerId, ...files }: Pick<CheckSite, 'folder' | 'staged'> & { layerId: number | undefined },
  signal: AbortSignal,
  work: (run: RunCheck) => Promise<Value>,
): Promise<Value> {
  const { store } = runner;
  const copy = randomUUID();
  try {
    return await work((command, bounds) => {
      const site = { ...files, ...bounds, cacheKey: copy };
      if (layerId === undefined) return runCheck(runner, command, site, signal);
      return withOutputOf(store, layerId, ({ cacheKey, inherits = [], joins = [] }) =>
        runCheck(runner, command, { ...site, inherits: [cacheKey, ...inherits], joins }, signal),
      );
    });
  } finally {
    await forgetCache(dirname(store.file), files.folder, copy);
  }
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

/** `cwd` is empty for the top of the workspace. */
export const ranCheckSchema = z.object({ cwd: z.string(), check: checkSchema });
export type RanCheck = z.infer<typeof ranCheckSchema>;

/** `source` is the id of the leader, the task or the session whose check it is. It is null for a check that only ran again. */
export function keepResult(
  store: Store,
  { rootId, source, fingerprint }: { rootId: string; source: string | null; fingerprint: string | null },
  { cwd, check }: RanCheck,
): void {
  const sql =
    'INSERT INTO check_results (root_id, source, command, cwd, fingerprint, result) VALUES (?, ?, ?, ?, ?, ?)';
  store.run(sql, rootId, source, check.command, cwd, fingerprint, JSON.stringify(check));
}

/**
 * Gives a source copies of a tree's results: those of one source, or all of some commands at the top of the workspace.
 * The copies keep their fingerprints, so they hold only while the files are the same.
 */
export function copyResults(
  store: Store,
  from: { rootId: string; source?: string; commands?: string[] },
  to: { rootId: string; source: string },
): void {
  store.run(
    `INSERT INTO check_results (root_id, source, command, cwd, fingerprint, result)
     SELECT :rootId, :source, command, cwd, fingerprint, result FROM check_results WHERE root_id = :fromRootId
       AND (source = :fromSource OR cwd = '' AND command IN (SELECT value FROM json_each(:commands))) ORDER BY id`,
    { ...to, fromRootId: from.rootId, fromSource: from.source ?? null, commands: JSON.stringify(from.commands ?? []) },
  );
}

/** It changes whenever a tree's results do. */
export function stampOfResults(store: Store, rootId: string): string {
  const sql = "SELECT concat(max(id), ' ', count(source)) AS text FROM check_results WHERE root_id = ?";
  return store.one(textRow, sql, rootId);
}

const resultRow = z.object({ cwd: z.string(), check: jsonColumn(checkSchema), fingerprint: z.string().nullable() });
const RESULTS = 'SELECT cwd, result AS "check", fingerprint, max(id) FROM check_results WHERE root_id = :rootId';

/** The latest result of each command of a source, in the order in which they ran. */
export function checksFrom(store: Store, rootId: string, source: string): RanCheck[] {
  const sql = `${RESULTS} AND source = :source GROUP BY command, cwd ORDER BY max(id)`;
  return store.all(resultRow, sql, { rootId, source });
}

export function hasCheckResults(store: Store, workspace: string): boolean {
  const sql =
    'SELECT sessions.id FROM check_results CROSS JOIN sessions ON sessions.id = check_results.root_id WHERE workspace = ? LIMIT 1';
  return store.get(idRow, sql, workspace) !== undefined;
}

/** The results stay, for any other source with the same command. */
export function disownChecks(store: Store, rootId: string, source: string): void {
  store.run('UPDATE check_results SET source = NULL WHERE root_id = ? AND source = ?', rootId, source);
}

const RAN_ON_ATTEMPT = `SELECT 1 FROM sessions JOIN layers AS own ON own.id = layer_id
  JOIN layers AS under ON under.id = own.parent_id WHERE sessions.id = source AND under.apart`;

/**
 * How a source's check stands on the files `now`. Any run of its command on those files counts, from the source's own run
 * on. Without one, the latest run is given as stale, unless that was on another attempt.
 */
export function standingOf(
  store: Store,
  { rootId, source }: { rootId: string; source: string },
  { cwd, check }: RanCheck,
  now: Result,
): Check & { stale: boolean } {
  const runs = store.all(
    resultRow,
    `${RESULTS} AND command = :command AND cwd = :cwd AND id >= coalesce(
       (SELECT min(id) FROM check_results WHERE root_id = :rootId AND command = :command AND source = :source), 0)
       AND (source = :source OR fingerprint = :fingerprint OR NOT EXISTS (${RAN_ON_ATTEMPT}))
     GROUP BY fingerprint ORDER BY max(id) DESC`,
    { rootId, source, command: check.command, cwd, fingerprint: now.fingerprint },
  );
  const current = runs.find(({ fingerprint }) => fingerprint !== null && fingerprint === now.fingerprint);
  return { ...((current ?? runs[0])?.check ?? check), stale: !current || now.conflicts.length > 0 };
}
