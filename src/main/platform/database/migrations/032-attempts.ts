export const attempts = `
  -- An attempt's layer, which never merges.
  ALTER TABLE layers ADD COLUMN apart INTEGER NOT NULL DEFAULT 0;
  -- Which of the round's attempts is in the run, and who chose it.
  ALTER TABLE rounds ADD COLUMN pick TEXT;
  -- A picked attempt's output is copied over the conversation's, and cleared from it when the pick changes.
  ALTER TABLE output_joins ADD COLUMN way TEXT NOT NULL DEFAULT 'move';
`;
