export const images = `
  -- The id is the start of the content's SHA-256.
  CREATE TABLE images (
    id        TEXT PRIMARY KEY,
    mime_type TEXT NOT NULL,
    width     INTEGER NOT NULL,
    height    INTEGER NOT NULL,
    content   BLOB NOT NULL
  ) STRICT;

  -- The images that were attached and may not have been sent yet. A null time means that a draft holds it.
  CREATE TABLE unsent_images (
    image_id TEXT PRIMARY KEY REFERENCES images (id),
    since    INTEGER
  ) STRICT;

  CREATE TABLE session_images (
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    image_id   TEXT NOT NULL REFERENCES images (id),
    -- The model whose provider would not take it.
    refused_by TEXT,
    PRIMARY KEY (session_id, image_id)
  ) STRICT;
  CREATE INDEX session_images_by_image ON session_images (image_id);

  -- The models whose servers have said that they take no images.
  CREATE TABLE blind_models (base_url TEXT NOT NULL, wire_model TEXT NOT NULL, PRIMARY KEY (base_url, wire_model)) STRICT;

  CREATE TRIGGER event_with_images AFTER INSERT ON events WHEN instr(NEW.body, '"images":[') BEGIN
    INSERT OR IGNORE INTO session_images (session_id, image_id)
      SELECT NEW.session_id, value ->> 'id' FROM json_each(NEW.body, '$.images');
  END;
  ${['session_images', 'unsent_images']
    .map(
      (holder) => `
  CREATE TRIGGER ${holder}_released AFTER DELETE ON ${holder} BEGIN
    DELETE FROM images WHERE id = OLD.image_id
      AND NOT EXISTS (SELECT 1 FROM session_images WHERE image_id = OLD.image_id)
      AND NOT EXISTS (SELECT 1 FROM unsent_images WHERE image_id = OLD.image_id);
  END;`,
    )
    .join('')}
`;
