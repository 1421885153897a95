import { Armchair, ChevronDown, FolderTree, Plus, ShieldOff, UnfoldVertical, X } from 'lucide-react';
import { Tabs } from 'radix-ui';
import { useEffect, useEffectEvent, useRef } from 'react';
import type { SeatView } from '../../shared/seats.ts';
import type { WorkspaceView } from '../../shared/workspaces.ts';
import { useQuery } from '../engine/use-query.ts';
import { showFiles, useRoute } from '../navigation/route.ts';
import { sessionLabel, SessionMenu } from '../navigation/session-menu.tsx';
import { askToCloseSeat, openNewSeat } from '../seats/seat-actions.tsx';
import { SeatPane, useSeats } from '../seats/seat-pane.tsx';
import { IconButton } from '../ui/button.tsx';
import { keepInView } from '../ui/keep-in-view.ts';
import { StatusIcon } from '../ui/status.tsx';
import { attempt } from '../ui/toasts.tsx';
import { call } from '../engine/bridge.ts';
import { createSession } from '../sessions/choices.ts';
import { Failure } from '../ui/notice.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { closeTab, DOCK_ID, hideDock, keepTab, openTab, shownSession, useDock, type TabId } from './dock-state.ts';
import { Shell } from './shell.ts';
import { useDockFocus } from './use-dock-focus.ts';
import './terminals.css';

const NEW_SESSION = 'new';
const SEAT = 'seat:';

function Tab({ id, isActive }: { id: TabId; isActive: boolean }) {
  const { data: view } = useQuery('terminals.view', id ? { sessionId: id } : null);
  const label = id ? view && sessionLabel(view) : 'New session';
  return (
    <Tabs.Trigger
      // It has its full width only once its label is shown.
      ref={isActive && label ? keepInView : undefined}
      className="dock-tab row"
      value={id ?? NEW_SESSION}
      title={label}
      onClick={() => useDock.setState({ wantsFocus: true })}
    >
      {view?.running && <StatusIcon status={view.running.isAsking ? 'needs_you' : 'working'} />}
      <span className="clip">{label ?? 'Session'}</span>
      <span className="tab-kind muted">· sandbox</span>
    </Tabs.Trigger>
  );
}

function SeatTab({ seat: { id, name, ending }, isActive }: { seat: SeatView; isActive: boolean }) {
  const state = ending ? 'exited' : 'unsandboxed';
  return (
    <Tabs.Trigger
      ref={isActive ? keepInView : undefined}
      className="dock-tab seat-tab row"
      value={SEAT + id}
      title={`${name} · ${state}`}
      onClick={() => useDock.setState({ wantsFocus: true })}
    >
      {ending ? <StatusIcon status={ending.isClean ? 'completed' : 'failed'} /> : <ShieldOff className="attention" />}
      <span className="clip">{name}</span>
      <span className={`tab-kind ${ending ? 'muted' : 'attention'}`}>· {state}</span>
    </Tabs.Trigger>
  );
}

function chooseTab(value: string): void {
  if (value.startsWith(SEAT)) useDock.setState({ seatId: value.slice(SEAT.length) });
  else useDock.setState({ seatId: null, active: value === NEW_SESSION ? null : value });
}

export default function Dock({ onToggleHeight }: { onToggleHeight: () => void }) {
  const { kept, active, seatId } = useDock();
  const shown = useRoute(shownSession);
  const seats = useSeats();
  const seat = seats.find(({ id }) => id === seatId);
  const tabs = [...new Set([...kept, shown])];
  const value = seatId ? SEAT + seatId : (active ?? NEW_SESSION);
  return (
    <Tabs.Root asChild value={value} onValueChange={chooseTab}>
      <section id={DOCK_ID} className="dock" aria-label="Terminal">
        <div className="dock-bar row">
          <Tabs.List
            className="dock-tabs"
            aria-label="Terminals"
            onWheel={({ currentTarget, deltaY }) => currentTarget.scrollBy(deltaY, 0)}
          >
            {tabs.map((id) => (
              <Tab key={id} id={id} isActive={!seatId && id === active} />
            ))}
            {seats.map((each) => (
              <SeatTab key={each.id} seat={each} isActive={each === seat} />
            ))}
          </Tabs.List>
          <SessionMenu current={active} onChoose={openTab}>
            <IconButton icon={Plus} label="Open another session’s terminal" />
          </SessionMenu>
          <IconButton icon={Armchair} label="New seat…" onClick={openNewSeat} />
          <span className="grow" />
          {seat && <IconButton icon={X} label="Close this seat" onClick={() => attempt(askToCloseSeat(seat))} />}
          {!seatId && active !== shown && (
            <IconButton icon={X} label="Close this tab" onClick={() => closeTab(active)} />
          )}
          {!seatId && (
            <IconButton icon={FolderTree} label="Browse this session’s files" onClick={() => showFiles(active)} />
          )}
          <IconButton icon={UnfoldVertical} label="Enlarge or shrink the terminal" onClick={onToggleHeight} />
          <IconButton icon={ChevronDown} label="Hide the terminal" onClick={hideDock} />
        </div>
        <Tabs.Content className="dock-body" value={value} tabIndex={-1}>
          {seat && <SeatPane key={seat.id} seat={seat} />}
          {!seatId && <TerminalPane tabId={active} />}
        </Tabs.Content>
      </section>
    </Tabs.Root>
  );
}

function TerminalPane({ tabId }: { tabId: TabId }) {
  const workspace = useWorkspace();
  const holder = useRef<HTMLDivElement>(null);
  const { data: view, error } = useQuery('terminals.view', tabId ? { sessionId: tabId } : null);
  const shell = useEffectEvent(() => shellOf(tabId, workspace));

  useEffect(() => (holder.current ? shell().screen.showIn(holder.current) : undefined), [tabId]);
  useEffect(() => view && shell().update(view), [view]);
  useDockFocus(() => shellOf(tabId, workspace).screen.focus());

  return (
    <>
      <Failure message={error} />
      <div ref={holder} className="terminal-holder" />
    </>
  );
}

const shells = new Map<TabId, Shell>();

// A terminal lasts as long as its tab.
useDock.subscribe(({ kept }) => {
  for (const [id, shell] of shells) {
    if (id === shownSession(useRoute.getState()) || (id !== null && kept.includes(id))) continue;
    shells.delete(id);
    shell.screen.close();
  }
});

function shellOf(tabId: TabId, workspace: WorkspaceView): Shell {
  const open = shells.get(tabId);
  if (open) return open;
  let sessionId = tabId;
  const shell = new Shell({
    history: call('terminals.history', { workspace: workspace.path }),
    onUse: () => sessionId !== null && keepTab(sessionId),
    sessionId: async () => (sessionId ??= await adopt()),
  });
  /** The same terminal goes on under its new session, with the keyboard still in it. */
  async function adopt(): Promise<string> {
    const id = await createSession(workspace, (created) => {
      shells.delete(null);
      shells.set(created, shell);
      keepTab(created);
    });
    useDock.setState({ wantsFocus: true });
    return id;
  }
  shells.set(tabId, shell);
  return shell;
}
