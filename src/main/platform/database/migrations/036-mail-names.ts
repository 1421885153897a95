export const mailNames = `
  -- The next search indexes all mail again, with the names of its sender and its recipient.
  DELETE FROM search_progress WHERE source = 3;
`;
