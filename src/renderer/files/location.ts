import { unlessThrown } from '../../shared/errors.ts';

export interface Location {
  path: string;
  line: number | null;
}

const MAX_LOCATION_CHARACTERS = 512;
const LINE_SUFFIX = /(?::|#L)(\d+)(?:[-–:,]\s?L?\d+)*$/;

/** Reads `src/a.ts`, `src/a.ts:18`, `src/a.ts:18-24` and `src/a.ts#L18`. */
export function parseLocation(text: string): Location {
  const trimmed = text.trim();
  const suffix = LINE_SUFFIX.exec(trimmed);
  return suffix ? { path: trimmed.slice(0, suffix.index), line: Number(suffix[1]) } : { path: trimmed, line: null };
}

/** Whether a piece of code in prose names a file. `user.name` could too, so a folder or a line must come with it. */
export function looksLikeLocation(text: string): boolean {
  if (text.length > MAX_LOCATION_CHARACTERS) return false;
  const { path, line } = parseLocation(text);
  return /^[\p{L}\d_@./-]+\.[a-z]\w*$/iu.test(path) && (line !== null || path.includes('/'));
}

/** A host, with or without slashes before it, or a word with a port. */
const WEB_PLACE = /^(?:[/\\]{2}|www\.|[\w.-]+\.(?:com|org|net|io|dev)(?:[/:]|$)|[a-z]+:\d+(?:\/|$))/;

/** The file that a Markdown link leads to, as in `[a.ts](src/a.ts#L18)`. Undefined for an address with a scheme or a host. */
export function locationOfLink(href: string): string | undefined {
  const bare = href.replace(/^file:\/\/(?=\/)|\?[^#]*/g, '');
  const { path, line } = parseLocation(unlessThrown(() => decodeURIComponent(bare)) ?? bare);
  const file = path.replace(/#.*/s, '');
  if (!file || href.length > MAX_LOCATION_CHARACTERS || file.includes(':') || WEB_PLACE.test(href)) return undefined;
  return line === null ? file : `${file}:${line}`;
}

const CITATION = /^(?:`([^`]+)`|(\S+?))[,:;]?(?:\s+(?:[-–—]\s)?(.*))?$/s;

/** Evidence in one string: where, then what it shows. Null when it does not start with a file. */
export function parseCitation(text: string): { location: string; observation: string } | null {
  const [, quoted, bare, observation = ''] = CITATION.exec(text.trim()) ?? [];
  const location = quoted ?? bare;
  if (!location || location.length > MAX_LOCATION_CHARACTERS || location.includes('://')) return null;
  const { path, line } = parseLocation(location);
  return line !== null || /\.[a-z]\w*$/i.test(path) ? { location, observation } : null;
}
