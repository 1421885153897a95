import type { ScriptResult } from '../shell/script.ts';
import type { Store } from '../store/store.ts';
import { overtakenFiles } from '../vfs/changes.ts';
import { withUnseenEdits, type KnownFiles } from '../vfs/known-files.ts';
import { withLinesAdded } from '../vfs/lines.ts';
import type { View } from '../vfs/view.ts';
import { listFiles } from './hand-up.ts';

interface Fitted {
  result: ScriptResult;
  isDropped: boolean;
}

/** Fits a script's changes to the edits that others have made to the same files. If any does not fit, it drops them all. */
export function fitChanges(store: Store, view: View, read: KnownFiles, result: ScriptResult): Fitted {
  const { changes, merged, conflicts } = withUnseenEdits(store, view, read, result.changes);
  const withLine = (line: string) => withLinesAdded(result.stderr, `${line}\n`);
  const drop = (cause: string) => {
    const stderr = withLine(`${cause}, so its file changes were dropped. Read the files again, and redo them.`);
    return { result: { ...result, stderr, exitCode: 1, changes: [] }, isDropped: true };
  };

  if (conflicts.length > 0)
    return drop(`This script would undo edits made to ${listFiles(conflicts)} since you last read there`);
  const overtaken = overtakenFiles(store, view, changes);
  if (overtaken.length > 0) return drop(`${listFiles(overtaken)} changed while this script ran`);
  if (merged.length === 0) return { result, isDropped: false };
  const stderr = withLine(`Edits made to ${listFiles(merged)} since you last read there were kept, merged with yours.`);
  return { result: { ...result, stderr, changes }, isDropped: false };
}
