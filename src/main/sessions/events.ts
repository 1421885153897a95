import { z } from 'zod';
import { PLAN_TITLE } from '../../shared/agent-plan.ts';
import {
  cardSchema,
  eventBodySchema,
  type Card,
  type EventBody,
  type Origin,
  type ScriptOutput,
  type SessionEvent,
} from '../../shared/sessions.ts';
import { countRow, jsonColumn } from '../platform/database/columns.ts';
import type { Store } from '../platform/database/store.ts';
import { beginStep } from '../core/files/steps.ts';
import { markTmp } from '../core/files/tmp-history.ts';
import { imagesIn } from '../core/models/images.ts';
import { maskedEvent } from './masking.ts';
import { titleOf } from './session.ts';
import { findEventId } from './shared-history.ts';

const eventRow = z
  .object({ id: z.number(), at: z.number(), body: jsonColumn(eventBodySchema) })
  .transform(({ body, ...stamp }): SessionEvent => ({ ...body, ...stamp }));

const SELECT = 'SELECT id, at, body FROM history WHERE session_id = ?';

const isOwnMessage = (body: EventBody) => body.kind === 'input' && body.origin === 'person';

export function appendEvent(store: Store, sessionId: string, body: EventBody): void {
  const isPoint = body.kind === 'input' && isOwnMessage(body);
  insertEvent(store, sessionId, body, isPoint ? markPoint(store, sessionId, body.text, Date.now()) : undefined);
}

interface Line {
  id: number;
  sessionId: string;
  origin: Origin;
  text: string;
  start?: LineStart | null | undefined;
}

/** Call it when a person's `$` line begins, since children and runs may merge their work before it ends. */
export function markLine(store: Store, { sessionId, text }: Line): LineStart | undefined {
  const point = markPoint(store, sessionId, `$ ${text}`, Date.now());
  return point && { point, afterEvent: latestEventId(store) };
}

/** Points must stay in the order of the history, so a line during which a message came has its point where it ends. */
function pointOfLine(store: Store, { sessionId, text, start }: Line): Point | undefined {
  const meanwhile = start ? eventsAfter(store, sessionId, start.afterEvent) : [];
  if (start && !meanwhile.some(isOwnMessage)) return { ...start.point, lead: meanwhile.length };
  return markPoint(store, sessionId, `$ ${text}`, start?.point.since ?? Date.now());
}

/** Records a `$` line that has ended. `stage` stores what it changed, which a rewind to the line takes back. */
export function appendLine(store: Store, line: Line, output: ScriptOutput, stage?: () => void): void {
  const { id: inputId, sessionId, origin, text: script } = line;
  const point = origin === 'person' ? pointOfLine(store, line) : undefined;
  stage?.();
  insertEvent(store, sessionId, { kind: 'command', inputId, origin, script, output }, point);
}

function insertEvent(store: Store, sessionId: string, body: EventBody, point: Point | undefined): void {
  store.run(
    'INSERT INTO events (session_id, kind, at, body, point) VALUES (?, ?, ?, ?, ?)',
    sessionId,
    body.kind,
    Date.now(),
    JSON.stringify(withImages(store, maskedEvent(store, sessionId, body))),
    point ? JSON.stringify(point) : null,
  );
}

/** A handover names its own images, since it quotes references that are not to be shown again. */
function withImages(store: Store, body: EventBody): EventBody {
  if (!(body.kind === 'input' || 'output' in body) || body.images) return body;
  const images = imagesIn(store, body.kind === 'input' ? body.text : body.output.stdout + body.output.stderr);
  return images.length > 0 ? { ...body, images } : body;
}

/** How a conversation stood just before one of the person's messages. */
export const pointSchema = z.object({
  /** The marks in the log of its staged files, and in that of its /tmp. */
  step: z.number(),
  tmp: z.number(),
  /** The shell's state as it was stored, if it had left the initial one. */
  shell: z.string().nullable(),
  contextTokens: z.number(),
  /** What happened from this time on followed from the message. A `$` line begins before it enters the history. */
  since: z.number(),
  /** The number of events that came while a `$` line ran, and so stand before its own. */
  lead: z.number().optional(),
});
export type Point = z.infer<typeof pointSchema>;

