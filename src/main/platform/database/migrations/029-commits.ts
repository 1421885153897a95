export const commits = `
  -- The commits that a person had Quarterdeck make. A row is written before its branch moves, and confirmed after.
  CREATE TABLE commits (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    layer_id     INTEGER NOT NULL REFERENCES layers (id) ON DELETE CASCADE,
    branch       TEXT NOT NULL,
    base         TEXT,
    hash         TEXT NOT NULL,
    at           INTEGER NOT NULL,
    is_on_branch INTEGER NOT NULL DEFAULT 0,
    pushed_to    TEXT,
    -- The address of its pull request if that is opened, and otherwise that of the page which opens one.
    url          TEXT,
    is_opened    INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX commits_by_layer ON commits (layer_id);

  -- The staged work that a commit was made from, so that a further commit holds only what has changed since.
  CREATE TABLE committed_files (
    commit_id    INTEGER NOT NULL REFERENCES commits (id) ON DELETE CASCADE,
    path         TEXT NOT NULL,
    kind         TEXT,
    mode         INTEGER,
    base_kind    TEXT,
    base_mode    INTEGER,
    content      BLOB,
    base_content BLOB,
    PRIMARY KEY (commit_id, path)
  ) STRICT;
`;
