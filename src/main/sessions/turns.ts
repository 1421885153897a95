import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { Refusal } from '../../shared/errors.ts';
import { grantSchema, type Grant } from '../../shared/profiles.ts';
import { cardSchema, originSchema, type Card } from '../../shared/sessions.ts';
import { closeSessionNeeds } from '../core/approvals/needs.ts';
import { checkImageCount, keepImagesIn } from '../core/models/images.ts';
import { countRow, jsonColumn } from '../platform/database/columns.ts';
import type { Store } from '../platform/database/store.ts';
import { restartClocks, skipBudgetStop, stopClocks } from './clocks.ts';
import { appendEvent, appendLine, appendNote, lineStartSchema, STOPPED } from './events.ts';
import { unansweredCalls } from './history.ts';
import { clearJournal } from './journal.ts';
import { presenceOf } from './leases.ts';
import { maskerOfSession } from './masking.ts';
import { setArchived } from './removal.ts';
import { childrenBelow, getSession, nameIfUntitled, type Failure, type Session } from './session.ts';

const CANCELLED = 'Cancelled before it finished. Its file changes were dropped.';

/** Queues a prompt, and opens a turn unless one is open. A session that has paused on its budget stays paused. */
export function sendPrompt(store: Store, sessionId: string, input: Input): void {
  store.transaction(() => {
    const { state } = getSession(store, sessionId);
    queueInput(store, sessionId, 'prompt', { ...input, isMidTurn: state === 'working' });
    nameIfUntitled(store, sessionId, input.text);
    if (state !== 'paused') openTurn(store, sessionId);
  });
}

/** Queues a `$` line, and returns the id that its event will carry. */
export function sendCommand(store: Store, sessionId: string, input: Input): number {
  nameIfUntitled(store, sessionId, `$ ${input.text}`);
  setArchived(store, getSession(store, sessionId).rootId, false);
  return queueInput(store, sessionId, 'command', input);
}

/** Adds to what the agent knows without waking it. */
export function inform(store: Store, sessionId: string, text: string, card: Card): void {
  const input = { origin: 'system', text, card } as const;
  // Behind any prompts that still wait, so that news keeps its order.
  if (pendingInputs(store, sessionId, 'prompt').some(({ grants }) => !grants))
    queueInput(store, sessionId, 'prompt', input);
  else appendEvent(store, sessionId, { kind: 'input', ...input });
}

/** This also resumes a failed or paused turn, since the loop finds its place in the history. */
export function openTurn(store: Store, sessionId: string): void {
  const { changes } = store.run(
    `UPDATE sessions SET state = 'working', failure = NULL, turn = turn + 1, turn_steps = 0,
       started_at = coalesce(started_at, ?), ended_at = NULL
     WHERE id = ? AND state != 'working'`,
    Date.now(),
    sessionId,
  );
  if (changes > 0) adoptGrantsOfNextPrompt(store, sessionId);
  setArchived(store, getSession(store, sessionId).rootId, false);
  closeSessionNeeds(store, sessionId, 'session_budget');
}

/** A prompt that arrived meanwhile keeps the turn open, with a fresh count of steps. False if none waits. */
export function renewTurn(store: Store, sessionId: string): boolean {
  if (pendingInputs(store, sessionId, 'prompt').length === 0) return false;
  store.run('UPDATE sessions SET turn_steps = 0 WHERE id = ?', sessionId);
  adoptGrantsOfNextPrompt(store, sessionId);
  return true;
}

/** Without a new prompt, a turn that is tried again keeps the grants that it had. */
function adoptGrantsOfNextPrompt(store: Store, sessionId: string): void {
  const [next] = pendingInputs(store, sessionId, 'prompt');
  if (!next) return;
  store.run(
    'UPDATE sessions SET turn_grants = ? WHERE id = ?',
    next.grants ? JSON.stringify(next.grants) : null,
    sessionId,
  );
}

export function countStep(store: Store, sessionId: string): void {
  store.run('UPDATE sessions SET steps = steps + 1, turn_steps = turn_steps + 1 WHERE id = ?', sessionId);
}

export function closeTurn(
  store: Store,
  sessionId: string,
  state: 'completed' | 'failed' | 'cancelled' | 'paused',
  failure?: Failure,
): void {
  store.run(
    'UPDATE sessions SET state = ?, failure = ?, ended_at = ? WHERE id = ?',
    state,
    failure ? JSON.stringify(failure) : null,
    Date.now(),
    sessionId,
  );
}

