import { z } from 'zod';
import { attach, detach } from '../../shared/images.ts';
import { storedDrafts, unstoredDrafts, type Drafts } from '../ui/drafts.ts';

/** What is in the composer, with the references to its images, by `composerKey`. */
export const unsent = storedDrafts('message', z.string());

/** What the Up key brings back, by session. */
export const lastSent = unstoredDrafts<string>();

/** Each session has a composer of its own, and so has each workspace's new session. */
export function composerKey(workspace: string, sessionId: string | null): string {
  return sessionId ?? `new ${workspace}`;
}

export function attachToDraft(drafts: Drafts<string>, key: string, reference: string): void {
  const { words, references } = detach(drafts.get(key) ?? '');
  drafts.set(key, attach(words, [...references, reference]));
}

/** Puts text into a composer, ahead of whatever has been typed there. */
export function restoreUnsentText(key: string, text: string): void {
  const [earlier, since] = [detach(text), detach(unsent.get(key) ?? '')];
  const words = since.words ? `${earlier.words}\n${since.words}` : earlier.words;
  unsent.set(key, attach(words, [...earlier.references, ...since.references]));
}

export function moveUnsentText(from: string, to: string): void {
  const text = unsent.get(from);
  if (text === undefined) return;
  restoreUnsentText(to, text);
  unsent.set(from, undefined);
}
