export const steering = `
  -- What was changed at the checkpoint after this round. Later rounds read the results through it.
  ALTER TABLE rounds ADD COLUMN amendments TEXT NOT NULL DEFAULT '[]';
  -- The ids of the rounds after which the person decides, where they do not hold every checkpoint.
  ALTER TABLE runs ADD COLUMN hold_after TEXT NOT NULL DEFAULT '[]';
`;
