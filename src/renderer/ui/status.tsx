import {
  Ban,
  Check,
  Circle,
  CircleDashed,
  CircleX,
  Contrast,
  History,
  Pause,
  SkipForward,
  Square,
  TriangleAlert,
  X,
  type LucideIcon,
} from 'lucide-react';
import type { Lapse } from '../../shared/checks.ts';
import { statusInWords, type LeaderStatus, type RailEntry, type RunStatus } from '../../shared/runs.ts';
import type { SessionSummary } from '../../shared/sessions.ts';

export type Tone = 'running' | 'attention' | 'done' | 'failed' | 'quiet';
export type Status = RunStatus | LeaderStatus | RailEntry['status'] | SessionSummary['status'] | Lapse;

const LOOKS: Record<Status, [Tone, LucideIcon]> = {
  running: ['running', Contrast],
  running_round: ['running', Contrast],
  working: ['running', Contrast],
  awaiting_review: ['attention', TriangleAlert],
  awaiting_manager: ['attention', TriangleAlert],
  needs_you: ['attention', TriangleAlert],
  proposed: ['attention', CircleDashed],
  paused: ['attention', Pause],
  completed: ['done', Check],
  failed: ['failed', X],
  not_passed: ['attention', CircleX],
  checks_outdated: ['attention', History],
  checks_failed: ['attention', CircleX],
  budget_exhausted: ['failed', X],
  blocked: ['failed', Ban],
  cancelled: ['quiet', Ban],
  stopped: ['quiet', Square],
  skipped: ['quiet', SkipForward],
  queued: ['quiet', Circle],
  upcoming: ['quiet', Circle],
  idle: ['quiet', Circle],
};

export function toneOf(status: Status): Tone {
  return LOOKS[status][0];
}

export function wordFor(status: Status): string {
  return status === 'awaiting_review' ? 'needs review' : statusInWords(status);
}

export function StatusIcon({ status }: { status: Status }) {
  const [tone, Icon] = LOOKS[status];
  return <Icon className={`status-icon ${tone}`} role="img" aria-label={wordFor(status)} />;
}

export function RunStatusPill({ status }: { status: Status }) {
  return <span className={`pill ${toneOf(status)}`}>{wordFor(status)}</span>;
}

export function RehearsalPill() {
  return (
    <span className="pill rehearsal" title="An offline stand-in answers. Results are placeholders and cost nothing.">
      rehearsal
    </span>
  );
}
