import { awaitsConsent, type ApplyOutcome, type ChangedFile, type ChangeSetSummary } from '../../shared/changes.ts';
import type { Hunk } from '../../shared/conflicts.ts';
import { plural } from '../../shared/format.ts';
import { spellOut } from '../../shared/unseen.ts';
import { call } from '../engine/bridge.ts';
import { rereadDisk, useQuery } from '../engine/use-query.ts';
import { openOverlay, showChanges, useRoute } from '../navigation/route.ts';
import type { Action } from '../palette/actions.ts';
import { announce, attempt } from '../ui/toasts.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { commentLabel, startComment } from './comments.tsx';
import { useSettlingActions } from './conflict.tsx';
import {
  FILTER_ID,
  focusOn,
  seenIn,
  setRefused,
  toggleLayout,
  toggleWholeFile,
  useReview,
  type Refused,
} from './review-state.ts';
import { shippingActions } from './shipping.tsx';
import { isOneOfSeveral } from './steps.tsx';

const underWay = new Set<string>();

/** A change set takes one action at a time, so that a double click acts once. */
function changeFolder(
  id: string,
  action: Refused['action'],
  work: (accepted: string[]) => Promise<ApplyOutcome>,
  accepted: string[] = [],
): void {
  async function perform() {
    const outcome = await work(accepted);
    const { files, merged, conflicts, warnings = [] } = outcome;
    if (conflicts.length > 0 || awaitsConsent(outcome)) {
      return setRefused(id, { action, conflicts, warnings, proceed: () => changeFolder(id, action, work, warnings) });
    }
    setRefused(id, undefined);
    rereadDisk();
    const count = plural(files.length, 'file');
    const kept = merged.length > 0 ? ` Your own edits in ${plural(merged.length, 'file')} were kept.` : '';
    announce(`${action === 'apply' ? `Applied ${count}.` : `Took back ${count}, now staged again.`}${kept}`);
  }

  if (underWay.has(id)) return;
  underWay.add(id);
  attempt(perform().finally(() => underWay.delete(id)));
}

/** Without paths, every file. */
export function apply(id: string, paths?: string[]): void {
  const seen = seenIn(id);
  changeFolder(id, 'apply', (accepted) => call('changes.apply', { id, paths, seen, accepted }));
}

function hunkChoice(id: string, { path, stamp }: ChangedFile, hunk: Hunk) {
  return { id, paths: [path], hunks: [hunk], seen: [[path, stamp] as [string, string]] };
}

export function applyHunk(id: string, file: ChangedFile, hunk: Hunk): void {
  changeFolder(id, 'apply', (accepted) => call('changes.apply', { ...hunkChoice(id, file, hunk), accepted }));
}

/** It does not ask first, since Restore is one press away. */
export function discardHunk(id: string, file: ChangedFile, hunk: Hunk): void {
  attempt(call('changes.discard', hunkChoice(id, file, hunk)));
}

export function undo(id: string): void {
  changeFolder(id, 'undo', (accepted) => call('changes.undo', { id, accepted }));
}

export function askToDiscard(id: string, path?: string): void {
  openOverlay({ kind: 'discard', id, path });
}

/** Steps are left out, since their conversations' sets include their files. */
export function useChangeSets() {
  const { data, error } = useQuery('changes.list', { workspace: useWorkspace().path });
  return { data: data?.filter(({ partOf }) => partOf === null), error };
}

export function describeSet({ kind, files, applied }: ChangeSetSummary): string {
  return `${kind} · ${files > 0 ? plural(files, 'file') : applied ? 'applied' : 'discarded'}`;
}

function fileActions(id: string, path: string): Action[] {
  const { cursorLine: line, cursorHunk: at } = useReview.getState();
  return [
    ...(at
      ? [
          { label: 'Apply this hunk', onSelect: () => applyHunk(id, at.file, at.hunk) },
          { label: 'Discard this hunk', onSelect: () => discardHunk(id, at.file, at.hunk) },
        ]
      : []),
    ...(line ? [{ label: `${commentLabel(line)}…`, onSelect: () => startComment({ id, path }, line) }] : []),
    { label: 'Apply this file', detail: spellOut(path), onSelect: () => apply(id, [path]) },
    { label: 'Discard this file…', detail: spellOut(path), onSelect: () => askToDiscard(id, path) },
    { label: 'Switch between a split and a unified diff', onSelect: toggleLayout },
    { label: 'Show or fold the unchanged lines', onSelect: toggleWholeFile },
    { label: 'Filter the changed files', onSelect: () => requestAnimationFrame(() => focusOn(FILTER_ID)) },
  ];
}

/** For the palette. Only the changes on screen can be applied from it. */
export function useChangeActions(): Action[] {
  const { data: sets = [] } = useChangeSets();
  const shownId = useRoute((place) => (place.view === 'changes' ? place.changesOf : null));
  const path = useReview(({ shownPath }) => shownPath[shownId ?? '']);
  const { data: shown } = useQuery('changes.view', shownId ? { id: shownId } : null);
  const settling = useSettlingActions(shown, path);
  const others = sets
    .filter(({ id }) => id !== (shown?.partOf ?? shownId))
    .map((set) => ({
      label: `Review the changes of ${set.title}`,
      detail: describeSet(set),
      onSelect: () => showChanges(set.id, set.sessionId),
    }));
  if (!shown) return others;
  const { id, files, applied, steps } = shown;
  const extent = isOneOfSeveral(shown) ? 'this step' : 'all changes';
  const wholeSet = [
    ...(shown.obstacle
      ? []
      : [
          { label: `Apply ${extent}`, detail: plural(files.length, 'file'), onSelect: () => apply(id) },
          ...shippingActions(id),
        ]),
    { label: `Discard ${extent}…`, detail: plural(files.length, 'file'), onSelect: () => askToDiscard(id) },
  ];
  const otherSteps = steps.length > 1 ? steps.filter((step) => step.id !== id) : [];
  return [
    ...settling,
    ...(files.length > 0 && !shown.isAttempt ? [...(path ? fileActions(id, path) : []), ...wholeSet] : []),
    ...(applied ? [{ label: 'Undo the last apply', onSelect: () => undo(id) }] : []),
    ...otherSteps.map((step) => ({
      label: `Show the step ${step.title}`,
      detail: plural(step.files, 'file'),
      onSelect: () => showChanges(step.id),
    })),
    ...(isOneOfSeveral(shown)
      ? [{ label: 'Show the whole result', onSelect: () => showChanges(shown.sessionId) }]
      : []),
    ...others,
  ];
}
