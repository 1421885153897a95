export const settling = `
  -- Each time that the person dropped staged work, by a discard or by settling a conflict.
  CREATE TABLE discards (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    layer_id    INTEGER NOT NULL REFERENCES layers (id) ON DELETE CASCADE,
    is_settling INTEGER NOT NULL,
    at          INTEGER NOT NULL,
    -- The last position in the layer's log of steps at the time.
    position    INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX discards_by_layer ON discards (layer_id);

  -- A file's entry before the discard, and what the discard left of it, if anything.
  CREATE TABLE discarded_entries (
    discard_id   INTEGER NOT NULL REFERENCES discards (id) ON DELETE CASCADE,
    path         TEXT NOT NULL,
    is_left      INTEGER NOT NULL,
    changed      INTEGER NOT NULL,
    kind         TEXT,
    mode         INTEGER,
    base_kind    TEXT,
    base_mode    INTEGER,
    authors      TEXT NOT NULL,
    branch       TEXT,
    content      BLOB,
    base_content BLOB,
    PRIMARY KEY (discard_id, path, is_left)
  ) STRICT;

  -- What each step had done to a file before its conflict was settled.
  CREATE TABLE settled_edits (
    discard_id   INTEGER NOT NULL REFERENCES discards (id) ON DELETE CASCADE,
    path         TEXT NOT NULL,
    position     INTEGER NOT NULL,
    changed      INTEGER NOT NULL,
    kind         TEXT,
    mode         INTEGER,
    base_kind    TEXT,
    base_mode    INTEGER,
    authors      TEXT NOT NULL,
    branch       TEXT,
    content      BLOB,
    base_content BLOB,
    PRIMARY KEY (discard_id, path, position)
  ) STRICT;

  -- A conflict that an agent was asked to settle, with the person's version as the agent was given it.
  CREATE TABLE asked_conflicts (
    layer_id INTEGER NOT NULL REFERENCES layers (id) ON DELETE CASCADE,
    path     TEXT NOT NULL,
    -- The fingerprint of the entry's base. The request lapses once that has changed.
    base     TEXT NOT NULL,
    kind     TEXT,
    mode     INTEGER,
    content  BLOB,
    PRIMARY KEY (layer_id, path)
  ) STRICT;

  -- The keys of a conflict and of its hunks, as a terminal last showed them.
  CREATE TABLE shown_conflicts (
    layer_id INTEGER NOT NULL REFERENCES layers (id) ON DELETE CASCADE,
    path     TEXT NOT NULL,
    keys     TEXT NOT NULL,
    PRIMARY KEY (layer_id, path)
  ) STRICT;
`;
