import { MessageSquare } from 'lucide-react';
import { useEffect, useMemo, useRef, useState, type KeyboardEvent } from 'react';
import { z } from 'zod';
import { placeOfComment, type ReviewComment } from '../../shared/comments.ts';
import { plural } from '../../shared/format.ts';
import { spellOut } from '../../shared/unseen.ts';
import { call } from '../engine/bridge.ts';
import { useAction } from '../engine/use-action.ts';
import { useQuery } from '../engine/use-query.ts';
import { showChanges } from '../navigation/route.ts';
import { Prose } from '../prose/prose.tsx';
import { Button } from '../ui/button.tsx';
import { storedDrafts, useDraft, useDrafts } from '../ui/drafts.ts';
import { TextArea } from '../ui/field.tsx';
import { Failure } from '../ui/notice.tsx';
import { hasCommandKey } from '../ui/shortcut.tsx';
import { announce, attempt } from '../ui/toasts.tsx';
import type { Line, Pair } from './compare-lines.ts';
import { CURSOR_ID, DIFF_ID, focusOn, showPath } from './review-state.ts';
import './comments.css';

const typedSchema = z.object({
  line: z.object({ side: z.enum(['before', 'after']), number: z.number(), text: z.string(), end: z.string() }),
  text: z.string(),
});
/** What is in the form, and not yet stored. */
type Typed = z.infer<typeof typedSchema>;

interface FileInSet {
  id: string;
  path: string;
}

const typedByFile = storedDrafts('comment', typedSchema);
const editsByComment = storedDrafts('comment-edit', z.object({ text: z.string() }));

const keyOf = ({ id, path }: FileInSet) => `${id} ${path}`;

function setTyped(file: FileInSet, typed: Typed | undefined): void {
  typedByFile.set(keyOf(file), typed);
}

const NONE: ReviewComment[] = [];

function useStoredComments(id: string): ReviewComment[] {
  return useQuery('comments.list', { id }).data ?? NONE;
}

/** `commented` has the lines that no fold may hide, by their numbers before the change. */
export function useComments(file: FileInSet, pairs: Pair[]) {
  const all = useStoredComments(file.id);
  const stored = useMemo(() => {
    const byLine = Map.groupBy(
      all.filter(({ path }) => path === file.path),
      ({ side, line }) => `${side} ${line}`,
    );
    const commentsOn = (lines: (Line | null)[]) =>
      lines.flatMap((line) => byLine.get(`${line?.side} ${line?.number}`) ?? []);
    const withComments = byLine.size > 0 ? pairs.filter(({ before, after }) => commentsOn([before, after]).length) : [];
    return { commentsOn, commented: new Set(withComments.map(({ before }) => before?.number)) };
  }, [all, file.path, pairs]);
  const [draft] = useDraft(typedByFile, keyOf(file));
  return { ...stored, draft };
}

/** What was typed for another line comes along. The line is copied so that the form notices a second request. */
export function startComment(file: FileInSet, line: Line): void {
  setTyped(file, { line: { ...line }, text: typedByFile.get(keyOf(file))?.text ?? '' });
}

export function commentLabel({ side, number }: Line): string {
  return `Comment on ${side === 'before' ? 'old ' : ''}line ${number}`;
}

export function isSameLine(one: Line, other: Line | null | undefined): boolean {
  return one.side === other?.side && one.number === other.number;
}

/** Below the diff and not among its rows, which scrolling and the agent's next edit take away. */
export function CommentForm({ file, draft: { line, text } }: { file: FileInSet; draft: Typed }) {
  const { run, busy, error } = useAction();
  const label = commentLabel(line);
  const input = useRef<HTMLTextAreaElement>(null);
  // Text that comes back with its file leaves the keyboard where it is.
  const returnedWith = useRef(text ? line : null);
  useEffect(() => {
    if (line === returnedWith.current) return;
    input.current?.focus();
    document.getElementById(CURSOR_ID)?.scrollIntoView({ block: 'nearest' });
  }, [line]);

  function close() {
    setTyped(file, undefined);
    focusOn(DIFF_ID);
  }

  function submit(command: 'comments.add' | 'changes.comment') {
    const comment = { ...file, side: line.side, line: line.number, seen: line.text, text };
    if (!busy && text.trim()) run(() => call(command, comment).then(close));
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.key === 'Escape') return text.trim() ? focusOn(DIFF_ID) : close();
    if (event.key !== 'Enter' || event.shiftKey) return;
    event.preventDefault();
    submit(hasCommandKey(event.nativeEvent) ? 'comments.add' : 'changes.comment');
  }

  const disabled = busy || !text.trim();
  return (
    <div className="comment-form stack tight">
      <Failure message={error} />
      <TextArea
        ref={input}
        aria-label={label}
        placeholder="Tell the agent what to change"
        readOnly={busy}
        value={text}
        onChange={(typed) => setTyped(file, { line, text: typed })}
        onKeyDown={onKeyDown}
      />
      <div className="row">
        <span className="grow clip muted small">{label}</span>
        <Button look="ghost" onClick={close}>
          Cancel
        </Button>
        <Button
          disabled={disabled}
          title="Keep it, to send with others (Ctrl or ⌘ with Enter)"
          onClick={() => submit('comments.add')}
        >
          Save draft
        </Button>
        <Button look="primary" disabled={disabled} onClick={() => submit('changes.comment')}>
          Send comment
        </Button>
      </div>
    </div>
  );
}

