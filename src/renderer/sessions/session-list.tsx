import { Ellipsis } from 'lucide-react';
import { memo } from 'react';
import type { SessionSummary } from '../../shared/sessions.ts';
import { useLapses, withLapse } from '../changes/lapses.ts';
import { usePaged } from '../engine/use-paged.ts';
import { useQuery } from '../engine/use-query.ts';
import { showRun, showSession, useRoute } from '../navigation/route.ts';
import { sessionLabel } from '../navigation/session-menu.tsx';
import { IconButton } from '../ui/button.tsx';
import { keepInView } from '../ui/keep-in-view.ts';
import { Menu } from '../ui/menu.tsx';
import { Failure } from '../ui/notice.tsx';
import { Pager } from '../ui/pager.tsx';
import { RehearsalPill, StatusIcon } from '../ui/status.tsx';
import { Elapsed, When } from '../ui/time.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { sessionActions } from './session-actions.ts';

/** A tree that is not open shows no leaders, and only its first children. */
const CHILDREN_WHEN_CLOSED = 5;

function Figure({ session }: { session: SessionSummary }) {
  const { role, rehearsal, createdAt, startedAt, status } = session;
  if (role === 'top' && rehearsal) return <RehearsalPill />;
  const below = startedAt === null ? status : <Elapsed {...session} />;
  return <span className="figure muted session-time">{role === 'top' ? <When at={createdAt} /> : below}</span>;
}

const Row = memo(function Row({ session }: { session: SessionSummary }) {
  const { id, role, rootId, runId, title, status } = session;
  const isShown = useRoute((route) =>
    role === 'leader' ? route.view === 'runs' && route.leaderId === id : route.sessionId === id,
  );
  const lapse = useLapses((lapses) => lapses[id]);
  const show = () => (role === 'leader' && runId ? showRun(runId, rootId, id) : showSession(session));
  return (
    <div ref={isShown ? keepInView : undefined} className="session-row">
      <button type="button" className="entry" title={title} aria-current={isShown} onClick={show}>
        <StatusIcon status={withLapse(status, lapse)} />
        <span className="grow clip">{sessionLabel(session)}</span>
        <Figure session={session} />
      </button>
      {role !== 'leader' && (
        <Menu items={sessionActions(session)}>
          <IconButton icon={Ellipsis} label="Session menu" aria-description={sessionLabel(session)} />
        </Menu>
      )}
    </div>
  );
});

function Branch({ parentId, byParent }: { parentId: string; byParent: Map<string | null, SessionSummary[]> }) {
  const sessions = byParent.get(parentId);
  if (!sessions) return null;
  return (
    <ul>
      {sessions.map((session) => (
        <li key={session.id}>
          <Row session={session} />
          <Branch parentId={session.id} byParent={byParent} />
        </li>
      ))}
    </ul>
  );
}

const Tree = memo(function Tree({ root }: { root: SessionSummary }) {
  const isRootShown = useRoute((route) => route.sessionId === root.id);
  const { data: below = [] } = useQuery(
    'sessions.descendants',
    isRootShown || root.hasChildren ? { sessionId: root.id } : null,
  );
  const isOpen = useRoute((route) => below.some(({ id }) => id === route.sessionId)) || isRootShown;
  const listed = isOpen ? below : below.filter(({ leaderId }) => leaderId === null);
  const shown = isOpen ? listed : listed.slice(0, CHILDREN_WHEN_CLOSED);
  return (
    <li>
      <Row session={root} />
      <Branch parentId={root.id} byParent={Map.groupBy(shown, ({ parentId }) => parentId)} />
      {shown.length < listed.length && (
        <button type="button" className="entry muted small more-children" onClick={() => showSession(root)}>
          and {listed.length - shown.length} more
        </button>
      )}
    </li>
  );
});

export function SessionList() {
  const { rows: sessions, error, newer, older } = usePaged('sessions.list', useWorkspace().path);
  return (
    <>
      <Failure message={error} />
      {sessions?.length === 0 && <p className="muted small sidebar-hint">Your first message starts one.</p>}
      <ul className="session-list" aria-label="Sessions">
        {sessions?.map((session) => (
          <Tree key={session.id} root={session} />
        ))}
      </ul>
      <Pager newer={newer} older={older} />
    </>
  );
}
