import { z } from 'zod';
import type { EngineEvent } from '../../shared/bridge.ts';
import type { Draft } from '../../shared/sessions.ts';
import { jsonColumn } from '../platform/database/columns.ts';
import { ifWritable } from '../platform/database/errors.ts';
import type { Store } from '../platform/database/store.ts';
import { appendEvent } from './events.ts';
import { childrenBelow, type Session } from './session.ts';

/** About the most of a reply that a crash can lose. */
const SAVE_EVERY_MS = 1000;
const EMPTY: Draft = { text: '', reasoning: '' };
const CALL_IN_FLIGHT = 'FROM calls WHERE session_id = :sessionId AND in_flight = 1';

const partRow = z.object({ body: jsonColumn(z.object({ text: z.string(), reasoning: z.string() })) });

/** The replies that this process is streaming. Each is saved beside its call, until that is settled. */
export class Drafts {
  readonly #drafts = new Map<string, Draft>();
  readonly #unsaved = new Map<string, Draft>();
  readonly #store: Store;
  readonly #emit: (event: EngineEvent) => void;
  #isSaveDue = false;

  constructor(store: Store, emit: (event: EngineEvent) => void) {
    this.#store = store;
    this.#emit = emit;
  }

  of(sessionId: string): Draft | null {
    return this.#drafts.get(sessionId) ?? null;
  }

  append(sessionId: string, part: keyof Draft, text: string): void {
    const offset = this.of(sessionId)?.[part].length ?? 0;
    for (const drafts of [this.#drafts, this.#unsaved]) {
      const draft = drafts.get(sessionId) ?? EMPTY;
      drafts.set(sessionId, { ...draft, [part]: draft[part] + text });
    }
    if (!this.#isSaveDue) setTimeout(() => this.#save(), SAVE_EVERY_MS).unref();
    this.#isSaveDue = true;
    this.#emit({ kind: 'draft', sessionId, part, offset, text });
  }

  end(sessionId: string): void {
    this.#unsaved.delete(sessionId);
    if (this.#drafts.delete(sessionId)) this.#emit({ kind: 'draft_ended', sessionId });
  }

  /** One commit serves them all, however many leaders stream. */
  #save(): void {
    this.#isSaveDue = false;
    if (this.#unsaved.size === 0) return;
    const sql = `INSERT INTO draft_parts (call_id, body) SELECT id, :body ${CALL_IN_FLIGHT}`;
    ifWritable(() => {
      this.#store.transaction(() => {
        for (const [sessionId, part] of this.#unsaved) this.#store.run(sql, { sessionId, body: JSON.stringify(part) });
      });
      this.#unsaved.clear();
    });
  }
}

function takeSavedDraft(store: Store, sessionId: string): Draft | null {
  const saved = `FROM draft_parts WHERE call_id IN (SELECT id ${CALL_IN_FLIGHT})`;
  const parts = store.all(partRow, `SELECT body ${saved} ORDER BY id`, { sessionId });
  if (parts.length === 0) return null;
  store.run(`DELETE ${saved}`, { sessionId });
  const whole = (part: keyof Draft) => parts.map(({ body }) => body[part]).join('');
  return { text: whole('text'), reasoning: whole('reasoning') };
}

/** Call this before a stop. It stores the reply that was streaming, whichever process had it. */
export function keepUnfinishedReply(store: Store, drafts: Drafts, { id, state }: Session): void {
  if (state !== 'working') return;
  const saved = takeSavedDraft(store, id);
  const draft = drafts.of(id) ?? saved;
  if (draft) appendEvent(store, id, { kind: 'unfinished', ...draft });
}

/** The same, in and under a session. */
export function keepUnfinishedReplies(store: Store, drafts: Drafts, stopped: Session): void {
  for (const session of [stopped, ...childrenBelow(store, stopped)]) keepUnfinishedReply(store, drafts, session);
}

/** Call this before a dead process's calls are settled. */
export function keepLostReply(store: Store, sessionId: string): void {
  const draft = takeSavedDraft(store, sessionId);
  if (draft) appendEvent(store, sessionId, { kind: 'unfinished', ...draft, isSetAside: true });
}
