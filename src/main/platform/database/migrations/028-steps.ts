export const steps = `
  -- A run's layer has these. What merges into it goes on to the layer below, as the step of this name and title.
  ALTER TABLE layers ADD COLUMN step_name TEXT;
  ALTER TABLE layers ADD COLUMN step_title TEXT;

  -- What has happened to a conversation's layer, in order. A run that other work interrupted has several rows.
  CREATE TABLE steps (
    layer_id INTEGER NOT NULL REFERENCES layers (id) ON DELETE CASCADE,
    position INTEGER NOT NULL,
    name     TEXT NOT NULL,
    kind     TEXT NOT NULL,
    title    TEXT NOT NULL,
    apply_id INTEGER,
    PRIMARY KEY (layer_id, position)
  ) STRICT;
  CREATE INDEX steps_by_name ON steps (name);

  -- What a step did to a file. Each side is null, or JSON with a kind, a mode and the ids of applied_pieces.
  CREATE TABLE step_edits (
    layer_id  INTEGER NOT NULL REFERENCES layers (id) ON DELETE CASCADE,
    path      TEXT NOT NULL,
    position  INTEGER NOT NULL,
    -- The position of the step that took it out of what is staged, such as an apply or a discard.
    closed_by INTEGER,
    authors   TEXT NOT NULL,
    old       TEXT,
    new       TEXT,
    PRIMARY KEY (layer_id, path, position)
  ) STRICT;
  CREATE INDEX step_edits_by_position ON step_edits (layer_id, position);
`;
