export const forks = `
  -- Where a run stood in its conversation's log of steps when a round began. Position -1 stands for the run's end.
  CREATE TABLE run_marks (
    run_id   TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    position INTEGER NOT NULL,
    mark     INTEGER NOT NULL,
    -- That of the run's layer at the time.
    revision INTEGER NOT NULL,
    -- The attempts that had been picked by then, as JSON by the position of their round.
    picks    TEXT NOT NULL,
    PRIMARY KEY (run_id, position)
  ) STRICT;

  -- A fork holds copies of all that it inherits, so it outlives the run that it came from.
  CREATE TABLE forks (
    run_id TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    fork   TEXT NOT NULL
  ) STRICT;

  -- The leader of an earlier run that did this one's work.
  ALTER TABLE leaders ADD COLUMN inherited_from TEXT;

  -- A layer that a fork copied starts with the ignored output of this one, its original.
  ALTER TABLE layers ADD COLUMN output_from INTEGER;
`;
