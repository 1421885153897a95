import { hash } from 'node:crypto';
import { imageMeta } from 'image-meta';
import { z } from 'zod';
import { Refusal, unlessThrown } from '../../../shared/errors.ts';
import {
  imageIdsIn,
  imageSchema,
  imageTypeSchema,
  MAX_IMAGE_BYTES,
  MAX_IMAGE_SIDE,
  MAX_IMAGES_A_MESSAGE,
  referenceTo,
  type Image,
  type ImageBlock,
  type ImageType,
} from '../../../shared/images.ts';
import type { Store } from '../../platform/database/store.ts';

/** How long an attached image waits to be sent when no draft holds it. */
const UNSENT_MS = 24 * 3_600_000;

/** The content decides the type, whatever a name or a server says. */
const SIGNATURES: [ImageType, RegExp][] = [
  ['image/png', /^89504e470d0a1a0a/],
  ['image/jpeg', /^ffd8ff/],
  ['image/gif', /^474946383[79]61/],
  ['image/webp', /^52494646.{8}57454250/],
];

function save(store: Store, content: Uint8Array): Image {
  const opening = Buffer.from(content.subarray(0, 12)).toString('hex');
  const [type] = SIGNATURES.find(([, signature]) => signature.test(opening)) ?? [];
  if (!type) throw new Refusal('It is not a PNG, JPEG, GIF or WebP image. Convert it to one, or read an SVG as text.');
  if (content.length > MAX_IMAGE_BYTES)
    throw new Refusal(`The image is over ${MAX_IMAGE_BYTES / 1_000_000} MB. Scale it down, or save it as a JPEG.`);
  const { width, height } = unlessThrown(() => imageMeta(content)) ?? {};
  if (!width || !height) throw new Refusal('The image is damaged: its size cannot be read.');
  if (Math.max(width, height) > MAX_IMAGE_SIDE)
    throw new Refusal(
      `The image is ${width}x${height}, and a side may be ${MAX_IMAGE_SIDE} pixels. Crop it or scale it down.`,
    );
  const id = hash('sha256', content).slice(0, 16);
  store.run('INSERT OR IGNORE INTO images VALUES (?, ?, ?, ?, ?)', id, type, width, height, Buffer.from(content));
  return { id, width, height, bytes: content.length };
}

/** Stores an image that a person is about to send, and gives its reference. */
export function attachImage(store: Store, content: Uint8Array): string {
  return store.transaction(() => {
    dropAbandoned(store);
    const image = save(store, content);
    store.run(
      'INSERT INTO unsent_images VALUES (?, ?) ON CONFLICT DO UPDATE SET since = excluded.since WHERE since IS NOT NULL',
      image.id,
      Date.now(),
    );
    return referenceTo(image);
  });
}

/** Stores an image that a program has come by. The agent is shown it when the reference that this gives is in a script's output. */
export type ImageKeeper = (sessionId: string | null, content: Uint8Array) => string;

export function imageKeeper(store: Store): ImageKeeper {
  return (sessionId, content) =>
    store.transaction(() => {
      if (sessionId === null) return attachImage(store, content);
      const image = save(store, content);
      giveTo(store, sessionId, image);
      return referenceTo(image);
    });
}

/** Makes the images of a message or an arg last as long as the session. */
export function keepImagesIn(store: Store, sessionId: string, text: string): void {
  for (const image of imagesIn(store, text)) {
    giveTo(store, sessionId, image);
    store.run('DELETE FROM unsent_images WHERE image_id = ? AND since IS NOT NULL', image.id);
  }
}

/** An image that is given again gets another try with a provider that refused it. */
function giveTo(store: Store, sessionId: string, { id }: Image): void {
  store.run(
    'INSERT INTO session_images VALUES (?, ?, NULL) ON CONFLICT DO UPDATE SET refused_by = NULL',
    sessionId,
    id,
  );
}

/** `ids` are the images of all the window's drafts. One that has left them may be on its way to a session, so it gets time. */
export function holdForDrafts(store: Store, ids: string[]): void {
  store.transaction(() => {
    store.run('UPDATE unsent_images SET since = ? WHERE since IS NULL', Date.now());
    store.run(
      `INSERT INTO unsent_images SELECT id, NULL FROM images WHERE id IN (SELECT value FROM json_each(?))
       ON CONFLICT DO UPDATE SET since = NULL`,
      JSON.stringify(ids),
    );
    dropAbandoned(store);
  });
}

function dropAbandoned(store: Store): void {
  store.run('DELETE FROM unsent_images WHERE since < ?', Date.now() - UNSENT_MS);
}

/** The stored images that a text refers to. Their sizes are the stored ones, whatever the reference says. */
export function imagesIn(store: Store, text: string): Image[] {
  const sql = 'SELECT id, width, height, length(content) AS bytes FROM images WHERE id = ?';
  return imageIdsIn(text).flatMap((id) => store.get(imageSchema, sql, id) ?? []);
}

export function checkImageCount(store: Store, text: string): void {
  if (imagesIn(store, text).length > MAX_IMAGES_A_MESSAGE)
    throw new Refusal(`A message or a run takes at most ${MAX_IMAGES_A_MESSAGE} images. Remove some.`);
}

const blockRow = z
  .object({ mimeType: imageTypeSchema, content: z.instanceof(Buffer) })
  .transform(({ mimeType, content }): ImageBlock => ({ type: 'image', mimeType, data: content.toString('base64') }));

export function imageBlocks(store: Store, images: readonly Pick<Image, 'id'>[] = []): ImageBlock[] {
  const sql = 'SELECT mime_type AS mimeType, content FROM images WHERE id = ?';
  return images.flatMap(({ id }) => store.get(blockRow, sql, id) ?? []);
}
