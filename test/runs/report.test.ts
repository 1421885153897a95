import * as fc from 'fast-check';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { createElement } from 'react';
import { renderToStaticMarkup } from 'react-dom/server';
import Markdown from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { expect, test } from 'vitest';
import { safeMarkdown } from '../../src/main/features/workflows/runs/safe-markdown.ts';
import { openDeck } from '../support/deck.ts';
import { admiral, handIn, team } from '../support/team.ts';
import { fanOut } from '../support/workflow-files.ts';

const MARKUP = '# Heading\n![pixel](http://127.0.0.1/a.png) <b>bold</b>\n\n```\nleft open';
const htmlOf = (markdown, remarkPlugins = [remarkGfm]) =>
  renderToStaticMarkup(createElement(Markdown, { remarkPlugins }, markdown));

test('a report holds every result, decision and the synthesis, and what models wrote stays text', async () => {
  const script = team({
    scan: () => handIn({ items: [{ id: '[link](a)', note: MARKUP }] }),
    work: () => MARKUP,
    manager: (request) => admiral(request, `**Ship** it.\n${MARKUP}`),
  });
  const deck = await openDeck(script, { files: fanOut() });
  const { id: runId } = await deck.run('fan');

  const html = htmlOf(await deck.invoke('runs.report', { runId, format: 'markdown' }), []);
  expect(html).toContain('<strong>Ship</strong> it.');
  expect(html.match(/(?<=<h[123]>)[^<]*/g)).toEqual([
    'fan',
    'Synthesis',
    'Heading',
    'Round scan',
    'scan',
    'Round work',
    'Work [link](a)',
    'Round wrap',
    'wrap',
    'Decisions',
  ]);
  expect(html).not.toMatch(/<(img|a|b)\b/);
  expect(html.match(/!\[pixel\]/g)).toHaveLength(3);
  expect(html).toContain('The results so far hold up.');

  const record = JSON.parse(await deck.invoke('runs.report', { runId, format: 'json' }));
  expect(record.leaders.map(({ result }) => result)).toEqual([
    { items: [{ id: '[link](a)', note: MARKUP }] },
    MARKUP,
    'Done.',
  ]);
});

test('a synthesis keeps its headings, lists, tables and code, and a link shows where it leads', () => {
  const source =
    '## Found\r\n\r\n1. *Leak* in `a<b>.ts` and __init__.py, see [the guide](https://example.com/a)\r\n\r\n| A |\r\n| - |\r\n| 1 |';
  expect(htmlOf(safeMarkdown(source, 2)).replaceAll('\n', '')).toBe(
    '<h3>Found</h3><ol><li><em>Leak</em> in <code>a&lt;b&gt;.ts</code> and __init__.py, see the guide ' +
      '(<code>https://example.com/a</code>)</li></ol>' +
      '<table><thead><tr><th>A</th></tr></thead><tbody><tr><td>1</td></tr></tbody></table>',
  );
});

test('no Markdown gets HTML, an image, a link or a hidden character into a report, or reaches past its section', async () => {
  const marks = '\n,\n\n, ,    ,`,```,~~~,*,_,\\,|,\n| - |\n,> ,- ,# ,\n===\n,a,!,[,],(,),<,<!--';
  const baits = '<img src=x>,<div>,&lt;,&#x202E;,![a](b),[a](javascript:b),[a]: b,[^a],<http://a.b>,`a\n<img src=x>`';
  const pieces = fc.constantFrom(...`${marks},${baits}`.split(','));
  const nodesOf = (node) => [node, ...(node.children ?? []).flatMap(nodesOf)];
  const property = fc.property(fc.array(pieces, { maxLength: 14, size: 'max' }), (parts) => {
    const report = `${safeMarkdown(parts.join(''), 2)}\n\n## Next`;
    const nodes = nodesOf(fromMarkdown(report));
    expect(nodes.filter(({ type }) => /html|image|link|definition/.test(type))).toEqual([]);
    expect(nodes.filter(({ depth }) => depth <= 2)).toMatchObject([{ children: [{ value: 'Next' }] }]);
    expect(htmlOf(report)).not.toMatch(/<img|\u202E/);
  });
  await fc.assert(property, { seed: 16, numRuns: 150 });
});
