import {
  Activity,
  Bell,
  FileDiff,
  FolderTree,
  Inbox,
  ListChecks,
  MessageSquare,
  Settings,
  Workflow,
  type LucideIcon,
} from 'lucide-react';
import { z } from 'zod';
import { create } from 'zustand';
import type { SeatView } from '../../shared/seats.ts';
import type { LeaderSummary } from '../../shared/runs.ts';
import type { SessionSummary } from '../../shared/sessions.ts';
import type { TaskSummary } from '../../shared/tasks.ts';
import { unlessThrown } from '../../shared/errors.ts';
import { call } from '../engine/bridge.ts';

export type View =
  | 'start'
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
  | { kind: 'palette' | 'shortcuts' | 'trust' | 'context' | 'problems' | 'archive' | 'task' | 'mail' | 'ackAll' }
  | { kind: 'review' | 'cancel'; runId: string }
  | { kind: 'fork'; runId: string; from?: string }
  | { kind: 'compare'; runId: string; otherId?: string }
  | { kind: 'roundChanges'; runId: string; round: string }
  | { kind: 'cancelLeader'; leader: LeaderSummary }
  | { kind: 'cancelTask'; taskId: string }
  | { kind: 'budget'; sessionId: string }
  | { kind: 'rename' | 'delete'; session: SessionSummary }
  | { kind: 'rewind'; sessionId: string | null; messageId?: number }
  | { kind: 'search'; query?: string }
  | { kind: 'seat'; taskId?: string }
  | { kind: 'closeSeat'; seat: SeatView; running: string[] }
  | { kind: 'install'; folder: string }
  | { kind: 'discard'; id: string; path?: string }
  | { kind: 'ship'; id: string; withPullRequest: boolean }
  | { kind: 'file'; sessionId: string; path: string; line: number | null };

export interface Route {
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
  /** The session or run whose staged changes are reviewed. It stays set, so that Changes opens where it was left. */
  changesOf: string | null;
  /** The session whose conversation was last beside those changes. */
  changesBeside: string | null;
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
  changesBeside: null,
  overlay: null,
};

export const useRoute = create<Route>(() => ({ workspace: null, ...START }));

export function enterWorkspace(workspace: string): void {
  if (workspace !== useRoute.getState().workspace) useRoute.setState({ workspace, ...START });
}

export function showView(view: View): void {
  useRoute.setState({ view, taskId: null, runId: null, leaderId: null, filesOf: null });
}

/** A run always has its manager's conversation beside it. */
export function showRun(runId: string, managerId: string, leaderId: string | null = null): void {
  useRoute.setState({ view: 'runs', runId, sessionId: managerId, leaderId });
}

export function showLeader(leaderId: string | null): void {
  useRoute.setState({ leaderId });
}

export function showSession({ id, runId }: { id: string | null; runId: string | null }): void {
  useRoute.setState({ view: runId ? 'runs' : 'conversation', sessionId: id, runId, leaderId: null });
}

export function showFiles(filesOf: string | null): void {
  useRoute.setState({ view: 'files', runId: null, leaderId: null, filesOf });
}

/** Without `sessionId`, the conversation beside it stays. */
export function showChanges(changesOf: string, sessionId = useRoute.getState().sessionId): void {
  useRoute.setState({ view: 'changes', runId: null, leaderId: null, changesOf, sessionId, changesBeside: sessionId });
}

/** A task that runs here has its agent's conversation beside it. */
export function showTask({ id: taskId, agent }: TaskSummary): void {
  useRoute.setState({
    view: 'tasks',
    runId: null,
    leaderId: null,
    taskId,
    ...(agent && { sessionId: agent.sessionId }),
  });
}

export function showWorkflow(workflow: string): void {
  useRoute.setState({ view: 'workflows', workflow });
}

export function openOverlay(overlay: Overlay): void {
  useRoute.setState({ overlay });
}

export function closeOverlay(): void {
  useRoute.setState({ overlay: null });
}

/** In the order of the sidebar, and of the number keys. */
export const VIEWS: { view: View; label: string; icon: LucideIcon }[] = [
  { view: 'conversation', label: 'Conversation', icon: MessageSquare },
  { view: 'needs', label: 'Needs you', icon: Bell },
  { view: 'runs', label: 'Runs', icon: Activity },
  { view: 'workflows', label: 'Workflows', icon: Workflow },
  { view: 'changes', label: 'Changes', icon: FileDiff },
  { view: 'inbox', label: 'Inbox', icon: Inbox },
  { view: 'tasks', label: 'Tasks', icon: ListChecks },
  { view: 'files', label: 'Files', icon: FolderTree },
  { view: 'settings', label: 'Settings', icon: Settings },
];

const id = z.string().nullable();
const rememberedSchema = z.object({
  view: z
    .enum(VIEWS.map(({ view }) => view))
    .nullable()
    .catch(null),
  sessionId: id,
  runId: id,
  changesOf: id.catch(null),
  changesBeside: id.catch(null),
});

const keyOf = (workspace: string) => `place:${workspace}`;

function recalled(workspace: string) {
  return unlessThrown(() => rememberedSchema.parse(JSON.parse(localStorage.getItem(keyOf(workspace)) ?? '')));
}

function returnTo(workspace: string): void {
  const route = recalled(workspace);
  if (!route) return;
  useRoute.setState(route);
  const { sessionId } = route;
  if (sessionId === null) return;
  // It may have been deleted since, from the command line or another workspace's Storage.
  call('sessions.view', { sessionId }).catch(() => {
    if (useRoute.getState().sessionId === sessionId) useRoute.setState({ sessionId: null, runId: null });
  });
}

function forgetIfDeleted(changesOf: string): void {
  call('changes.view', { id: changesOf, paths: [] }).catch(() => {
    if (useRoute.getState().changesOf === changesOf) useRoute.setState({ changesOf: null });
  });
}

/** Each workspace opens on the view, session, run and change set that it was left on. */
export function rememberRoutes(): void {
  useRoute.subscribe(({ workspace, view, sessionId, runId, changesOf, changesBeside }: Route, previous) => {
    if (workspace === null) return;
    if (workspace !== previous.workspace) returnTo(workspace);
    else localStorage.setItem(keyOf(workspace), JSON.stringify({ view, sessionId, runId, changesOf, changesBeside }));
    if (changesOf && view === 'changes' && previous.view !== 'changes') forgetIfDeleted(changesOf);
  });
}
