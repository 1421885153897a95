import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { plainText } from '../../src/main/features/workflows/runs/safe-markdown.ts';
import { markdownExcerpt } from '../../src/shared/markdown-excerpt.ts';

const BLOCKS = [
  'Some **bold** words',
  '## A heading',
  '```sh\n# a\n**b**\n```',
  '````\n```\n*c*\n````',
  '~~~\n`d`\n~~~',
  '```e``` f',
];
const wordsOf = (markdown) => plainText(markdown).split(/\s+/).filter(Boolean);

test('wherever an excerpt begins, it reads as the end of the whole', async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.constantFrom(...BLOCKS), { minLength: 1, maxLength: 5 }),
      fc.nat(),
      async (blocks, at) => {
        const text = `${blocks.join('\n\n')}\n\n*End*`;
        const words = wordsOf(markdownExcerpt(text, at % text.length));
        expect(words).toEqual(wordsOf(text).slice(-words.length));
      },
    ),
    { seed: 1 },
  );
});
