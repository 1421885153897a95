import { z } from 'zod';
import { numericIdRow } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import { createLayer, entryStamps, getEntry, getLayer, keeperOf, putEntry, stackOf } from '../../core/files/layers.ts';
import type { FileChange } from '../../core/files/stage.ts';
import type { Version } from '../../core/files/version.ts';
import type { SandboxEdit, SandboxJob, Versions } from './sandbox-job.ts';

// A session's layers, as the plain data of a sandbox job.

const MAX_REMEMBERED_LAYERS = 128;

const joinRow = z.object({
  id: z.number(),
  from: z.number(),
  into: z.number(),
  way: z.enum(['move', 'copy', 'clear']),
});

interface ReadLayer {
  writes: number;
  stamps: Map<string, string>;
  versions: Versions;
}

/** By database. An entry is read again only after a write, so a step does not pay for what earlier steps staged. */
const remembered = new WeakMap<Store, Map<number, ReadLayer>>();

export const cacheKeyOf = (layerId: number): string => `layer ${layerId}`;

/** What a layer and those under it put over the real folder. */
export function versionsOver(store: Store, layerId: number): Versions {
  return new Map(
    stackOf(store, layerId)
      .toReversed()
      .flatMap((id) => [...versionsIn(store, id)]),
  );
}

function versionsIn(store: Store, layerId: number): Versions {
  const layers = remembered.get(store) ?? new Map<number, ReadLayer>();
  remembered.set(store, layers);
  const { writes } = getLayer(store, layerId);
  const earlier = layers.get(layerId);
  const layer = earlier?.writes === writes ? earlier : store.snapshot(() => readLayer(store, layerId, earlier));
  layers.delete(layerId);
  layers.set(layerId, layer);
  for (const old of layers.keys().take(Math.max(layers.size - MAX_REMEMBERED_LAYERS, 0))) layers.delete(old);
  return layer.versions;
}

function readLayer(store: Store, layerId: number, earlier: ReadLayer | undefined): ReadLayer {
  const stamps = entryStamps(store, layerId);
  const versions = new Map<string, Version | null>();
  for (const [path, stamp] of stamps) {
    const isKnown = earlier?.stamps.get(path) === stamp;
    versions.set(path, (isKnown ? earlier.versions.get(path) : getEntry(store, layerId, path)?.version) ?? null);
  }
  return { writes: getLayer(store, layerId).writes, stamps, versions };
}

export function mounted(mount: string, edits: Map<string, SandboxEdit>): FileChange[] {
  return [...edits].map(([path, edit]) => ({ path: `${mount}/${path}`, ...edit }));
}

/** A session's own index and stash are kept in a layer on top of its /tmp, and go with that. */
function gitLayerOf(store: Store, tmpLayerId: number): number | undefined {
  return store.get(numericIdRow, 'SELECT id FROM layers WHERE parent_id = ?', tmpLayerId);
}

export function gitStateOf(store: Store, tmpLayerId: number): Versions {
  const layerId = gitLayerOf(store, tmpLayerId);
  return layerId === undefined ? new Map() : versionsIn(store, layerId);
}

/** Belongs in the transaction that stages the script's edits, since a stash and the files that it holds go together. */
export function saveGitState(store: Store, tmpLayerId: number, edits: Versions): void {
  if (edits.size === 0) return;
  const layerId = gitLayerOf(store, tmpLayerId) ?? createLayer(store, tmpLayerId);
  for (const [path, version] of edits) putEntry(store, layerId, path, { version, base: version });
}

const AND_ORIGINALS = `WITH RECURSIVE earlier (id) AS (
  SELECT ? UNION ALL SELECT output_from FROM layers JOIN earlier USING (id) WHERE output_from IS NOT NULL
) SELECT id FROM earlier`;

/** The keys of a layer and those under it. Each that a fork copied is followed by its original, whose output it starts with. */
function keysOf(store: Store, layerId: number): string[] {
  return stackOf(store, layerId).flatMap((id) => store.all(numericIdRow, AND_ORIGINALS, id).map(cacheKeyOf));
}

/**
 * Gives `work` the keys under which a layer's ignored output is kept. Output follows the layers: a layer starts with that of
 * the one under it, and hands its own down when it merges.
 */
export async function withOutputOf<Result>(
  store: Store,
  layerId: number,
  work: (keys: Pick<SandboxJob, 'cacheKey' | 'inherits' | 'joins'>) => Promise<Result>,
): Promise<Result> {
  const stack = stackOf(store, layerId);
  const owed = store.all(
    joinRow,
    `SELECT output_joins.id, way, layer_id AS "from", parent_id AS "into" FROM output_joins JOIN layers ON layers.id = layer_id
     WHERE lowest_id = ? ORDER BY output_joins.id`,
    Math.min(...stack),
  );
  const joins = owed.map(({ from, into, way }) => ({
    way,
    // An attempt that a fork inherited has its output under the original's key.
    from: cacheKeyOf(store.all(numericIdRow, AND_ORIGINALS, from).at(-1) ?? from),
    into: keysOf(store, keeperOf(store, into)),
  }));
  const result = await work({ cacheKey: cacheKeyOf(layerId), inherits: keysOf(store, layerId).slice(1), joins });
  for (const { id } of owed) store.run('DELETE FROM output_joins WHERE id = ?', id);
  return result;
}
