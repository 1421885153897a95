export const sharedHistory = `
  -- A session's history holds the owner's events up to that id. Each session has a span over all of its own.
  CREATE TABLE history_spans (
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    owner_id   TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    through    INTEGER NOT NULL DEFAULT ${Number.MAX_SAFE_INTEGER},
    PRIMARY KEY (session_id, owner_id)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX history_spans_by_owner ON history_spans (owner_id, through);
  INSERT INTO history_spans (session_id, owner_id) SELECT id, id FROM sessions;
  CREATE TRIGGER own_history AFTER INSERT ON sessions BEGIN
    INSERT INTO history_spans (session_id, owner_id) VALUES (NEW.id, NEW.id);
  END;

  CREATE VIEW history AS
    SELECT span.session_id, owner_id, id, kind, at, body, point
    FROM history_spans AS span CROSS JOIN events ON events.session_id = owner_id AND id <= through;

  -- Nearly all of a history is scripts and their results, which these leave out. A query must repeat a condition to use one.
  CREATE INDEX events_outline ON events (session_id)
    WHERE kind IN ('input', 'command') OR kind IN ('note', 'error') OR kind = 'reply' AND body -> '$.reply.toolCalls' = '[]';
  CREATE INDEX events_with_images ON events (session_id) WHERE instr(body, '"images":[');
`;
