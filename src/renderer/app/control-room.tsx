import { use, useEffect, type ReactNode } from 'react';
import { Group, Panel, Separator, useDefaultLayout } from 'react-resizable-panels';
import { Archive, Plus, SquareTerminal } from 'lucide-react';
import { formatSpend, plural } from '../../shared/format.ts';
import type { Activity } from '../../shared/workspaces.ts';
import { ChangesView } from '../changes/changes-view.tsx';
import { useFreshLapses } from '../changes/lapses.ts';
import { FilesView } from '../files/files-view.tsx';
import { InboxView } from '../inbox/inbox-view.tsx';
import { ConnectModel } from '../models/models-panel.tsx';
import { focusView, VIEW_ID } from '../navigation/focus.ts';
import { openOverlay, showView, useRoute, VIEWS, type View } from '../navigation/route.ts';
import { NeedsView } from '../needs/needs-view.tsx';
import { useShortcuts } from '../palette/shortcuts.tsx';
import { useNativeMenu } from '../palette/use-native-menu.ts';
import { RunHistory } from '../runs/run-history.tsx';
import { RunView } from '../runs/run-view.tsx';
import { Conversation } from '../sessions/conversation.tsx';
import { SettingsView } from '../settings/settings-view.tsx';
import { SpendView } from '../spend/spend-view.tsx';
import { TasksView } from '../tasks/tasks-view.tsx';
import { AboveDock } from '../terminals/above-dock.tsx';
import { Boundary } from '../ui/boundary.tsx';
import { Failure } from '../ui/notice.tsx';
import { WorkflowsView } from '../workflows/workflows-view.tsx';
import { NeedsContext, useWorkspace } from '../workspaces/workspace-context.ts';
import { WorkspaceNotices } from '../workspaces/workspace-notices.tsx';
import { ChangesCount } from '../changes/changes-bar.tsx';
import { useQuery } from '../engine/use-query.ts';
import { InboxCount } from '../inbox/marks.tsx';
import { openPalette, PALETTE_LETTER } from '../palette/actions.ts';
import { startNewSession } from '../sessions/choices.ts';
import { openArchive } from '../sessions/session-actions.ts';
import { SessionList } from '../sessions/session-list.tsx';
import { IconButton } from '../ui/button.tsx';
import { moveAmongRows } from '../ui/keys.ts';
import { Shortcut } from '../ui/shortcut.tsx';
import { WorkspaceSwitcher } from '../workspaces/workspace-switcher.tsx';
import { hideDock, showDock, TERMINAL_LETTER, useDock } from '../terminals/dock-state.ts';
import { StatusIcon } from '../ui/status.tsx';
import { DropTarget } from './drop-target.tsx';
import { Overlays } from './overlays.tsx';

function MainView({ view, runId }: { view: Exclude<View, 'conversation'>; runId: string | null }) {
  switch (view) {
    case 'start':
      return <ConnectModel />;
    case 'needs':
      return <NeedsView />;
    case 'runs':
      return runId ? <RunView runId={runId} /> : <RunHistory />;
    case 'workflows':
      return <WorkflowsView />;
    case 'changes':
      return <ChangesView />;
    case 'inbox':
      return <InboxView />;
    case 'tasks':
      return <TasksView />;
    case 'spend':
      return <SpendView />;
    case 'files':
      return <FilesView />;
    case 'settings':
      return <SettingsView />;
  }
}

function previewFolder(folder: string): void {
  openOverlay({ kind: 'install', folder });
}

function cannotShow(message: string) {
  return <Failure message={`This view could not be drawn: ${message} Your work goes on; choose another view.`} />;
}

export function ControlRoom() {
  const { models } = useWorkspace();
  const view = useRoute((place) => place.view) ?? (models.length === 0 ? 'start' : 'conversation');
  const runId = useRoute((place) => place.runId);
  const leaderId = useRoute((place) => place.leaderId);
  const workflow = useRoute((place) => place.workflow);
  const taskId = useRoute((place) => place.taskId);
  useShortcuts();
  useNativeMenu();
  useFreshLapses();
  // Only the person changes these, so this never takes the keyboard from under them.
  useEffect(() => {
    if (!useRoute.getState().overlay) focusView();
  }, [view, runId, leaderId, workflow, taskId]);
  return (
    <>
      <WorkspaceNotices />
      <Columns
        sidebar={<Sidebar current={view} />}
        main={
          view !== 'conversation' && (
            <div id={VIEW_ID} className="view" tabIndex={-1}>
              <Boundary key={`${view} ${runId}`} fallback={cannotShow}>
                <MainView view={view} runId={runId} />
              </Boundary>
            </div>
          )
        }
        conversation={!['start', 'spend', 'settings'].includes(view) && <Conversation />}
      />
      <StatusBar />
      <Overlays />
      <DropTarget hint="Drop a workflow folder to check and install it" onDrop={previewFolder} />
    </>
  );
}

