import { z } from 'zod';
import type { Message } from '../../shared/conversation.ts';
import { plural } from '../../shared/format.ts';
import { MAX_IMAGES_A_MESSAGE, referenceTo, type Image } from '../../shared/images.ts';
import { imageBlocks } from '../core/models/images.ts';
import { ModelError } from '../core/models/model-error.ts';
import { canSee, imageTokens, learnFromRefusal, type Viewer } from '../core/models/vision.ts';
import type { Store } from '../platform/database/store.ts';
import { appendNote } from './events.ts';
import type { History } from './history.ts';

/** With more, Anthropic takes only small images. */
const MAX_IMAGES_A_REQUEST = 20;
/** As base64 they leave room for text within Anthropic's 32 MB. */
const MAX_IMAGE_BYTES_A_REQUEST = 20 * 1_000_000;

/** What the agent reads in place of an image. */
const ABSENCES = {
  blind: 'is not shown, because your model cannot see images. Say so if it matters, and do not guess at it.',
  refused: 'is not shown, because the provider refused it. Say so if it matters, and do not guess at it.',
  surplus: `is not shown, because one message shows at most ${MAX_IMAGES_A_MESSAGE} images. Echo its reference to see it.`,
  dropped: 'is left out, to make room for later images. Echo its reference to see it.',
  repeated: 'is the very image that is shown above under this reference.',
};
type Fate = keyof typeof ABSENCES | 'shown';
type Mention = { image: Image; fate: Fate };

/** A history as one model is sent it. */
export interface Seen {
  messages: readonly Message[];
  /** The tokens of each image that is sent, by its id. */
  images: ReadonlyMap<string, number>;
  /** Of the text that explains the absent ones. */
  addedBytes: number;
}

const NO_IMAGES = new Map<string, number>();
const refusedRow = z.object({ id: z.string() });

/** Decides which of a conversation's images go to one model, and takes out those that its provider refuses. */
export class Sight {
  readonly #store: Store;
  readonly #sessionId: string;
  readonly #viewer: Viewer | undefined;
  /** A message that is sent as before must be the same object, or the whole history is written out again. */
  readonly #prepared = new WeakMap<Message, { fates: string; message: Message }>();
  /** The images that are left out on trial. They count as refused only once a call without them is answered. */
  #trial: { ids: Set<string>; said: string } | undefined;

