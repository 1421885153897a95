import type { Hunk } from '../../../shared/conflicts.ts';
import { Refusal } from '../../../shared/errors.ts';
import { unifiedFormat } from '../../tools/shell/differences.ts';
import { CONTEXT_LINES, lineChanges } from '../../tools/shell/patch.ts';
import { byteText, splitLines } from '../../core/files/lines.ts';
import type { Store } from '../../platform/database/store.ts';
import { replaceEntries } from '../../core/files/discards.ts';
import type { StagedLayer } from '../../core/files/layers.ts';
import { logDiscard } from '../../core/files/steps.ts';
import { contentKind, stagedFile, stampOf, type StagedFile } from '../../core/files/staged-files.ts';
import type { Version } from '../../core/files/version.ts';
import type { Owner } from './sets.ts';

/** One step's diff has other lines than those that are staged. */
export function wholeFileOf(store: Store, { id, sessionId, layerId, step }: Owner, path: string): StagedFile {
  if (step === null) return stagedFile(store, layerId, path);
  throw new Refusal(`${id} is one step, and hunks are taken from the whole result.`, {
    hint: `To see those: quarterdeck changes hunks ${sessionId} PATH`,
  });
}

export function discardHunks(
  layer: StagedLayer,
  file: StagedFile,
  hunks: Hunk[],
  vet: (files: string[]) => void,
): string[] {
  const { store, layerId } = layer;
  const { path, parts } = file;
  vet([path]);
  const version = splitAt(file, hunks, 'without');
  logDiscard(store, layerId, new Map([[path, { base: file.version, version }]]));
  replaceEntries(layer, new Map([[path, { ...(parts.get(layerId) ?? file), version }]]));
  return [path];
}

function sidesOf(file: StagedFile): { base: Version; version: Version } {
  const { path, base, version } = file;
  if (base?.kind === 'file' && version?.kind === 'file' && contentKind(file) === 'text') return { base, version };
  throw new Refusal(`${path} is not an edited text file, so it has no hunks. Take it whole.`);
}

/** The same that a patch of the file has, each with its part of that patch. */
export function viewHunks(store: Store, owner: Owner, path: string) {
  const file = wholeFileOf(store, owner, path);
  const { base, version } = sidesOf(file);
  const differences = lineChanges(base, version);
  const hunks: (Hunk & { changes: Hunk[] })[] = [];
  for (const change of differences.changes) {
    const last = hunks.at(-1);
    if (last && change.beforeStart - last.beforeEnd <= 2 * CONTEXT_LINES) {
      Object.assign(last, { beforeEnd: change.beforeEnd, afterEnd: change.afterEnd }).changes.push(change);
    } else hunks.push({ ...change, changes: [change] });
  }
  const shown = hunks.map(({ changes, ...hunk }) => ({
    ...hunk,
    text: Buffer.from(unifiedFormat({ ...differences, changes }, CONTEXT_LINES), 'latin1').toString(),
  }));
  return { stamp: stampOf(file), hunks: shown };
}

/** The base with only these hunks, or the staged version without them. */
export function splitAt(file: StagedFile, hunks: Hunk[], side: 'only' | 'without'): Version {
  const { base, version } = sidesOf(file);
  const [before, after] = [splitLines(byteText(base.content)), splitLines(byteText(version.content))];
  const parts: string[][] = [];
  let [beforeAt, afterAt] = [0, 0];
  for (const { beforeStart, beforeEnd, afterStart, afterEnd } of hunks.toSorted(
    (one, other) => one.beforeStart - other.beforeStart,
  )) {
    const fits = (at: number, start: number, end: number, { length }: string[]) =>
      at <= start && start <= end && end <= length;
    if (!fits(beforeAt, beforeStart, beforeEnd, before) || !fits(afterAt, afterStart, afterEnd, after))
      throw new Refusal(`${file.path} has no such hunk. Look at its diff again.`);
    if (side === 'only') parts.push(before.slice(beforeAt, beforeStart), after.slice(afterStart, afterEnd));
    else parts.push(after.slice(afterAt, afterStart), before.slice(beforeStart, beforeEnd));
    [beforeAt, afterAt] = [beforeEnd, afterEnd];
  }
  parts.push(side === 'only' ? before.slice(beforeAt) : after.slice(afterAt));
  return { ...(side === 'only' ? base : version), content: Buffer.from(parts.flat().join(''), 'latin1') };
}
