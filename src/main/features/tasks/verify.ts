import { dirname } from 'node:path';
import { plural } from '../../../shared/format.ts';
import { isClean, type TaskCheck } from '../../../shared/task-checks.ts';
import { withCopyOfOutput, type CheckRunner, type RanCheck, type RunCheck } from '../../sessions/run-check.ts';
import type { Store } from '../../platform/database/store.ts';
import { filesFingerprint, withFingerprint } from '../../core/files/fingerprint.ts';
import { scopeJudge, type WriteScope } from '../../core/files/scope.ts';
import { failed, judged, passed, skipped, type Finding } from './checks/check.ts';
import { checkBuild, checkTests, filesIn, runsTests, siteOf, type Site } from './checks/commands.ts';
import { checkDependencies } from './checks/dependencies.ts';
import { checkMerge, mergeWithWorkspace, type MergedWork } from './checks/merged.ts';
import { checkAudit, checkFields, checkSeverity, checkVerdict } from './checks/report-checks.ts';
import { checkSizes } from './checks/sizes.ts';
import { denylistRule, whitelistRule } from './gates.ts';
import { findTask, type Ran, type TaskRecord } from './records.ts';
import { hasCapability, isKnownCapability, mayWrite, type CapabilityName } from './role.ts';
import type { Task } from './task.ts';
import { changedPaths, type Work } from './work.ts';

export interface Verifier extends CheckRunner {
  /** Refuses a command that may not run. */
  admit?(command: string): void;
}

/** Names a worktree together with the workspace that it is to join. */
export function pairFingerprint(store: Store, workspace: string, worktree: string): string | null {
  const pair = [filesFingerprint(store, workspace), filesFingerprint(store, worktree)];
  return pair.includes(null) ? null : pair.join('+');
}

/** Runs every check, however many fail. It stores nothing. */
export async function runChecks(
  verifier: Verifier,
  record: TaskRecord,
  work: Work,
  signal: AbortSignal,
): Promise<{ checks: TaskCheck[]; ran: Ran }> {
  const { store } = verifier;
  const { folder, workspace, layerId, outside } = work;
  const merged = mergeWithWorkspace(work, dirname(store.file));
  const left = new Map([...work.beneath, ...[...work.changes].map(([path, { version }]) => [path, version] as const)]);
  const [ranAlone, ranJoined]: [RanCheck[], RanCheck[]] = [[], []];
  const admitting =
    (run: RunCheck): RunCheck =>
    (command, bounds) => {
      verifier.admit?.(command);
      return run(command, bounds);
    };
  // Each version of the files has its own copy of the agent's builds, so that a check leaves nothing for the next attempt.
  const check = () =>
    withCopyOfOutput(verifier, { folder, staged: left, layerId }, signal, (runAlone) =>
      withCopyOfOutput(verifier, { folder: workspace, staged: merged.staged, layerId }, signal, (runJoined) =>
        checkAll(store, record, work, merged, {
          alone: siteOf(record.task, filesIn(folder, left), admitting(runAlone), ranAlone),
          joined: siteOf(record.task, filesIn(workspace, merged.staged), admitting(runJoined), ranJoined),
        }),
      ),
    );
  const onceJoined = () => filesFingerprint(store, workspace, merged.staged, layerId);
  const name = outside ? () => pairFingerprint(store, workspace, folder) : onceJoined;
  const { value: checks, fingerprint } = await withFingerprint(store, [workspace, folder], name, check);

  // An outside agent's checks also hold once the person has merged exactly this work.
  const isMergeable = outside && fingerprint && work.changes.size > 0 && merged.conflicts.length === 0;
  const fingerprints = [fingerprint, isMergeable ? onceJoined() : null].filter((one) => one !== null);
  return {
    checks,
    ran: { fingerprints, commands: ranJoined.length > 0 ? ranJoined : ranAlone, ...(outside && { workspace }) },
  };
}

