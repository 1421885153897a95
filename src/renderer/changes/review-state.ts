import { create } from 'zustand';
import type { ChangedFile, Conflict, Seen } from '../../shared/changes.ts';
import type { Hunk } from '../../shared/conflicts.ts';
import type { Line } from './compare-lines.ts';
import type { Layout } from './diff-rows.ts';

const LAYOUT_KEY = 'diff-layout';

/** An apply or an undo that changed nothing. */
export interface Refused {
  action: 'apply' | 'undo';
  conflicts: Conflict[];
  warnings: string[];
  /** Does it in spite of the warnings. It covers the same files, as they were seen the first time. */
  proceed: () => void;
}

interface ReviewState {
  layout: Layout;
  showsWholeFile: boolean;
  cursorLine: Line | null;
  cursorHunk?: { file: ChangedFile; hunk: Hunk };
  /** These go by the id of the change set. */
  filter: Record<string, string | undefined>;
  shownPath: Record<string, string | undefined>;
  refused: Record<string, Refused | undefined>;
  conflicts: Record<string, Conflict[] | undefined>;
}

export const useReview = create<ReviewState>(() => ({
  layout: localStorage.getItem(LAYOUT_KEY) === 'split' ? 'split' : 'unified',
  showsWholeFile: false,
  cursorLine: null,
  filter: {},
  shownPath: {},
  refused: {},
  conflicts: {},
}));

export function toggleLayout(): void {
  const layout = useReview.getState().layout === 'split' ? 'unified' : 'split';
  localStorage.setItem(LAYOUT_KEY, layout);
  useReview.setState({ layout });
}

export function toggleWholeFile(): void {
  useReview.setState(({ showsWholeFile }) => ({ showsWholeFile: !showsWholeFile }));
}

export function showPath(id: string, path: string | undefined): void {
  useReview.setState(({ shownPath }) => ({ shownPath: { ...shownPath, [id]: path } }));
}

export function setFilter(id: string, text: string): void {
  useReview.setState(({ filter }) => ({ filter: { ...filter, [id]: text } }));
}

export function setRefused(id: string, refusal: Refused | undefined): void {
  useReview.setState(({ refused }) => ({ refused: { ...refused, [id]: refusal } }));
}

/** A refused apply stops being shown once one of its conflicts has been settled. */
export function setConflicts(id: string, now: Conflict[]): void {
  const { conflicts, refused } = useReview.getState();
  const paths = new Set(now.map(({ path }) => path));
  if (refused[id]?.action === 'apply' && refused[id].conflicts.some(({ path }) => !paths.has(path)))
    setRefused(id, undefined);
  useReview.setState({ conflicts: { ...conflicts, [id]: now } });
}

interface Shown {
  listed: ChangedFile[];
  /** The stamps of the diffs that have been on screen, by path. */
  opened: Map<string, string>;
}

const NOTHING: Shown = { listed: [], opened: new Map() };

/** This is keyed by the id of the change set. */
const useShown = create<Record<string, Shown>>(() => ({}));
const shownOf = (id: string) => useShown.getState()[id] ?? NOTHING;

export function noteListed(id: string, listed: ChangedFile[]): void {
  const paths = new Set(listed.map(({ path }) => path));
  const opened = new Map([...shownOf(id).opened].filter(([path]) => paths.has(path)));
  useShown.setState({ [id]: { listed, opened } });
}

export function noteOpened(id: string, { path, stamp }: ChangedFile): void {
  const { listed, opened } = shownOf(id);
  useShown.setState({ [id]: { listed, opened: new Map(opened).set(path, stamp) } });
}

/** What a decision covers. A file that the person has opened counts as they read it, whatever the list says now. */
export function seenIn(id: string): Seen {
  const { listed, opened } = shownOf(id);
  return listed.map(({ path, stamp }) => [path, opened.get(path) ?? stamp]);
}

export function useHasChangedSinceOpened(id: string, { path, stamp }: ChangedFile): boolean {
  return useShown((shown) => (shown[id]?.opened.get(path) ?? stamp) !== stamp);
}

export const FILTER_ID = 'changes-filter';
export const FILES_ID = 'changed-files';
export const PANE_ID = 'changed-file';
export const DIFF_ID = 'diff';
export const CURSOR_ID = 'diff-cursor';

export function focusOn(id: string): void {
  document.getElementById(id)?.focus();
}

export function hasFocus(id: string): boolean {
  return document.activeElement?.id === id;
}
