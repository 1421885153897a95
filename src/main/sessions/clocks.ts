import type { Store } from '../platform/database/store.ts';

// A session's clock runs only while it can work. Each stop is kept as a pause, and `started_at` moves on by its length.

const RUNNING = "root_id = :rootId AND state = 'working' AND paused_at IS NULL";

export function stopClocks(store: Store, rootId: string): void {
  store.run(`UPDATE sessions SET paused_at = :now WHERE ${RUNNING}`, { rootId, now: Date.now() });
}

/** For a tree whose process has died. All that is known is when each session last did something. */
export function stopClocksAtLastSign(store: Store, rootId: string): void {
  store.run(
    `UPDATE sessions SET paused_at = max(coalesce(pauses ->> '$[#-1].to', started_at),
       coalesce((SELECT at FROM history WHERE session_id = sessions.id ORDER BY id DESC LIMIT 1), 0))
     WHERE ${RUNNING}`,
    { rootId },
  );
}

export function restartClocks(store: Store, rootId: string, cause?: 'undriven'): void {
  store.run(
    `UPDATE sessions SET started_at = started_at + coalesce(ended_at, :now) - paused_at, paused_at = NULL,
       pauses = json_insert(pauses, '$[#]', json_patch(:why, json_object('from', paused_at, 'to', coalesce(ended_at, :now))))
     WHERE root_id = :rootId AND paused_at IS NOT NULL`,
    { rootId, now: Date.now(), why: JSON.stringify({ cause }) },
  );
}

/** Makes the time since the turn ended a pause. */
export function skipBudgetStop(store: Store, sessionId: string): void {
  store.run(
    `UPDATE sessions SET started_at = started_at + :now - ended_at,
       pauses = json_insert(pauses, '$[#]', json_object('from', ended_at, 'to', :now, 'cause', 'budget'))
     WHERE id = :sessionId AND ended_at IS NOT NULL`,
    { sessionId, now: Date.now() },
  );
}
