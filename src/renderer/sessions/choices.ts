import { create } from 'zustand';
import { detach } from '../../shared/images.ts';
import type { Effort } from '../../shared/models.ts';
import type { WorkspaceView } from '../../shared/workspaces.ts';
import { composerKey, lastSent, moveUnsentText, restoreUnsentText } from '../composer/unsent.ts';
import { call } from '../engine/bridge.ts';
import { focusComposer } from '../navigation/focus.ts';
import { showSession, useRoute } from '../navigation/route.ts';
import { attempt } from '../ui/toasts.tsx';

interface Choices {
  profile?: string;
  model?: string;
  effort?: Effort | null;
}

/** What the next new session starts with. */
export const useNextChoices = create<Choices>(() => ({}));

/** A choice lapses when its profile or model is gone, as in another workspace. */
export function choicesIn({ profiles, models }: WorkspaceView, { profile, model, effort }: Choices): Choices {
  return {
    profile: profiles.find(({ name }) => name === profile)?.name,
    model: models.find(({ id }) => id === model)?.id,
    effort,
  };
}

export function choose(choices: Choices): void {
  const { sessionId } = useRoute.getState();
  useNextChoices.setState(choices);
  if (sessionId) attempt(call('sessions.configure', { sessionId, ...choices }));
  focusComposer();
}

export function startNewSession(): void {
  showSession({ id: null, runId: null });
  focusComposer();
}

let lastSend: Promise<unknown> = Promise.resolve();
/** By workspace, the session that a first message is creating. */
const creating = new Map<string, Promise<string>>();

/** Messages go one at a time and in order, each to the session that it was typed in, wherever the window has turned since. */
export function sendMessage(workspace: WorkspaceView, text: string): Promise<void> {
  const typedIn = useRoute.getState().sessionId;
  const target = typedIn ?? creating.get(workspace.path) ?? createSession(workspace);
  let key = composerKey(workspace.path, typedIn);
  const send = Promise.all([target, lastSend])
    .then(([sessionId]) => {
      key = sessionId;
      lastSent.set(sessionId, detach(text).words);
      return call('sessions.send', { sessionId, text });
    })
    .catch((error: unknown) => {
      restoreUnsentText(key, text);
      throw error;
    });
  lastSend = send.catch(() => {});
  return send;
}

/** `onCreated` runs before the window turns to the new session, which it does only if it has not turned elsewhere. */
export function createSession(workspace: WorkspaceView, onCreated?: (id: string) => void): Promise<string> {
  const { path } = workspace;
  const created = call('sessions.create', { workspace: path, ...choicesIn(workspace, useNextChoices.getState()) })
    .then(({ sessionId }) => {
      moveUnsentText(composerKey(path, null), sessionId);
      onCreated?.(sessionId);
      const route = useRoute.getState();
      if (route.workspace === path && route.sessionId === null) useRoute.setState({ sessionId });
      return sessionId;
    })
    .finally(() => creating.delete(path));
  creating.set(path, created);
  return created;
}

// Version 0.1.0 had one draft for the new sessions of all workspaces. The workspace that opens first takes it.
useRoute.subscribe(({ workspace }) => workspace && moveUnsentText('new', composerKey(workspace, null)));
