import { Columns2, UnfoldVertical } from 'lucide-react';
import { useEffect, useMemo, useState, type KeyboardEvent } from 'react';
import { describeAgents, type ChangedFile, type ChangeSet } from '../../shared/changes.ts';
import { formatNumber, plural } from '../../shared/format.ts';
import { spellOut } from '../../shared/unseen.ts';
import { useQuery } from '../engine/use-query.ts';
import { Button, IconButton } from '../ui/button.tsx';
import { deliberate } from '../ui/deliberate.ts';
import { Failure, Notice } from '../ui/notice.tsx';
import { hasCommandKey } from '../ui/shortcut.tsx';
import { StatusIcon } from '../ui/status.tsx';
import { apply, askToDiscard } from './change-actions.ts';
import { CommentsBar } from './comments.tsx';
import { ConflictPane, useConflict } from './conflict.tsx';
import { Diff } from './diff.tsx';
import { FileList, LineCounts } from './file-list.tsx';
import { fileNotes, powerOf } from './file-notes.ts';
import {
  FILES_ID,
  FILTER_ID,
  focusOn,
  noteOpened,
  PANE_ID,
  setFilter,
  showPath,
  toggleLayout,
  toggleWholeFile,
  useReview,
} from './review-state.ts';

/** A change set's files, and the diff of one of them. */
export function Review({ set }: { set: ChangeSet }) {
  const { id } = set;
  const filter = useReview((review) => review.filter[id] ?? '');
  const files = useMemo(() => {
    const words = filter.toLowerCase().split(/\s+/);
    return set.files.filter(({ path, status, authors }) => {
      const about = [path, status, ...authors.map(({ title }) => title)].join(' ').toLowerCase();
      return words.every((word) => about.includes(word));
    });
  }, [set.files, filter]);

  // A file that is applied or discarded leaves its place to the next.
  const [lastIndex, setLastIndex] = useState(0);
  const chosenPath = useReview(({ shownPath }) => shownPath[id]);
  const chosenIndex = files.findIndex(({ path }) => path === chosenPath);
  const index = chosenIndex >= 0 ? chosenIndex : Math.max(0, Math.min(lastIndex, files.length - 1));
  if (index !== lastIndex) setLastIndex(index);
  const file = files[index];
  useEffect(() => showPath(id, file?.path), [id, file?.path, chosenPath]);

  function onKeyDown(event: KeyboardEvent) {
    if (!file || (event.target instanceof Element && event.target.closest('input, textarea, .merge-editor'))) return;
    const neighbour = { ']': files[index + 1], '[': files[index - 1] }[event.key];
    if (neighbour) showPath(id, neighbour.path);
    else if (event.key === 'Delete' && !set.isAttempt) askToDiscard(id, file.path);
    else if (event.key === 'Escape') focusOn(FILES_ID);
    else if (event.key === '/') focusOn(FILTER_ID);
    else if (event.key === 'Enter' && hasCommandKey(event.nativeEvent) && !event.repeat && !set.obstacle)
      apply(id, [file.path]);
    else return;
    event.preventDefault();
  }

  // The heading names a session that wrote everything itself.
  const namesAuthors = set.files.some(({ authors }) => authors.some(({ sessionId }) => sessionId !== set.sessionId));
  const total = (count: 'added' | 'removed') => files.reduce((sum, other) => sum + other[count], 0);
  return (
    <>
      {set.isLive && (
        <p className="row small changes-live">
          <StatusIcon status={set.standstill ?? 'working'} /> Agents are {describeAgents(set)}. More may change.
        </p>
      )}
      <CommentsBar id={id} />
      <div className="review" onKeyDown={onKeyDown}>
        <div className="review-files">
          <div className="row review-bar">
            <input
              id={FILTER_ID}
              className="input grow"
              aria-label="Filter by path, status or author"
              placeholder="Filter"
              spellCheck={false}
              value={filter}
              onChange={(event) => {
                setFilter(id, event.target.value);
                setLastIndex(0);
              }}
              onKeyDown={({ key }) => (key === 'ArrowDown' || key === 'Enter') && focusOn(FILES_ID)}
            />
            <span className="figure muted">
              {filter
                ? `${formatNumber(files.length)} of ${formatNumber(set.files.length)}`
                : plural(files.length, 'file')}
            </span>
            <LineCounts added={total('added')} removed={total('removed')} />
          </div>
          {file && (
            <FileList id={id} sessionId={set.sessionId} files={files} index={index} namesAuthors={namesAuthors} />
          )}
        </div>
        {file ? (
          <FilePane
            id={id}
            file={file}
            isWhole={set.partOf === null}
            canApply={!set.obstacle}
            canDiscard={!set.isAttempt}
          />
        ) : (
          <p className="empty muted">No path, status or author matches the filter.</p>
        )}
      </div>
    </>
  );
}

function FilePane({
  id,
  file: { path, status },
  isWhole,
  canDiscard,
  canApply,
}: {
  id: string;
  file: ChangedFile;
  isWhole: boolean;
  canDiscard: boolean;
  canApply: boolean;
}) {
  const conflict = useConflict(id, path);
  const [diffedPath, setDiffedPath] = useState<string>();
  const isSettling = conflict && diffedPath !== path;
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
        {conflict && (
          <Button look="ghost" onClick={() => setDiffedPath(isSettling ? path : undefined)}>
            {isSettling ? 'Show the diff' : 'Show the conflict'}
          </Button>
        )}
        {!isSettling && (
          <>
            <IconButton
              icon={UnfoldVertical}
              label="Whole file"
              aria-pressed={showsWholeFile}
              onClick={toggleWholeFile}
            />
            <IconButton icon={Columns2} label="Split diff" aria-pressed={isSplit} onClick={toggleLayout} />
          </>
        )}
        {canDiscard && (
          <Button look="ghost" onClick={() => askToDiscard(id, path)}>
            Discard file
          </Button>
        )}
        {canApply && (
          <Button disabled={conflict !== null} {...deliberate(() => apply(id, [path]))}>
            Apply file
          </Button>
        )}
      </div>
      <Failure message={error} />
      {power && <Notice tone="attention">{power}</Notice>}
      {notes.length > 0 && !isSettling && <Notice tone="quiet">{notes.join(' ')}</Notice>}
      {isSettling ? (
        <ConflictPane key={path} id={id} conflict={conflict} />
      ) : (
        file && <Diff key={path} id={id} file={file} isWhole={isWhole && canApply} />
      )}
    </section>
  );
}
