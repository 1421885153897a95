import { imageIdsIn } from '../../shared/images.ts';
import { call } from '../engine/bridge.ts';
import { attempt } from '../ui/toasts.tsx';

/** The images of each unsent text, by its key. It starts from the drafts that outlasted the last window. */
const held = new Map(
  Object.keys(localStorage)
    .filter((key) => key.startsWith('unsent:'))
    .map((key) => [key, imageIdsIn(localStorage.getItem(key) ?? '')]),
);

/** Has the engine keep the images of an unsent text for as long as the text refers to them. */
export function holdImages(key: string, text: string): void {
  const ids = imageIdsIn(text);
  if (ids.join() === (held.get(key) ?? []).join()) return;
  held.set(key, ids);
  attempt(call('images.hold', { ids: [...held.values()].flat() }));
}
