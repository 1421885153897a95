import { hash } from 'node:crypto';
import { z } from 'zod';
import { diffSideSchema, type DiffSide } from '../../../shared/changes.ts';
import { MAX_DRAFT_COMMENTS, type Recipient, type ReviewComment } from '../../../shared/comments.ts';
import { Refusal } from '../../../shared/errors.ts';
import { plural, shorten } from '../../../shared/format.ts';
import type { SessionEvent } from '../../../shared/sessions.ts';
import { inputsAndEndings, latestEventId } from '../../sessions/events.ts';
import { acceptsInput, findSession, getSession, type Session } from '../../sessions/session.ts';
import { sendPrompt, setTreePaused } from '../../sessions/turns.ts';
import { lineChanges } from '../../tools/shell/patch.ts';
import { countRow, jsonColumn } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import { linesOf } from '../../core/files/lines.ts';
import { contentKind, type StagedFile } from '../../core/files/staged-files.ts';
import { historyReader } from '../../core/files/steps.ts';
import { asBuffer, FILE_MODE, type Version } from '../../core/files/version.ts';
import type { Masker } from '../../core/secrets/masker.ts';
import { reviserOf } from './reviser.ts';
import { authorsIn, fileOf, findFile, findOwner, getOwner, attemptRefusal, textOf, type Owner } from './sets.ts';
import { getLayer } from '../../core/files/layers.ts';

const MAX_QUOTED_CHARACTERS = 500;

interface NewComment {
  id: string;
  path: string;
  side: DiffSide;
  line: number;
  /** The line as the person saw it. An agent may have moved it while they wrote. */
  seen?: string;
  text: string;
}

/** The heading finds the message among the recipient's events, and the number finds this comment's part of the reply. */
const sentSchema = z.object({ to: z.string(), afterEvent: z.number(), heading: z.string(), number: z.number() });
type Sent = z.infer<typeof sentSchema>;

const commentRow = z.object({
  id: z.number(),
  path: z.string(),
  side: diffSideSchema,
  line: z.number(),
  quote: z.string(),
  text: z.string(),
  versionId: z.number(),
  sent: jsonColumn(sentSchema).nullable(),
});
type StoredComment = z.infer<typeof commentRow>;
type Place = Pick<ReviewComment, 'line' | 'isOutdated'>;

const SELECT = 'SELECT id, path, side, line, quote, text, version_id AS versionId, sent FROM comments';

/** Stores a draft, and returns its id. */
export function addComment(store: Store, { id, path, side, line: given, seen, text }: NewComment): number {
  return store.transaction(() => {
    const owner = getOwner(store, id);
    const { sessionId } = owner;
    const file = fileOf(store, owner, path);
    const version = sideOf(file, side);
    const lines = linesIn(textOf(version));
    const line = nearestLine(lines, given, seen);
    const whole = lines[line - 1];
    if (!version || whole === undefined)
      throw new Refusal(`${path} has ${plural(lines.length, 'line')} ${side} the change. Comment on one of those.`);
    const drafts = 'SELECT count(*) AS count FROM comments WHERE set_id = ? AND sent IS NULL';
    if (store.one(countRow, drafts, id) >= MAX_DRAFT_COMMENTS)
      throw new Refusal(`${MAX_DRAFT_COMMENTS} drafts wait already. Send them first.`, {
        command: `quarterdeck changes send ${id}`,
      });

    const quote = quoteOf(whole);
    const key = { sessionId, hash: hash('sha256', version.content, 'base64url') };
    store.run(
      'INSERT OR IGNORE INTO commented_versions (session_id, hash, content) VALUES (:sessionId, :hash, :content)',
      {
        ...key,
        content: version.content,
      },
    );
    return store.run(
      `INSERT INTO comments (set_id, version_id, path, side, line, quote, text)
       SELECT :id, id, :path, :side, :line, :quote, :text FROM commented_versions WHERE session_id = :sessionId AND hash = :hash`,
      { ...key, id, path, side, line, quote, text },
    ).id;
  });
}

function quoteOf(line: string): string {
  return shorten(line, MAX_QUOTED_CHARACTERS);
}

function linesIn(text: string | null): string[] {
  return linesOf(text ?? '').map((line) => line.replace(/\r$/, ''));
}

function nearestLine(lines: string[], line: number, seen: string | undefined): number {
  const same = lines.flatMap((text, index) => (text === seen ? index + 1 : []));
  return same.toSorted((one, other) => Math.abs(one - line) - Math.abs(other - line))[0] ?? line;
}

function sideOf(file: StagedFile | undefined, side: DiffSide): Version | null {
  if (!file || contentKind(file) === 'binary') return null;
  return side === 'before' ? file.base : file.version;
}

interface CommentInSet {
  id: string;
  commentId: number;
}

