import { MAX_TITLE_CHARACTERS } from '../../shared/sessions.ts';
import type { Store } from '../store/store.ts';

export function setTitle(store: Store, id: string, title: string): void {
  store.run('UPDATE sessions SET title = ? WHERE id = ?', title, id);
}

export function nameIfUntitled(store: Store, sessionId: string, text: string): void {
  store.run("UPDATE sessions SET title = ? WHERE id = ? AND title = ''", titleOf(text), sessionId);
}

export function titleOf(prompt: string): string {
  const line = prompt
    .trim()
    .slice(0, MAX_TITLE_CHARACTERS * 4)
    .replaceAll(/\s+/g, ' ');
  return line.length > MAX_TITLE_CHARACTERS ? `${line.slice(0, MAX_TITLE_CHARACTERS - 1).toWellFormed()}…` : line;
}