export const lineStartSchema = z.object({ point: pointSchema, afterEvent: z.number() });
type LineStart = z.infer<typeof lineStartSchema>;

const standingRow = pointSchema
  .pick({ shell: true, contextTokens: true })
  .extend({ layerId: z.number(), tmpLayerId: z.number() });

function markPoint(store: Store, sessionId: string, text: string, since: number): Point | undefined {
  const standing = store.get(
    standingRow,
    `SELECT layer_id AS layerId, tmp_layer_id AS tmpLayerId, context_tokens AS contextTokens, shell_states.state AS shell
     FROM sessions LEFT JOIN shell_states ON session_id = id WHERE id = ? AND parent_id IS NULL`,
    sessionId,
  );
  if (!standing) return undefined;
  const { layerId, tmpLayerId, ...rest } = standing;
  return { ...rest, since, step: beginStep(store, layerId, titleOf(text)), tmp: markTmp(store, tmpLayerId) };
}

/** False once a rewind has removed it. */
export function hasEvent(store: Store, sessionId: string, id: number): boolean {
  return (
    store.one(countRow, 'SELECT count(*) AS count FROM history WHERE session_id = ? AND id = ?', sessionId, id) > 0
  );
}

export function appendNote(store: Store, sessionId: string, card: Card): void {
  appendEvent(store, sessionId, { kind: 'note', card });
}

/** Oldest first. */
export function eventsAfter(store: Store, sessionId: string, after: number, limit?: number): SessionEvent[] {
  // The loop calls this at every step, and SQLite would plan it anew for each bare value of a range or a LIMIT.
  const sql = `${SELECT} AND id > ? + 0 ORDER BY id`;
  return limit === undefined
    ? store.all(eventRow, sql, sessionId, after)
    : store.all(eventRow, `${sql} LIMIT ?`, sessionId, after, limit);
}

/** The newest `limit` events below `before`, oldest first. */
export function eventsBefore(store: Store, sessionId: string, before: number, limit: number): SessionEvent[] {
  return store.all(eventRow, `${SELECT} AND id < ? ORDER BY id DESC LIMIT ?`, sessionId, before, limit).reverse();
}

/** From `first` on, up to just before `end`. */
export function eventsBetween(
  store: Store,
  sessionId: string,
  first: number,
  end = Number.MAX_SAFE_INTEGER,
): SessionEvent[] {
  return store.all(eventRow, `${SELECT} AND id >= ? + 0 AND id < ? + 0 ORDER BY id`, sessionId, first, end);
}

export function findEvent(...search: Parameters<typeof findEventId>): SessionEvent | undefined {
  const [store] = search;
  const id = findEventId(...search);
  return id === undefined ? undefined : store.one(eventRow, 'SELECT id, at, body FROM events WHERE id = ?', id);
}

export function latestEventId(store: Store): number {
  return store.one(countRow, 'SELECT coalesce(max(id), 0) AS count FROM events');
}

const retryRow = z.object({ sessionId: z.string(), agent: z.string(), card: jsonColumn(cardSchema) });

/** The waits for a model anywhere in a tree, oldest first. */
export function retriesAfter(store: Store, rootId: string, after: number, upTo: number): z.infer<typeof retryRow>[] {
  return store.all(
    retryRow,
    `SELECT session_id AS sessionId, title AS agent, body -> 'card' AS card
     FROM events CROSS JOIN sessions ON sessions.id = session_id
     WHERE events.id > ? AND events.id <= ? AND kind = 'note' AND body ->> '$.card.kind' = 'retry' AND root_id = ?
     ORDER BY events.id`,
    after,
    upTo,
    rootId,
  );
}

export function latestPlan(store: Store, sessionId: string): string | null {
  const event = findEvent(store, sessionId, 'last', "kind = 'note' AND body ->> '$.card.title' = ?", PLAN_TITLE);
  return (event?.kind === 'note' && event.card.detail) || null;
}

