import { memo, useState, type CSSProperties } from 'react';
import { plural } from '../../shared/format.ts';
import type { Line } from './compare-lines.ts';
import { changedWords, linePieces, startOfExcerpt, type Stretch } from './line-pieces.ts';
import { splitUnseen } from '../../shared/unseen.ts';
import './code.css';

const SHOWN_CHARACTERS = 2000;
const END_NAMES: Record<string, string> = { '\r\n': 'CRLF', '\n': 'LF', '': 'no line end' };

interface Props {
  line: Line;
  /** The line that it replaces, or that replaces it. */
  facing: Line | null;
  /** A link's target never has a line end. */
  isLink: boolean;
  colours: Stretch<string | undefined>[] | undefined;
}

function Spelled({ text }: { text: string }) {
  return splitUnseen(text).map((part, index) =>
    part.isUnseen ? (
      <span key={index} className="code-mark attention" title="A character that cannot be seen">
        {part.text}
      </span>
    ) : (
      part.text
    ),
  );
}

export const Code = memo(function Code({ line, facing, isLink, colours = [] }: Props) {
  const [limit, setLimit] = useState(SHOWN_CHARACTERS);
  const start = startOfExcerpt(line.text, (facing ?? line).text, limit);
  const text = line.text.slice(start, start + limit);
  const other = facing?.text.slice(start, start + limit) ?? text;
  const [before, after] = line.side === 'before' ? [text, other] : [other, text];
  const words = before === after ? [] : changedWords(before, after)[line.side];
  const showsEnd = (line.end === '' && !isLink) || (facing && facing.end !== '' && facing.end !== line.end);
  const more = (hidden: number) =>
    hidden > 0 && (
      <button type="button" className="code-mark link" onClick={() => setLimit(limit * 10)}>
        {plural(hidden, 'more character')}
      </button>
    );
  return (
    <span className="diff-code" style={{ '--indent': Math.max(0, text.search(/[^ ]/)) } as CSSProperties}>
      {more(start)}
      {linePieces(text, start === 0 ? colours : [], words).map(({ text: piece, colour, isEmphasised }, index) => {
        const Tag = isEmphasised ? 'mark' : 'span';
        return (
          <Tag key={index} style={{ color: colour }}>
            <Spelled text={piece} />
          </Tag>
        );
      })}
      {more(line.text.length - start - limit)}
      {showsEnd && <span className="code-mark muted">{END_NAMES[line.end]}</span>}
    </span>
  );
});
