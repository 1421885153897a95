import { z } from 'zod';
import { create } from 'zustand';

const PREFIX = 'conflict-edit:';

const draftSchema = z.object({
  id: z.string(),
  path: z.string(),
  /** That of the file's conflict or of one hunk, when the editor opened. */
  key: z.string(),
  isHunk: z.boolean(),
  started: z.string(),
  text: z.string(),
});
/** What is in a conflict's editor. It lasts until it is staged or thrown away, through restarts too. */
export type Draft = z.infer<typeof draftSchema>;
type FileInSet = Pick<Draft, 'id' | 'path'>;

const nameOf = ({ id, path }: FileInSet) => `${PREFIX}${id} ${path}`;

function storedDraft(name: string): [string, Draft][] {
  try {
    return name.startsWith(PREFIX) ? [[name, draftSchema.parse(JSON.parse(localStorage.getItem(name) ?? ''))]] : [];
  } catch {
    return [];
  }
}

export const useDrafts = create(() => ({
  drafts: new Map(Object.keys(localStorage).flatMap(storedDraft)),
  /** Storage is full, so the last edit would not outlast the window. */
  isUnstored: false,
}));

export function useDraft(file: FileInSet): Draft | undefined {
  return useDrafts(() => draftOf(file));
}

export function draftOf(file: FileInSet): Draft | undefined {
  return useDrafts.getState().drafts.get(nameOf(file));
}

export function setDraft(draft: Draft): void {
  let isUnstored = false;
  try {
    localStorage.setItem(nameOf(draft), JSON.stringify(draft));
  } catch {
    isUnstored = true;
  }
  useDrafts.setState(({ drafts }) => ({ drafts: new Map(drafts).set(nameOf(draft), draft), isUnstored }));
}

export function dropDraft(file: FileInSet): void {
  localStorage.removeItem(nameOf(file));
  useDrafts.setState(({ drafts }) => ({ drafts: new Map([...drafts].filter(([name]) => name !== nameOf(file))) }));
}
