import { createHmac } from 'node:crypto';
import { stripVTControlCharacters } from 'node:util';
import { literalPattern } from '../../../shared/literal-pattern.ts';
import { knownKeysIn, type Span } from './known-keys.ts';
import { replaceSpans, ValueFinder } from './value-finder.ts';
import { MIN_VALUE_CHARACTERS, type SecretValue } from './values.ts';

/** A mask is one word, so that it means nothing to a shell, a pattern or a file's format, and survives any quoting. */
export const MASK_PREFIX = 'MASKED_SECRET_';
const TAG_CHARACTERS = 8;
export const MASK = new RegExp(`${MASK_PREFIX}[\\da-f]{${TAG_CHARACTERS}}`, 'g');

/**
 * A word of 24 characters or more. V8 searches several times faster when the repetition is spelt out. In a process with
 * many patterns it stops optimising them, and a `+` in place of the `*` then overflows its stack on a long word.
 */
const BASE64_WORD = new RegExp(`${String.raw`[A-Za-z\d+/]`.repeat(25)}*`, 'g');
const NEXT_BASE64_LINE = /\r?\n([A-Za-z\d+/]+)/y;
/** The widths at which programs wrap base64. */
const BASE64_WIDTHS = [60, 64, 72, 76];
const AFTER_A_NAME = String.raw`(?:\\?["'])?(?:[ \t]*(?:=>|[=:>])[ \t]*|[ \t]+)(?:\\?["'])?`;

/** What makes the same masker in another thread. */
export interface MaskerData {
  key: Uint8Array;
  values: SecretValue[];
  allowed: ReadonlySet<string>;
}

/** Replaces secrets by masks. The same text always gets the same mask, which tells nothing about it without the key. */
export class Masker {
  readonly #key: () => Uint8Array;
  readonly #values: SecretValue[];
  readonly #finder: ValueFinder<SecretValue>;
  readonly #named: { pattern: RegExp; text: string }[];
  readonly #allowed: ReadonlySet<string>;

  /** Keys of known formats are masked too, unless they are `allowed`. */
  constructor(key: () => Uint8Array, values: SecretValue[] = [], allowed: ReadonlySet<string> = new Set()) {
    const kept = values.filter(({ text }) => !allowed.has(text));
    this.#key = key;
    this.#values = values;
    this.#allowed = allowed;
    this.#finder = new ValueFinder(kept.filter(({ after }) => after === undefined));
    this.#named = kept.flatMap(({ text, after }) => {
      if (after === undefined) return [];
      // The only word of a file, or a password with no user, has no name.
      const name = after === '' ? '^|://:' : literalPattern(after) + AFTER_A_NAME;
      return { pattern: new RegExp(`(?:${name})${literalPattern(text)}(?![\\w-])`, 'gm'), text };
    });
  }

  static from({ key, values, allowed }: MaskerData): Masker {
    return new Masker(() => key, values, allowed);
  }

  /** Only a script that contains a mask needs this. */
  dataFor(script: string): MaskerData | undefined {
    return script.includes(MASK_PREFIX)
      ? { key: this.#key(), values: this.#values, allowed: this.#allowed }
      : undefined;
  }

  mask(text: string): string {
    const masked = this.#masked(text);
    if (!masked.includes('\u001b')) return masked;
    // A colour can start in the middle of a secret, as with `grep --color`. Such a text loses its colours.
    const plain = stripVTControlCharacters(text);
    const plainMasked = this.#masked(plain);
    return plainMasked === stripVTControlCharacters(masked) ? masked : plainMasked;
  }

  /** For output that goes on. An end that could be the start of a secret is left off until the rest has come. */
  maskUnfinished(text: string): string {
    const masked = this.mask(text);
    const tail =
      masked
        .slice(masked.lastIndexOf('\n') + 1)
        .split(/\s/)
        .at(-1) ?? '';
    const isKeyLike = tail.length >= MIN_VALUE_CHARACTERS && /[a-z]/i.test(tail);
    return masked.slice(
      0,
      Math.min(this.#finder.startOfUnfinished(masked), masked.length - (isKeyLike ? tail.length : 0)),
    );
  }

  /** What each mask in `mask(text)` stands for. */
  secretsIn(text: string): Map<string, string> {
    const secrets = new Map<string, string>();
    this.#masked(text, secrets);
    return secrets;
  }

  #masked(text: string, secrets?: Map<string, string>): string {
    return replaceSpans(text, [...this.#spansIn(text), ...this.#spansInBase64(text)], (secret) => {
      const mask =
        MASK_PREFIX + createHmac('sha256', this.#key()).update(secret).digest('hex').slice(0, TAG_CHARACTERS);
      secrets?.set(mask, secret);
      return mask;
    });
  }

  #spansIn(text: string): Span[] {
    const keys = knownKeysIn(text).filter(({ start, end }) => !this.#allowed.has(text.slice(start, end)));
    const named = this.#named
      .filter((one) => text.includes(one.text))
      .flatMap(({ pattern, text: value }) =>
        [...text.matchAll(pattern)].map(({ 0: { length }, index }) => ({
          start: index + length - value.length,
          end: index + length,
        })),
      );
    return [...keys, ...named, ...this.#finder.find(text)];
  }

  /** Base64 that is wrapped, or that holds a key of a known format, gives its secrets away only when it is decoded. */
  #spansInBase64(text: string): Span[] {
    const spans: Span[] = [];
    for (const lines of base64Blocks(text)) {
      const decoded = Buffer.from(lines.map(({ start, end }) => text.slice(start, end)).join(''), 'base64').toString(
        'latin1',
      );
      const width = (lines[0]?.end ?? 0) - (lines[0]?.start ?? 0);
      for (const secret of /[ -~]{8}/.test(decoded) ? this.#spansIn(decoded) : []) {
        const [from, to] = [Math.floor((secret.start * 4) / 3), Math.ceil((secret.end * 4) / 3)];
        for (let before = from - (from % width), line; before < to && (line = lines[before / width]); before += width)
          spans.push({
            start: line.start + Math.max(from - before, 0),
            end: Math.min(line.start + to - before, line.end),
          });
      }
    }
    return spans;
  }
}

/** Each is one long word, or lines of one width and then a last line that may be shorter. */
function* base64Blocks(text: string): Generator<Span[]> {
  const words = new RegExp(BASE64_WORD);
  for (let word; (word = words.exec(text));) {
    const width = word[0].length;
    const lines = [{ start: word.index, end: words.lastIndex }];
    for (let isFull = BASE64_WIDTHS.includes(width); isFull;) {
      NEXT_BASE64_LINE.lastIndex = words.lastIndex;
      const { length } = NEXT_BASE64_LINE.exec(text)?.[1] ?? '';
      if (length === 0 || length > width) break;
      words.lastIndex = NEXT_BASE64_LINE.lastIndex;
      lines.push({ start: words.lastIndex - length, end: words.lastIndex });
      isFull = length === width;
    }
    yield lines;
  }
}
