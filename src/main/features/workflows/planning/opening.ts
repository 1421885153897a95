import { fill } from '../format/expressions.ts';
import type { Unit } from './unit.ts';

// A provider caches only what requests have in common from their very start. So a leader's first message begins with all
// that its siblings are told too, and the passages that depend on its item follow, wherever the brief's author put them.

/** A paragraph with more common text than this stays in its place, and only its placeholders move. */
const MAX_MOVED_CHARACTERS = 200;
const PARAGRAPH_BREAK = /(\n\s*\n)/;
const PLACEHOLDER = /(\{\{[^{}]*\}\})/;

type Span = NonNullable<Unit['own']>[number];

export interface Opening {
  shared: string;
  own: string;
}

const withoutItem = (template: string) => fill(template, (name) => (/^item(\.|$)/.test(name) ? '' : undefined));
const hasItem = (template: string) => withoutItem(template) !== template;

/** Where the passages that depend on the item lie in the text that `render` makes of the template. */
export function ownSpans(template: string, render: (template: string) => string): Span[] {
  const pieces = template
    .split(PARAGRAPH_BREAK)
    .flatMap((paragraph) =>
      hasItem(paragraph) && render(withoutItem(paragraph)).length > MAX_MOVED_CHARACTERS
        ? paragraph.split(PLACEHOLDER)
        : paragraph,
    );
  let end = 0;
  return pieces.flatMap((piece): Span[] => {
    const span: Span = [end, (end += render(piece).length)];
    return hasItem(piece) ? [span] : [];
  });
}

/** A leader's first message, in the two parts that it is sent in. `instructions` say how to hand in the result. */
export function openingOf({ brief, own = [] }: Pick<Unit, 'brief' | 'own'>, instructions: string): Opening {
  const spans: Span[] = [];
  for (const [start, end] of own) {
    const previous = spans.at(-1);
    if (previous && !brief.slice(previous[1], start).trim()) previous[1] = end;
    else spans.push([start, end]);
  }
  const passages = spans.map(([start, end]) => brief.slice(start, end).trim());
  const between = [0, ...spans.map(([, end]) => end)].map((start, index) => brief.slice(start, spans[index]?.[0]));
  if (between.every((text) => !text.trim())) return { shared: instructions, own: `# Your brief\n\n${brief.trim()}` };

  const marked = between.map((text, index) => (index === 0 ? text : `[see passage ${index} below]${text}`));
  return {
    shared: `${marked.join('').trimEnd()}\n\n${instructions}`,
    own: passages.map((text, index) => `# Passage ${index + 1} of your brief\n\n${text}`).join('\n\n'),
  };
}
