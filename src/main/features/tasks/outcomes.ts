import { Refusal } from '../../../shared/errors.ts';
import { isClean } from '../../../shared/task-checks.ts';
import type { Configuration } from '../../platform/config/configuration.ts';
import { printed, printedJson, type Outcome } from '../../tools/shell/program.ts';
import type { Session } from '../../sessions/session.ts';
import { keepPassedWork } from './passed-work.ts';
import { branchOf, spawnOutput } from './bundle.ts';
import { closeByChecks, getTask, recordAttempt, setPassed, type TaskRecord } from './records.ts';
import { Roles } from './roles.ts';
import type { Spawned } from './spawn.ts';
import { runChecks, verifyOutput, type Verifier } from './verify.ts';
import type { Work } from './work.ts';
import { worktreeWork, type WorktreeOptions } from './worktree/worktree-work.ts';

export const CHECK_FAILED_EXIT_CODE = 2;
const NO_DRIVER_EXIT_CODE = 64;

const OWN_RECORDS = "task records are in Quarterdeck's database, under QUARTERDECK_HOME";
const UNREAD_VARIABLES = {
  KEI_LEDGER_DB: OWN_RECORDS,
  KEI_LEDGER_BIN: OWN_RECORDS,
  KEI_SPAWN_LEDGER_NOOP: OWN_RECORDS,
  ALLOW_DEP_BUMP: 'put allow-dep-bump = true under [safety] in the task',
  ORCHESTRATOR_META: 'use a role that relaxes policy::no-git-ops',
};

const linesOf = (texts: string[]) => texts.map((text) => `${text}\n`).join('');

/** Warnings for the variables that KeiSeiKit obeys and Quarterdeck does not. */
export function unreadVariables(environment: NodeJS.ProcessEnv): string[] {
  return Object.entries(UNREAD_VARIABLES)
    .filter(([name]) => environment[name])
    .map(([name, instead]) => `warning: ${name} is not read: ${instead}.`);
}

export function spawnedOutcome({ record, steps, warnings }: Spawned, earlier: string[]): Outcome {
  return { ...printedJson(spawnOutput(record, steps)), stderr: linesOf([...earlier, ...warnings]) };
}

/** The task stays running while the caller's own agent does the work. */
export function manualOutcome(spawned: Spawned, earlier: string[], why: string): Outcome {
  const { stdout, stderr } = spawnedOutcome(spawned, earlier);
  const { next_step, verify_command } = spawnOutput(spawned.record);
  const instruction = `${why} No agent was started. ${next_step.replace('verify_command.', `"${verify_command}".`)}`;
  return { stdout, stderr: `${stderr}${instruction.trim()}\n`, exitCode: NO_DRIVER_EXIT_CODE };
}

/** The columns are those that kei-spawn's users parse. */
export function pendingLines(records: TaskRecord[]): string {
  const rows = records.map(({ id, status, startedAt, task, specSha }) => [
    id,
    status,
    branchOf(id),
    Math.floor(startedAt / 1000),
    `parent=${task.parentAgent ?? '-'}`,
    `spec=${specSha.slice(0, 12)}`,
  ]);
  return rows.map((row) => row.join('\t')).join('\n') || '(no agents)';
}

export function rolesOutcome(configuration: Configuration, kitRoot: string | undefined, json: boolean): Outcome {
  const roles = new Roles(configuration, kitRoot);
  const entries = roles.names().map((name) => roleEntry(roles, name));
  const lines = entries.map(({ name, description, spawnable, problem }) =>
    problem === null
      ? `${name}\t${spawnable ? '' : '(not spawnable) '}${description}`
      : `${name}\t(unusable) ${problem}`,
  );
  return { ...(json ? printedJson(entries) : printed(lines.join('\n'))), stderr: linesOf([...roles.warnings]) };
}

function roleEntry(roles: Roles, name: string) {
  try {
    const { description, spawnable } = roles.resolve(name);
    return { name, description, spawnable, problem: null };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { name, description: '', spawnable: false, problem: error.message };
  }
}

/** Checks an outside agent's worktree, and closes the task. If it cannot be checked, the task stays as it was. */
export async function verifyOutcome(
  verifier: Verifier,
  id: string,
  worktree: string,
  options: WorktreeOptions & { again?: boolean | undefined },
  signal: AbortSignal,
): Promise<Outcome> {
  const { store } = verifier;
  const record = verifiable(getTask(store, id), options.again);
  const work = await worktreeWork(store, record, worktree, options, signal);
  // Checking the same worktree again needs no --report, if the first time named one.
  const report = work.report ?? (record.worktree === work.folder ? record.report : null);
  return concludeVerification(verifier, record, { ...work, report }, { worktree, again: options.again }, signal);
}

/** `author` is the session whose staged work this is. */
export async function concludeVerification(
  verifier: Verifier,
  record: TaskRecord,
  work: Work,
  { worktree, again, author }: { worktree: string; again: boolean | undefined; author?: Session },
  signal: AbortSignal,
): Promise<Outcome> {
  const { store } = verifier;
  const { id } = record;
  const { checks, ran } = await runChecks(verifier, record, work, signal);
  store.transaction(() => {
    verifiable(getTask(store, id), again);
    recordAttempt(store, id, work, { checks, ran });
    setPassed(store, id, null);
    if (author && isClean(checks)) keepPassedWork(store, id, author);
    closeByChecks(store, id, checks);
  });
  return { ...printedJson(verifyOutput(id, checks, worktree)), exitCode: isClean(checks) ? 0 : CHECK_FAILED_EXIT_CODE };
}

export function verifiable(record: TaskRecord, again = false): TaskRecord {
  const { id, status, sessionId } = record;
  if (sessionId !== null) throw new Refusal(`${id} is the work of ${sessionId}, which Quarterdeck verifies by itself.`);
  if (status === 'running' || again) return record;
  throw new Refusal(`${id} is already closed as ${status}. To verify it once more, add --again.`);
}
