import type { Hit } from '../../shared/search.ts';
import { call } from '../engine/bridge.ts';
import { showThread } from '../inbox/inbox-state.ts';
import { showRun, showSession } from '../navigation/place.ts';
import { useFound } from '../transcript/found.ts';

export async function openHit(hit: Hit): Promise<void> {
  if (hit.area === 'mail') return showThread(hit, hit.id);
  const { sessionId, eventId } = hit;
  const session = await call('sessions.view', { sessionId });
  useFound.setState({ found: { sessionId, eventId } });
  if (session.role === 'leader' && session.runId && session.parentId)
    showRun(session.runId, session.parentId, sessionId);
  else showSession(session);
}
