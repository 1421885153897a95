import { useState } from 'react';
import type { SessionSummary } from '../../shared/sessions.ts';
import { useQuery } from '../engine/use-query.ts';
import { closeOverlay, showSession } from '../navigation/place.ts';
import { sessionLabel } from '../navigation/session-menu.tsx';
import { Button } from '../ui/button.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Field } from '../ui/field.tsx';
import { Failure } from '../ui/notice.tsx';
import { When } from '../ui/time.tsx';
import { attempt } from '../ui/toasts.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { restore } from './session-actions.ts';

const MAX_SHOWN = 100;

function open(session: SessionSummary): void {
  closeOverlay();
  showSession(session);
}

export function ArchiveDialog() {
  const [search, setSearch] = useState('');
  const workspace = useWorkspace().path;
  const { data: sessions, error } = useQuery('sessions.list', { workspace, archived: true, search, limit: MAX_SHOWN });
  return (
    <Dialog
      title="Archived sessions"
      description="Open one to read it, or restore it to the sidebar."
      onClose={closeOverlay}
    >
      <div className="dialog-body stack archive">
        <Field autoFocus label="Search by title" maxLength={256} value={search} onChange={setSearch} />
        <Failure message={error} />
        {sessions?.length === 0 && (
          <p className="muted">
            {search
              ? 'No archived session has that in its title.'
              : 'Nothing is archived. A session’s menu puts it here.'}
          </p>
        )}
        <ul className="stack tight">
          {sessions?.map((session) => (
            <li key={session.id} className="row">
              <button type="button" className="entry grow" onClick={() => open(session)}>
                <span className="grow clip">{sessionLabel(session)}</span>
                <span className="figure muted">
                  <When at={session.createdAt} />
                </span>
              </button>
              <Button aria-label={`Restore ${sessionLabel(session)}`} onClick={() => attempt(restore(session))}>
                Restore
              </Button>
            </li>
          ))}
        </ul>
        {sessions?.length === MAX_SHOWN && (
          <p className="muted small">These are the newest {MAX_SHOWN}. Search for an older one.</p>
        )}
      </div>
    </Dialog>
  );
}
