import { stripVTControlCharacters } from 'node:util';
import type { EngineEvent } from '../../shared/bridge.ts';
import type { LiveOutput } from '../../shared/terminals.ts';
import type { Masker } from '../core/secrets/masker.ts';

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
