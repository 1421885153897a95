export interface Span {
  from: number;
  to: number;
}

export interface Scale {
  /** From 0 at the start to 1 at the end. */
  shareAt: (time: number) => number;
  timeAt: (share: number) => number;
  isShortened: (wait: Span) => boolean;
}

/** Of the time at work. A checkpoint that was left overnight must not squeeze the leaders into a line. */
const LONGEST_WAIT_SHARE = 0.2;

export const lengthOf = ({ from, to }: Span) => to - from;
export const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

/** Even, but for the long waits, which are drawn shorter. `waits` lie within `whole`, in order. */
export function scaleOf(whole: Span, waits: Span[]): Scale {
  const atWork = lengthOf(whole) - sum(waits.map(lengthOf));
  const longest = atWork > 0 ? atWork * LONGEST_WAIT_SHARE : Infinity;
  const isShortened = (wait: Span) => lengthOf(wait) > longest;
  const shortened = waits.filter(isShortened);
  const drawnUpTo = (time: number) =>
    time - whole.from - sum(shortened.map((wait) => progress(wait, time) * (lengthOf(wait) - longest)));
  const width = drawnUpTo(whole.to);
  const drawn = shortened.map((wait) => ({
    from: drawnUpTo(wait.from),
    to: drawnUpTo(wait.to),
    leftOut: lengthOf(wait) - longest,
  }));
  return {
    isShortened,
    shareAt: (time) => progress({ from: 0, to: width }, drawnUpTo(time)),
    timeAt: (share) =>
      whole.from + share * width + sum(drawn.map((wait) => progress(wait, share * width) * wait.leftOut)),
  };
}

function progress(span: Span, at: number): number {
  return at >= span.to ? 1 : at <= span.from ? 0 : (at - span.from) / lengthOf(span);
}
