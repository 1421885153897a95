import { Columns2, UnfoldVertical } from 'lucide-react';
import { useEffect } from 'react';
import type { ChangedFile } from '../../shared/changes.ts';
import { useQuery } from '../engine/use-query.ts';
import { Button, IconButton } from '../ui/button.tsx';
import { Failure, Notice } from '../ui/notice.tsx';
import { apply, askToDiscard } from './change-actions.ts';
import { deliberate } from '../ui/deliberate.ts';
import { Diff } from './diff.tsx';
import { fileNotes } from './file-notes.ts';
import { PANE_ID } from './focus.ts';
import { powerOf } from './powers.ts';
import { toggleLayout, toggleWholeFile, useReview } from './review-state.ts';
import { noteOpened } from './seen.ts';
import { spellOut } from '../../shared/unseen.ts';

export function FilePane({ id, file: { path, status } }: { id: string; file: ChangedFile }) {
  const { data: file, error } = useQuery('changes.file', { id, path });
  const isSplit = useReview(({ layout }) => layout === 'split');
  const showsWholeFile = useReview((review) => review.showsWholeFile);
  useEffect(() => file && noteOpened(id, file), [id, file]);
  const notes = file ? fileNotes(file) : [];
  const power = powerOf(path);
  return (
    <section id={PANE_ID} tabIndex={-1} className="review-file" aria-label="Changed file">
      <div className="row review-bar">
        <h2 className="clip mono" title={spellOut(path)}>
          <bdi>{spellOut(path)}</bdi>
        </h2>
        <span className="grow">{status !== 'modified' && <span className="pill">{status}</span>}</span>
        <IconButton icon={UnfoldVertical} label="Whole file" aria-pressed={showsWholeFile} onClick={toggleWholeFile} />
        <IconButton icon={Columns2} label="Split diff" aria-pressed={isSplit} onClick={toggleLayout} />
        <Button look="ghost" onClick={() => askToDiscard(id, path)}>
          Discard file
        </Button>
        <Button {...deliberate(() => apply(id, [path]))}>Apply file</Button>
      </div>
      <Failure message={error} />
      {power && <Notice tone="attention">{power}</Notice>}
      {notes.length > 0 && <Notice tone="quiet">{notes.join(' ')}</Notice>}
      {file && <Diff key={path} id={id} file={file} />}
    </section>
  );
}
