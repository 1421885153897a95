export const conventions = `
  -- The instructions and skills that sessions and runs were given, shared by content.
  CREATE TABLE conventions (
    hash TEXT PRIMARY KEY,
    body TEXT NOT NULL
  ) STRICT;
  CREATE TABLE skill_files (
    hash    TEXT PRIMARY KEY,
    content BLOB NOT NULL
  ) STRICT;
  ALTER TABLE sessions ADD COLUMN conventions TEXT;

  -- An older run holds the text of one AGENTS.md, which goes under the run's id.
  INSERT INTO conventions
    SELECT run_id, json_object('instructions', json(iif(snapshot ->> 'guidance' != '',
      json_array(json_object('under', '', 'file', 'AGENTS.md', 'text', snapshot ->> 'guidance')), '[]')))
    FROM run_snapshots;
  UPDATE run_snapshots SET snapshot = json_set(json_remove(snapshot, '$.guidance'),
    '$.conventions', run_id, '$.conventionsLength', coalesce(length(snapshot ->> 'guidance'), 0));
  UPDATE sessions SET conventions = run_id WHERE leader_id IS NOT NULL AND run_id IN (SELECT hash FROM conventions);

  CREATE VIEW used_conventions (hash) AS
    SELECT conventions FROM sessions WHERE conventions IS NOT NULL
    UNION SELECT snapshot ->> 'conventions' FROM run_snapshots;
`;
