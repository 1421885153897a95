import { useState } from 'react';
import { formatBytes } from '../../shared/bytes.ts';
import type { InputOf } from '../../shared/commands.ts';
import { groupsOf } from '../../shared/conventions.ts';
import { useQuery } from '../engine/use-query.ts';
import { closeOverlay, useRoute } from '../navigation/route.ts';
import { Dialog } from '../ui/dialog.tsx';
import { Failure, Notice } from '../ui/notice.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { choicesIn, useNextChoices } from './choices.ts';
import './context.css';

export function ContextDialog() {
  const sessionId = useRoute((place) => place.sessionId) ?? undefined;
  const { profile } = choicesIn(useWorkspace(), useNextChoices());
  const description = sessionId
    ? 'As the files stood when this session began. A new session reads them afresh.'
    : 'What a new session would get from the files as they stand.';
  return (
    <Dialog wide title="What the agent is given" description={description} onClose={closeOverlay}>
      <div className="dialog-body stack" tabIndex={0}>
        <GivenTable sessionId={sessionId} profile={profile} />
      </div>
    </Dialog>
  );
}

export function RunContext({ runId }: { runId: string }) {
  const [open, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary className="muted small">What the leaders are given</summary>
      {open && <GivenTable runId={runId} />}
    </details>
  );
}

function GivenTable(whose: Omit<InputOf<'context.view'>, 'workspace'>) {
  const { data: view, error } = useQuery('context.view', { workspace: useWorkspace().path, ...whose }, 'nothing');
  if (!view) return <Failure message={error} />;
  return (
    <>
      <table className="given" aria-label="What is given">
        {groupsOf(view).map(({ title, bytes, rows }) => (
          <tbody key={title}>
            <tr>
              <th scope="rowgroup" colSpan={2}>
                {title}
              </th>
              <th className="figure">{bytes > 0 && formatBytes(bytes)}</th>
            </tr>
            {rows.map((row, index) => (
              <tr key={index}>
                <td>{row.what}</td>
                <td className="mono muted">{row.file}</td>
                <td className="figure">{row.bytes !== null && formatBytes(row.bytes)}</td>
              </tr>
            ))}
          </tbody>
        ))}
      </table>
      {view.leftOut.map(({ file, reason }, index) => (
        <Notice key={index} tone="quiet">
          Left out: <code>{file}</code>. {reason}
        </Notice>
      ))}
    </>
  );
}
