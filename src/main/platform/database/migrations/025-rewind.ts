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

  -- Of a person's message in a conversation: what a rewind to just before it puts back, as JSON.
  ALTER TABLE events ADD COLUMN point TEXT;

  -- Of the copy that a rewind keeps: when it was set aside.
  ALTER TABLE sessions ADD COLUMN cut_at INTEGER;

  -- Of a conversation's /tmp: the number of marks made so far. Git's private layer lies over it, and shares them.
  ALTER TABLE layers ADD COLUMN mark INTEGER;

  -- What each path of those two layers held at a mark, stored when it is first written after that. A null time is no entry.
  CREATE TABLE marked_entries (
    layer_id    INTEGER NOT NULL REFERENCES layers (id) ON DELETE CASCADE,
    mark        INTEGER NOT NULL,
    folder      TEXT NOT NULL,
    name        TEXT NOT NULL,
    modified_at INTEGER,
    changed     INTEGER,
    kind        TEXT,
    mode        INTEGER,
    content     BLOB,
    PRIMARY KEY (layer_id, mark, folder, name)
  ) STRICT;

  ${[
    ['INSERT', 'NEW'],
    ['DELETE', 'OLD'],
  ]
    .map(
      ([event, row]) => `CREATE TRIGGER keep_marked_on_${event} BEFORE ${event} ON layer_entries BEGIN
    INSERT INTO marked_entries
      SELECT own.id, tmp.mark, ${row}.folder, ${row}.name, modified_at, changed, kind, mode, content
      FROM layers AS own CROSS JOIN layers AS tmp ON tmp.id = coalesce(own.parent_id, own.id)
      LEFT JOIN layer_entries AS entry ON entry.layer_id = own.id AND entry.folder = ${row}.folder AND entry.name = ${row}.name
      WHERE own.id = ${row}.layer_id AND tmp.mark IS NOT NULL AND NOT EXISTS (
        SELECT 1 FROM marked_entries AS kept
        WHERE kept.layer_id = own.id AND kept.mark = tmp.mark AND kept.folder = ${row}.folder AND kept.name = ${row}.name);
  END;`,
    )
    .join('\n')}
`;
