import { MAX_MERGED_BYTES, MEBIBYTE } from '../limits.ts';
import { isMergeable, mergeLines } from '../three-way.ts';
import type { Kind, Version } from '../version.ts';

const MAX_NAMED_PLACES = 10;
export const KIND_NAMES: Record<Kind, string> = { file: 'file', directory: 'folder', link: 'link' };

/** Why a change does not fit with what the person has. Lines are counted in the person's file. */
export function conflictReason(base: Version | null, ours: Version | null, theirs: Version | null): string {
  if (!theirs) return 'It is no longer in your folder.';
  if (!base) return `Your folder already has a different ${KIND_NAMES[theirs.kind]} there.`;
  if (theirs.kind !== base.kind) return `You replaced it with a ${KIND_NAMES[theirs.kind]}.`;
  if (!ours) return 'You changed it, and it would be deleted.';
  if (ours.kind !== base.kind) return `You changed it, and it would be replaced with a ${KIND_NAMES[ours.kind]}.`;
  if (base.kind === 'link') return 'You pointed the link elsewhere too.';
  if (new Set([base.mode, ours.mode, theirs.mode]).size === 3) {
    return `You changed its mode too, to ${theirs.mode.toString(8)}.`;
  }

  if (![base, ours, theirs].every(({ content }) => isMergeable(content))) {
    return `You changed it too, and only text up to ${MAX_MERGED_BYTES / MEBIBYTE} MiB can be merged.`;
  }
  const regions = mergeLines(base.content, ours.content, theirs.content);
  if (!regions) return 'You changed it too, and so many changes to so repetitive a file cannot be merged.';
  const places = regions.flatMap(({ conflict }) => (conflict ? placeOf(conflict.bIndex, conflict.b.length) : []));
  const more = places.length - MAX_NAMED_PLACES;
  const named = [...places.slice(0, MAX_NAMED_PLACES), ...(more > 0 ? [`${more} more`] : [])];
  return `You changed ${new Intl.ListFormat('en-GB').format(named)} too.`;
}

function placeOf(start: number, length: number): string {
  if (length === 0) return start === 0 ? 'the start' : `what followed line ${start}`;
  return length === 1 ? `line ${start + 1}` : `lines ${start + 1} to ${start + length}`;
}
