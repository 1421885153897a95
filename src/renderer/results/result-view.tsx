import { ChevronRight } from 'lucide-react';
import { useState } from 'react';
import { isJsonObject, type Json, type JsonObject } from '../../shared/json.ts';
import type { Judgement } from '../../shared/runs.ts';
import { FileLink } from '../files/file-link.tsx';
import { Prose, Title } from '../prose/prose.tsx';
import { ReproductionPill, ReproductionView } from './reproduction.tsx';
import { citationOf, columnsOf, labelOf, textAt, toneOfOutcome } from './result-shapes.ts';
import './results.css';
import '../ui/facts.css';

const PATH_FIELDS = new Set(['path', 'file', 'files']);
/** A word each, so they share the last line of a card. */
const BRIEF_FIELDS = new Set(['id', 'confidence', 'needs_verification', 'mutation']);

/** Every field is shown, the ones that a round's type does not know as well. */
export function ResultView({ result, except }: { result: Json; except?: string | undefined }) {
  if (!isJsonObject(result)) return <Value name="" value={result} />;
  return Object.entries(result)
    .filter(([name]) => name !== except)
    .map(([name, value]) => (
      <section key={name} className="stack tight">
        <h2 className="caption">{labelOf(name)}</h2>
        <Value name={name} value={value} />
      </section>
    ));
}

function Value({ name, value }: { name: string; value: Json }) {
  if (value === null || (Array.isArray(value) && value.length === 0)) return <span className="muted">None</span>;
  if (Array.isArray(value)) return <List name={name} items={value} />;
  if (isJsonObject(value)) return <Fields fields={value} />;
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  if (typeof value === 'number') return value;
  if (PATH_FIELDS.has(name)) return <FileLink location={value} />;
  if (name !== 'verdict') return <Prose text={value} />;
  return (
    <p>
      <span className={`pill ${toneOfOutcome(value)}`}>{value}</span>
    </p>
  );
}

function List({ name, items }: { name: string; items: Json[] }) {
  const objects = items.every(isJsonObject) ? items : null;
  const columns = objects && name !== 'evidence' && columnsOf(objects);
  if (objects && columns) return <Table columns={columns} rows={objects} />;
  return (
    <ul className="stack tight">
      {items.map((item, index) => (
        <li key={index}>
          <ListEntry name={name} item={item} />
        </li>
      ))}
    </ul>
  );
}

function ListEntry({ name, item }: { name: string; item: Json }) {
  const citation = name === 'evidence' && citationOf(item);
  if (citation) {
    return (
      <div className="evidence">
        <FileLink location={citation.location} />
        <Prose text={citation.observation} />
        {isJsonObject(item) && <Fields fields={item} except={['path', 'observation']} />}
      </div>
    );
  }
  if (!isJsonObject(item)) return <Value name={name} value={item} />;
  return <Card item={item} />;
}

function Card({ item }: { item: JsonObject }) {
  const title = textAt(item, 'title');
  return (
    <div className="card stack tight">
      {title && (
        <strong>
          <Title text={title} />
        </strong>
      )}
      <ItemFields item={item} />
    </div>
  );
}

/** All of a card but its title. */
export function ItemFields({ item }: { item: JsonObject }) {
  const brief = Object.fromEntries(Object.entries(item).filter(([name]) => BRIEF_FIELDS.has(name)));
  return (
    <>
      <Fields fields={item} except={[...BRIEF_FIELDS, ...(textAt(item, 'title') ? ['title'] : [])]} />
      <Fields fields={brief} className="row wrap small brief-facts" />
    </>
  );
}

interface FieldsProps {
  fields: JsonObject;
  except?: string[];
  className?: string;
}

function Fields({ fields, except = [], className = 'facts' }: FieldsProps) {
  const shown = Object.entries(fields).filter(([name]) => !except.includes(name));
  if (shown.length === 0) return null;
  return (
    <dl className={className}>
      {shown.map(([name, value]) => (
        <div key={name}>
          <dt className="muted">{labelOf(name)}</dt>
          <dd>
            <Value name={name} value={value} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

function Table({ columns, rows }: { columns: string[]; rows: JsonObject[] }) {
  return (
    <table>
      <thead>
        <tr>
          {columns.map((column) => (
            <th key={column}>{labelOf(column)}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row, index) => (
          <tr key={index}>
            {columns.map((column) => (
              <td key={column}>{Object.hasOwn(row, column) && <Value name={column} value={row[column] ?? null} />}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function JudgementRow({ runId, judgement }: { runId: string; judgement: Judgement }) {
  const { item, title, outcome, tally, reasons, reproduction } = judgement;
  const [open, setOpen] = useState(false);
  const isProved = reproduction?.outcome === 'reproduced' && outcome === 'confirmed';
  const votes = Object.entries(tally).map(([vote, count]) => `${count} ${vote}`);
  const deciding = reasons.find(({ vote }) => vote === outcome) ?? reasons[0];
  return (
    <li className="judgement">
      <button type="button" className="entry" aria-expanded={open} onClick={() => setOpen(!open)}>
        <ChevronRight className="muted" />
        <span className="grow">
          <strong>
            <Title text={title} />
          </strong>
          {votes.join() !== `1 ${outcome}` && <span className="muted small">{votes.join(' · ')}</span>}
        </span>
        {reproduction && <ReproductionPill reproduction={reproduction} />}
        {!isProved && <span className={`pill ${toneOfOutcome(outcome)}`}>{outcome}</span>}
      </button>
      {!open && deciding && <p className="judgement-reason two-lines muted">{deciding.text}</p>}
      {open && item !== null && (
        <Fields fields={isJsonObject(item) ? item : { item }} except={['id', 'title', 'needs_verification']} />
      )}
      {open && reasons.length > 0 && (
        <dl className="facts" aria-label="Reasons">
          {reasons.map(({ vote, text }, index) => (
            <div key={index}>
              <dt className="muted">voted {vote}</dt>
              <dd>
                <Prose text={text} />
              </dd>
            </div>
          ))}
        </dl>
      )}
      {open && reproduction && <ReproductionView runId={runId} reproduction={reproduction} />}
    </li>
  );
}

export function Judgements({ runId, judgements }: { runId: string; judgements: Judgement[] }) {
  return (
    <ul className="list">
      {judgements.map((judgement, index) => (
        <JudgementRow key={index} runId={runId} judgement={judgement} />
      ))}
    </ul>
  );
}
