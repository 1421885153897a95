import { ChevronDown, ChevronRight, Ellipsis } from 'lucide-react';
import { memo, useState } from 'react';
import type { SessionSummary } from '../../shared/sessions.ts';
import { useLapses, withLapse } from '../changes/lapses.ts';
import { usePaged } from '../engine/use-paged.ts';
import { useQuery } from '../engine/use-query.ts';
import { showRun, showSession, useRoute } from '../navigation/route.ts';
import { sessionLabel } from '../navigation/session-menu.tsx';
import { Title } from '../prose/prose.tsx';
import { IconButton } from '../ui/button.tsx';
import { keepInView } from '../ui/keep-in-view.ts';
import { Menu } from '../ui/menu.tsx';
import { Failure } from '../ui/notice.tsx';
import { Pager } from '../ui/pager.tsx';
import { RehearsalPill, StatusIcon, type Status } from '../ui/status.tsx';
import { Elapsed, When } from '../ui/time.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { sessionActions } from './session-actions.ts';
import { groupByRound, type Listed } from './session-groups.ts';

/** A tree that is not open shows no leaders, and only its first children. */
const CHILDREN_WHEN_CLOSED = 5;

function Figure({ session }: { session: SessionSummary }) {
  const { role, rehearsal, createdAt, startedAt, status } = session;
  if (role === 'top' && rehearsal) return <RehearsalPill />;
  if (session.round?.wasRetried) return <span className="figure muted">retried</span>;
  const below = startedAt === null ? status : <Elapsed {...session} />;
  return <span className="figure muted session-time">{role === 'top' ? <When at={createdAt} /> : below}</span>;
}

const Row = memo(function Row({ session, label }: Listed) {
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
        <span className="grow clip">
          <Title text={label} />
        </span>
        <Figure session={session} />
      </button>
      {role !== 'leader' && (
        <Menu items={sessionActions(session)}>
          <IconButton icon={Ellipsis} label="Session menu" aria-description={label} />
        </Menu>
      )}
    </div>
  );
});

/** A round reads as the first of these that one of its leaders does. */
const TELLING: Status[] = ['needs_you', 'working', 'paused', 'queued'];

type ByParent = Map<string | null, SessionSummary[]>;

function Members({ members, byParent }: { members: Listed[]; byParent: ByParent }) {
  return members.map(({ session, label }) => (
    <li key={session.id}>
      <Row session={session} label={label} />
      <Branch parentId={session.id} byParent={byParent} />
    </li>
  ));
}

/** Until the person folds or unfolds it, a round is open while it is under way or holds what is on screen. */
function Round({ heading, members, byParent }: { heading: string; members: Listed[]; byParent: ByParent }) {
  const leaders = members.map(({ session }) => session).filter(({ round }) => !round?.wasRetried);
  const status = useLapses((lapses) => {
    const statuses = leaders.map(({ id, status: own }) => withLapse(own, lapses[id]));
    return TELLING.find((one) => statuses.includes(one)) ?? statuses.find((one) => one !== 'completed') ?? 'completed';
  });
  const holds = (id: string, sessions = members.map(({ session }) => session)): boolean =>
    sessions.some((session) => session.id === id || holds(id, byParent.get(session.id) ?? []));
  const isShown = useRoute(({ leaderId, sessionId }) => holds(leaderId ?? sessionId ?? ''));
  const [chosen, choose] = useState<boolean>();
  const isOpen = chosen ?? (isShown || TELLING.includes(status));
  const done = leaders.filter((leader) => leader.status === 'completed' || leader.status === 'not_passed').length;
  const Chevron = isOpen ? ChevronDown : ChevronRight;
  return (
    <li>
      <div className="session-row">
        <button type="button" className="entry" aria-expanded={isOpen} onClick={() => choose(!isOpen)}>
          <StatusIcon status={status} />
          <span className="grow clip">{heading}</span>
          <span className="figure muted">{done < leaders.length ? `${done} of ${leaders.length}` : done}</span>
          <Chevron className="muted" />
        </button>
      </div>
      {isOpen && (
        <ul aria-label={`Round ${heading}`}>
          <Members members={members} byParent={byParent} />
        </ul>
      )}
    </li>
  );
}

function Branch({ parentId, byParent }: { parentId: string; byParent: ByParent }) {
  const sessions = byParent.get(parentId);
  if (!sessions) return null;
  return (
    <ul>
      {groupByRound(sessions, sessionLabel).map(({ key, heading, members }) =>
        heading === null ? (
          <Members key={key} members={members} byParent={byParent} />
        ) : (
          <Round key={key} heading={heading} members={members} byParent={byParent} />
        ),
      )}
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
      <Row session={root} label={sessionLabel(root)} />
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
