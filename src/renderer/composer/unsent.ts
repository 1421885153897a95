import { create } from 'zustand';

/** A longer text lasts only as long as the window, since storage is written at every key and holds little. */
const MAX_STORED_CHARACTERS = 20_000;

/** What was typed and not sent, for each session, so that neither looking elsewhere nor a restart loses it. */
const useUnsent = create<Record<string, string>>(() => ({}));

const keyOf = (sessionId: string | null) => `unsent:${sessionId ?? 'new'}`;

function unsentText(sessionId: string | null): string {
  return useUnsent.getState()[keyOf(sessionId)] ?? localStorage.getItem(keyOf(sessionId)) ?? '';
}

export function useUnsentText(sessionId: string | null): string {
  return useUnsent(() => unsentText(sessionId));
}

export function setUnsentText(sessionId: string | null, text: string): void {
  const key = keyOf(sessionId);
  useUnsent.setState({ [key]: text });
  if (text !== '' && text.length <= MAX_STORED_CHARACTERS) localStorage.setItem(key, text);
  else localStorage.removeItem(key);
}

/** Puts a message that could not be sent back, ahead of whatever has been typed since. */
export function restoreUnsentText(sessionId: string | null, text: string): void {
  const since = unsentText(sessionId);
  setUnsentText(sessionId, since ? `${text}\n${since}` : text);
}

/** Gives a session that has just been stored whatever was typed while that happened. */
export function handOverUnsentText(sessionId: string): void {
  setUnsentText(sessionId, unsentText(null));
  setUnsentText(null, '');
}
