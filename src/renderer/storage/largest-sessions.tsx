import { useState } from 'react';
import { formatBytes } from '../../shared/bytes.ts';
import { plural } from '../../shared/format.ts';
import type { SessionUse } from '../../shared/storage.ts';
import { call } from '../engine/bridge.ts';
import { usePlace } from '../navigation/place.ts';
import { deleteSession } from '../sessions/session-actions.ts';
import { Button } from '../ui/button.tsx';
import { DialogForm } from '../ui/dialog-form.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Notice } from '../ui/notice.tsx';
import type { SectionProps } from './section.ts';

const nameOf = ({ title, id }: SessionUse) => title || id;

export function LargestSessions({ view: { sessions, sessionCount }, onChanged }: SectionProps) {
  const [doomed, setDoomed] = useState<SessionUse>();
  const close = () => setDoomed(undefined);

  async function remove({ id: sessionId }: SessionUse) {
    const family = [{ id: sessionId }, ...(await call('sessions.descendants', { sessionId }))];
    // The view stays, but the conversation that waits behind it must not be the deleted one.
    if (family.some(({ id }) => id === usePlace.getState().sessionId)) usePlace.setState({ sessionId: null });
    await deleteSession(sessionId);
    await onChanged();
  }

  if (sessionCount === 0) return null;
  return (
    <>
      <div>
        <h3>Largest sessions</h3>
        <p className="muted">Of {plural(sessionCount, 'session')}, each with its runs and the agents under it.</p>
      </div>
      <ul className="list" aria-label="Largest sessions">
        {sessions.map((session) => (
          <li key={session.id} className="row">
            <div className="grow">
              <p className="row">
                <strong className="clip">{nameOf(session)}</strong>
                {session.archived && <span className="pill">archived</span>}
              </p>
              <p className="muted small clip">{session.workspace}</p>
            </div>
            <span className="figure storage-size">{formatBytes(session.bytes)}</span>
            <div className="storage-action">
              <Button aria-label={`Delete: ${nameOf(session)}`} onClick={() => setDoomed(session)}>
                Delete
              </Button>
            </div>
          </li>
        ))}
      </ul>
      {doomed && (
        <Dialog title={`Delete “${nameOf(doomed)}”?`} description="This cannot be undone." onClose={close}>
          <DialogForm action="Delete" dismissal="Keep it" look="danger" onSubmit={() => remove(doomed)} onClose={close}>
            <p>
              This frees about {formatBytes(doomed.bytes)}: its conversation, runs, staged changes and undo records. Any
              work under way stops, and your own files stay as they are.
            </p>
            {doomed.staged > 0 && (
              <Notice tone="attention">You have not applied its changes to {plural(doomed.staged, 'file')}.</Notice>
            )}
          </DialogForm>
        </Dialog>
      )}
    </>
  );
}