/** Works from any process: the one that drives the session sees the change, and drops what it was doing. */
export function cancelSession(store: Store, sessionId: string): void {
  store.transaction(() => {
    const session = getSession(store, sessionId);
    cancelOne(store, session);
    cancelChildren(store, session);
  });
}

/** Runs `stop`, and opens a new turn for whatever the person had queued behind the turn that it ends. Call it in a transaction. */
export function answerQueuedAfter(store: Store, { id, kind, state, treePaused }: Session, stop: () => void): void {
  const goesOn = (kind === 'conversation' || kind === 'child') && state === 'working' && !treePaused;
  const prompts = goesOn ? pendingInputs(store, id, 'prompt') : [];
  const first = prompts.findIndex(({ origin, isMidTurn }) => origin === 'person' && isMidTurn);
  const queued = first < 0 ? [] : prompts.slice(first);
  for (const prompt of queued) removeInput(store, prompt.id);
  stop();
  for (const prompt of queued) sendPrompt(store, id, inputSchema.parse(prompt));
}

export function cancelChildren(store: Store, parent: Session): void {
  for (const child of childrenBelow(store, parent)) cancelOne(store, child);
}

/** Its children go on. */
export function cancelOne(store: Store, { id, state }: Session): void {
  cancelCommands(store, id);
  if (state !== 'working' && state !== 'paused' && state !== 'queued') return;
  abandonCalls(store, id, CANCELLED);
  takePrompts(store, id, 'any');
  appendNote(store, id, STOPPED);
  for (const kind of ['session_budget', 'approval'] as const) closeSessionNeeds(store, id, kind);
  closeTurn(store, id, 'cancelled');
}

export function cancelCommands(store: Store, sessionId: string): void {
  store.transaction(() => {
    for (const line of pendingInputs(store, sessionId, 'command')) {
      removeInput(store, line.id);
      clearJournal(store, sessionId, commandKey(line.id));
      appendLine(store, line, { stdout: '', stderr: `${CANCELLED}\n`, exitCode: 130, lines: 0 });
    }
  });
}

export function hasOpenTurn(store: Store, sessionId: string): boolean {
  const sql = "SELECT count(*) AS count FROM sessions INDEXED BY sessions_working WHERE state = 'working' AND id = ?";
  return store.one(countRow, sql, sessionId) > 0;
}

export function isTurnOpen(store: Store, sessionId: string, turn: number): boolean {
  const sql = "SELECT count(*) AS count FROM sessions WHERE id = ? AND state = 'working' AND turn = ?";
  return store.one(countRow, sql, sessionId, turn) > 0;
}

const openTurnRow = z.object({
  sessionId: z.string(),
  rootId: z.string(),
  turn: z.number(),
  pausedAt: z.number().nullable(),
});

/** The turns that some process should be driving now. */
export function openTurns(store: Store): z.infer<typeof openTurnRow>[] {
  return store.all(
    openTurnRow,
    `SELECT session.id AS sessionId, session.root_id AS rootId, session.turn, session.paused_at AS pausedAt
     FROM sessions AS session JOIN sessions AS root ON root.id = session.root_id
     WHERE session.state = 'working' AND NOT root.tree_paused`,
  );
}

/** A call without a result would make providers refuse every later request. */
export function abandonCalls(store: Store, sessionId: string, message: string): void {
  for (const { key, call } of unansweredCalls(store, sessionId)) {
    clearJournal(store, sessionId, key);
    appendEvent(store, sessionId, { kind: 'tool_error', callId: call.id, message });
  }
}

const inputSchema = z.object({
  origin: originSchema,
  /** The sending session, when the origin is an agent. */
  sender: z.string().optional(),
  /** What it runs under, when its sender has fewer grants than the session. */
  grants: z.array(grantSchema).optional(),
  /** A prompt, or the script of a command. */
  text: z.string(),
  stdin: z.string().optional(),
  /** The prompt came during a turn, and did not open it. */
  isMidTurn: z.boolean().optional(),
  /** A line of `quarterdeck sh`, which is the person's own shell and so needs no consent. */
  isOwnShell: z.boolean().optional(),
  /** A person's line names the process that it was typed into, and the one that began it, by their presences. */
  typedInto: z.string().optional(),
  begunBy: z.string().optional(),
  start: lineStartSchema.nullish(),
  card: cardSchema.optional(),
});
export type Input = z.infer<typeof inputSchema>;

