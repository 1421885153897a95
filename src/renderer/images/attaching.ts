import { useState, type ClipboardEvent, type DragEvent } from 'react';
import { messageOf, Refusal } from '../../shared/errors.ts';
import { imageIdsIn, MAX_IMAGE_BYTES, MAX_IMAGE_SIDE, MAX_IMAGES_A_MESSAGE } from '../../shared/images.ts';
import { call } from '../engine/bridge.ts';

const MAX_PASTED_BYTES = 50 * 1_000_000;
/** The longest side that any provider's model is shown. */
const SHRUNK_SIDE = 2576;

export function carriesImage({ items }: DataTransfer): boolean {
  return [...items].some(({ kind, type }) => kind === 'file' && type.startsWith('image/'));
}

/** Handlers for an element that takes pasted and dropped images. `text` is what it holds so far. */
export function useAttaching(text: string, onAttach: (reference: string) => void) {
  const [error, setError] = useState<string>();
  const [underWay, setUnderWay] = useState(0);

  async function take(files: File[]) {
    setError(undefined);
    if (imageIdsIn(text).length + files.length > MAX_IMAGES_A_MESSAGE)
      return setError(`At most ${MAX_IMAGES_A_MESSAGE} images can be attached.`);
    setUnderWay((count) => count + 1);
    for (const file of files) {
      try {
        onAttach(await call('images.attach', { data: (await bytesOf(file)).toBase64() }));
      } catch (failure) {
        setError(`${file.name} was not attached. ${messageOf(failure)}`);
      }
    }
    setUnderWay((count) => count - 1);
  }

  const handlers = {
    onPaste(event: ClipboardEvent) {
      const { clipboardData: data } = event;
      // A spreadsheet puts a picture of the copied cells beside their text.
      if (!carriesImage(data) || (data.types.includes('text/html') && data.getData('text/plain').trim())) return;
      event.preventDefault();
      void take([...data.files]);
    },
    onDrop(event: DragEvent) {
      if (!carriesImage(event.dataTransfer)) return;
      event.preventDefault();
      void take([...event.dataTransfer.files]);
    },
  };
  return { handlers, error, isBusy: underWay > 0, clearError: () => setError(undefined) };
}

/** A screenshot of a large display is often past the limits, and is then scaled down. */
async function bytesOf(file: File): Promise<Uint8Array> {
  if (file.size > MAX_PASTED_BYTES) throw new Refusal(`It is over ${MAX_PASTED_BYTES / 1_000_000} MB.`);
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Refusal('It is not a whole PNG, JPEG, GIF or WebP image.');
  });
  const side = Math.max(bitmap.width, bitmap.height);
  let blob: Blob = file;
  if (file.size > MAX_IMAGE_BYTES || side > MAX_IMAGE_SIDE) {
    const scaled = (length: number) => Math.ceil(length * Math.min(1, SHRUNK_SIDE / side));
    const canvas = new OffscreenCanvas(scaled(bitmap.width), scaled(bitmap.height));
    const context = canvas.getContext('2d');
    if (!context) throw new Refusal('It could not be scaled down.');
    Object.assign(context, { fillStyle: 'white', imageSmoothingQuality: 'high' });
    context.fillRect(0, 0, canvas.width, canvas.height);
    context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
    blob = await canvas.convertToBlob({ type: 'image/jpeg', quality: 0.9 });
  }
  bitmap.close();
  return new Uint8Array(await blob.arrayBuffer());
}
