import { existsSync } from 'node:fs';
import { isClean, type TaskCheck } from '../../../../shared/task-checks.ts';
import { isRequest } from '../../../../shared/needs.ts';
import type { TaskStage, TaskSummary, TaskView } from '../../../../shared/tasks.ts';
import { openNeeds } from '../../../core/approvals/needs.ts';
import { sessionSpend } from '../../../core/budget/spend.ts';
import { eventsBefore } from '../../../sessions/events.ts';
import { EVENTS } from '../../../sessions/published.ts';
import { ancestorsOf, getSession, titleOf, type Session } from '../../../sessions/session.ts';
import { textRow } from '../../../platform/database/columns.ts';
import type { Store } from '../../../platform/database/store.ts';
import { changedFiles } from '../../../core/files/layers.ts';
import { verdictOf } from '../checks/report-checks.ts';
import { standingOfTask, type Standing } from '../passed-work.ts';
import { getTask, type TaskRecord } from '../records.ts';
import { hasCapability } from '../role.ts';
import { childTaskIds, findDrive } from './drives.ts';
import { agentOf, CANCELLED, isRevised } from './ending.ts';
import { OUTSIDE_ROLE } from './program-gates.ts';

const MAX_REFUSALS = 50;
const UNWRITABLE = ' cannot be changed: ';

export function taskSummary(store: Store, record: TaskRecord, standing = standingOfTask(store, record)): TaskSummary {
  const { id, task, role, sessionId, attempts, startedAt, finishedAt } = record;
  const maxAttempts = findDrive(store, id)?.maxAttempts ?? 0;
  return {
    id,
    role: role.name,
    title: titleOf(task.body.trim().split('\n', 1).join()),
    ...outcomeOf(store, record, standing),
    parent: task.parentAgent,
    verdict: (hasCapability(role, 'output::verdict') && verdictOf(record.report ?? '')) || null,
    agent: sessionId === null ? null : { sessionId, attempts, maxAttempts, spend: sessionSpend(store, sessionId) },
    startedAt,
    endedAt: finishedAt,
  };
}

export function taskView(store: Store, record: TaskRecord): TaskView {
  const { id, prompt, report, worktree, passed, status } = record;
  const agent = agentOf(store, record);
  const standing = standingOfTask(store, record);
  const { layerId } = standing;
  const unverified = agent && changedFiles(store, agent.layerId).length > 0 ? agent.id : null;
  const holder = agent && ancestorsOf(store, agent).find((above) => above.layerId === layerId);
  const verified = layerId === undefined ? null : (holder?.id ?? passed?.rootId ?? null);
  const isUnderWay = status === 'running';
  const showsVerified = verified !== null && passed?.files.length && !(isUnderWay && unverified);
  return {
    ...taskSummary(store, record, standing),
    prompt,
    isDriven: findDrive(store, id) !== undefined,
    checks: isUnderWay && !isClean(record.checks) ? record.checks : standing.checks,
    revision: isRevised(record) ? { failures: failuresOfRevision(store, record), changesId: unverified } : null,
    again: isUnderWay ? null : wayToCheckAgain(record, standing, verified),
    report,
    worktree,
    refusals: agent ? refusalsOf(store, agent) : [],
    children: childTaskIds(store, record).map((child) => taskSummary(store, getTask(store, child))),
    changes: showsVerified ? { id: verified, verified: true } : unverified ? { id: unverified, verified: false } : null,
  };
}

/** Work that has passed keeps its stage, whatever becomes of a later revision. */
function outcomeOf(store: Store, record: TaskRecord, { verdict }: Standing): Pick<TaskSummary, 'stage' | 'summary'> {
  const { id, status, summary } = record;
  if (status === 'running') return { stage: stageWhileRunning(store, record), summary: null };
  const isCancelled = summary === CANCELLED || findDrive(store, id)?.ending === 'cancelled';
  if (!verdict) return { stage: isCancelled ? 'cancelled' : 'failed', summary };
  if (!isRevised(record)) return verdict;
  const later = isCancelled
    ? 'A later revision was cancelled.'
    : `A later revision failed, and does not count: ${summary}`;
  return { ...verdict, summary: `${verdict.summary.replace(/\.?$/, '.')} ${later}` };
}

function failuresOfRevision(store: Store, { id, checks }: TaskRecord): TaskCheck[] {
  return findDrive(store, id)?.ending === 'checks' ? checks.filter(({ status }) => status === 'failed') : [];
}

function wayToCheckAgain(
  { worktree, sessionId }: TaskRecord,
  { checks, verdict }: Standing,
  changesId: string | null,
): TaskView['again'] {
  const isOutdated = checks.some(({ status }) => status === 'outdated');
  if (changesId !== null) return isOutdated || !isClean(checks) ? { changesId } : null;
  if (!isOutdated) return null;
  if (worktree !== null) return existsSync(worktree) ? { worktree } : null;
  return sessionId !== null && !verdict ? { sessionId } : null;
}

function stageWhileRunning(store: Store, record: TaskRecord): TaskStage {
  const agent = agentOf(store, record);
  if (!agent) return 'waiting';
  const asks = (sessionId: string) => sessionId === agent.id || getSession(store, sessionId).parentId === agent.id;
  if (openNeeds(store).some((need) => isRequest(need) && asks(need.sessionId))) return 'needs_you';
  if (agent.treePaused) return 'paused';
  if (agent.state !== 'working') return 'auditing';
  const [last] = eventsBefore(store, agent.id, Number.MAX_SAFE_INTEGER, 1);
  return last?.kind === 'reply' && last.reply.toolCalls.length === 0 ? 'checking' : 'working';
}

/** The shell adds the reason for a refused write to a script's errors, even where the script hid them. */
function refusalsOf(store: Store, { id }: Session): string[] {
  const errors = store.all(
    textRow,
    `SELECT body ->> '$.output.stderr' AS text FROM ${EVENTS}
     WHERE session_id = ? AND kind = 'tool_result' AND (instr(text, ?) OR instr(text, ?)) ORDER BY id`,
    id,
    UNWRITABLE,
    OUTSIDE_ROLE,
  );
  const lines = errors
    .flatMap((text) => text.split('\n'))
    .flatMap((line) => {
      if (line.endsWith(OUTSIDE_ROLE)) return line.replace(/^host: /, '');
      return line.includes(UNWRITABLE) ? line.slice(line.lastIndexOf(': /', line.indexOf(UNWRITABLE)) + 1).trim() : [];
    });
  return [...new Set(lines.map((line) => line.replace(/^\/workspace\//, '')))].slice(0, MAX_REFUSALS);
}
