import { memo, type ReactNode } from 'react';
import Markdown, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { isTooCostlyToParse } from '../../shared/parse-cost.ts';
import { spellOutActive } from '../../shared/unseen.ts';
import { call } from '../engine/bridge.ts';
import { FileLink } from '../files/file-link.tsx';
import { locationOfLink, looksLikeLocation } from '../files/location.ts';
import { Boundary } from '../ui/boundary.tsx';
import { Copyable } from '../ui/copy.tsx';
import { attempt } from '../ui/toasts.tsx';
import './prose.css';

const PLUGINS = [remarkGfm, () => keepUnderscores, () => breakLinesInCells];
const TREE_PLUGINS = [() => spellOutTree];

/** The default takes `a.ts:18` for a scheme. No address reaches the page without passing `webAddress`. */
const asWritten = (address: string) => address;

function webAddress(href: string): URL | undefined {
  return (/^https?:\/\//i.test(href) && URL.parse(href)) || undefined;
}

export function Link({ href = '', children }: { href?: string; children?: ReactNode }) {
  const url = webAddress(href)?.href;
  if (!url) return children;
  return (
    <a
      href={url}
      title={url}
      onClick={(event) => {
        event.preventDefault();
        attempt(call('desktop.openLink', { url }));
      }}
    >
      {children}
    </a>
  );
}

/** Its label can claim anything, so the real host follows unless the label is the address itself. */
const LabelledLink: Components['a'] = ({ href = '', node, children }) => {
  const url = webAddress(href);
  const label = textOfTree(node);
  const location = locationOfLink(href);
  if (location) return <FileLink location={location} label={label || location} />;
  const isPlain = url && [url.origin, url.host].some((start) => `${label}/`.startsWith(`${start}/`));
  return (
    <>
      <Link href={href}>{children}</Link>
      {url && !isPlain && <span className="muted small"> ({url.host})</span>}
    </>
  );
};

function Heading({ children }: { children?: ReactNode }) {
  return <h3>{children}</h3>;
}

const COMPONENTS: Components = {
  a: LabelledLink,
  // Loading an image would tell its host whatever the model put in the address.
  img: ({ alt }) => <span className="muted">[image{alt ? `: ${alt}` : ''}]</span>,
  code: ({ children }) =>
    typeof children === 'string' && !children.endsWith('\n') && looksLikeLocation(children) ? (
      <FileLink location={children} />
    ) : (
      <code>{children}</code>
    ),
  pre: ({ node, children }) => (
    <Copyable what="the code" text={textOfTree(node).replace(/\n$/, '')}>
      <pre tabIndex={0}>{children}</pre>
    </Copyable>
  ),
  // Like code, it may scroll sideways, so the keyboard must reach it.
  table: ({ children }) => <table tabIndex={0}>{children}</table>,
  input: ({ checked }) => (checked ? '☑' : '☐'),
  h1: Heading,
  h2: Heading,
};

/** Markdown from a model or a workflow. HTML in it shows as the text that it is. */
export const Prose = memo(function Prose({ text }: { text: string }) {
  const plain = <p className="verbatim">{text}</p>;
  if (isTooCostlyToParse(text)) return plain;
  return (
    <div className="prose">
      <Boundary fallback={() => plain}>
        <Markdown remarkPlugins={PLUGINS} rehypePlugins={TREE_PLUGINS} components={COMPONENTS} urlTransform={asWritten}>
          {text}
        </Markdown>
      </Boundary>
    </div>
  );
});

const INLINE_ELEMENTS = ['code', 'strong', 'em'];

/** A model's title, with its code and emphasis drawn. A lone star is more often a glob or a product than a mark. */
export const Title = memo(function Title({ text }: { text: string }) {
  // The marks of a list, a heading or a link would be dropped with no trace.
  if (!/`|\*\*\w/.test(text) || /^\s*(?:[-+>#]|\* |\d+[.)])|\]\(/.test(text) || isTooCostlyToParse(text))
    return <>{text}</>;
  return (
    <Markdown remarkPlugins={PLUGINS} rehypePlugins={TREE_PLUGINS} allowedElements={INLINE_ELEMENTS} unwrapDisallowed>
      {text}
    </Markdown>
  );
});

interface MarkdownNode {
  type: string;
  value?: string;
  children?: MarkdownNode[];
  position?: { start: { offset?: number }; end: { offset?: number } };
}

/** In talk of code, `__init__.py` is a name far more often than it is a word in bold. */
function keepUnderscores(node: MarkdownNode, source: { toString(): string }): void {
  node.children &&= node.children.map((child) => {
    const { type, position } = child;
    const written = type === 'strong' ? source.toString().slice(position?.start.offset, position?.end.offset) : '';
    if (/^__\w+__$/.test(written)) return { type: 'text', value: written };
    keepUnderscores(child, source);
    return child;
  });
}

/** A table's cell has no other way to start a line. */
function breakLinesInCells(node: MarkdownNode): void {
  const isBreak = ({ type, value = '' }: MarkdownNode) => type === 'html' && /^<br ?\/?>$/i.test(value);
  if (node.type !== 'tableCell') node.children?.forEach(breakLinesInCells);
  else node.children &&= node.children.map((child) => (isBreak(child) ? { type: 'break' } : child));
}

interface TreeNode {
  value?: string;
  children?: TreeNode[];
}

/** Runs after parsing, because Markdown can write any character as an entity. */
function spellOutTree(node: TreeNode): void {
  if (node.value !== undefined) node.value = spellOutActive(node.value);
  node.children?.forEach(spellOutTree);
}

function textOfTree({ value = '', children = [] }: TreeNode = {}): string {
  return value + children.map(textOfTree).join('');
}
