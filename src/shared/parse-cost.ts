const MAX_CHARACTERS = 60_000;
const MAX_LINES = 2000;
const MAX_NESTING = 16;
/** Such as 1,000 brackets and stars in one table of 20,000 characters. */
const MAX_SEARCH = 20_000_000;

const TOO_DEEP = new RegExp(
  String.raw`^(?:[ \t]*(?:>|(?:[-+*]|\d{1,9}[.)]|\[\^[^\]\n]*\]:)[ \t])){${MAX_NESTING + 1}}`,
  'm',
);
const PAIRED_MARK = /[\]*~`<|]|(?<![a-z\d])_|_(?![a-z\d])/gi;

/**
 * Whether parsing this as Markdown, again at every streamed piece, could stall the window. The parser takes time by the square
 * of a list's depth and of the lines in quotes, and searches a paragraph once for each mark that may have a partner.
 */
export function isTooCostlyToParse(text: string): boolean {
  if (text.length > MAX_CHARACTERS || TOO_DEEP.test(text)) return true;
  if (text.split(/\r\n?|\n/, MAX_LINES + 1).length > MAX_LINES) return true;
  const searches = text.split(/\n\r?\n/).map((block) => block.length * (block.match(PAIRED_MARK)?.length ?? 0));
  return searches.reduce((sum, search) => sum + search) > MAX_SEARCH;
}
