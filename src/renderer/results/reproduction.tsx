import { Play } from 'lucide-react';
import { useState } from 'react';
import { outcomeWords, type Reproduction, type Trial } from '../../shared/reproductions.ts';
import { spellOutLines } from '../../shared/unseen.ts';
import { call } from '../engine/bridge.ts';
import { useAction } from '../engine/use-action.ts';
import { Button } from '../ui/button.tsx';
import { CopyableText } from '../ui/copy.tsx';
import { Failure } from '../ui/notice.tsx';
import './results.css';

export function ReproductionPill({ reproduction }: { reproduction: Reproduction }) {
  const { outcome } = reproduction;
  return (
    <span className={`pill ${outcome === 'reproduced' ? 'done' : 'attention'}`}>
      {outcome === 'not_run' ? 'script not run' : outcomeWords(reproduction)}
    </span>
  );
}

/** The button runs exactly the script that is shown. What the run recorded stays as it was. */
export function ReproductionView({ runId, reproduction }: { runId: string; reproduction: Reproduction }) {
  const { script, symptom } = reproduction;
  const [latest, setLatest] = useState<Reproduction>();
  const { run, busy, error } = useAction();
  const runAgain = () => run(() => call('checks.reproduce', { runId, script, symptom }).then(setLatest));
  const verb = reproduction.outcome === 'not_run' && !latest ? 'Run it' : 'Run again';
  return (
    <section className="reproduction stack tight" aria-label="Reproduction">
      <CopyableText what="the script" text={spellOutLines(script)} />
      <p>
        <span className="muted">Symptom</span> <code>{symptom}</code>
      </p>
      <Trials label="In the run" reproduction={reproduction} />
      <div role="status">{latest && <Trials label="Just now" reproduction={latest} />}</div>
      <Failure message={error} />
      <div className="row">
        <Button icon={Play} disabled={busy} onClick={runAgain}>
          {busy ? 'Running…' : verb}
        </Button>
        <span className="muted small">In the sandbox, on your files with what is staged. No model is called.</span>
      </div>
    </section>
  );
}

function Trials({ label, reproduction }: { label: string; reproduction: Reproduction }) {
  const { reason, control, outcome } = reproduction;
  return (
    <div className="stack tight">
      <p>
        <strong>{label}</strong> <ReproductionPill reproduction={reproduction} />{' '}
        <span className="muted">{reason}</span>
      </p>
      {control && (
        <>
          <Output label="Output" trial={reproduction} open />
          <Output label="With harmless input (CONTROL=1)" trial={control} open={outcome === 'broken'} />
        </>
      )}
    </div>
  );
}

function Output({ label, trial: { exit_code, output }, open }: { label: string; trial: Trial; open: boolean }) {
  return (
    <details className="check" open={open}>
      <summary>
        {label} {exit_code !== null && <span className="muted figure">exit {exit_code}</span>}
      </summary>
      {output ? <CopyableText what="the output" text={output} /> : <pre>It printed nothing.</pre>}
    </details>
  );
}
