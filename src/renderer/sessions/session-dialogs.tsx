import { useState } from 'react';
import { plural } from '../../shared/format.ts';
import { MAX_TITLE_CHARACTERS, type SessionSummary } from '../../shared/sessions.ts';
import { useChangeSets } from '../changes/change-actions.ts';
import { call } from '../engine/bridge.ts';
import { useQuery } from '../engine/use-query.ts';
import { closeOverlay, showSession } from '../navigation/route.ts';
import { sessionLabel } from '../navigation/session-menu.tsx';
import { Button } from '../ui/button.tsx';
import { Dialog, DialogForm } from '../ui/dialog.tsx';
import { unstoredDrafts, useDraft } from '../ui/drafts.ts';
import { Field } from '../ui/field.tsx';
import { Failure, Notice } from '../ui/notice.tsx';
import { When } from '../ui/time.tsx';
import { attempt } from '../ui/toasts.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { deleteSession, leave, restore } from './session-actions.ts';

function selectOnOpen(input: HTMLInputElement | null): void {
  input?.focus();
  input?.select();
}

const titles = unstoredDrafts<{ title: string }>();

export function RenameDialog({ session }: { session: SessionSummary }) {
  const [{ title } = session, setDraft] = useDraft(titles, session.id);
  return (
    <Dialog title="Rename this session" description="Its id stays the same." onClose={closeOverlay}>
      <DialogForm
        action="Rename"
        onSubmit={() => call('sessions.rename', { sessionId: session.id, title })}
        onFinish={setDraft}
        onClose={closeOverlay}
      >
        <Field
          ref={selectOnOpen}
          label="Title"
          required
          pattern=".*\S.*"
          maxLength={MAX_TITLE_CHARACTERS}
          value={title}
          onChange={(typed) => setDraft({ title: typed })}
        />
      </DialogForm>
    </Dialog>
  );
}

export function DeleteDialog({ session }: { session: SessionSummary }) {
  const sessionId = session.id;
  const { data: below = [] } = useQuery('sessions.descendants', { sessionId }, 'nothing');
  const { data: sets = [] } = useChangeSets();
  const doomed = new Set([sessionId, ...below.map(({ id }) => id)]);
  const staged = sets.reduce((sum, set) => sum + (doomed.has(set.sessionId) ? set.files : 0), 0);

  async function remove() {
    await leave(session);
    await deleteSession(sessionId);
  }

  return (
    <Dialog title={`Delete “${sessionLabel(session)}”?`} description="This cannot be undone." onClose={closeOverlay}>
      <DialogForm action="Delete" dismissal="Keep it" look="danger" onSubmit={remove} onClose={closeOverlay}>
        <p>
          Its conversation, runs and staged changes are removed
          {below.length > 0 && `, with the ${plural(below.length, 'session')} under it`}. Any work under way stops. Your
          own files stay as they are, and what it spent stays counted.
          {session.parentId !== null && ' Edits that it has handed to its parent stay staged there.'}
        </p>
        {staged > 0 && <Notice tone="attention">You have not applied its changes to {plural(staged, 'file')}.</Notice>}
      </DialogForm>
    </Dialog>
  );
}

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
