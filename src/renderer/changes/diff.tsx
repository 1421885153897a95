import { Plus, UnfoldVertical } from 'lucide-react';
import { useEffect, useLayoutEffect, useMemo, useRef, useState, type CSSProperties, type KeyboardEvent } from 'react';
import { Virtuoso, type VirtuosoHandle } from 'react-virtuoso';
import type { DiffSide, FileDiff } from '../../shared/changes.ts';
import type { ReviewComment } from '../../shared/comments.ts';
import type { Hunk } from '../../shared/conflicts.ts';
import { plural } from '../../shared/format.ts';
import { Button } from '../ui/button.tsx';
import { deliberate } from '../ui/deliberate.ts';
import { indexAfterKey } from '../ui/keys.ts';
import { applyHunk, discardHunk } from './change-actions.ts';
import { Code } from './code.tsx';
import { CommentCard, CommentForm, commentLabel, isSameLine, startComment, useComments } from './comments.tsx';
import { compareLines, type Line, type Pair } from './compare-lines.ts';
import { diffRows, hunksByPair, lineAt, linesToUnfold, nextChange, type DiffRow } from './diff-rows.ts';
import type { Colours } from './highlight-worker.ts';
import { CURSOR_ID, DIFF_ID, focusOn, hasFocus, PANE_ID, useReview } from './review-state.ts';
import { useColours } from './use-colours.ts';
import './diff.css';

const SIDES: DiffSide[] = ['before', 'after'];

/** `isWhole` is false for one step's diff, whose lines are not those that are staged. */
export function Diff({ id, file, isWhole }: { id: string; file: FileDiff; isWhole: boolean }) {
  const { path, status, kind, before, after } = file;
  // A new or a deleted file has nothing to put on one side.
  const layout = useReview((review) => (status === 'modified' ? review.layout : 'unified'));
  const showsWholeFile = useReview((review) => review.showsWholeFile);
  const [unfolded, setUnfolded] = useState<ReadonlySet<number>>(new Set());
  const pairs = useMemo(() => compareLines(before ?? '', after ?? ''), [before, after]);
  const { draft, commentsOn, commented } = useComments({ id, path }, pairs);
  const rows = useMemo(
    () => diffRows(pairs, layout, (line) => showsWholeFile || unfolded.has(line) || commented.has(line)),
    [pairs, layout, showsWholeFile, unfolded, commented],
  );
  const hunks = useMemo(() => {
    const all = hunksByPair(isWhole && status === 'modified' && kind === 'text' ? pairs : []);
    // A single hunk is the file, which has buttons of its own.
    return new Set(all.values()).size > 1 ? all : undefined;
  }, [pairs, isWhole, status, kind]);
  const hunkAt = (row: DiffRow | undefined) => (row?.kind === 'lines' ? hunks?.get(row.pair) : undefined);
  const colours = { before: useColours(path, before), after: useColours(path, after) };
  const [cursorKey, setCursorKey] = useState<string>();
  const [cursorSide, setCursorSide] = useState<DiffSide>('after');
  const cursor = Math.max(
    0,
    rows.findIndex(({ key }) => key === cursorKey),
  );
  const list = useRef<VirtuosoHandle>(null);
  const cursorLine = lineAt(rows[cursor], layout === 'split' ? cursorSide : 'after');
  useEffect(() => {
    useReview.setState({ cursorLine });
    return () => useReview.setState({ cursorLine: null });
  }, [cursorLine]);
  const cursorHunk = hunkAt(rows[cursor]);
  useEffect(() => {
    useReview.setState({ cursorHunk: cursorHunk && { file, hunk: cursorHunk } });
    return () => useReview.setState({ cursorHunk: undefined });
  }, [file, cursorHunk]);
  // The pane holds the keyboard between one file's diff and the next.
  useLayoutEffect(() => {
    if (hasFocus(PANE_ID)) focusOn(DIFF_ID);
    return () => {
      if (hasFocus(DIFF_ID)) focusOn(PANE_ID);
    };
  }, []);

  function point(row: DiffRow, side: DiffSide) {
    setCursorKey(row.key);
    setCursorSide(side);
  }

  function activate(row: DiffRow, side: DiffSide) {
    point(row, side);
    const line = lineAt(row, side);
    if (line) startComment({ id, path }, line);
    if (row.kind === 'fold') setUnfolded(new Set([...unfolded, ...linesToUnfold(row)]));
  }

  function onKeyDown(event: KeyboardEvent) {
    const { key } = event;
    const row = rows[cursor];
    if (!row || event.target !== event.currentTarget || event.ctrlKey || event.metaKey || event.altKey) return;
    const jumps = key === 'n' || key === 'p';
    const index = jumps ? nextChange(rows, cursor, key === 'n' ? 1 : -1) : indexAfterKey(key, cursor, rows.length);
    if (index !== null) {
      setCursorKey(rows[index]?.key);
      list.current?.scrollIntoView({ index, align: jumps ? 'center' : undefined });
    } else if (key === 'Enter' || key === 'c') activate(row, cursorLine?.side ?? cursorSide);
    else if ((key === 'A' || key === 'D') && event.shiftKey && cursorHunk && !event.repeat)
      (key === 'A' ? applyHunk : discardHunk)(id, file, cursorHunk);
    else if (key === 'ArrowLeft' || key === 'ArrowRight') setCursorSide(key === 'ArrowLeft' ? 'before' : 'after');
    else return;
    event.preventDefault();
  }

  function cellsOf(row: DiffRow, hasCursor: boolean) {
    if (row.kind === 'fold') {
      return (
        <div
          id={hasCursor ? CURSOR_ID : undefined}
          className="diff-cell diff-fold row small"
          role="gridcell"
          onClick={() => activate(row, cursorSide)}
        >
          <UnfoldVertical /> {plural(row.count, 'unchanged line')}
        </div>
      );
    }
    const lines = layout === 'split' ? SIDES.map((side) => row.pair[side]) : [lineAt(row, 'after')];
    const numbered = { modified: SIDES, added: SIDES.slice(1), deleted: SIDES.slice(0, 1) }[status];
    return lines.map((line, column) =>
      line ? (
        <LineCell
          key={column}
          setId={id}
          pair={row.pair}
          line={line}
          numbered={layout === 'split' ? [line.side] : numbered}
          colours={colours[line.side]}
          comments={commentsOn(layout === 'split' || row.pair.isChanged ? [line] : [row.pair.before, line])}
          isLink={kind === 'link'}
          isCursor={hasCursor && line === cursorLine}
          isDrafted={isSameLine(line, draft?.line)}
          onPoint={() => point(row, line.side)}
          onComment={() => activate(row, line.side)}
        />
      ) : (
        <div key={column} className="diff-cell diff-gap" role="gridcell" />
      ),
    );
  }

  function hunkButtons(hunk: Hunk | undefined) {
    return (
      hunk && (
        <div className="row diff-hunk" role="gridcell">
          <Button tabIndex={-1} title="Shift+D" {...deliberate(() => discardHunk(id, file, hunk))}>
            Discard hunk
          </Button>
          <Button tabIndex={-1} title="Shift+A" {...deliberate(() => applyHunk(id, file, hunk))}>
            Apply hunk
          </Button>
        </div>
      )
    );
  }

  if (rows.length === 0) return null;
  return (
    <>
      <div className="diff" style={{ '--digits': String(pairs.length).length } as CSSProperties}>
        <Virtuoso
          ref={list}
          id={DIFF_ID}
          role="grid"
          aria-label="Diff"
          aria-rowcount={rows.length}
          aria-activedescendant={CURSOR_ID}
          data={rows}
          increaseViewportBy={200}
          computeItemKey={(_, { key }) => key}
          itemContent={(index, row) => (
            <div className="diff-row" role="row" aria-rowindex={index + 1}>
              {cellsOf(row, index === cursor)}
              {hunkButtons(hunkAt(row))}
            </div>
          )}
          onKeyDown={onKeyDown}
        />
      </div>
      {draft ? (
        <CommentForm file={{ id, path }} draft={draft} />
      ) : (
        <p className="clip muted diff-hint">
          {hunks
            ? 'C comments on a line. N and P go to a hunk, Shift+A applies it and Shift+D discards it.'
            : 'Click a line’s number, or press C, to comment. N and P go to a change, [ and ] to a file.'}
        </p>
      )}
    </>
  );
}

