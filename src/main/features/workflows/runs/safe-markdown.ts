import { createRequire } from 'node:module';
import type { Nodes, PhrasingContent, RootContent } from 'mdast';
import type * as FromMarkdown from 'mdast-util-from-markdown';
import type * as GfmTree from 'mdast-util-gfm';
import type * as ToMarkdown from 'mdast-util-to-markdown';
import type * as GfmSyntax from 'micromark-extension-gfm';
import { isTooCostlyToParse } from '../../../../shared/parse-cost.ts';
import { inert } from '../../../../shared/unseen.ts';

const MAX_DEPTH = 64;
const HEADING_DEPTHS = [1, 2, 3, 4, 5, 6] as const;
const KEPT = new Set<Nodes['type']>([
  'blockquote',
  'break',
  'code',
  'delete',
  'emphasis',
  'heading',
  'inlineCode',
  'list',
  'listItem',
  'paragraph',
  'strong',
  'table',
  'tableCell',
  'tableRow',
  'text',
  'thematicBreak',
]);
const HOLDS_BLOCKS = new Set<Nodes['type']>(['root', 'blockquote', 'listItem']);

interface Packages {
  'mdast-util-from-markdown': typeof FromMarkdown;
  'mdast-util-gfm': typeof GfmTree;
  'mdast-util-to-markdown': typeof ToMarkdown;
  'micromark-extension-gfm': typeof GfmSyntax;
}

/** Only an export and a search need the parser, and their callers cannot wait for an import. */
const load: <Name extends keyof Packages>(name: Name) => Packages[Name] = createRequire(import.meta.url);

function parse(source: string) {
  return load('mdast-util-from-markdown').fromMarkdown(source, {
    extensions: [load('micromark-extension-gfm').gfm()],
    mdastExtensions: [load('mdast-util-gfm').gfmFromMarkdown()],
  });
}

const writtenAs = (node: Nodes, source: string) => source.slice(node.position?.start.offset, node.position?.end.offset);

/** In talk of code, `__init__.py` is a name far more often than it is a word in bold. */
const isName = (node: Nodes, written: string) => node.type === 'strong' && /^__\w+__$/.test(written);

const HOLDS_WORDS = new Set<Nodes['type']>([
  'paragraph',
  'heading',
  'tableCell',
  'strong',
  'emphasis',
  'delete',
  'link',
]);

/** What a reader of this Markdown sees, without its marks. */
export function plainText(source: string): string {
  function textOf(node: Nodes, depth: number): string {
    const written = writtenAs(node, source);
    if (depth > MAX_DEPTH || isName(node, written)) return written;
    if ('value' in node) return node.value;
    if (!('children' in node)) return 'alt' in node ? (node.alt ?? '') : '\n';
    return node.children.map((child) => textOf(child, depth + 1)).join(HOLDS_WORDS.has(node.type) ? '' : '\n');
  }
  return isTooCostlyToParse(source) ? source : textOf(parse(source), 0);
}

/**
 * A model's Markdown, written out afresh to stand under a heading of depth `under`. It keeps its formatting. HTML, images and
 * definitions become text, and a link shows its address, so a viewer fetches and hides nothing. No block stays open at its end.
 */
export function safeMarkdown(source: string, under: number): string {
  if (isTooCostlyToParse(source)) return fenced(source);
  const root = parse(source);
  const top = Math.min(...root.children.map((node) => (node.type === 'heading' ? node.depth : Infinity)), 6);

  function clean(parent: Nodes, depth: number): void {
    if (!('children' in parent)) return;
    const children = parent.children.flatMap((node): RootContent[] => {
      const written = writtenAs(node, source);
      if (depth > MAX_DEPTH || isName(node, written) || !(KEPT.has(node.type) || node.type === 'link')) {
        const text: PhrasingContent = { type: 'text', value: inert(written) };
        return [HOLDS_BLOCKS.has(parent.type) ? { type: 'paragraph', children: [text] } : text];
      }
      clean(node, depth + 1);
      // Markdown can write any character as an entity, so this comes after parsing.
      if ('value' in node) node.value = inert(node.value);
      // A line break could end the heading that the code stands in, and so let its text out.
      if (node.type === 'inlineCode') node.value = node.value.replaceAll('\n', ' ');
      if (node.type === 'heading') node.depth = HEADING_DEPTHS[under + Math.max(0, node.depth - top)] ?? 6;
      // Some viewers draw a block of `mermaid` or the like, which can fetch.
      if (node.type === 'code') Object.assign(node, { lang: 'text', meta: null });
      if (node.type !== 'link') return [node];
      const address: PhrasingContent = { type: 'inlineCode', value: inert(node.url.replaceAll(/\s/g, ' ')) || ' ' };
      if (!node.position || !written.startsWith('[')) return [address];
      return [...node.children, { type: 'text', value: ' (' }, address, { type: 'text', value: ')' }];
    });
    Object.assign(parent, { children });
  }

  clean(root, 0);
  const { gfmToMarkdown } = load('mdast-util-gfm');
  const { toMarkdown } = load('mdast-util-to-markdown');
  const unsafe = ['<', '$'].map((character) => ({ character, inConstruct: 'phrasing' as const }));
  return toMarkdown(root, { bullet: '-', unsafe, extensions: [gfmToMarkdown({ tablePipeAlign: false })] }).trim();
}

function fenced(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}text\n${text.trim()}\n${fence}`;
}
