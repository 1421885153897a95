export const comments = `
  -- A file as it was when a comment was written on it, from which the comment's line is followed.
  CREATE TABLE commented_versions (
    id         INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    hash       TEXT NOT NULL,
    content    BLOB NOT NULL,
    UNIQUE (session_id, hash)
  ) STRICT;

  CREATE TABLE comments (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    -- The session or run whose changes it was written on.
    set_id     TEXT NOT NULL,
    version_id INTEGER NOT NULL REFERENCES commented_versions (id) ON DELETE CASCADE,
    path       TEXT NOT NULL,
    side       TEXT NOT NULL,
    line       INTEGER NOT NULL,
    quote      TEXT NOT NULL,
    text       TEXT NOT NULL,
    -- Where it went, as JSON. It is null for a draft.
    sent       TEXT
  ) STRICT;
  CREATE INDEX comments_by_version ON comments (version_id);
`;
