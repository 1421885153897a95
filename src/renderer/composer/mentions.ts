import { scriptIn } from '../../shared/terminals.ts';

/** An `@` and the letters after it, as far as they have been typed. */
export interface Mention {
  from: number;
  to: number;
  query: string;
}

/** The `@` of an e-mail address has no space before it, and one in a shell line or a command means something else. */
export function mentionAt(text: string, caret: number): Mention | null {
  const [, query] = /(?:^|[\s(])@([^\s"@]{0,200})$/.exec(text.slice(Math.max(0, caret - 202), caret)) ?? [];
  if (query === undefined || scriptIn(text) !== undefined || /^\/[a-z]*\s/i.test(text)) return null;
  const from = caret - query.length - 1;
  const rest = /^[\p{L}\p{N}_/-]*(?:\.[\p{L}\p{N}_/-]+)*/u.exec(text.slice(caret))?.[0] ?? '';
  return { from, to: caret + rest.length, query };
}

/** The text with the whole path in the mention's place, and the caret after it. */
export function withPath(text: string, { from, to }: Mention, path: string): { text: string; caret: number } {
  const before = `${text.slice(0, from)}@${/[\s"]/.test(path) ? JSON.stringify(path) : path} `;
  return { text: before + text.slice(to).replace(/^ /, ''), caret: before.length };
}
