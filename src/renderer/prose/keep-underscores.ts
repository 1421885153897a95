interface MarkdownNode {
  type: string;
  value?: string;
  children?: MarkdownNode[];
  position?: { start: { offset?: number }; end: { offset?: number } };
}

/** In talk of code, `__init__.py` is a name far more often than it is a word in bold. */
export function keepUnderscores(node: MarkdownNode, source: { toString(): string }): void {
  node.children &&= node.children.map((child) => {
    const { type, position } = child;
    const written = type === 'strong' ? source.toString().slice(position?.start.offset, position?.end.offset) : '';
    if (/^__\w+__$/.test(written)) return { type: 'text', value: written };
    keepUnderscores(child, source);
    return child;
  });
}
