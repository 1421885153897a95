import { Wrench } from 'lucide-react';
import { useState } from 'react';
import { z } from 'zod';
import { Refusal } from '../../shared/errors.ts';
import { isConfirmed, isFixable, standingOf, type Finding } from '../../shared/findings.ts';
import { plural } from '../../shared/format.ts';
import type { RunView } from '../../shared/runs.ts';
import { call } from '../engine/bridge.ts';
import { useQuery } from '../engine/use-query.ts';
import { openOverlay, showRun } from '../navigation/route.ts';
import { Title } from '../prose/prose.tsx';
import { toneOfOutcome } from '../results/result-shapes.ts';
import { Button } from '../ui/button.tsx';
import { Dialog, DialogForm } from '../ui/dialog.tsx';
import { storedDrafts, useDraft } from '../ui/drafts.ts';
import { TextArea } from '../ui/field.tsx';
import { Notice } from '../ui/notice.tsx';

/** With no numbers, the confirmed findings. It only opens the review. */
export async function fixFindings(runId: string, numbers: number[] = [], note = ''): Promise<void> {
  const fix = await call('runs.fix', { runId, numbers, note });
  showRun(fix.runId, fix.managerId);
  openOverlay({ kind: 'review', runId: fix.runId });
}

export function FixFindings({ run }: { run: RunView }) {
  return isFixable(run) && <FixNotice runId={run.id} />;
}

const fixes = storedDrafts('fix', z.object({ ticked: z.array(z.number()).optional(), note: z.string().optional() }));

function FixNotice({ runId }: { runId: string }) {
  const { data: findings = [] } = useQuery('runs.findings', { runId });
  const [isChoosing, setIsChoosing] = useState(false);
  const [{ ticked, note = '' } = {}, setDraft] = useDraft(fixes, runId);
  if (findings.every(({ outcome }) => outcome === 'refuted')) return null;
  const confirmed = findings.filter(isConfirmed).map(({ number }) => number);
  const numbers = ticked ?? confirmed;
  const close = () => setIsChoosing(false);
  async function submit() {
    if (numbers.length === 0) throw new Refusal('Tick the findings to fix.');
    await fixFindings(runId, numbers, note);
    setDraft();
  }
  const open = (
    <Button look="primary" icon={Wrench} onClick={() => setIsChoosing(true)}>
      Fix these…
    </Button>
  );
  return (
    <>
      <Notice tone="quiet" actions={open}>
        {plural(findings.length, 'finding')}, {confirmed.length || 'none'} confirmed
      </Notice>
      {isChoosing && (
        <Dialog
          title="Fix these findings"
          description="An implement run in this conversation gets each one whole, with its reproduction. You review it first."
          onClose={close}
        >
          <DialogForm
            action={`Review the fix of ${plural(numbers.length, 'finding')}`}
            onSubmit={submit}
            onClose={close}
          >
            <FindingChoices
              findings={findings}
              numbers={numbers}
              onChange={(next) => setDraft({ ticked: next, note })}
            />
            <label className="field">
              A note for the team (optional)
              <TextArea rows={2} value={note} onChange={(next) => setDraft({ ticked, note: next })} />
            </label>
          </DialogForm>
        </Dialog>
      )}
    </>
  );
}

interface ChoicesProps {
  findings: Finding[];
  numbers: number[];
  onChange: (numbers: number[]) => void;
}

function FindingChoices({ findings, numbers, onChange }: ChoicesProps) {
  return (
    <ul className="stack tight" aria-label="Findings">
      {findings.map((finding) => (
        <li key={finding.number}>
          <label className="row">
            <input
              type="checkbox"
              checked={numbers.includes(finding.number)}
              onChange={({ target }) =>
                onChange(
                  target.checked ? [...numbers, finding.number] : numbers.filter((other) => other !== finding.number),
                )
              }
            />
            <span className="grow">
              {finding.number}. <Title text={finding.title} />
            </span>
            <span className={`pill ${toneOfOutcome(finding.outcome)}`}>{standingOf(finding)}</span>
          </label>
        </li>
      ))}
    </ul>
  );
}
