import { use } from 'react';
import { hasEnded, type RunView } from '../../shared/runs.ts';
import { THEMES } from '../../shared/window.ts';
import { describeArgs } from '../../shared/run-text.ts';
import { useChangeActions } from '../changes/change-actions.ts';
import { usePaged } from '../engine/use-paged.ts';
import { useQuery } from '../engine/use-query.ts';
import { useInboxActions } from '../inbox/inbox-actions.ts';
import { openNeed, openWorkspace } from '../navigation/destinations.ts';
import { openOverlay, showRun, showSession, showTask, showView, showWorkflow, useRoute } from '../navigation/route.ts';
import { sessionLabel } from '../navigation/session-menu.tsx';
import { forkActions } from '../runs/fork-actions.tsx';
import { checkpointActions, endedRunActions, exportChoices, leaderActions } from '../runs/run-actions.tsx';
import { RUN_TABS, showTab } from '../runs/run-tab.ts';
import { useSeatActions } from '../seats/seat-actions.tsx';
import { openArchive, sessionActions, sessionCommands } from '../sessions/session-actions.ts';
import { SECTIONS, showSettings } from '../settings/settings-route.ts';
import { openNewTask } from '../tasks/new-task-dialog.tsx';
import { copy } from '../ui/copy.tsx';
import { wordFor } from '../ui/status.tsx';
import { setTheme } from '../ui/theme.ts';
import { attempt } from '../ui/toasts.tsx';
import { pickWorkflowFolder } from '../workflows/install-dialog.tsx';
import { rehearseOnSample } from '../workspaces/welcome.tsx';
import { NeedsContext, useWorkspace } from '../workspaces/workspace-context.ts';
import { shortcutActions, type Action } from './actions.ts';

const REHEARSAL = 'rehearsal';

function runActions({ id, managerId, status, leaders }: RunView): Action[] {
  const cancel = { label: 'Cancel this run', onSelect: () => openOverlay({ kind: 'cancel', runId: id }) };
  return [
    ...(hasEnded(status) ? exportChoices(id) : [cancel]),
    ...[...RUN_TABS, ...(leaders.some(({ isApart }) => isApart) ? ['Attempts' as const] : [])].map((tab) => ({
      label: `Show the ${tab.toLowerCase()}`,
      onSelect: () => showTab(tab),
    })),
    ...leaders.map((leader) => ({
      label: leader.title,
      detail: leader.round,
      onSelect: () => showRun(id, managerId, leader.id),
    })),
  ];
}

/** Everything that the palette offers, by heading. */
export function useActionGroups(): Record<string, Action[]> {
  const workspace = useWorkspace();
  const needs = use(NeedsContext);
  const runId = useRoute((place) => (place.view === 'runs' ? place.runId : null));
  const { data: run } = useQuery('runs.view', runId ? { runId } : null, 'nothing');
  const { data: workflows = [] } = useQuery('workflows.list', { workspace: workspace.path }, 'nothing');
  const { data: recent = [] } = useQuery('workspaces.recent', {}, 'nothing');
  const { rows: runs = [] } = usePaged('runs.list', workspace.path);
  const { rows: tasks = [] } = usePaged('tasks.list', workspace.path);
  const { rows: sessions = [] } = usePaged('sessions.list', workspace.path);
  const sessionId = useRoute((place) => place.sessionId);
  const { data: shown } = useQuery('sessions.view', sessionId ? { sessionId } : null, 'nothing');
  const leaderId = useRoute((place) => place.leaderId);
  const changeActions = useChangeActions();
  const seatActions = useSeatActions();
  const inboxActions = useInboxActions();
  const trust = { label: 'Trust this workspace…', onSelect: () => openOverlay({ kind: 'trust' }) };
  const problems = { label: 'Show the configuration problems', onSelect: () => openOverlay({ kind: 'problems' }) };

  return {
    'Needs you': needs.map((need) => ({ label: need.title, onSelect: () => attempt(openNeed(need)) })),
    'Go to': shortcutActions(needs),
    Spend: [{ label: 'Spend by day and model', detail: 'cost, tokens', onSelect: () => showView('spend') }],
    Checkpoint: run ? checkpointActions(run) : [],
    'This run': run ? [...endedRunActions(run), ...forkActions(run), ...runActions(run)] : [],
    Leaders: run?.leaders.flatMap(leaderActions) ?? [],
    Copy: Object.entries({ session: sessionId, run: runId, leader: leaderId }).flatMap(([owner, text]) =>
      text ? { label: `Copy this ${owner}’s id`, detail: text, onSelect: () => copy({ what: 'the id', text }) } : [],
    ),
    Changes: changeActions,
    Workflows: [
      ...workflows.map(({ name, outline }) => ({
        label: `Run ${name}…`,
        detail: outline?.scope,
        onSelect: () => showWorkflow(name),
      })),
      { label: 'Install a workflow from a folder…', onSelect: () => attempt(pickWorkflowFolder()) },
    ],
    Runs: runs.map(({ id, managerId, workflow, args, status, rehearsal }) => ({
      label: `${workflow} ${describeArgs(args)}`,
      detail: rehearsal ? REHEARSAL : wordFor(status),
      onSelect: () => showRun(id, managerId),
    })),
    Inbox: inboxActions,
    Tasks: [
      { label: 'New task…', onSelect: openNewTask },
      ...tasks.map((task) => ({
        label: `${task.id} ${task.title}`,
        detail: task.role,
        onSelect: () => showTask(task),
      })),
    ],
    Seats: seatActions,
    Sessions: sessions.map((session) => ({
      label: sessionLabel(session),
      detail: session.rehearsal ? REHEARSAL : session.profile,
      onSelect: () => showSession(session),
    })),
    'Manage sessions': [
      ...(shown ? sessionActions(shown) : []).map(({ label, onSelect }) => ({
        label: label.replace(/^\w+/, '$& this session'),
        onSelect,
      })),
      { label: 'Find an archived session…', onSelect: openArchive },
    ],
    'This session': sessionCommands(workspace).flatMap(({ name, options = [], run: choose }) =>
      options.map(({ value }) => ({ label: `Use ${name} ${value}`, onSelect: () => choose?.(value) })),
    ),
    Workspace: [
      { label: 'Open a folder…', letter: 'o', onSelect: () => attempt(openWorkspace()) },
      ...recent
        .filter(({ path }) => path !== workspace.path)
        .map(({ name, path }) => ({
          label: `Open ${name}`,
          detail: path,
          onSelect: () => attempt(openWorkspace(path)),
        })),
      { label: 'Try the sample', onSelect: () => attempt(rehearseOnSample()) },
      ...(workspace.trust.state === 'withheld' ? [trust] : []),
      ...(workspace.problems.length > 0 ? [problems] : []),
    ],
    Settings: SECTIONS.map((section) => ({ label: `Settings: ${section}`, onSelect: () => showSettings(section) })),
    Appearance: THEMES.map((theme) => ({ label: `Use the ${theme} theme`, onSelect: () => setTheme(theme) })),
  };
}
