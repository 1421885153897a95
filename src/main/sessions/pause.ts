import { closeSessionNeeds } from '../approvals/needs.ts';
import type { Store } from '../store/store.ts';

const STOP_CLOCKS = `UPDATE sessions SET paused_at = :now
  WHERE root_id = :rootId AND state = 'working' AND paused_at IS NULL`;
const RESTART_CLOCKS = `UPDATE sessions SET started_at = started_at + coalesce(ended_at, :now) - paused_at, paused_at = NULL,
    pauses = json_insert(pauses, '$[#]', json_object('from', paused_at, 'to', coalesce(ended_at, :now)))
  WHERE root_id = :rootId AND paused_at IS NOT NULL`;

export function setTreePaused(store: Store, rootId: string, paused: boolean): void {
  store.run('UPDATE sessions SET tree_paused = :paused WHERE id = :rootId AND tree_paused != :paused', {
    rootId,
    paused: Number(paused),
  });
  store.run(paused ? STOP_CLOCKS : RESTART_CLOCKS, { rootId, now: Date.now() });
  if (!paused) closeSessionNeeds(store, rootId, 'model');
}
