import { create } from 'zustand';
import { attach, detach } from '../../shared/images.ts';
import { holdImages } from '../images/held.ts';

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
  const stored = text.length <= MAX_STORED_CHARACTERS ? text : attach('', detach(text).references);
  if (stored) localStorage.setItem(key, stored);
  else localStorage.removeItem(key);
  holdImages(key, text);
}

export function attachToUnsent(sessionId: string | null, reference: string): void {
  const { words, references } = detach(unsentText(sessionId));
  setUnsentText(sessionId, attach(words, [...references, reference]));
}

/** Puts a message that could not be sent back, ahead of whatever has been typed since. */
export function restoreUnsentText(sessionId: string | null, text: string): void {
  const [failed, since] = [detach(text), detach(unsentText(sessionId))];
  const words = since.words ? `${failed.words}\n${since.words}` : failed.words;
  setUnsentText(sessionId, attach(words, [...failed.references, ...since.references]));
}

/** Gives a session that has just been stored whatever was typed while that happened. */
export function handOverUnsentText(sessionId: string): void {
  setUnsentText(sessionId, unsentText(null));
  setUnsentText(null, '');
}