const QUOTED_CHARACTERS = 200;
const STATUS_WORDS = { draft: 'Draft', waiting: 'Waiting', answered: 'Answered', unanswered: 'Not answered' };

/** With `namesPlace` it stands away from its line, so it says where that is and quotes it. */
export function CommentCard(props: { setId: string; comment: ReviewComment; namesPlace?: boolean }) {
  const { setId, comment, namesPlace } = props;
  const { id: commentId, path, line, quote, isOutdated, text, status, to, answer } = comment;
  const [edited, setEdited] = useDraft(editsByComment, `${setId} ${commentId}`);
  const edit = status === 'draft' ? edited?.text : undefined;
  const setEdit = (typed: string | undefined) => setEdited(typed === undefined ? undefined : { text: typed });
  const which = { id: setId, commentId };
  const save = () => {
    if (edit?.trim()) attempt(call('comments.edit', { ...which, text: edit }).then(() => setEdit(undefined)));
  };
  return (
    // The keys of the review, such as Delete, are about the file.
    <article
      className="card comment stack tight"
      aria-label="Comment"
      onKeyDown={(event) => event.key === 'Delete' && event.stopPropagation()}
    >
      <div className="row small">
        {namesPlace && (
          <button
            type="button"
            className="link mono clip"
            disabled={line === null}
            onClick={() => showPath(setId, path)}
          >
            {spellOut(placeOfComment(comment))}
          </button>
        )}
        <span className="pill">{STATUS_WORDS[status]}</span>
        {isOutdated && <span className="pill">Outdated</span>}
        <span className="grow" />
        {status === 'draft' && (
          <Button look="ghost" onClick={edit === undefined ? () => setEdit(text) : save}>
            {edit === undefined ? 'Edit' : 'Save'}
          </Button>
        )}
        {edit !== undefined && (
          <Button look="ghost" onClick={() => setEdit(undefined)}>
            Cancel
          </Button>
        )}
        <Button look="ghost" onClick={() => attempt(call('comments.delete', which).then(() => setEdit(undefined)))}>
          {status === 'draft' ? 'Delete' : 'Dismiss'}
        </Button>
      </div>
      {(isOutdated || namesPlace) && (
        <p className="clip muted small">
          {isOutdated && 'The line then read '}
          <code>{spellOut(quote.trim().slice(0, QUOTED_CHARACTERS))}</code>
        </p>
      )}
      {edit === undefined ? (
        <p className="verbatim">{text}</p>
      ) : (
        <TextArea
          autoFocus={edit === text}
          aria-label="Edit the draft"
          value={edit}
          onChange={setEdit}
          onSend={save}
          onKeyDown={({ key }) => key === 'Escape' && (edit === text ? setEdit(undefined) : focusOn(DIFF_ID))}
        />
      )}
      {to && (
        <div className="comment-answer stack tight">
          <button
            type="button"
            className="row link small"
            title="Show that conversation"
            onClick={() => showChanges(setId, to.sessionId)}
          >
            <MessageSquare /> {answer === null ? 'Sent to' : 'Answer from'} “{to.title}”
          </button>
          {answer !== null && <Prose text={answer} />}
        </div>
      )}
    </article>
  );
}

function sendDrafts(id: string): void {
  attempt(
    call('comments.send', { id }).then((batches) =>
      announce(batches.map(({ title, comments }) => `Sent ${plural(comments, 'comment')} to “${title}”.`).join(' ')),
    ),
  );
}

/** All of a set's comments, with those whose file has left it, and the button that sends the drafts. */
export function CommentsBar({ id }: { id: string }) {
  const comments = useStoredComments(id);
  const [isOpen, setOpen] = useState(false);
  const drafts = comments.filter(({ status }) => status === 'draft');
  const edits = useDrafts(editsByComment);
  const isEditing = drafts.some((draft) => edits.has(`${id} ${draft.id}`));
  if (comments.length === 0) return null;
  const waiting = comments.filter(({ status }) => status === 'waiting').length;
  return (
    <section className="comments" aria-label="Comments">
      <div className="row small">
        <MessageSquare className="muted" />
        <span className="grow clip">
          {plural(comments.length, 'comment')}
          {waiting > 0 && <span className="muted"> · {waiting} waiting for an answer</span>}
        </span>
        <Button look="ghost" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {isOpen ? 'Hide the list' : 'List comments'}
        </Button>
        {drafts.length > 0 && (
          <Button
            disabled={isEditing}
            title={isEditing ? 'Save your edit first' : undefined}
            onClick={() => sendDrafts(id)}
          >
            Send {plural(drafts.length, 'draft')}
          </Button>
        )}
      </div>
      {isOpen && (
        <div className="comments-list">
          {comments.map((comment) => (
            <CommentCard key={comment.id} setId={id} comment={comment} namesPlace />
          ))}
        </div>
      )}
    </section>
  );
}