export function editComment(store: Store, { text, ...which }: CommentInSet & { text: string }): void {
  store.transaction(() => {
    if (getComment(store, which).sent)
      throw new Refusal(`Comment ${which.commentId} was sent, so it cannot be edited.`);
    store.run('UPDATE comments SET text = ? WHERE id = ?', text, which.commentId);
  });
}

/** One that was sent stays in its agent's transcript. */
export function deleteComment(store: Store, which: CommentInSet): void {
  store.transaction(() => {
    const { id, versionId } = getComment(store, which);
    store.run('DELETE FROM comments WHERE id = ?', id);
    store.run(
      'DELETE FROM commented_versions WHERE id = :versionId AND NOT EXISTS (SELECT 1 FROM comments WHERE version_id = :versionId)',
      { versionId },
    );
  });
}

function getComment(store: Store, { id, commentId }: CommentInSet): StoredComment {
  const comment = storedIn(store, getOwner(store, id)).find((other) => other.id === commentId);
  if (!comment)
    throw new Refusal(`${id} has no comment ${commentId}.`, {
      hint: `To list them: quarterdeck changes comments ${id}`,
      inWindow: 'That comment is gone.',
    });
  return comment;
}

/** A conversation's comments include those on its runs, whose work it stands on. */
function storedIn(store: Store, { id, sessionId }: Owner): StoredComment[] {
  return store.all(
    commentRow,
    `${SELECT} WHERE version_id IN (SELECT id FROM commented_versions WHERE session_id = :sessionId)
       AND :id IN (set_id, :sessionId) ORDER BY path, id`,
    { id, sessionId },
  );
}

export function listComments(store: Store, id: string): ReviewComment[] {
  const owner = getOwner(store, id);
  const transcripts = new Map<string, SessionEvent[]>();
  return placed(store, owner, storedIn(store, owner)).map(({ comment: stored, place }) => {
    const { path, side, quote, text, sent } = stored;
    const comment = { id: stored.id, path, side, quote, text };
    if (!sent) return { ...comment, ...place, status: 'draft', to: null, answer: null };
    const events = transcripts.get(sent.to) ?? inputsAndEndings(store, sent.to);
    transcripts.set(sent.to, events);
    const agent = findSession(store, sent.to);
    const { answer, isOver } = outcomeOf(sent, events);
    const isWaiting = !isOver && (agent?.state === 'working' || agent?.state === 'paused');
    const status = answer === null ? (isWaiting ? 'waiting' : 'unanswered') : 'answered';
    return { ...comment, ...place, status, answer, to: agent ? { sessionId: agent.id, title: agent.title } : null };
  });
}

/** Each comment with its file as it is now, and its place there. A version is compared once, however many are on it. */
function placed(store: Store, owner: Owner, comments: StoredComment[]) {
  const groups = Map.groupBy(comments, ({ path, side, versionId }) => `${versionId} ${side} ${path}`);
  return [...groups.values()].flatMap((group) => {
    const [{ path, side, versionId }] = group as [StoredComment];
    const file = findFile(store, owner, path);
    const sql = 'SELECT content FROM commented_versions WHERE id = ?';
    const { content } = store.one(z.object({ content: z.instanceof(Uint8Array) }), sql, versionId);
    const follow = lineFollower(content, sideOf(file, side));
    return group.map((comment) => ({ comment, file, content, place: follow(comment.line) }));
  });
}

/** Gives the place in `now` of a line of an earlier content. */
export function lineFollower(earlier: Uint8Array, now: Version | null): (line: number) => Place {
  if (!now?.content.length) return () => ({ line: null, isOutdated: true });
  if (asBuffer(earlier).equals(now.content)) return (line) => ({ line, isOutdated: false });
  const { after, changes } = lineChanges({ ...now, content: earlier }, now);
  return (line) => {
    const change = changes.findLast(({ beforeStart }) => beforeStart < line);
    if (!change) return { line, isOutdated: false };
    if (line > change.beforeEnd) return { line: line - change.beforeEnd + change.afterEnd, isOutdated: false };
    const within = Math.min(change.afterStart + line - change.beforeStart, Math.max(change.afterEnd, 1));
    return { line: Math.min(within, after.length), isOutdated: true };
  };
}

/** The first final reply after the message, unless the turn broke off and the person then asked for something else. */
function outcomeOf({ afterEvent, heading, number }: Sent, events: SessionEvent[]) {
  const isPersons = (event: SessionEvent) => event.kind === 'input' && event.origin === 'person';
  const start = events.findIndex(
    (event) => event.id > afterEvent && event.kind === 'input' && isPersons(event) && event.text.includes(heading),
  );
  let brokeOff = false;
  for (const event of start === -1 ? [] : events.slice(start + 1)) {
    if (event.kind === 'reply' && event.reply.text.trim())
      return { answer: partOf(event.reply.text, number), isOver: true };
    if (brokeOff && isPersons(event)) return { answer: null, isOver: true };
    brokeOff ||= event.kind === 'error' || event.kind === 'note';
  }
  return { answer: null, isOver: false };
}