interface Props {
  sidebar: ReactNode;
  /** Either of these may be missing; the other then takes its room. */
  main: ReactNode;
  conversation: ReactNode;
}

function Columns({ sidebar, main, conversation }: Props) {
  const outer = useDefaultLayout({ id: 'window', onlySaveAfterUserInteractions: true });
  const panelIds = [...(main ? ['main'] : []), ...(conversation ? ['conversation'] : [])];
  const inner = useDefaultLayout({ id: 'work', panelIds, onlySaveAfterUserInteractions: true });
  return (
    <Group className="columns" defaultLayout={outer.defaultLayout} onLayoutChanged={outer.onLayoutChanged}>
      <Panel id="sidebar" defaultSize="17%" minSize={200} maxSize={420}>
        {sidebar}
      </Panel>
      <Separator className="column-edge" aria-label="Resize the sidebar" />
      <Panel id="work">
        <main className="work">
          <Group defaultLayout={inner.defaultLayout} onLayoutChanged={inner.onLayoutChanged}>
            {main && (
              <Panel id="main" minSize={400}>
                <AboveDock hasDock>{main}</AboveDock>
              </Panel>
            )}
            {main && conversation && <Separator className="column-edge" aria-label="Resize the conversation" />}
            {conversation && (
              <Panel id="conversation" defaultSize={main ? '30%' : '100%'} minSize={300}>
                <AboveDock hasDock={!main}>{conversation}</AboveDock>
              </Panel>
            )}
          </Group>
        </main>
      </Panel>
    </Group>
  );
}

function Sidebar({ current }: { current: View }) {
  const liveRuns = useQuery('activity.view', {}).data?.liveRuns ?? 0;
  const needs = use(NeedsContext);
  const counts: Partial<Record<View, ReactNode>> = {
    needs: needs.length > 0 && <span className="pill attention">{needs.length}</span>,
    runs: liveRuns > 0 && <span className="figure muted">{liveRuns} live</span>,
    changes: <ChangesCount />,
    inbox: <InboxCount />,
  };
  return (
    <nav className="sidebar" aria-label="Sidebar" onKeyDown={moveAmongRows}>
      <WorkspaceSwitcher />
      <button type="button" className="entry search muted" onClick={openPalette}>
        <span className="grow clip">Search or run…</span>
        <Shortcut letter={PALETTE_LETTER} />
      </button>
      {VIEWS.map(({ view, label, icon: Icon }) => (
        <button
          key={view}
          type="button"
          className="entry"
          aria-current={view === current}
          onClick={() => showView(view)}
        >
          <Icon className="muted" />
          <span className="grow clip">{label}</span>
          {counts[view]}
        </button>
      ))}
      <div className="row sidebar-heading">
        <h2 className="caption grow">Sessions</h2>
        <IconButton icon={Archive} label="Archived sessions" onClick={openArchive} />
        <IconButton icon={Plus} label="New session" onClick={startNewSession} />
      </div>
      <div className="sidebar-sessions">
        <SessionList />
      </div>
    </nav>
  );
}

function describeWork({ slots, runningLeaders, workingSessions }: Activity): string | null {
  if (slots > 0) return `${runningLeaders} of ${plural(slots, 'slot')}`;
  return workingSessions > 0 ? `${plural(workingSessions, 'session')} working` : null;
}

function StatusBar() {
  const { data: activity } = useQuery('activity.view', {});
  const { trust, problems } = useWorkspace();
  const needs = use(NeedsContext);
  const isDockOpen = useDock((dock) => dock.isOpen);
  const work = activity && describeWork(activity);
  return (
    <footer className="status-bar row muted small">
      <span className="row">
        <StatusIcon status={work ? 'working' : 'idle'} />
        {work ?? 'Idle'}
      </span>
      <button type="button" className="row" aria-expanded={isDockOpen} onClick={isDockOpen ? hideDock : showDock}>
        <SquareTerminal /> Terminal <Shortcut letter={TERMINAL_LETTER} />
      </button>
      {needs.length > 0 && (
        <button type="button" className="row attention" onClick={() => showView('needs')}>
          <StatusIcon status="needs_you" />
          {needs.length} {needs.length === 1 ? 'needs' : 'need'} you <Shortcut letter="j" />
        </button>
      )}
      <span className="grow" />
      {problems.length > 0 && (
        <button type="button" className="attention" onClick={() => openOverlay({ kind: 'problems' })}>
          {plural(problems.length, 'configuration problem')}
        </button>
      )}
      {activity && (
        <button type="button" title="Spend by day and model" onClick={() => showView('spend')}>
          Today {formatSpend(activity.today)}
        </button>
      )}
      {trust.state !== 'none' && <span>Workspace {trust.state === 'trusted' ? 'trusted' : 'not trusted'}</span>}
    </footer>
  );
}
