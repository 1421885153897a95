import { formatDuration, plural } from '../../shared/format.ts';
import { formatRunSpend, type RunView } from '../../shared/runs.ts';
import { roundLabel, whyNoSynthesis } from '../../shared/run-text.ts';
import { workedMsOf } from '../../shared/work-time.ts';
import { call } from '../engine/bridge.ts';
import { ReaderContext } from '../files/file-link.tsx';
import { Prose } from '../prose/prose.tsx';
import { CheckList } from '../results/check-list.tsx';
import { Judgements } from '../results/result-view.tsx';
import { useTranscript } from '../transcript/use-transcript.ts';
import { Button } from '../ui/button.tsx';
import { Copyable } from '../ui/copy.tsx';
import { useNow } from '../ui/time.tsx';
import { attempt } from '../ui/toasts.tsx';

export function RunOutcome({ run }: { run: RunView }) {
  const judged = run.rail.filter(({ judgements }) => judgements.length > 0);
  const checks = run.checks?.results ?? [];
  // A leader with no changes of its own sees the files just as the run has them. The manager sees none of its changes.
  const reader =
    run.leaders.findLast(({ unmergedFiles, isApart }) => unmergedFiles.length === 0 && !isApart)?.id ?? run.managerId;
  return (
    <ReaderContext value={reader}>
      <div className="stack">
        <p className="muted">
          {plural(run.leaderCount, 'leader')} · <TimeAtWork run={run} /> · {formatRunSpend(run)}
        </p>
        {checks.length > 0 && (
          <section className="stack tight">
            <h2 className="caption">Checks, run in the sandbox</h2>
            <CheckList checks={checks} />
          </section>
        )}
        {judged.map(({ position, id, pass, judgements }) => (
          <section key={position} className="stack tight">
            <h2 className="caption">Judged in {roundLabel({ roundId: id, pass })}</h2>
            <Judgements runId={run.id} judgements={judgements} />
          </section>
        ))}
        <section className="stack tight">
          <h2 className="caption">Synthesis</h2>
          {run.synthesis ? (
            <div className="card">
              <Copyable what="the synthesis" text={run.synthesis}>
                <Prose text={run.synthesis} />
              </Copyable>
            </div>
          ) : (
            <>
              <p className="muted">{whyNoSynthesis(run)}</p>
              {run.lacksSynthesis && (
                <div>
                  <Button onClick={() => attempt(call('runs.synthesize', { runId: run.id }))}>
                    Write the synthesis
                  </Button>
                </div>
              )}
              {run.synthesisState === 'writing' && <SynthesisSoFar managerId={run.managerId} />}
            </>
          )}
        </section>
      </div>
    </ReaderContext>
  );
}

function TimeAtWork({ run: { leaders, status } }: { run: RunView }) {
  const now = useNow(status === 'running_round');
  const own = leaders.filter(({ inherited }) => !inherited);
  return `${formatDuration(workedMsOf(own, now))} at work`;
}

function SynthesisSoFar({ managerId }: { managerId: string }) {
  const { draft } = useTranscript(managerId, 1);
  return (
    draft?.text && (
      <div className="card" aria-busy>
        <Prose text={draft.text} />
      </div>
    )
  );
}
