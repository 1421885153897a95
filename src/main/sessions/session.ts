import { z } from 'zod';
import { Refusal } from '../../shared/errors.ts';
import { shorten } from '../../shared/format.ts';
import { effortSchema, type Effort } from '../../shared/models.ts';
import { grantSchema, workspaceAccess, type Grant } from '../../shared/profiles.ts';
import { MAX_TITLE_CHARACTERS, sessionStateSchema } from '../../shared/sessions.ts';
import { countRow, flagColumn, idRow, jsonColumn, textRow } from '../platform/database/columns.ts';
import type { Store } from '../platform/database/store.ts';
import { writeScopeSchema } from '../core/files/scope.ts';
import type { StagedView } from '../core/files/view.ts';
import { kindSchema, RULES } from './kinds.ts';
import { PAUSE_CAUSES } from '../../shared/work-time.ts';
import { withoutImageIds } from '../../shared/images.ts';

const failureSchema = z.object({ cause: z.enum(['budget', 'steps', 'error', 'conflict']), message: z.string() });
export type Failure = z.infer<typeof failureSchema>;

const columns = z.object({
  id: z.string(),
  workspace: z.string(),
  parentId: z.string().nullable(),
  rootId: z.string(),
  kind: kindSchema,
  /** The run whose usage its calls count in. */
  runId: z.string().nullable(),
  /** The leader that it is, or works under. */
  leaderId: z.string().nullable(),
  /** The task that it is the agent of. Its children have none. */
  taskId: z.string().nullable(),
  name: z.string().nullable(),
  /** The name of its mailbox, and the set that it is in. */
  address: z.string(),
  mailSet: z.string(),
  title: z.string(),
  profile: z.string(),
  grants: jsonColumn(z.array(grantSchema)),
  scope: jsonColumn(writeScopeSchema),
  promptHash: z.string(),
  /** The hash of the instructions and skills that it was given. */
  conventions: z.string().nullable(),
  model: z.string().nullable(),
  effort: effortSchema.nullable(),
  stepLimit: z.number().nullable(),
  rehearsal: flagColumn,
  layerId: z.number(),
  tmpLayerId: z.number(),
  ledgerId: z.number(),
  needsPrice: flagColumn,
  state: sessionStateSchema,
  failure: jsonColumn(failureSchema).nullable(),
  treePaused: flagColumn,
  archived: flagColumn,
  turn: z.number(),
  turnGrants: jsonColumn(z.array(grantSchema)).nullable(),
  turnSteps: z.number(),
  steps: z.number(),
  contextTokens: z.number(),
  contextWindow: z.number().nullable(),
  createdAt: z.number(),
  startedAt: z.number().nullable(),
  pausedAt: z.number().nullable(),
  pauses: jsonColumn(z.array(z.object({ from: z.number(), to: z.number(), cause: z.enum(PAUSE_CAUSES).optional() }))),
  endedAt: z.number().nullable(),
});
/** `role` is for views. Code that differs by kind reads `RULES`. */
const sessionRow = columns.transform((session) => ({ ...session, role: RULES[session.kind].role }));
export type Session = z.infer<typeof sessionRow>;

const SELECT = `
  SELECT id, workspace, parent_id AS parentId, root_id AS rootId, run_id AS runId, title, profile, grants,
    prompt_hash AS promptHash, conventions, model, effort, step_limit AS stepLimit, rehearsal, layer_id AS layerId,
    tmp_layer_id AS tmpLayerId, ledger_id AS ledgerId, state, failure, turn, turn_steps AS turnSteps, steps,
    context_tokens AS contextTokens, context_window AS contextWindow, created_at AS createdAt, started_at AS startedAt, ended_at AS endedAt,
    leader_id AS leaderId, name, needs_price AS needsPrice, archived, turn_grants AS turnGrants,
    session_kind AS kind, scope, task_id AS taskId, paused_at AS pausedAt, pauses,
    (SELECT addresses.name FROM addresses WHERE session_id = sessions.id) AS address,
    (SELECT mail_set FROM addresses WHERE session_id = sessions.id) AS mailSet,
    (SELECT tree_paused FROM sessions AS root WHERE root.id = sessions.root_id) AS treePaused
  FROM sessions`;

export function setName(store: Store, id: string, name: string): void {
  store.run('UPDATE sessions SET name = ? WHERE id = ?', name, id);
}

export function setModel(store: Store, id: string, model: string | null, effort: Effort | null): void {
  store.run('UPDATE sessions SET model = ?, effort = ? WHERE id = ?', model, effort, id);
}

export function setContextUse(store: Store, id: string, tokens: number, window: number | undefined): void {
  store.run('UPDATE sessions SET context_tokens = ?, context_window = ? WHERE id = ?', tokens, window ?? null, id);
}

export function findSession(store: Store, id: string): Session | undefined {
  return store.get(sessionRow, `${SELECT} WHERE id = ?`, id);
}

export function getSession(store: Store, id: string): Session {
  const session = findSession(store, id);
  if (!session)
    throw new Refusal(`There is no session ${id}. Check the id: it may have been deleted.`, {
      hint: '"chat list" shows them.',
      inWindow: 'That session is gone. It may have been deleted.',
    });
  return session;
}

/** The newest of that name under a parent, or at the top level, where names are unique. */
export function sessionNamed(
  store: Store,
  workspace: string,
  name: string,
  parentId: string | null = null,
): Session | undefined {
  const sql = `${SELECT} WHERE parent_id IS ? AND workspace = ? AND name = ? ORDER BY rowid DESC LIMIT 1`;
  return store.get(sessionRow, sql, parentId, workspace, name);
}

