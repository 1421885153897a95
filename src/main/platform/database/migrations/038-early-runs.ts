export const earlyRuns = `
  -- The runs of 0.1.0 that become a step of their conversation: of each, the latest that has edits or can still make some.
  -- An earlier one may be a try that was given up, and one that was applied needs its own layer for Undo.
  CREATE TABLE early_runs (
    run_id     TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    is_waiting INTEGER NOT NULL DEFAULT 1
  ) STRICT;
  INSERT INTO early_runs (run_id)
    SELECT id FROM (
      SELECT runs.id, runs.layer_id, step_name, max(runs.rowid) FROM runs JOIN layers ON layers.id = runs.layer_id
      WHERE layers.revision > 0 OR ended_at IS NULL GROUP BY manager_id
    ) WHERE step_name IS NULL AND layer_id NOT IN (SELECT layer_id FROM applies);
`;
