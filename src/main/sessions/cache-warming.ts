import { hash } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ModelRequest } from '../core/models/endpoint.ts';
import type { Model } from './model.ts';

/** A model that thinks before it sends anything has read its prompt long before this. */
const MAX_WARMING_MS = 5000;
/** The shortest time for which a provider keeps an entry. */
const CACHE_LIFE_MS = 5 * 60_000;

/**
 * A provider can read a cache entry only once the reply that writes it has begun, so siblings that start together would all pay
 * in full. The first to ask goes ahead, and the rest wait until its reply begins, its call fails, or it has taken too long.
 */
export class CacheWarming {
  readonly #entries = new Map<string, { warmed: Promise<void>; usedAt: number }>();
  readonly #patienceMs: number;

  constructor(patienceMs = MAX_WARMING_MS) {
    this.#patienceMs = patienceMs;
  }

  /** Resolves when the request may go. Call what it gives when the reply begins, and when the attempt ends. */
  async turnOf(model: Pick<Model, 'id' | 'hasCache'>, request: ModelRequest, signal: AbortSignal): Promise<() => void> {
    const { system, messages, effort, cacheKey } = request;
    const [first] = messages;
    if (!model.hasCache || first?.role !== 'user' || !first.shared || messages.some(({ role }) => role === 'assistant'))
      return () => {};

    const usedAt = Date.now();
    for (const [key, entry] of this.#entries) if (usedAt - entry.usedAt > CACHE_LIFE_MS) this.#entries.delete(key);
    const key = hash('sha256', JSON.stringify([model.id, effort, cacheKey, system, first.text.slice(0, first.shared)]));
    const entry = this.#entries.get(key);
    if (entry) {
      entry.usedAt = usedAt;
      if (!signal.aborted) await Promise.race([entry.warmed, once(signal, 'abort')]);
      signal.throwIfAborted();
      return () => {};
    }
    const begun = new AbortController();
    const warmed = sleep(this.#patienceMs, undefined, { signal: AbortSignal.any([begun.signal, signal]) });
    this.#entries.set(key, { warmed: warmed.catch(() => {}), usedAt });
    return () => begun.abort();
  }
}
