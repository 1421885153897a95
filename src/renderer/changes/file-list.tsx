import { SquareDot, SquareMinus, SquarePlus, TriangleAlert } from 'lucide-react';
import { useEffect, useRef, type CSSProperties, type KeyboardEvent } from 'react';
import { Virtuoso, type VirtuosoHandle } from 'react-virtuoso';
import { nameAuthors, type ChangedFile } from '../../shared/changes.ts';
import { formatNumber } from '../../shared/format.ts';
import { spellOut } from '../../shared/unseen.ts';
import { VIEW_ID } from '../navigation/focus.ts';
import { indexAfterKey } from '../ui/keys.ts';
import { powerOf } from './file-notes.ts';
import { DIFF_ID, FILES_ID, focusOn, hasFocus, showPath, useHasChangedSinceOpened, useReview } from './review-state.ts';

const CURRENT_ID = 'current-change';

const LOOKS = {
  added: { icon: SquarePlus, tone: 'done' },
  modified: { icon: SquareDot, tone: 'muted' },
  deleted: { icon: SquareMinus, tone: 'failed' },
};

function FileSummary({
  id,
  sessionId,
  file,
  hasConflict,
}: Pick<Props, 'id' | 'sessionId'> & { file: ChangedFile; hasConflict: boolean }) {
  const isUpdated = useHasChangedSinceOpened(id, file);
  const { icon: Icon, tone } = LOOKS[file.status];
  const path = spellOut(file.path);
  const slash = path.lastIndexOf('/');
  const authors = nameAuthors(file.authors, sessionId);
  const power = powerOf(file.path);
  const oddity = file.kind === 'text' ? file.mode && 'mode' : file.kind;
  return (
    <>
      <Icon className={tone} role="img" aria-label={file.status} />
      <span className="clip" title={`${path} (${file.status})`}>
        {path.slice(slash + 1)} <span className="muted small">{path.slice(0, Math.max(0, slash))}</span>
      </span>
      <span className="clip muted small change-authors" title={authors}>
        {authors}
      </span>
      <span className="row change-counts">
        {hasConflict && <TriangleAlert className="attention" role="img" aria-label="conflict" />}
        {isUpdated && (
          <span className="figure attention" title="It has changed since you opened it.">
            updated
          </span>
        )}
        {power && (
          <span className="figure attention" title={power}>
            config
          </span>
        )}
        {oddity && <span className="figure muted">{oddity}</span>}
        {file.kind === 'text' && <LineCounts added={file.added} removed={file.removed} />}
      </span>
    </>
  );
}

interface Props {
  id: string;
  sessionId: string;
  files: ChangedFile[];
  index: number;
  namesAuthors: boolean;
}

export function FileList({ id, sessionId, files, index, namesAuthors }: Props) {
  const list = useRef<VirtuosoHandle>(null);
  const conflicts = useReview((review) => review.conflicts[id]);
  useEffect(() => list.current?.scrollIntoView({ index }), [index]);
  useEffect(() => {
    if (hasFocus(VIEW_ID) || document.activeElement === document.body) focusOn(FILES_ID);
  }, []);

  function onKeyDown(event: KeyboardEvent) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const next = files[indexAfterKey(event.key, index, files.length) ?? -1];
    if (next) showPath(id, next.path);
    else if (event.key === 'Enter' || event.key === 'ArrowRight') focusOn(DIFF_ID);
    else return;
    event.preventDefault();
  }

  return (
    <div className="change-list" data-authors={namesAuthors} style={{ '--files': files.length } as CSSProperties}>
      <Virtuoso
        ref={list}
        id={FILES_ID}
        role="listbox"
        aria-label="Changed files"
        aria-activedescendant={CURRENT_ID}
        data={files}
        computeItemKey={(_, { path }) => path}
        itemContent={(position, file) => (
          <div
            id={position === index ? CURRENT_ID : undefined}
            className="change-row"
            role="option"
            aria-selected={position === index}
            aria-posinset={position + 1}
            aria-setsize={files.length}
            onClick={() => showPath(id, file.path)}
          >
            <FileSummary
              id={id}
              sessionId={sessionId}
              file={file}
              hasConflict={conflicts?.some(({ path }) => path === file.path) ?? false}
            />
          </div>
        )}
        onKeyDown={onKeyDown}
      />
    </div>
  );
}

export function LineCounts({ added, removed }: { added: number; removed: number }) {
  if (added + removed === 0) return null;
  return (
    <span className="figure">
      {added > 0 && <span className="done">+{formatNumber(added)}</span>}{' '}
      {removed > 0 && <span className="failed">−{formatNumber(removed)}</span>}
    </span>
  );
}
