import { isClean } from '../../../../shared/task-checks.ts';
import type { TaskRecord } from '../records.ts';
import { failed, judged, passed, type Finding } from './check.ts';

/** An audit has to name at most this many of the changed files. */
export const MAX_AUDITED_FILES = 50;
const VERDICTS = ['PASS', 'FAIL', 'INCONCLUSIVE'] as const;
const AUDIT_POINTS = {
  'diff coverage': /coverage/i,
  'test evidence': /test[ _-]evidence/i,
  scope: /scope/i,
  'required fields': /fields|capability enforcement/i,
  'size limits': /size|\bLOC\b/i,
  blockers: /blocker/i,
};

/** Gives what follows `name:` on each line that begins with it. Markdown around the name or the value is ignored. */
function valuesOf(report: string, name: string): string[] {
  return report.split('\n').flatMap((line) => {
    const plain = line.replaceAll(/[*`]/g, '').replace(/^[\s#-]+/, '');
    return plain.toLowerCase().startsWith(`${name}:`) ? plain.slice(name.length + 1).trim() : [];
  });
}

/** Undefined unless the report gives exactly one. */
export function verdictOf(report: string): (typeof VERDICTS)[number] | undefined {
  const given = new Set(valuesOf(report, 'verdict').map((value) => value.toUpperCase()));
  return given.size === 1 ? VERDICTS.find((verdict) => given.has(verdict)) : undefined;
}

export function checkFields(fields: string[], report: string): Finding {
  const text = report.normalize().toLowerCase();
  const missing = fields.filter((field) => !text.includes(field.normalize().toLowerCase()));
  return judged(missing, 'the report lacks a field', 'the report has every required field');
}

export function checkSeverity(report: string): Finding {
  return /(?<![A-Z])(?:HIGH|MEDIUM|LOW)(?![A-Z])/.test(report)
    ? passed('the report grades its findings')
    : failed('the report grades nothing as HIGH, MEDIUM or LOW');
}

/** A PASS is also compared with the task's record, which says what the writer changed and how its checks went. */
export function checkAudit(report: string, audited: TaskRecord | undefined): Finding {
  const missing = Object.entries(AUDIT_POINTS).flatMap(([point, mention]) => (mention.test(report) ? [] : point));
  if (missing.length > 0 || !audited || verdictOf(report) !== 'PASS')
    return judged(missing, 'the audit leaves out a point', 'the audit addresses all six points');
  if (audited.attempts === 0) return failed(`it passes ${audited.id}, which has not been verified`);
  if (!isClean(audited.checks)) return failed(`it passes ${audited.id}, which failed its checks`);
  const unnamed = audited.files
    .slice(0, MAX_AUDITED_FILES)
    .filter((path) => !report.normalize().includes(path.normalize()));
  return judged(
    unnamed,
    'the audit does not name a changed file',
    'the audit addresses all six points, and names the changed files',
  );
}

/** Checks that the verdict is well formed and names the right work. A well-formed FAIL passes this check. */
export function checkVerdict(report: string, auditedId: string | null, audited: TaskRecord | undefined): Finding {
  const verdict = verdictOf(report);
  const [agent] = valuesOf(report, 'audited-agent');
  const sha = valuesOf(report, 'body-sha')[0]?.toLowerCase() ?? '';
  const faults = [
    !verdict && 'it needs one line "verdict:" with PASS, FAIL or INCONCLUSIVE',
    valuesOf(report, 'findings').length === 0 && 'it needs a line "findings:"',
    (audited?.workSha ? sha !== audited.workSha : !/^[\da-f]{64}$/.test(sha)) &&
      `it needs the line "body-sha: ${audited?.workSha ?? '<64 hex digits>'}"`,
    (auditedId ? agent !== auditedId : !agent) && `it needs the line "audited-agent: ${auditedId ?? '<id>'}"`,
  ].filter((fault) => typeof fault === 'string');
  return judged(faults, 'the verdict is malformed', `the verdict is ${verdict}`);
}
