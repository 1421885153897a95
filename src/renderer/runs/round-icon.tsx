import type { RailEntry, RunStatus } from '../../shared/runs.ts';
import { StatusIcon } from '../ui/status.tsx';

/** The open round of a paused run must not look at work. */
export function RoundIcon({ status, runStatus }: { status: RailEntry['status']; runStatus: RunStatus }) {
  return <StatusIcon status={status === 'running' && runStatus === 'paused' ? 'paused' : status} />;
}
