export const draftParts = `
  -- What a call in flight has streamed, a piece a row, so that saving it never writes the same text twice.
  CREATE TABLE draft_parts (
    id      INTEGER PRIMARY KEY,
    call_id INTEGER NOT NULL REFERENCES calls (id) ON DELETE CASCADE,
    body    TEXT NOT NULL
  ) STRICT;
  CREATE INDEX draft_parts_by_call ON draft_parts (call_id);
  CREATE TRIGGER end_draft AFTER UPDATE OF in_flight ON calls BEGIN
    DELETE FROM draft_parts WHERE call_id = NEW.id;
  END;
`;
