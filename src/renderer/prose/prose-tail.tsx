import { useDeferredValue } from 'react';
import { markdownExcerpt } from '../../shared/markdown-excerpt.ts';
import { Prose } from './prose.tsx';

/** The last `characters` or so of Markdown that may still be streaming. A new piece has only the last paragraph parsed again. */
export function ProseTail({ text: latest, characters }: { text: string; characters: number }) {
  const text = useDeferredValue(latest);
  const split = Math.max(0, text.trimEnd().lastIndexOf('\n\n'));
  const last = markdownExcerpt(text, Math.max(split + (split && 2), text.length - characters));
  return (
    <>
      {split > 0 && text.length - split < characters && (
        <Prose text={markdownExcerpt(text, split - characters, split)} />
      )}
      <Prose text={last} />
    </>
  );
}
