// What other features may join their own tables to. Each is a subquery, so it cannot be written to, and SQLite plans it as
// it would the table. This file imports nothing, so a feature of any layer may use it.

/**
 * Where each session belongs and how it stands. `tree_paused` and `archived` are set on the top-level session. `cut_at` is
 * set on the copy that a rewind keeps, until it leaves the archive.
 */
export const SESSIONS = `(
  SELECT id, workspace, root_id, parent_id, leader_id, run_id, task_id, layer_id, tmp_layer_id, ledger_id, name, title,
    rehearsal, state, tree_paused, archived, turn, context_tokens, created_at, ended_at, cut_at, session_kind
  FROM sessions)`;

/** Those with an open turn, found without reading the others. */
export const WORKING_SESSIONS = `(SELECT id FROM sessions INDEXED BY sessions_working WHERE state = 'working')`;

/** The sessions that have a prompt still to read. */
export const PROMPTED_SESSIONS = `(SELECT session_id AS id FROM inputs WHERE kind = 'prompt')`;

/** Every transcript's entries, each once: what a fork shares with its original is under one of them. `body` is an `EventBody` as JSON. */
export const EVENTS = '(SELECT id, session_id, at, kind, body FROM events)';

/** The sessions whose transcripts show an owner's events, each up to that id. The owner is one of them. */
export const READERS =
  '(SELECT owner_id, through, session_id, archived FROM history_spans JOIN sessions ON id = session_id)';