interface Listing {
  workspace: string;
  archived: boolean;
  limit: number;
}

/** Newest first. `search` is a part of the title, in any case of the letters A to Z. */
export function topLevelSessions(
  store: Store,
  { workspace, archived, search, limit, offset }: Listing & { search: string; offset: number },
): Session[] {
  return store.all(
    sessionRow,
    `${SELECT} WHERE parent_id IS NULL AND workspace = :workspace AND archived = :archived AND instr(lower(title), lower(:search))
     ORDER BY rowid DESC LIMIT :limit OFFSET :offset`,
    { workspace, archived: Number(archived), search, limit, offset },
  );
}

const rootRow = columns.pick({ id: true, name: true, createdAt: true });

/** Every top-level session of a workspace, archived or not, and far cheaper than whole sessions. */
export function rootsIn(store: Store, workspace: string): z.infer<typeof rootRow>[] {
  const sql = 'SELECT id, name, created_at AS createdAt FROM sessions WHERE parent_id IS NULL AND workspace = ?';
  return store.all(rootRow, sql, workspace);
}

/** Newest first, at any depth. */
export function sessionsIn(store: Store, { workspace, archived, limit }: Listing, isTopLevel = false): Session[] {
  return store.all(
    sessionRow,
    `${SELECT} WHERE ${isTopLevel ? 'id' : 'root_id'} IN (SELECT id FROM sessions WHERE parent_id IS NULL AND workspace = ? AND archived = ?)
     ORDER BY rowid DESC LIMIT ?`,
    workspace,
    Number(archived),
    limit,
  );
}

/** The session as it may act for an agent that has only `grants`. */
export function limitedTo(session: Session, grants: readonly Grant[] | null | undefined): Session {
  return grants ? { ...session, grants: session.grants.filter((grant) => grants.includes(grant)) } : session;
}

export function systemPromptOf(store: Store, session: Session): string {
  return store.one(textRow, 'SELECT text FROM system_prompts WHERE hash = ?', session.promptHash);
}

export function viewOf(
  { workspace, layerId, tmpLayerId, grants, scope }: Session,
  allowedSecrets: string[],
): StagedView {
  return { workspace, layerId, tmpLayerId, access: workspaceAccess(grants), scope, allowedSecrets };
}

export function setTitle(store: Store, id: string, title: string): void {
  store.run('UPDATE sessions SET title = ? WHERE id = ?', title, id);
}

export function nameIfUntitled(store: Store, sessionId: string, text: string): void {
  store.run("UPDATE sessions SET title = ? WHERE id = ? AND title = ''", titleOf(text), sessionId);
}

export function titleOf(prompt: string): string {
  const line = withoutImageIds(prompt)
    .trim()
    .slice(0, MAX_TITLE_CHARACTERS * 4)
    .replaceAll(/\s+/g, ' ');
  return shorten(line, MAX_TITLE_CHARACTERS);
}

/** Everything under a session, leaders included, in the order of starting. */
export function descendantIds(store: Store, id: string): string[] {
  return store.all(
    idRow,
    `WITH RECURSIVE below AS (
       SELECT id, rowid AS place FROM sessions WHERE parent_id = ?
       UNION ALL
       SELECT sessions.id, sessions.rowid FROM sessions JOIN below ON sessions.parent_id = below.id
     )
     SELECT id FROM below ORDER BY place`,
    id,
  );
}

/** The session, and then everything under it. */
export function familyOf(store: Store, session: Session): Session[] {
  return [session, ...descendantIds(store, session.id).map((id) => getSession(store, id))];
}

/** What `chat` has started under a session, at any depth. A manager's leaders, and what is under them, belong to their run. */
export function childrenBelow(store: Store, session: Session): Session[] {
  return familyOf(store, session).filter(({ id, leaderId }) => id !== session.id && leaderId === session.leaderId);
}

/** The parent first. */
export function ancestorsOf(store: Store, { parentId }: Session): Session[] {
  if (parentId === null) return [];
  const parent = getSession(store, parentId);
  return [parent, ...ancestorsOf(store, parent)];
}

export function treeHasChildren(store: Store, rootId: string): boolean {
  const sql =
    'SELECT count(*) AS count FROM sessions WHERE root_id = ? AND parent_id IS NOT NULL AND leader_id IS NOT id';
  return store.one(countRow, sql, rootId) > 0;
}

export function hasWorkingChildren(store: Store, { id, rootId }: Session): boolean {
  return store
    .all(idRow, "SELECT id FROM sessions WHERE root_id = ? AND state = 'working' AND leader_id IS NOT id", rootId)
    .map((working) => getSession(store, working))
    .some((working) => ancestorsOf(store, working).some((above) => above.id === id));
}

/** A prompt would start a queued leader out of its turn, or change a finished one's files after the fact. */
export function acceptsInput(store: Store, { leaderId }: Session): boolean {
  return leaderId === null || getSession(store, leaderId).state === 'working';
}

/** When a session loses grants, its children lose them too. */
export function narrowChildren(store: Store, parent: Session, allowed: readonly Grant[]): void {
  for (const { id, grants } of childrenBelow(store, parent)) {
    const kept = grants.filter((grant) => allowed.includes(grant));
    store.run('UPDATE sessions SET grants = ? WHERE id = ?', JSON.stringify(kept), id);
  }
}