async function checkAll(
  store: Store,
  record: TaskRecord,
  work: Work,
  merged: MergedWork,
  sites: Record<'alone' | 'joined', Site>,
): Promise<TaskCheck[]> {
  const { task } = record;
  const { report, outside } = work;
  const paths = [...changedPaths(work), ...(outside?.strays ?? [])];

  async function onBothStates(check: (task: Task, site: Site) => Promise<Finding>): Promise<Finding> {
    const alone = await check(task, sites.alone);
    if (alone.status !== 'passed' || !merged.differs || merged.conflicts.length > 0) return alone;
    const joined = await check(task, sites.joined);
    return joined.status === 'failed' ? failed(`merged with the workspace, ${joined.reason}`, joined.detail) : alone;
  }
  function onReport(check: (text: string) => Finding): Finding {
    if (report?.trim()) return check(report);
    return failed('there is no report', outside ? `Save it as ${outside.reportFile}, or name it with --report.` : null);
  }
  const unchanged = () => judged(paths, 'the role may not write, and changed', 'nothing was changed');
  const audited = task.parentAgent === null ? undefined : findTask(store, task.parentAgent);

  const checks: Record<CapabilityName, () => Finding | Promise<Finding>> = {
    'policy::no-git-ops': () =>
      judged(
        outside?.gitActivity ?? [],
        'git was used',
        outside ? 'no commit or change of branch was found' : 'git was closed to the agent',
      ),
    'scope::files-whitelist': () => checkScope(whitelistRule(task), paths, 'outside the whitelist'),
    'scope::files-denylist': () => checkScope(denylistRule(task), paths, 'on the denylist'),
    'scope::read-only': unchanged,
    'tools::deny-tools': unchanged,
    'tools::bash-allowlist': () =>
      outside
        ? skipped("an outside agent's commands leave no record")
        : passed('other commands were closed to the agent'),
    'safety::no-dep-bump': () => checkDependencies(task, work),
    'quality::constructor-pattern': () => checkSizes(task, work),
    'quality::cargo-check-green': () => onBothStates(checkBuild),
    'quality::tests-green': () => onBothStates(checkTests),
    'output::report-format': () =>
      task.reportFields.length > 0
        ? onReport((text) => checkFields(task.reportFields, text))
        : skipped('the task requires no fields'),
    'output::severity-grade': () => onReport(checkSeverity),
    'output::verdict': () => onReport((text) => checkVerdict(text, task.parentAgent, audited)),
    'verify::fork-audit': () => onReport((text) => checkAudit(text, audited)),
  };

  const outcomes: TaskCheck[] = [];
  for (const capability of capabilitiesToCheck(record)) {
    const finding = isKnownCapability(capability)
      ? await checks[capability]()
      : skipped('it is only text in the prompt');
    outcomes.push({ capability, ...finding });
  }
  if (mayWrite(record.role)) outcomes.push(checkMerge(work, merged.conflicts));
  return outcomes;
}

/** Returns the role's own capabilities, and those that its tools or the task imply. */
function capabilitiesToCheck(record: TaskRecord): Set<string> {
  const { role } = record;
  const names = new Set(role.capabilities.map(({ name }) => name));
  if (!mayWrite(role) && !hasCapability(role, 'scope::read-only')) names.add('tools::deny-tools');
  if (runsTests(record)) names.add('quality::tests-green');
  return names;
}

function checkScope(scope: WriteScope, paths: string[], complaint: string): Finding {
  if (scope.length === 0) return skipped('the task gives no such list');
  const ruleBrokenBy = scopeJudge(scope);
  const faults = paths.filter((path) => ruleBrokenBy(path));
  return judged(faults, complaint, `${plural(paths.length, 'file')} changed, none ${complaint}`);
}

/** What `verify` prints. */
export function verifyOutput(id: string, checks: TaskCheck[], worktree: string) {
  const withStatus = (wanted: TaskCheck['status']) => checks.filter(({ status }) => status === wanted);
  return {
    agent_id: id,
    passed: withStatus('passed').map(({ capability }) => capability),
    failed: withStatus('failed').map(({ capability, reason, detail }) => ({ capability, reason, detail })),
    skipped: withStatus('skipped').map(({ capability, reason }) => ({ capability, reason })),
    is_clean: isClean(checks),
    worktree,
  };
}
