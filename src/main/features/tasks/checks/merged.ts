import type { TaskCheck } from '../../../../shared/task-checks.ts';
import { listFiles } from '../../../../shared/format.ts';
import { foldersAbove } from '../../../core/files/paths.ts';
import { RealFolder } from '../../../core/files/real-folder.ts';
import { CONFLICT, mergeVersions } from '../../../core/files/three-way.ts';
import { FILE_MODE, isSameVersion, type Version } from '../../../core/files/version.ts';
import { changedPaths, type Work } from '../work.ts';
import { judged, skipped } from './check.ts';

export interface MergedWork {
  /** What lies over the workspace once the work has joined it. */
  staged: Map<string, Version | null>;
  conflicts: string[];
  /** Whether that is anything other than what the agent left. */
  differs: boolean;
}

export const MERGE_CHECK = 'merge::workspace';

export function checkMerge(
  { outside, conflictsBeneath = [] }: Pick<Work, 'outside' | 'conflictsBeneath'>,
  conflicts: string[],
): TaskCheck {
  const capability = MERGE_CHECK;
  if (outside?.strays.length) return { capability, ...judged(outside.strays, 'changed beyond the workspace', '') };
  // The agent cannot repair what lies under its own layer, so that neither passes nor costs it an attempt.
  if (conflicts.length === 0 && conflictsBeneath.length > 0)
    return {
      capability,
      ...skipped(`what is staged under it conflicts with the workspace in ${listFiles(conflictsBeneath)}`),
    };
  return {
    capability,
    ...judged(conflicts, 'conflicts with the workspace as it is now', 'it merges with the workspace as it is now'),
  };
}

/** Git keeps only whether a file can be run, so two checkouts may differ in the rest of its mode. */
function comparable(version: Version | null): Version | null {
  if (version?.kind === 'directory') return null;
  return version?.kind === 'file' ? { ...version, mode: version.mode & 0o100 ? 0o755 : FILE_MODE } : version;
}

/** Merges three ways, in memory, with the workspace as it is now. */
export function mergeWithWorkspace(work: Work, home: string): MergedWork {
  const { workspace, beneath, changes } = work;
  const real = new RealFolder(workspace, home);
  const staged = new Map([...beneath, ...[...changes].map(([path, { version }]) => [path, version] as const)]);
  const kindAfter = (path: string) => (staged.has(path) ? staged.get(path)?.kind : real.kindOf(path));
  const result: MergedWork = { staged, conflicts: [], differs: work.folder !== workspace };

  for (const path of changedPaths(work)) {
    const { base = null, version = null } = changes.get(path) ?? {};
    const now = beneath.has(path) ? (beneath.get(path) ?? null) : real.read(path);
    const merged = mergeVersions(comparable(base), comparable(version), comparable(now));
    const isUnderFile = [...foldersAbove(path)].some((folder) => (kindAfter(folder) ?? 'directory') !== 'directory');
    const isOverFolder =
      now?.kind === 'directory' && [...real.list(path).keys()].some((name) => kindAfter(`${path}/${name}`));
    if (merged === CONFLICT || (comparable(version) && (isUnderFile || isOverFolder))) result.conflicts.push(path);
    else if (!isSameVersion(merged, comparable(version))) {
      staged.set(path, merged);
      result.differs = true;
    }
  }
  return result;
}