/** What a reply says under `[number]`, or all of it where the agent did not answer by number. */
export function partOf(reply: string, number: number): string {
  const [, ...parts] = reply.split(/^[ \t#*_-]*\[(\d+)\](?![(:]\s*http)[*_:.]*/m);
  const at = parts.findIndex((part, index) => index % 2 === 0 && Number(part) === number);
  return (at !== -1 && parts[at + 1]?.trim()) || reply.trim();
}

/**
 * Sends drafts, all or just one, to agents whose next edits land in the same set of changes. Each agent gets one message.
 */
export function sendComments(
  store: Store,
  masker: Masker,
  id: string,
  only?: number,
): (Recipient & { comments: number })[] {
  return store.transaction(() => {
    const owner = getOwner(store, id);
    const drafts = storedIn(store, owner).filter((comment) => !comment.sent && comment.id === (only ?? comment.id));
    if (drafts.length === 0)
      throw new Refusal(`${id} has no draft to send.`, {
        hint: `To add one: quarterdeck changes comment ${id} PATH:LINE TEXT`,
      });
    const all = placed(store, owner, drafts);
    // The person did not type a quote, so it is masked. That takes the whole file, since a key can span lines.
    const masked = (content: Uint8Array) =>
      linesIn(masker.mask(textOf({ kind: 'file', mode: FILE_MODE, content }) ?? ''));
    const maskedLines = new Map([...new Set(all.map(({ content }) => content))].map((one) => [one, masked(one)]));
    const batches = Map.groupBy(all, ({ file }) => recipientOf(store, owner, file).id);
    setTreePaused(store, owner.rootId, false);
    return [...batches].map(([to, batch]) => {
      const afterEvent = latestEventId(store);
      const isOne = batch.length === 1;
      const parts = batch.map(({ comment, content, place }, index) => {
        const heading = `${isOne ? '' : `[${index + 1}] `}${headingOf(comment, place)}`;
        const sent: Sent = { to, afterEvent, heading, number: isOne ? 0 : index + 1 };
        store.run('UPDATE comments SET sent = ? WHERE id = ?', JSON.stringify(sent), comment.id);
        return `${heading}\n\n> ${quoteOf(maskedLines.get(content)?.[comment.line - 1] ?? '')}\n\n${comment.text}`;
      });
      const request =
        `${batch.length} review comments. Deal with each one. In your final reply, answer each in a paragraph ` +
        'that starts with its number, such as [1], since that paragraph is shown beside the comment.';
      sendPrompt(store, to, { origin: 'person', text: [...(isOne ? [] : [request]), ...parts].join('\n\n') });
      return { sessionId: to, title: getSession(store, to).title, comments: batch.length };
    });
  });
}

function headingOf({ path, side }: StoredComment, { line, isOutdated }: Place): string {
  const where = isOutdated ? `on a line that has changed since${line ? `, near line ${line}` : ''}` : `line ${line}`;
  return `Review comment on ${path}, ${where}${side === 'before' ? ', as it was before the change' : ''}:`;
}

/** Stores a comment and sends it alone. If it cannot be sent, it is not stored. */
export function sendComment(store: Store, masker: Masker, comment: NewComment): Recipient {
  const [{ sessionId, title }] = store.transaction(() =>
    sendComments(store, masker, comment.id, addComment(store, comment)),
  ) as [Recipient & { comments: number }];
  return { sessionId, title };
}

function recipientOf(store: Store, owner: Owner, file: StagedFile | undefined): Session {
  const sessions = authorsIn(store, owner.rootId);
  const authors = (file?.authors ?? [])
    .flatMap((layerId) => sessions.get(layerId) ?? [])
    .map(({ sessionId }) => getSession(store, sessionId));

  // In a conversation's whole result, a file that a run wrote last is still that run's to revise.
  const last = file && owner.step === null ? historyReader({ store, ...owner })(file.path).edits.at(-1) : undefined;
  const writer = (last && findOwner(store, last.name)) ?? owner;
  if (writer.kind === 'run') {
    const ofRun = authors.filter(({ runId }) => runId === writer.id);
    const working = ofRun.findLast((author) => author.state === 'working' && acceptsInput(store, author));
    return working ?? reviserOf(store, writer, ofRun.at(-1));
  }
  // A task's agent comes first, so that what it does next is checked like the rest of its work.
  const session =
    authors.findLast(({ taskId, parentId }) => taskId && parentId === owner.sessionId) ??
    getSession(store, owner.sessionId);
  if (acceptsInput(store, session)) return session;
  if (getLayer(store, owner.layerId).apart) throw attemptRefusal(store, owner);
  throw new Refusal(`${owner.id} has ended. Keep its changes in its run, and comment on them there.`, {
    command: `quarterdeck workflow keep ${session.runId} ${session.leaderId}`,
  });
}
