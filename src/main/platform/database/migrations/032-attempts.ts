export const attempts = `
  -- An attempt's layer, which never merges.
  ALTER TABLE layers ADD COLUMN apart INTEGER NOT NULL DEFAULT 0;
  -- The picks among the round's attempts, oldest first, and who made each.
  ALTER TABLE rounds ADD COLUMN pick TEXT;
  -- A picked attempt's output is lent to the conversation, and taken back when the pick changes.
  ALTER TABLE output_joins ADD COLUMN way TEXT NOT NULL DEFAULT 'move';
`;
