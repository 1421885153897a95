import { posix } from 'node:path';
import { z } from 'zod';
import type { Kind } from './version.ts';

const scopeRuleSchema = z.object({
  /** `only` refuses every path that no pattern matches, so with no patterns it refuses all. `never` refuses those that match. */
  effect: z.enum(['only', 'never']),
  /** Globs from the workspace's root. One without a wildcard, or that ends in a slash, also covers what is inside it. */
  patterns: z.array(z.string()),
  /** A `never` rule always ignores letter case, since some disks do. */
  anyCase: z.boolean().optional(),
  /** It comes from the file of the session's agent, and goes when the person chooses another. */
  isAgents: z.boolean().optional(),
  /** Ends the sentence "PATH cannot be changed: …", and says what to do instead. */
  reason: z.string(),
});
export type ScopeRule = z.infer<typeof scopeRuleSchema>;

/** Where in the workspace a session may write. Every rule must hold, so one more rule can only narrow it. */
export const writeScopeSchema = z.array(scopeRuleSchema);
export type WriteScope = z.infer<typeof writeScopeSchema>;

/** Gives the first rule that a change to a path of the workspace breaks. A folder on the way to an allowed file is allowed. */
export function scopeJudge(scope: WriteScope): (path: string, kind?: Kind) => ScopeRule | undefined {
  const tests = scope.map((rule) => ({ rule, isBrokenBy: breachTest(rule) }));
  return (path, kind = 'file') => tests.find(({ isBrokenBy }) => isBrokenBy(path, kind))?.rule;
}

function breachTest({ effect, patterns, anyCase }: ScopeRule): (path: string, kind: Kind) => boolean {
  const fold = (text: string) => (anyCase || effect === 'never' ? text.toLowerCase() : text).normalize();
  const globs = patterns.flatMap(readingsOf).map((pattern) => new Glob(fold(pattern)));
  return (given, kind) => {
    const path = fold(given);
    const matches = globs.some((glob) => glob.matches(path));
    if (effect === 'never') return matches;
    return !matches && !(kind === 'directory' && globs.some((glob) => glob.leadsThrough(path)));
  };
}

/** People and models also write `./src`, `/workspace/src` and `src\main`. */
function readingsOf(pattern: string): string[] {
  const plain = posix.normalize(pattern.trim().replaceAll('\\', '/')).replace(/^\/workspace(?=\/|$)/, '');
  const path = plain.replaceAll(/^\/|\/$/g, '');
  if (path === '' || path === '.') return ['**'];
  return path.includes('*') && !plain.endsWith('/') ? [path] : [path, `${path}/**`];
}

const ANY_FOLDERS = '**/';
const ANYTHING = '**';
const IN_SEGMENT = '*';

/**
 * An anchored pattern. `*` stays within a segment, `**` crosses segments, and every other character stands for itself.
 * It follows all readings of a path at once, so no pattern can make it backtrack.
 */
export class Glob {
  readonly #tokens: string[];

  constructor(pattern: string) {
    this.#tokens = (pattern.match(/\*{2,}\/?|./gsu) ?? []).map((token) => token.replace(/\*{2,}/, ANYTHING));
  }

  matches(path: string): boolean {
    return this.#placesAfter(path).has(this.#tokens.length);
  }

  /** Whether some path inside the folder would match. */
  leadsThrough(folder: string): boolean {
    return this.#placesAfter(`${folder}/`).size > 0;
  }

  /** The tokens that the text can have brought the pattern to. */
  #placesAfter(text: string): Set<number> {
    let places = this.#enter(new Set(), 0);
    for (const character of text) {
      const next = new Set<number>();
      for (const place of places) {
        const token = this.#tokens[place];
        if (token === ANY_FOLDERS && character !== '/') next.add(place);
        else if (token === ANY_FOLDERS || token === ANYTHING) this.#enter(next, place);
        else if (token === IN_SEGMENT && character !== '/') this.#enter(next, place);
        else if (token === character) this.#enter(next, place + 1);
      }
      if (next.size === 0) return next;
      places = next;
    }
    return places;
  }

  /** A wildcard may match nothing, so to reach one is to reach what follows it. */
  #enter(places: Set<number>, first: number): Set<number> {
    let place = first;
    while (this.#tokens[place]?.startsWith('*')) places.add(place++);
    return places.add(place);
  }
}
