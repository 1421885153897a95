export const quotaResets = `
  -- When a tree that paused at a subscription's quota goes on by itself.
  ALTER TABLE needs ADD COLUMN ends_at INTEGER;
`;
