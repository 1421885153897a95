import { z } from 'zod';
import { storedDrafts } from '../ui/drafts.ts';

const draftSchema = z.object({
  id: z.string(),
  path: z.string(),
  /** That of the file's conflict or of one hunk, when the editor opened. */
  key: z.string(),
  isHunk: z.boolean(),
  started: z.string(),
  text: z.string(),
});
/** What is in a conflict's editor. It lasts until it is staged or thrown away. */
export type Draft = z.infer<typeof draftSchema>;
type FileInSet = Pick<Draft, 'id' | 'path'>;

export const conflictDrafts = storedDrafts('conflict', draftSchema);

export const keyOfFile = ({ id, path }: FileInSet) => `${id} ${path}`;
export const setDraft = (draft: Draft) => conflictDrafts.set(keyOfFile(draft), draft);
export const dropDraft = (file: FileInSet) => conflictDrafts.set(keyOfFile(file), undefined);
