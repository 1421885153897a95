export const rewind = `
  -- What a session tree did that no rewind can take back.
  CREATE TABLE effects (
    id      INTEGER PRIMARY KEY,
    root_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    at      INTEGER NOT NULL,
    kind    TEXT NOT NULL,
    text    TEXT NOT NULL
  ) STRICT;
  CREATE INDEX effects_by_root ON effects (root_id, at);
`;
