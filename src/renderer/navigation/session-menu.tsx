import type { ReactElement } from 'react';
import { usePaged } from '../engine/use-paged.ts';
import { useQuery } from '../engine/use-query.ts';
import { agentName } from '../sessions/agent-name.ts';
import { startNewSession } from '../sessions/choices.ts';
import { Menu } from '../ui/menu.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { useRoute } from './route.ts';

interface Props {
  current: string | null;
  onChoose: (sessionId: string) => void;
  children: ReactElement;
}

export function sessionLabel({ title, profile }: { title: string; profile: string }): string {
  return title || agentName(profile);
}

/** Offers the agents under the conversation's session, and then the latest sessions. */
export function SessionMenu({ current, onChoose, children }: Props) {
  const sessionId = useRoute((place) => place.sessionId);
  const { data: team = [] } = useQuery('sessions.descendants', sessionId ? { sessionId } : null);
  const { rows: latest = [] } = usePaged('sessions.list', useWorkspace().path);
  const items = [...team, ...latest].map((session) => ({
    label: sessionLabel(session),
    detail: [session.round?.label, session.profile].filter(Boolean).join(' · '),
    checked: session.id === current,
    onSelect: () => onChoose(session.id),
  }));
  return <Menu items={[...items, { label: 'New session', onSelect: startNewSession }]}>{children}</Menu>;
}
