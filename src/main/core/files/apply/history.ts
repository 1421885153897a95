import { hash } from 'node:crypto';
import { constants, deflateRawSync, inflateRawSync } from 'node:zlib';
import { z } from 'zod';
import { flagColumn, jsonColumn, numericIdRow } from '../../../platform/database/columns.ts';
import type { Store } from '../../../platform/database/store.ts';
import { entryRow, entryValues, familyOf, type Entry } from '../layers.ts';
import { bytesSchema } from '../version.ts';
import { attributesSchema, type Attributes } from './disk.ts';

const MAX_UNDOABLE_APPLIES = 20;

const COLUMNS =
  'layer_id, path, changed, kind, mode, pieces, base_kind, base_mode, base_pieces, authors, branch, attributes';

const applyRow = z.object({ id: z.number(), files: z.number(), at: z.number() });
const piecesColumn = jsonColumn(z.array(z.number()));
const appliedRow = z.looseObject({
  layer_id: z.number().nullable(),
  path: z.string(),
  pieces: piecesColumn,
  base_pieces: piecesColumn,
  attributes: jsonColumn(attributesSchema).nullable(),
});

/** What was taken out of a layer or, with no layer, what was written to the folder. */
interface Applied extends Entry {
  layerId: number | null;
  path: string;
  /** These are the attributes that the base had in the folder. */
  attributes?: Attributes | undefined;
}

export function recordApply(store: Store, layerId: number, files: number, entries: Applied[]): number {
  const { id } = store.run('INSERT INTO applies (layer_id, files, at) VALUES (?, ?, ?)', layerId, files, Date.now());
  const piecesOf = (content: Uint8Array | null) => JSON.stringify(content ? storePieces(store, layerId, content) : []);
  const sql = `INSERT INTO applied_entries (apply_id, ${COLUMNS}) VALUES (:id, ${COLUMNS.replaceAll(/\w+/g, ':$&')})`;
  for (const entry of entries) {
    const { content, base_content, ...values } = entryValues(entry);
    store.run(sql, {
      ...values,
      id,
      layer_id: entry.layerId,
      path: entry.path,
      pieces: piecesOf(content),
      base_pieces: piecesOf(base_content),
      attributes: entry.attributes ? JSON.stringify(entry.attributes) : null,
    });
  }
  const forgotten = store.run(
    'DELETE FROM applies WHERE id IN (SELECT id FROM applies WHERE layer_id = ? ORDER BY id DESC LIMIT -1 OFFSET ?)',
    layerId,
    MAX_UNDOABLE_APPLIES,
  );
  if (forgotten.changes > 0) {
    const closers = 'SELECT position FROM steps WHERE layer_id = :layerId AND apply_id NOT IN (SELECT id FROM applies)';
    store.run(`DELETE FROM step_edits WHERE layer_id = :layerId AND closed_by IN (${closers})`, { layerId });
    dropUnusedPieces(store, layerId);
  }
  return id;
}

export function lastApply(store: Store, layerId: number): z.infer<typeof applyRow> | undefined {
  return store.get(applyRow, 'SELECT id, files, at FROM applies WHERE layer_id = ? ORDER BY id DESC LIMIT 1', layerId);
}

export function getApply(store: Store, id: number): z.infer<typeof applyRow> {
  return store.one(applyRow, 'SELECT id, files, at FROM applies WHERE id = ?', id);
}

/** The paths that a layer's applies wrote to the folder, of those that can still be undone. */
export function appliedPaths(store: Store, layerId: number): string[] {
  const applies = store.all(numericIdRow, 'SELECT id FROM applies WHERE layer_id = ?', layerId);
  return [...new Set(applies.flatMap((id) => writtenPaths(store, id)))];
}

/** What a layer's applies after a time wrote to the folder, oldest first. */
export function writesSince(store: Store, layerId: number, since: number): Applied[] {
  const applies = store.all(
    numericIdRow,
    'SELECT id FROM applies WHERE layer_id = ? AND at > ? ORDER BY id',
    layerId,
    since,
  );
  return applies.flatMap((id) => appliedEntries(store, id).filter((entry) => entry.layerId === null));
}

/** The paths that an apply wrote to the folder. */
export function writtenPaths(store: Store, applyId: number): string[] {
  const sql = 'SELECT path FROM applied_entries WHERE apply_id = ? AND layer_id IS NULL ORDER BY path';
  return store.all(appliedRow.pick({ path: true }), sql, applyId).map(({ path }) => path);
}

/** The applies from a layer and those over it that can still be undone, oldest first. */
export function appliesSince(store: Store, layerId: number, since: number): { at: number; paths: string[] }[] {
  const sql =
    'SELECT id, files, at FROM applies WHERE layer_id IN (SELECT value FROM json_each(?)) AND at >= ? ORDER BY id';
  return store
    .all(applyRow, sql, JSON.stringify(familyOf(store, layerId)), since)
    .map(({ id, at }) => ({ at, paths: writtenPaths(store, id) }));
}

