import { inert } from '../../shared/unseen.ts';

const CSI = '\u001B[';
const MAX_ROWS = 20;

/** A running command's latest lines on the terminal, redrawn in place. Empty text takes them away. */
export function liveTail(terminal: NodeJS.WriteStream): (text: string) => void {
  let drawn = 0;
  return (text) => {
    if (text === '' && drawn === 0) return;
    const height = Math.min(MAX_ROWS, Math.max((terminal.rows || Infinity) - 1, 1));
    const rows = text === '' ? [] : inert(text).trimEnd().split('\n').slice(-height);
    const erase = drawn > 0 ? `\r${CSI}${drawn}A${CSI}J` : '';
    // With wrapping off, a line takes one row however wide it is.
    terminal.write(`${erase}${CSI}?7l${rows.map((row) => `${row}\n`).join('')}${CSI}?7h`);
    drawn = rows.length;
  };
}