const pendingRow = z
  .object({ id: z.number(), sessionId: z.string(), kind: z.enum(['prompt', 'command']), body: jsonColumn(inputSchema) })
  .transform(({ body, ...row }) => ({ ...row, ...body }));
export type PendingInput = z.infer<typeof pendingRow>;

const SELECT = 'SELECT id, session_id AS sessionId, kind, body FROM inputs';

const MAX_QUEUED_INPUTS = 100;

export function checkRoomInQueue(store: Store, sessionId: string): void {
  const waiting = store.one(countRow, 'SELECT count(*) AS count FROM inputs WHERE session_id = ?', sessionId);
  if (waiting >= MAX_QUEUED_INPUTS)
    throw new Refusal(`${sessionId} already has ${MAX_QUEUED_INPUTS} messages waiting. Let it catch up, or stop it.`, {
      command: `chat cancel ${sessionId}`,
    });
}

/** What Quarterdeck itself has to say is never refused. */
function queueInput(store: Store, sessionId: string, kind: PendingInput['kind'], input: Input): number {
  if (input.origin !== 'system') checkRoomInQueue(store, sessionId);
  if (input.origin === 'person') checkImageCount(store, input.text);
  keepImagesIn(store, sessionId, input.text);
  const isTold = kind === 'prompt' && input.origin !== 'person';
  const text = isTold ? maskerOfSession(store, sessionId).mask(input.text) : input.text;
  const typed = kind === 'command' && input.origin === 'person' && { typedInto: presenceOf(store).id };
  return store.run(
    'INSERT INTO inputs (session_id, kind, body) VALUES (?, ?, ?)',
    sessionId,
    kind,
    JSON.stringify({ ...input, text, ...typed }),
  ).id;
}

export function pendingInputs(store: Store, sessionId: string, kind?: PendingInput['kind']): PendingInput[] {
  const inputs = store.all(pendingRow, `${SELECT} WHERE session_id = ? ORDER BY id`, sessionId);
  return kind ? inputs.filter((input) => input.kind === kind) : inputs;
}

/** The commands that may run. A pause holds an agent's, and never a person's. */
export const RUNNABLE_COMMANDS = `
  SELECT inputs.id, session_id, session.root_id FROM inputs
  JOIN sessions AS session ON session.id = session_id JOIN sessions AS root ON root.id = session.root_id
  WHERE kind = 'command' AND (NOT root.tree_paused OR body ->> 'origin' = 'person')`;

/** The oldest command of each session that has any: a session's commands run in the order they were typed. */
export function nextCommands(store: Store): PendingInput[] {
  return store.all(
    pendingRow,
    `${SELECT} WHERE id IN (SELECT min(id) FROM (${RUNNABLE_COMMANDS}) GROUP BY session_id)`,
  );
}

/** The key under which a command's program calls are journalled. */
export function commandKey(inputId: number): string {
  return `command-${inputId}`;
}

/** False when it was already taken or cancelled. */
export function removeInput(store: Store, id: number): boolean {
  return store.run('DELETE FROM inputs WHERE id = ?', id).changes > 0;
}

/** Moves queued prompts into the history. A turn runs under one set of grants, so prompts under another wait for the next. */
export function takePrompts(store: Store, sessionId: string, turnGrants: Grant[] | null | 'any'): void {
  for (const { id, origin, sender, text, card, grants = null } of pendingInputs(store, sessionId, 'prompt')) {
    if (turnGrants !== 'any' && !isDeepStrictEqual(grants, turnGrants)) continue;
    store.transaction(() => {
      if (removeInput(store, id)) appendEvent(store, sessionId, { kind: 'input', origin, sender, text, card });
    });
  }
}

/** Opens a turn that had stopped on its budget. */
export function reopenTurn(store: Store, sessionId: string): void {
  skipBudgetStop(store, sessionId);
  openTurn(store, sessionId);
}

export function setTreePaused(store: Store, rootId: string, paused: boolean): void {
  store.run('UPDATE sessions SET tree_paused = :paused WHERE id = :rootId AND tree_paused != :paused', {
    rootId,
    paused: Number(paused),
  });
  (paused ? stopClocks : restartClocks)(store, rootId);
  if (!paused) closeSessionNeeds(store, rootId, 'model');
}
