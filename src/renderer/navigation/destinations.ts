import type { ThreadAddress } from '../../shared/inbox.ts';
import { isRequest, type Destination, type Need, type SessionDestination } from '../../shared/needs.ts';
import { call } from '../engine/bridge.ts';
import { showThread } from '../inbox/inbox-state.ts';
import { announce } from '../ui/toasts.tsx';
import { closeOverlay, enterWorkspace, openOverlay, showSession, showView, useRoute } from './route.ts';

/** Without a path, asks for a folder. */
export async function openWorkspace(path?: string): Promise<void> {
  const workspace = await call('desktop.openWorkspace', { path });
  if (workspace) enterWorkspace(workspace);
}

/** Refuses one that has been deleted since it was named, so that the person keeps their place. */
export async function openSession(id: string, runId: string | null = null): Promise<void> {
  await call('sessions.status', { sessionId: id });
  showSession({ id, runId });
}

async function goTo({ workspace, sessionId, runId }: Omit<SessionDestination, 'needId'>): Promise<void> {
  if (workspace !== useRoute.getState().workspace) await openWorkspace(workspace);
  closeOverlay();
  await openSession(sessionId, runId);
}

export async function openNeed(need: Need): Promise<void> {
  if (isRequest(need)) return showView('needs');
  await goTo(need);
  if (need.kind === 'review' && need.runId) openOverlay({ kind: 'review', runId: need.runId });
  if (need.kind === 'session_budget') openOverlay({ kind: 'budget', sessionId: need.sessionId });
}

/** The latest one, or else the first that the person opens. */
async function enterAnyWorkspace(): Promise<void> {
  const [latest] = await call('workspaces.recent', {});
  if (latest) return openWorkspace(latest.path);
  announce('Open a folder, and the Inbox will show this mail.');
  await new Promise<void>((entered) => {
    const stopListening = useRoute.subscribe(({ workspace }) => {
      if (!workspace) return;
      stopListening();
      entered();
    });
  });
}

/** Mail belongs to no workspace, but the Inbox needs one around it. */
async function goToThread(address: ThreadAddress): Promise<void> {
  if (!useRoute.getState().workspace) await enterAnyWorkspace();
  closeOverlay();
  showThread(address);
}

/** A notification can outlive its entry in the queue; it then leads to the run alone. */
export async function openDestination(destination: Destination): Promise<void> {
  if ('thread' in destination) return goToThread(destination);
  const need = (await call('needs.list', {})).find(({ id }) => id === destination.needId);
  return need ? openNeed(need) : goTo(destination);
}