/** Undefined until the `$` line has ended. */
export function commandOutput(store: Store, sessionId: string, inputId: number): ScriptOutput | undefined {
  const event = findEvent(store, sessionId, 'last', "kind = 'command' AND body ->> '$.inputId' = ?", inputId);
  return event?.kind === 'command' ? event.output : undefined;
}

/** The note that marks a cancelled turn. */
export const STOPPED: Card = { kind: 'notice', title: 'Stopped' };

/** Every input but the handovers, and every event that ended a turn: an answer, an error or a stop. Oldest first. */
export function inputsAndEndings(store: Store, sessionId: string): SessionEvent[] {
  const kinds = `(kind = 'input' AND body ->> '$.card.kind' IS NOT 'compacted' OR kind = 'error'
    OR kind = 'note' AND body ->> '$.card.title' = ?
    OR kind = 'reply' AND body ->> '$.reply.stop' = 'end' AND body -> '$.reply.toolCalls' = '[]')`;
  return store.all(eventRow, `${SELECT} AND ${kinds} ORDER BY id`, sessionId, STOPPED.title);
}

/** 0 when the session has never been compacted. */
export function lastCompactionId(store: Store, sessionId: string): number {
  return findEventId(store, sessionId, 'last', "kind = 'input' AND body ->> '$.card.kind' = 'compacted'") ?? 0;
}

/** The latest reply, `$` line or prompt, but not what Quarterdeck told the agent. For an agent, a person's `$` line is no answer. */
export function lastAnswer(store: Store, sessionId: string, asker: Origin): SessionEvent | undefined {
  const kinds = `(kind = 'reply' OR kind = 'input' AND body ->> 'origin' != 'system'
    OR kind = 'command' AND (body ->> 'origin' = 'agent' OR ? != 'agent'))`;
  const latest = (origin: Origin) => findEvent(store, sessionId, 'last', kinds, origin);
  return latest(asker) ?? latest('person');
}

/** The first prompt, brief or `$` line. */
export function openingEvent(store: Store, sessionId: string): SessionEvent | undefined {
  const kinds = "kind IN ('input', 'command') AND body ->> '$.card.kind' IS NOT 'notice'";
  return findEvent(store, sessionId, 'first', kinds);
}

/** When the session was last asked for something. A notice or a compaction asks for nothing. */
export function lastAskedAt(store: Store, sessionId: string): number | undefined {
  const isRequest = "kind = 'input' AND coalesce(body ->> '$.card.kind', '') NOT IN ('notice', 'compacted')";
  return findEvent(store, sessionId, 'last', isRequest)?.at;
}

export function inputCount(store: Store, sessionId: string): number {
  const sql = "SELECT count(*) AS count FROM history WHERE session_id = ? AND kind IN ('input', 'command')";
  return store.one(countRow, sql, sessionId);
}

export function lastReplyId(store: Store, sessionId: string): number | undefined {
  return findEventId(store, sessionId, 'last', "kind = 'reply'");
}

export function lastReplyText(store: Store, sessionId: string): string {
  const event = findEvent(store, sessionId, 'last', "kind = 'reply'");
  return event?.kind === 'reply' ? event.reply.text : '';
}

/** What the agent answered to the latest card of a kind about a run: its first final reply, or else its last words. Only a final reply counts if it was stopped. */
export function answerToCard(store: Store, sessionId: string, kind: Card['kind'], runId: string): string | undefined {
  const isCard = "kind = 'input' AND body ->> '$.card.kind' = ? AND body ->> '$.card.runId' = ?";
  const card = findEvent(store, sessionId, 'last', isCard, kind, runId);
  if (!card) return undefined;
  const events = eventsAfter(store, sessionId, card.id);
  const stoppedAt = events.findIndex((event) => event.kind === 'note' && event.card.title === STOPPED.title);
  const replies = (stoppedAt < 0 ? events : events.slice(0, stoppedAt)).flatMap((event) =>
    event.kind === 'reply' && event.reply.text.trim() ? [event.reply] : [],
  );
  const final = replies.find(({ toolCalls, stop }) => toolCalls.length === 0 && stop === 'end');
  return (final ?? (stoppedAt < 0 ? replies.at(-1) : undefined))?.text;
}
