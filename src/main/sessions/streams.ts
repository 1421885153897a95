import { stripVTControlCharacters } from 'node:util';
import type { EngineEvent } from '../../shared/bridge.ts';
import type { Draft } from '../../shared/sessions.ts';
import type { LiveOutput } from '../../shared/terminals.ts';
import type { Masker } from '../core/secrets/masker.ts';
import type { Store } from '../platform/database/store.ts';
import { appendEvent } from './events.ts';
import { childrenBelow, type Session } from './session.ts';

/** The replies that this process is streaming. */
export class Drafts {
  readonly #drafts = new Map<string, Draft>();
  readonly #emit: (event: EngineEvent) => void;

  constructor(emit: (event: EngineEvent) => void) {
    this.#emit = emit;
  }

  of(sessionId: string): Draft | null {
    return this.#drafts.get(sessionId) ?? null;
  }

  append(sessionId: string, part: keyof Draft, text: string): void {
    const draft = this.#drafts.get(sessionId) ?? { text: '', reasoning: '' };
    this.#drafts.set(sessionId, { ...draft, [part]: draft[part] + text });
    this.#emit({ kind: 'draft', sessionId, part, offset: draft[part].length, text });
  }

  end(sessionId: string): void {
    if (this.#drafts.delete(sessionId)) this.#emit({ kind: 'draft_ended', sessionId });
  }
}

/** Call this before a stop. It stores the replies that were streaming in and under a session, as far as they had been shown. */
export function keepUnfinishedReplies(store: Store, drafts: Drafts, stopped: Session): void {
  for (const { id, state } of [stopped, ...childrenBelow(store, stopped)]) {
    const draft = drafts.of(id);
    if (draft && state === 'working') appendEvent(store, id, { kind: 'unfinished', ...draft });
  }
}

const KEPT_CHARACTERS = 16_000;
/** Kept before what is shown, so that a secret that the cut would split is still recognised. */
const LEAD_CHARACTERS = 8000;
const PAUSE_MS = 80;

/** The latest output of the real commands that this process is running. It is never stored: a script's result is. */
export class LiveOutputs {
  readonly #shown = new Set<LiveOutput>();
  readonly #emit: (event: EngineEvent) => void;

  constructor(emit: (event: EngineEvent) => void) {
    this.#emit = emit;
  }

  of(sessionId: string, inputId: number | null): string {
    return (
      this.#shown.values().find((output) => output.sessionId === sessionId && output.inputId === inputId)?.text ?? ''
    );
  }

  /** Follows one script. However fast it prints, a bounded tail is sent at a bounded rate. */
  open(
    sessionId: string,
    inputId: number | null,
    masker: Masker,
  ): { append: (text: string) => void; close: () => void } {
    const output: LiveOutput = { sessionId, inputId, text: '' };
    let raw = '';
    let timer: NodeJS.Timeout | undefined;
    const show = (text: string) => {
      if (text !== output.text) this.#emit({ kind: 'output', ...Object.assign(output, { text }) });
    };
    this.#shown.add(output);
    return {
      append: (text) => {
        if (!this.#shown.has(output)) return;
        raw = (raw + text).slice(-KEPT_CHARACTERS - LEAD_CHARACTERS);
        timer ??= setTimeout(() => {
          timer = undefined;
          show(readable(masker.maskUnfinished(raw).slice(Math.max(raw.length - KEPT_CHARACTERS, 0))));
        }, PAUSE_MS);
      },
      close: () => {
        clearTimeout(timer);
        this.#shown.delete(output);
        show('');
      },
    };
  }
}

/** Drops colours, and keeps only the last state of a progress line. */
function readable(raw: string): string {
  const lines = stripVTControlCharacters(raw).toWellFormed().split('\n');
  return lines.map((line) => line.split('\r').findLast(Boolean) ?? '').join('\n');
}