  /** The rehearsal's stand-in has no `viewer`. */
  constructor(store: Store, sessionId: string, viewer: Viewer | undefined) {
    [this.#store, this.#sessionId, this.#viewer] = [store, sessionId, viewer];
  }

  of(history: History): Seen {
    const [viewer, mentions] = [this.#viewer, this.#mentionsIn(history)];
    if (!viewer || mentions.size === 0) return { messages: history.messages, images: NO_IMAGES, addedBytes: 0 };
    const all = [...mentions.values()].flat();
    return {
      messages: history.messages.map((message) => this.#prepare(viewer, message, mentions.get(message))),
      images: new Map(imagesWith('shown', all).map((image) => [image.id, imageTokens(viewer, image)])),
      addedBytes: Buffer.byteLength(all.map(absenceOf).join('')),
    };
  }

  /** Whether images may have caused this failure. If so, the next call goes without the newest, or else without any. */
  withdraw(history: History, error: unknown): boolean {
    if (!this.#viewer || !(error instanceof ModelError)) return false;
    const namesImages = /\b(images?|image_url|multi-?modal)\b/i.test(error.said || error.message);
    // Images that overflow even a history with no reply in it would outlast every compaction.
    const isTooMuch = error.kind === 'overflow' && history.messages.every(({ role }) => role === 'user');
    const isSuspect =
      namesImages || isTooMuch || (!error.accepted && (error.kind === 'request' || error.status === 413));
    const sent = isSuspect && error.kind !== 'rate_limit' ? [...this.of(history).images.keys()] : [];
    if (sent.length === 0) return false;
    learnFromRefusal(this.#store, this.#viewer, error.said);
    const fresh = freshImages(history.messages).flatMap(({ id }) => (sent.includes(id) ? id : []));
    this.#trial = {
      ids: new Set([...(this.#trial?.ids ?? []), ...(fresh.length > 0 ? fresh : sent)]),
      said: error.said,
    };
    return true;
  }

  /** Ends a trial that did not help, so that no image is blamed for another fault. */
  acquit(): void {
    this.#trial = undefined;
  }

  /** Belongs in the transaction that stores a reply, before it. Tells the person what the model did not see. */
  answered(history: History): void {
    if (!this.#viewer || !history.hasHadImages) return;
    const { ids, said } = this.#trial ?? {};
    const { id: model } = this.#viewer;
    this.#trial = undefined;
    const tell = (title: string, detail: string) =>
      appendNote(this.#store, this.#sessionId, { kind: 'notice', title, detail });

    if (!canSee(this.#store, this.#viewer)) {
      if (ids || freshImages(history.messages).length > 0)
        tell(
          `${model} cannot see images`,
          'It got the text alone, and was told so. Choose another model to show them.',
        );
    } else if (ids) {
      const sql = 'UPDATE session_images SET refused_by = ? WHERE session_id = ? AND image_id = ?';
      for (const id of ids) this.#store.run(sql, model, this.#sessionId, id);
      tell(`The provider refused ${plural(ids.size, 'image')}`, `${model} went on without, and was told so. ${said}`);
    }
  }

  #mentionsIn({ hasHadImages, messages }: History): Map<Message, Mention[]> {
    const mentions = new Map<Message, Mention[]>();
    if (!hasHadImages || !this.#viewer) return mentions;
    const isBlind = !canSee(this.#store, this.#viewer);
    const sql = 'SELECT image_id AS id FROM session_images WHERE session_id = ? AND refused_by = ?';
    const refused = new Set(this.#store.all(refusedRow, sql, this.#sessionId, this.#viewer.id).map(({ id }) => id));
    const shown: Mention[] = [];
    const fateOf = ({ id }: Image, index: number): Fate => {
      if (isBlind) return 'blind';
      if (refused.has(id) || this.#trial?.ids.has(id)) return 'refused';
      if (shown.some(({ image }) => image.id === id)) return 'repeated';
      return index < MAX_IMAGES_A_MESSAGE ? 'shown' : 'surplus';
    };

    for (const message of messages) {
      if (message.role === 'assistant' || !message.images) continue;
      const own = message.images.map((image, index) => ({ image, fate: fateOf(image, index) }));
      mentions.set(message, own);
      shown.push(...own.filter(({ fate }) => fate === 'shown'));
      if (fits(shown, 1)) continue;
      // Dropping an image changes the cached prefix, so half of them go at once. This message's own go last.
      for (let oldest; (oldest = shown[0]) && !fits(shown, own.includes(oldest) ? 1 : 0.5); shown.shift())
        oldest.fate = 'dropped';
    }
    return mentions;
  }

  #prepare(viewer: Viewer, message: Message, mentions: Mention[] | undefined): Message {
    if (!mentions || message.role === 'assistant') return message;
    const fates = mentions.map(({ fate }) => fate).join();
    const earlier = this.#prepared.get(message);
    if (earlier?.fates === fates) return earlier.message;
    const shown = imagesWith('shown', mentions).flatMap((image) =>
      imageBlocks(this.#store, [image]).map((block) => ({
        ...block,
        label: referenceTo(image),
        tokens: imageTokens(viewer, image),
      })),
    );
    const prepared = { ...message, text: message.text + mentions.map(absenceOf).join(''), shown };
    this.#prepared.set(message, { fates, message: prepared });
    return prepared;
  }
}

/** The images that have come since the model last replied. */
export function freshImages(messages: readonly Message[]): Image[] {
  return messages
    .slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1)
    .flatMap((message) => ('images' in message && message.images) || []);
}

function imagesWith(wanted: Fate, mentions: Mention[]): Image[] {
  return mentions.flatMap(({ image, fate }) => (fate === wanted ? image : []));
}

function absenceOf({ image, fate }: Mention): string {
  return fate === 'shown' ? '' : `\n[Quarterdeck: The image ${image.id} ${ABSENCES[fate]}]`;
}

function fits(shown: Mention[], share: number): boolean {
  const bytes = shown.reduce((sum, { image }) => sum + image.bytes, 0);
  return shown.length <= MAX_IMAGES_A_REQUEST * share && bytes <= MAX_IMAGE_BYTES_A_REQUEST * share;
}
