import { effortSchema } from '../../shared/models.ts';
import type { SessionSummary } from '../../shared/sessions.ts';
import type { WorkspaceView } from '../../shared/workspaces.ts';
import type { SlashCommand } from '../composer/slash-commands.ts';
import { unsent } from '../composer/unsent.ts';
import { call } from '../engine/bridge.ts';
import { openOverlay, showSession, showView, useRoute } from '../navigation/route.ts';
import { sessionLabel } from '../navigation/session-menu.tsx';
import { openRewind } from '../transcript/rewind-dialog.tsx';
import { announce, attempt } from '../ui/toasts.tsx';
import { choose, startNewSession } from './choices.ts';

/** What can be done with a session, in its menu and in the palette. A leader's actions are its run's. */
export function sessionActions(session: SessionSummary): { label: string; onSelect: () => void }[] {
  const { id: sessionId, role, leaderId, paused, archived, status } = session;
  const isTop = role === 'top';
  const isBusy = status === 'working' || status === 'needs_you';
  const actions: [offered: boolean, label: string, onSelect: () => void][] = [
    [isTop && !paused && !archived, 'Pause', () => attempt(call('sessions.pause', { sessionId }))],
    [isTop && paused, 'Resume', () => attempt(call('sessions.resume', { sessionId }))],
    [
      isBusy && session.runId === null,
      'Stop',
      () => attempt(call('sessions.cancel', { sessionId, answersQueued: true })),
    ],
    [role !== 'leader', 'Rename…', () => openOverlay({ kind: 'rename', session })],
    [isTop && !archived, 'Archive', () => attempt(archive(session))],
    [archived, 'Restore', () => attempt(restore(session))],
    [leaderId === null, 'Delete…', () => openOverlay({ kind: 'delete', session })],
  ];
  return actions.flatMap(([offered, label, onSelect]) => (offered ? { label, onSelect } : []));
}

export function openArchive(): void {
  openOverlay({ kind: 'archive' });
}

export function restore({ id }: SessionSummary): Promise<void> {
  return call('sessions.archive', { sessionId: id, archived: false });
}

async function archive(session: SessionSummary): Promise<void> {
  await call('sessions.archive', { sessionId: session.id, archived: true });
  await leave(session);
  announce(`Archived “${sessionLabel(session)}”.`);
}

export async function deleteSession(sessionId: string): Promise<void> {
  await call('sessions.delete', { sessionId });
  unsent.set(sessionId, undefined);
}

/** Moves the window off a session and what is under it. */
export async function leave({ id, parentId }: SessionSummary): Promise<void> {
  const below = await call('sessions.descendants', { sessionId: id });
  const { sessionId } = useRoute.getState();
  if (sessionId === id || below.some((session) => session.id === sessionId)) showSession({ id: parentId, runId: null });
}

/** Stands for no effort at all in the request. */
export const AUTO_EFFORT = 'auto';

export function sessionCommands({ profiles, models }: WorkspaceView): SlashCommand[] {
  return [
    {
      name: 'agent',
      detail: 'Choose who answers',
      options: profiles.map(({ name, description }) => ({ value: name, detail: description })),
      run: (profile) => choose({ profile }),
    },
    {
      name: 'model',
      detail: 'Choose the model',
      options: models.map(({ id, baseUrl }) => ({ value: id, detail: baseUrl })),
      run: (model) => choose({ model }),
    },
    {
      name: 'effort',
      detail: 'Choose how hard the model reasons',
      options: [
        { value: AUTO_EFFORT, detail: 'Left to the model' },
        ...effortSchema.options.map((value) => ({ value, detail: '' })),
      ],
      run: (effort) => choose({ effort: effort === AUTO_EFFORT ? null : effortSchema.parse(effort) }),
    },
    { name: 'workflow', detail: 'Browse runs and their leaders', run: () => showView('runs') },
    { name: 'rewind', detail: 'Go back to one of your messages, or fork there', run: () => openRewind() },
    { name: 'context', detail: 'See what the agent is given', run: () => openOverlay({ kind: 'context' }) },
    { name: 'new', detail: 'Start a new session', run: startNewSession },
  ];
}
