import { diff3Merge, type MergeRegion } from 'node-diff3';
import { MAX_MERGED_BYTES } from './limits.ts';
import { byteText, isBinary, splitLines } from './lines.ts';
import { isRepetitive, withKeptLinesNumbered } from './repetitive-text.ts';
import { asBuffer, isSameVersion, type Version } from './version.ts';

export const CONFLICT = Symbol('conflict');

/** One version that holds what each side did to `base`. */
export function mergeVersions(
  base: Version | null,
  ours: Version | null,
  theirs: Version | null,
): Version | null | typeof CONFLICT {
  const whole = changedSide(base, ours, theirs, isSameVersion);
  if (whole !== CONFLICT) return whole;
  if (base?.kind !== 'file' || ours?.kind !== 'file' || theirs?.kind !== 'file') return CONFLICT;

  const mode = changedSide(base.mode, ours.mode, theirs.mode, Object.is);
  const content = mergeContents(asBuffer(base.content), asBuffer(ours.content), asBuffer(theirs.content));
  return mode === CONFLICT || content === CONFLICT ? CONFLICT : { kind: 'file', mode, content };
}

function changedSide<Value>(base: Value, ours: Value, theirs: Value, isSame: (one: Value, other: Value) => boolean) {
  if (isSame(base, theirs) || isSame(ours, theirs)) return ours;
  return isSame(base, ours) ? theirs : CONFLICT;
}

function mergeContents(base: Buffer, ours: Buffer, theirs: Buffer): Buffer | typeof CONFLICT {
  const whole = changedSide(base, ours, theirs, (one, other) => one.equals(other));
  if (whole !== CONFLICT) return whole;

  const regions = mergeLines(base, ours, theirs);
  if (!regions || regions.some((region) => region.conflict)) return CONFLICT;
  return Buffer.from(regions.flatMap((region) => region.ok ?? []).join(''), 'latin1');
}

/** Undefined for what is binary, too large, or both repetitive and much changed. */
export function mergeLines(
  base: Uint8Array,
  ours: Uint8Array,
  theirs: Uint8Array,
): MergeRegion<string | number>[] | undefined {
  if (![base, ours, theirs].every(isMergeable)) return undefined;
  const linesOf = (content: Uint8Array) => splitLines(byteText(content));
  const [before, one, other] = [linesOf(base), linesOf(ours), linesOf(theirs)];
  if (!isRepetitive(before, one) && !isRepetitive(before, other)) return diff3Merge(one, before, other);

  // Numbers never repeat.
  const oneNumbered = withKeptLinesNumbered(before, one);
  const otherNumbered = oneNumbered && withKeptLinesNumbered(before, other);
  if (!oneNumbered || !otherNumbered) return undefined;
  return diff3Merge(oneNumbered, [...before.keys()], otherNumbered).map((region) =>
    region.ok ? { ok: region.ok.map((line) => (typeof line === 'number' ? (before[line] ?? '') : line)) } : region,
  );
}

export function isMergeable(content: Uint8Array): boolean {
  return content.length <= MAX_MERGED_BYTES && !isBinary(content);
}
