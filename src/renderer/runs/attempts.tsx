import { Check } from 'lucide-react';
import { useMemo, useState } from 'react';
import { describeJudgement, OVERWRITE_REMEDY, sizeOf, type Attempt, type Contest } from '../../shared/attempts.ts';
import type { FileDiff } from '../../shared/changes.ts';
import { formatSpend, plural } from '../../shared/format.ts';
import { asShown, type RunView } from '../../shared/runs.ts';
import { Code } from '../changes/code.tsx';
import { compareLines } from '../changes/compare-lines.ts';
import { diffRows, lineAt } from '../changes/diff-rows.ts';
import { useColours } from '../changes/use-colours.ts';
import { call } from '../engine/bridge.ts';
import { useAction } from '../engine/use-action.ts';
import { useQuery } from '../engine/use-query.ts';
import { ReaderContext } from '../files/file-link.tsx';
import { showChanges, showLeader } from '../navigation/route.ts';
import { Prose } from '../prose/prose.tsx';
import { CheckList } from '../results/check-list.tsx';
import { Button } from '../ui/button.tsx';
import { Failure, Notice } from '../ui/notice.tsx';
import { StatusIcon } from '../ui/status.tsx';
import '../changes/diff.css';
import './attempts.css';

const SHOWN_ROWS = 200;

export function Attempts({ run }: { run: RunView }) {
  const { data: contests = [], error } = useQuery('runs.attempts', { runId: run.id });
  return (
    <div className="stack">
      <Failure message={error} />
      {contests.toReversed().map((contest) => (
        <SideBySide key={contest.position} run={run} contest={contest} />
      ))}
    </div>
  );
}

function SideBySide({ run, contest }: { run: RunView; contest: Contest }) {
  const { round, position, attempts, pickedId, judged } = contest;
  const byPath = Map.groupBy(
    attempts.flatMap(({ files }) => files),
    ({ path }) => path,
  );
  // The file that most attempts change is the best one to compare them by.
  const paths = [...byPath].toSorted(([, one], [, other]) => other.length - one.length).map(([path]) => path);
  const [chosenPath, setChosenPath] = useState<string>();
  const path = paths.find((one) => one === chosenPath) ?? paths[0];
  const { run: act, busy, error } = useAction();
  const [wanted, setWanted] = useState<string | null>(null);
  const pick = (attemptId: string | null, overwrite = false) => {
    setWanted(attemptId);
    act(() => call('runs.pick', { runId: run.id, position, attemptId, overwrite }));
  };
  const [conflict, remedy] = error?.split(OVERWRITE_REMEDY) ?? [];

  return (
    <section className="stack tight" aria-label={`Attempts of ${round}`}>
      <div className="row">
        <p className="grow muted">
          {pickedId
            ? 'Only the picked attempt is staged. Picking another takes it back out.'
            : 'No attempt is in the run. The one that you pick is staged, for you to apply.'}
        </p>
        {pickedId && (
          <Button disabled={busy} onClick={() => pick(null)}>
            Pick none
          </Button>
        )}
      </div>
      {judged && <Notice tone="quiet">{describeJudgement(contest)}</Notice>}
      {remedy === undefined ? (
        <Failure message={error} />
      ) : (
        <Notice tone="failed" actions={<Button onClick={() => pick(wanted, true)}>Replace those files</Button>}>
          {conflict}
        </Notice>
      )}
      <div className="attempts">
        {attempts.map((attempt) => {
          const { id, title, model, usage, checks, files, report } = attempt;
          const leader = run.leaders.find((one) => one.id === id);
          const status = leader ? asShown(leader, run.status).status : attempt.status;
          const fellShort =
            status === 'completed' && checks && checks.outcome !== 'passed' && checks.outcome !== 'none';
          return (
            <article key={id} className="card attempt" aria-label={title} data-picked={id === pickedId}>
              <header className="row">
                <StatusIcon status={fellShort ? 'not_passed' : status} />
                <button type="button" className="link clip" title="Open its transcript" onClick={() => showLeader(id)}>
                  {title}
                </button>
                <span className="grow" />
                {id === pickedId ? (
                  <span className="pill done">
                    <Check /> picked
                  </span>
                ) : (
                  <Button
                    look={pickedId ? undefined : 'primary'}
                    aria-label={`Pick ${title}`}
                    disabled={busy || !attempt.canBePicked}
                    onClick={() => pick(id)}
                  >
                    Pick
                  </Button>
                )}
              </header>
              <p className="muted small">
                <strong>{model}</strong> {id === judged?.attemptId && '· the judge’s choice '}
                {id === pickedId && contest.pickedBy === 'person' && '· your choice'}
                <br />
                {formatSpend(usage)} · {sizeOf(attempt)}
              </p>
              {checks ? <CheckList checks={checks.results} open={false} /> : <p className="muted">No check has run.</p>}
              <ReaderContext value={id}>
                <div className="attempt-report" tabIndex={0}>
                  <Prose text={report} />
                </div>
              </ReaderContext>
              <ul aria-label="Files" className="attempt-files">
                {files.map((file) => (
                  <li key={file.path}>
                    <button
                      type="button"
                      className="entry small"
                      aria-current={file.path === path}
                      onClick={() => setChosenPath(file.path)}
                    >
                      <span className="grow clip mono">{file.path}</span>
                      <span className="figure muted">
                        +{file.added} −{file.removed}
                      </span>
                    </button>
                  </li>
                ))}
              </ul>
              <div>
                {path !== undefined && <FileOf attempt={attempt} path={path} />}
                {files.length > 0 && (
                  <button type="button" className="link small" onClick={() => showChanges(id, run.managerId)}>
                    Read the whole diff
                  </button>
                )}
              </div>
            </article>
          );
        })}
      </div>
    </section>
  );
}

function FileOf({ attempt: { id, files }, path }: { attempt: Attempt; path: string }) {
  const isChanged = files.some((file) => file.path === path);
  const { data: file } = useQuery('changes.file', isChanged ? { id, path } : null);
  if (!isChanged) return <p className="muted small">It does not change {path}.</p>;
  return file && (file.withheld ? <p className="muted small">{file.withheld}</p> : <Excerpt file={file} />);
}

function Excerpt({ file: { path, kind, before, after } }: { file: FileDiff }) {
  const rows = useMemo(
    () => diffRows(compareLines(before ?? '', after ?? ''), 'unified', () => false),
    [before, after],
  );
  const colours = { before: useColours(path, before), after: useColours(path, after) };
  return (
    <div className="attempt-diff mono" role="group" aria-label={`Changes to ${path}`}>
      {rows.slice(0, SHOWN_ROWS).map((row) => {
        const line = lineAt(row, 'after');
        if (row.kind === 'fold' || !line)
          return (
            <p key={row.key} className="muted">
              ⋯
            </p>
          );
        const [change, sign] = row.pair.isChanged ? (line.side === 'after' ? ['added', '+'] : ['removed', '−']) : [];
        return (
          <div key={row.key} className="diff-line" data-change={change}>
            <span className="diff-sign">{sign}</span>
            <Code line={line} facing={null} isLink={kind === 'link'} colours={colours[line.side][line.number - 1]} />
          </div>
        );
      })}
      {rows.length > SHOWN_ROWS && <p className="muted">{plural(rows.length - SHOWN_ROWS, 'more line')}</p>}
    </div>
  );
}
