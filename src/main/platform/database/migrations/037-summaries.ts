const SUMMED = ['input', 'output', 'cache_read', 'cache_write', 'tokens', 'usd'];

/** Adds calls to their rows of `spending`, or takes them off. */
const post = (call: string, sign: 1 | -1, from = '') => `
  INSERT INTO spending (at, model, has_tokens, has_price, estimated, assumed, calls, ${SUMMED.join()})
  SELECT ${call}.at / 900000 * 900000, ${call}.model, ${call}.tokens > 0, ${call}.usd IS NOT NULL, ${call}.estimated,
    ${call}.assumed, ${sign}, ${SUMMED.map((column) => `${sign} * ${call}.${column}`).join()}
  ${from} WHERE NOT ${call}.in_flight AND NOT ${call}.rehearsal
  ON CONFLICT DO UPDATE SET ${['calls', ...SUMMED].map((column) => `${column} = ${column} + excluded.${column}`).join()};`;

/** A layer is listed if its session works for no leader, or if it is the layer of a run from 0.1.0. */
const isListed = (layer: string) => `(EXISTS (SELECT 1 FROM sessions WHERE layer_id = ${layer} AND leader_id IS NULL)
  OR EXISTS (SELECT 1 FROM runs WHERE layer_id = ${layer}))`;

export const summaries = `
  -- The settled calls, without rehearsals, summed by the quarter of an hour, since a day starts on one in every time zone.
  -- Calls of unknown price have rows of their own, so a query can sum these rows just as it sums the calls.
  CREATE TABLE spending (
    at          INTEGER NOT NULL,
    model       TEXT NOT NULL,
    has_tokens  INTEGER NOT NULL,
    has_price   INTEGER NOT NULL,
    estimated   INTEGER NOT NULL,
    assumed     INTEGER NOT NULL,
    calls       INTEGER NOT NULL,
    input       INTEGER NOT NULL,
    output      INTEGER NOT NULL,
    cache_read  INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    tokens      INTEGER NOT NULL,
    usd         REAL,
    PRIMARY KEY (at, model, has_tokens, has_price, estimated, assumed)
  ) STRICT, WITHOUT ROWID;
  ${post('made', 1, 'FROM calls AS made')}
  DROP INDEX calls_by_time;

  -- A call's charge changes only while it is in flight.
  CREATE TRIGGER call_lands_or_reopens AFTER UPDATE OF in_flight ON calls BEGIN
    ${post('OLD', -1)}
    ${post('NEW', 1)}
    DELETE FROM spending WHERE at = OLD.at / 900000 * 900000 AND calls = 0;
  END;

  -- The layers that have entries, of those that can be a set of changes.
  CREATE TABLE filled_layers (layer_id INTEGER PRIMARY KEY REFERENCES layers (id) ON DELETE CASCADE) STRICT;
  INSERT INTO filled_layers SELECT id FROM layers
    WHERE EXISTS (SELECT 1 FROM layer_entries WHERE layer_id = layers.id) AND ${isListed('layers.id')};
  CREATE TRIGGER layer_filled AFTER INSERT ON layer_entries
  WHEN NEW.layer_id NOT IN filled_layers AND ${isListed('NEW.layer_id')} BEGIN
    INSERT INTO filled_layers VALUES (NEW.layer_id);
  END;
  CREATE TRIGGER layer_emptied AFTER DELETE ON layer_entries
  WHEN NOT EXISTS (SELECT 1 FROM layer_entries WHERE layer_id = OLD.layer_id) BEGIN
    DELETE FROM filled_layers WHERE layer_id = OLD.layer_id;
  END;

  CREATE INDEX sessions_listed ON sessions (workspace, archived, parent_id) WHERE parent_id IS NULL;
  CREATE INDEX sessions_paused ON sessions (workspace) WHERE tree_paused;
  CREATE INDEX tasks_passed_to ON tasks (workspace, passed ->> 'rootId');
`;
