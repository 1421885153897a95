import { hash } from 'node:crypto';
import type { ChangedFile } from '../../../shared/changes.ts';
import { Refusal } from '../../../shared/errors.ts';
import type { Store } from '../../platform/database/store.ts';
import { changedEntry, changedFiles, getLayer, stackOf, type Entry } from './layers.ts';
import { isBinary } from './lines.ts';
import { foldersAbove } from './paths.ts';
import { fingerprintOf, isSameVersion, type Version } from './version.ts';

/** A file or link as a person reviews it. Folders only follow their files, so a folder counts as nothing. */
export interface StagedFile extends Entry {
  path: string;
  authors: number[];
  /** The entries that it is made of, by layer, the top one first. */
  parts: Map<number, Entry>;
}

export function withoutFolder(version: Version | null): Version | null {
  return version?.kind === 'directory' ? null : version;
}

export function isFileChange({ base, version }: Entry): boolean {
  return (withoutFolder(base) ?? withoutFolder(version)) !== null;
}

/** An edit made on top of one that a lower layer stages includes that one, so that it is measured from the real folder. */
export function stagedFile(store: Store, layerId: number, path: string): StagedFile {
  const top = changedEntry(store, layerId, path);
  if (!top) throw noChangeAt(path);
  const parts = new Map([[layerId, top]]);
  let { base, authors = [] } = top;
  // An attempt is never applied by itself, and is read for what it alone does.
  for (const lowerId of getLayer(store, layerId).apart ? [] : stackOf(store, layerId).slice(1)) {
    const lower = changedEntry(store, lowerId, path);
    if (!lower || !isSameVersion(lower.version, base)) continue;
    parts.set(lowerId, lower);
    base = lower.base;
    authors = [...(lower.authors ?? []), ...authors];
  }
  const version = withoutFolder(top.version);
  // Where it takes the lower edit back, there would be nothing to show.
  if (isSameVersion(version, withoutFolder(base))) ({ base } = top);
  return { path, version, base: withoutFolder(base), authors: [...new Set(authors)], parts };
}

export function stampOf({ base, version }: StagedFile): string {
  return hash('sha256', [base, version].map((side) => side && fingerprintOf(side)).join(), 'base64url');
}

export function contentKind({ base, version }: Pick<StagedFile, 'base' | 'version'>): ChangedFile['kind'] {
  if ([base, version].some((side) => side && isBinary(side.content))) return 'binary';
  return (version ?? base)?.kind === 'link' ? 'link' : 'text';
}

/** The changed files at or under any of `paths`; without paths, all of them. */
export function selectFiles(store: Store, layerId: number, paths?: string[]): string[] {
  return selectAmong(changedFiles(store, layerId), paths);
}

export function selectAmong(files: string[], paths?: string[]): string[] {
  if (!paths) return files;
  const wanted = new Set(paths);
  const unmatched = new Set(paths);
  const selected = files.filter((file) => {
    const matches = [file, ...foldersAbove(file), ''].filter((path) => wanted.has(path));
    for (const path of matches) unmatched.delete(path);
    return matches.length > 0;
  });
  for (const path of unmatched) throw noChangeAt(path);
  return selected;
}

export function noChangeAt(path: string): Refusal {
  return new Refusal(`No change is staged at ${path || '.'}. Name a path from the list of changes.`);
}
