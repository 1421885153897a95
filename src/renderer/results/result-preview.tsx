import { checksIn } from '../../shared/checks.ts';
import { isJsonObject, type Json } from '../../shared/json.ts';
import { FileLink } from '../files/file-link.tsx';
import { Prose, Title } from '../prose/prose.tsx';
import { CheckList } from './check-list.tsx';
import { citationOf, listAt, textAt } from './result-shapes.ts';

const MAX_ITEMS = 6;
const MAX_CHARACTERS = 800;

/** As much of a result as a pane has room for. */
export function ResultPreview({ result }: { result: Json }) {
  if (typeof result === 'string') return <Prose text={result.slice(0, MAX_CHARACTERS)} />;
  const checks = checksIn(result);
  if (checks.length > 0) return <CheckList checks={checks} open={false} />;
  const items = [...listAt(result, 'findings'), ...listAt(result, 'work_items')];
  if (items.length === 0) {
    const text = textAt(result, 'reason') ?? textAt(result, 'scope');
    if (text) return <Prose text={text.slice(0, MAX_CHARACTERS)} />;
    const hasNoFindings = isJsonObject(result) && Array.isArray(result.findings);
    return <p className="muted">{hasNoFindings && 'No findings. '}Open it for the full result.</p>;
  }
  return (
    <>
      {items.slice(0, MAX_ITEMS).map((item, index) => (
        <Item key={index} item={item} />
      ))}
      {items.length > MAX_ITEMS && <p className="muted">And {items.length - MAX_ITEMS} more.</p>}
    </>
  );
}

function Item({ item }: { item: Json }) {
  const location = citationOf(listAt(item, 'evidence')[0])?.location;
  const severity = textAt(item, 'severity');
  return (
    <div>
      <p>
        {severity && <span className="pill">{severity}</span>} <Title text={textAt(item, 'title') ?? ''} />
      </p>
      {location && (
        <p className="clip path-end">
          <bdi>
            <FileLink location={location} />
          </bdi>
        </p>
      )}
    </div>
  );
}
