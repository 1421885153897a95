export const checkResults = `
  -- Each run of a check's command in a conversation, with the fingerprint of the files that it ran on.
  CREATE TABLE check_results (
    id          INTEGER PRIMARY KEY,
    root_id     TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    -- Whose check it is: a leader's, a task's or the person's. It is null when a check was only run again.
    source      TEXT,
    command     TEXT NOT NULL,
    cwd         TEXT NOT NULL,
    -- It is null if the files changed while the command ran.
    fingerprint TEXT,
    result      TEXT NOT NULL
  ) STRICT;
  CREATE INDEX check_results_of_tree ON check_results (root_id, command);

  -- What the latest attempt's checks ran on, and the work that has passed, which outlasts a later attempt that fails.
  ALTER TABLE tasks ADD COLUMN ran TEXT NOT NULL DEFAULT '{"fingerprints":[],"commands":[]}';
  ALTER TABLE tasks ADD COLUMN passed TEXT;
  UPDATE tasks SET passed = json_object(
    'rootId', (SELECT root_id FROM sessions WHERE id = coalesce(session_id, creator_id)),
    'authorId', (SELECT layer_id FROM sessions WHERE id = coalesce(session_id, creator_id)),
    'files', json(files),
    'applied', json(iif(status = 'merged', files, '[]')),
    'verifications', json_array(json_object('fingerprints', json_array(), 'checks', json(checks))))
  WHERE status NOT IN ('running', 'failed') AND worktree IS NULL;
  UPDATE tasks SET status = 'done' WHERE status IN ('merged', 'rejected');
`;