const CHANGES = {
  before: { name: 'removed', sign: '−' },
  after: { name: 'added', sign: '+' },
};

interface Props {
  setId: string;
  pair: Pair;
  line: Line;
  /** The sides whose line numbers it has a column for. */
  numbered: DiffSide[];
  colours: Colours;
  comments: ReviewComment[];
  isLink: boolean;
  isCursor: boolean;
  isDrafted: boolean;
  onPoint: () => void;
  onComment: () => void;
}

function LineCell(props: Props) {
  const { setId, pair, line, numbered, colours, comments, isCursor, isDrafted, onPoint, onComment } = props;
  const change = pair.isChanged ? CHANGES[line.side] : undefined;
  const facing = change ? pair[line.side === 'before' ? 'after' : 'before'] : null;
  return (
    <div
      id={isCursor ? CURSOR_ID : undefined}
      className="diff-cell"
      role="gridcell"
      aria-selected={isDrafted}
      onClick={onPoint}
    >
      <div className="diff-line mono" data-change={change?.name}>
        <button type="button" className="diff-gutter" tabIndex={-1} title={commentLabel(line)} onClick={onComment}>
          {numbered.map((side) => (
            <span key={side}>{(!change || side === line.side) && pair[side]?.number} </span>
          ))}
          <Plus />
        </button>
        <span className="diff-sign">{change?.sign}</span>
        <Code line={line} facing={facing} isLink={props.isLink} colours={colours[line.number - 1]} />
      </div>
      {comments.map((comment) => (
        <CommentCard key={comment.id} setId={setId} comment={comment} />
      ))}
    </div>
  );
}
