import { useMemo, useState } from 'react';
import { Virtuoso } from 'react-virtuoso';
import type { ChangedFile, FileDiff } from '../../shared/changes.ts';
import type { InputOf } from '../../shared/commands.ts';
import { plural } from '../../shared/format.ts';
import { Code } from '../changes/code.tsx';
import { compareLines } from '../changes/compare-lines.ts';
import { diffRows, lineAt } from '../changes/diff-rows.ts';
import { fileNotes } from '../changes/file-notes.ts';
import { useColours } from '../changes/use-colours.ts';
import { useQuery } from '../engine/use-query.ts';
import { closeOverlay } from '../navigation/route.ts';
import { Dialog } from '../ui/dialog.tsx';
import { Failure } from '../ui/notice.tsx';
import '../changes/diff.css';
import './forks.css';

type Source = InputOf<'forks.files'>['of'];

export function RoundChangesDialog({ runId, round }: { runId: string; round: string }) {
  return (
    <Dialog
      wide
      title={`What ${round} changed`}
      description="This round alone, without what came before or after it."
      onClose={closeOverlay}
    >
      <div className="dialog-body" tabIndex={0}>
        <PastChanges of={{ runId, round }} none="This round changed no files." />
      </div>
    </Dialog>
  );
}

const OPEN_AT_FIRST = 5;

/** A diff that is only for reading, since it is not what is staged. */
export function PastChanges({ of, none }: { of: Source; none: string }) {
  const { data: files, error } = useQuery('forks.files', { of }, 'nothing');
  if (!files) return <Failure message={error} />;
  if (files.length === 0) return <p className="muted">{none}</p>;
  return (
    <div className="stack tight">
      {files.map((file, index) => (
        <PastFile key={file.path} of={of} file={file} startsOpen={index < OPEN_AT_FIRST} />
      ))}
    </div>
  );
}

function PastFile({ of, file, startsOpen }: { of: Source; file: ChangedFile; startsOpen: boolean }) {
  const { path, status, added, removed } = file;
  const [isOpen, setOpen] = useState(startsOpen);
  const { data: [diff] = [], error } = useQuery('forks.diffs', isOpen ? { of, paths: [path] } : null, 'nothing');
  return (
    <details className="past-file" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <span className="mono">{path}</span>{' '}
        <span className="muted small">
          {status} · +{added} −{removed}
        </span>
      </summary>
      <Failure message={error} />
      {diff && <Lines file={diff} />}
    </details>
  );
}

/** A longer diff scrolls by itself, and only the rows in view exist. */
const MOST_ROWS_AT_ONCE = 200;

function Lines({ file }: { file: FileDiff }) {
  const { path, before, after } = file;
  const rows = useMemo(
    () => diffRows(compareLines(before ?? '', after ?? ''), 'unified', () => false),
    [before, after],
  );
  const colours = { before: useColours(path, before), after: useColours(path, after) };
  const draw = (index: number) => {
    const row = rows[index];
    const line = lineAt(row, 'after');
    if (row?.kind !== 'lines' || !line) {
      return (
        <p key={index} className="past-fold muted small">
          {plural(row?.kind === 'fold' ? row.count : 0, 'unchanged line')}
        </p>
      );
    }
    const { pair } = row;
    const isAdded = line.side === 'after';
    return (
      <div
        key={index}
        className="diff-line mono"
        data-change={pair.isChanged ? (isAdded ? 'added' : 'removed') : undefined}
      >
        <span className="diff-gutter">
          <span>{line.number}</span>
        </span>
        <span className="diff-sign">{pair.isChanged && (isAdded ? '+' : '−')}</span>
        <Code
          line={line}
          facing={pair.isChanged ? pair[isAdded ? 'before' : 'after'] : null}
          isLink={file.kind === 'link'}
          colours={colours[line.side][line.number - 1]}
        />
      </div>
    );
  };
  return (
    <>
      {fileNotes(file).map((note) => (
        <p key={note} className="past-fold muted small">
          {note}
        </p>
      ))}
      {rows.length > MOST_ROWS_AT_ONCE ? (
        <Virtuoso style={{ height: '50vh' }} totalCount={rows.length} itemContent={draw} />
      ) : (
        rows.map((_, index) => draw(index))
      )}
    </>
  );
}
