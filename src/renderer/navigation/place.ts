import { create } from 'zustand';
import type { SeatView } from '../../shared/seats.ts';
import type { SessionSummary } from '../../shared/sessions.ts';
import type { TaskSummary } from '../../shared/tasks.ts';

export type View =
  | 'conversation'
  | 'needs'
  | 'runs'
  | 'workflows'
  | 'changes'
  | 'inbox'
  | 'tasks'
  | 'files'
  | 'spend'
  | 'settings';

export type Overlay =
  | { kind: 'palette' | 'shortcuts' | 'trust' | 'problems' | 'archive' | 'task' | 'mail' | 'ackAll' }
  | { kind: 'review' | 'cancel'; runId: string }
  | { kind: 'cancelLeader'; leaderId: string; title: string }
  | { kind: 'cancelTask'; taskId: string }
  | { kind: 'budget'; sessionId: string }
  | { kind: 'rename' | 'delete'; session: SessionSummary }
  | { kind: 'search'; query?: string }
  | { kind: 'seat'; taskId?: string }
  | { kind: 'closeSeat'; seat: SeatView; running: string[] }
  | { kind: 'install'; folder: string }
  | { kind: 'discard'; id: string; path?: string }
  | { kind: 'file'; sessionId: string; path: string; line: number | null };

export interface Place {
  workspace: string | null;
  /** Null until the person goes somewhere: the workspace then opens on what it needs first. */
  view: View | null;
  /** Null is a new session, which is stored with its first message. */
  sessionId: string | null;
  runId: string | null;
  leaderId: string | null;
  workflow: string | null;
  taskId: string | null;
  /** Whose files are browsed, when not the conversation's own. */
  filesOf: string | null;
  /** The session or run whose staged changes are reviewed. */
  changesOf: string | null;
  overlay: Overlay | null;
}

const START = {
  view: null,
  sessionId: null,
  runId: null,
  leaderId: null,
  workflow: null,
  taskId: null,
  filesOf: null,
  changesOf: null,
  overlay: null,
};

export const usePlace = create<Place>(() => ({ workspace: null, ...START }));

export function enterWorkspace(workspace: string): void {
  if (workspace !== usePlace.getState().workspace) usePlace.setState({ workspace, ...START });
}

export function showView(view: View): void {
  usePlace.setState({ view, taskId: null, runId: null, leaderId: null, filesOf: null, changesOf: null });
}

/** A run always has its manager's conversation beside it. */
export function showRun(runId: string, managerId: string, leaderId: string | null = null): void {
  usePlace.setState({ view: 'runs', runId, sessionId: managerId, leaderId });
}

export function showLeader(leaderId: string | null): void {
  usePlace.setState({ leaderId });
}

export function showSession({ id, runId }: { id: string | null; runId: string | null }): void {
  usePlace.setState({ view: runId ? 'runs' : 'conversation', sessionId: id, runId, leaderId: null });
}

export function showFiles(filesOf: string | null): void {
  usePlace.setState({ view: 'files', runId: null, leaderId: null, filesOf });
}

/** Without `sessionId`, the conversation beside it stays. */
export function showChanges(changesOf: string, sessionId = usePlace.getState().sessionId): void {
  usePlace.setState({ view: 'changes', runId: null, leaderId: null, changesOf, sessionId });
}

/** A task that runs here has its agent's conversation beside it. */
export function showTask({ id: taskId, agent }: TaskSummary): void {
  usePlace.setState({
    view: 'tasks',
    runId: null,
    leaderId: null,
    taskId,
    ...(agent && { sessionId: agent.sessionId }),
  });
}

export function showWorkflow(workflow: string): void {
  usePlace.setState({ view: 'workflows', workflow });
}

export function openOverlay(overlay: Overlay): void {
  usePlace.setState({ overlay });
}

export function closeOverlay(): void {
  usePlace.setState({ overlay: null });
}