/** If `path` is given, only the entries for that path are returned. */
export function appliedEntries(store: Store, applyId: number, path?: string): Applied[] {
  const sql = `SELECT ${COLUMNS} FROM applied_entries WHERE apply_id = ? AND path = coalesce(?, path)`;
  return store.all(appliedRow, sql, applyId, path ?? null).map((row) => {
    const contents = { content: joinPieces(store, row.pieces), base_content: joinPieces(store, row.base_pieces) };
    return {
      ...entryRow.parse({ ...row, ...contents }),
      layerId: row.layer_id,
      path: row.path,
      attributes: row.attributes ?? undefined,
    };
  });
}

export function forgetApply(store: Store, layerId: number, applyId: number): void {
  store.run('DELETE FROM applies WHERE id = ?', applyId);
  dropUnusedPieces(store, layerId);
}

// Undo and the log of steps need many versions of a file, and they are mostly alike. So contents are cut into pieces,
// and a layer stores each piece once. The bytes themselves decide where to cut, so an insertion moves no later cut.

const SHORTEST_PIECE = 8 * 1024;
const LONGEST_PIECE = 128 * 1024;
/** A cut falls where this many bits of the rolling hash are zero, which is once in 16 KiB. */
const CUT_BITS = 14;
/** Packing less than this takes more time than the room is worth. */
const SHORTEST_PACKED = 4096;
/** A random but fixed number for each value of a byte. */
let byteHashes: Int32Array | undefined;

const pieceRow = z
  .object({ isPacked: flagColumn, content: bytesSchema })
  .transform(({ isPacked, content }) => (isPacked ? inflateRawSync(content) : content));

/** Returns the ids of the content's pieces, in order. */
export function storePieces(store: Store, layerId: number, content: Uint8Array): number[] {
  return Array.from(piecesOf(content), (piece) => {
    const key = hash('sha256', piece, 'buffer');
    const known = store.get(
      numericIdRow,
      'SELECT id FROM applied_pieces WHERE layer_id = ? AND hash = ?',
      layerId,
      key,
    );
    if (known !== undefined) return known;
    const isPacked = piece.length >= SHORTEST_PACKED;
    const stored = isPacked ? deflateRawSync(piece, { level: constants.Z_BEST_SPEED }) : piece;
    const sql = 'INSERT INTO applied_pieces (layer_id, hash, is_packed, content) VALUES (?, ?, ?, ?)';
    return store.run(sql, layerId, key, Number(isPacked), stored).id;
  });
}

export function joinPieces(store: Store, ids: number[]): Buffer {
  const sql = 'SELECT is_packed AS isPacked, content FROM applied_pieces WHERE id = ?';
  return Buffer.concat(ids.map((id) => store.one(pieceRow, sql, id)));
}

/** `to` has no pieces yet. They stay packed, so this costs only what they take to store. */
export function copyPieces(store: Store, from: number, to: number): void {
  const sql = `INSERT INTO applied_pieces (layer_id, hash, is_packed, content)
    SELECT ?, hash, is_packed, content FROM applied_pieces WHERE layer_id = ? AND hash IS NOT NULL`;
  store.run(sql, to, from);
}

export function dropUnusedPieces(store: Store, layerId: number): void {
  store.run(
    `WITH entries AS (SELECT pieces, base_pieces FROM applied_entries JOIN applies ON applies.id = apply_id
       WHERE applies.layer_id = :layerId
       UNION ALL SELECT old -> 'pieces', new -> 'pieces' FROM step_edits WHERE layer_id = :layerId)
     DELETE FROM applied_pieces WHERE layer_id = :layerId AND id NOT IN (
       SELECT value FROM entries, json_each(pieces) UNION SELECT value FROM entries, json_each(base_pieces))`,
    { layerId },
  );
}

function* piecesOf(content: Uint8Array): Generator<Uint8Array> {
  for (let start = 0, end; start < content.length; start = end) {
    end = nextCut(content, start);
    yield content.subarray(start, end);
  }
}

function nextCut(content: Uint8Array, start: number): number {
  byteHashes ??= Int32Array.from({ length: 256 }, (_, byte) => hash('sha256', `${byte}`, 'buffer').readInt32BE());
  const last = Math.min(start + LONGEST_PIECE, content.length);
  // Each shift pushes an older byte out, so the hash depends only on the last 32.
  for (let at = start + SHORTEST_PIECE, rolling = 0; at < last; at++) {
    rolling = ((rolling << 1) + (byteHashes[content[at] ?? 0] ?? 0)) | 0;
    if (rolling >>> (32 - CUT_BITS) === 0) return at + 1;
  }
  return last;
}
