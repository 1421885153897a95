const FENCE = /^[ \t]*(`{3,}|~{3,})(.*)$/gm;

/** The fence of the block of code that is open at the end of `text`. */
function openFence(text: string): string | undefined {
  let open: string | undefined;
  for (const [, fence = '', rest = ''] of text.matchAll(FENCE)) {
    if (open === undefined) open = rest.includes('`') ? undefined : fence;
    else if (fence.startsWith(open) && rest.trim() === '') open = undefined;
  }
  return open;
}

/** No line is followed back further than this. */
const LONGEST_LINE = 2000;

/** A stretch of Markdown that reads alone as it does in the whole: it begins with a whole line, and code stays code. */
export function markdownExcerpt(text: string, from: number, to = text.length): string {
  const line = from <= 0 ? 0 : text.lastIndexOf('\n', from - 1) + 1;
  const start = from - line > LONGEST_LINE ? from : line;
  const fence = openFence(text.slice(0, start));
  return (fence ? `${fence}\n` : '') + text.slice(start, to);
}
