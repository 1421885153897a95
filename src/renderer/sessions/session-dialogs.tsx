import { useState } from 'react';
import { plural } from '../../shared/format.ts';
import { MAX_TITLE_CHARACTERS, type SessionSummary } from '../../shared/sessions.ts';
import { useChangeSets } from '../changes/change-actions.ts';
import { call } from '../engine/bridge.ts';
import { useQuery } from '../engine/use-query.ts';
import { closeOverlay } from '../navigation/place.ts';
import { sessionLabel } from '../navigation/session-menu.tsx';
import { DialogForm } from '../ui/dialog-form.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Field } from '../ui/field.tsx';
import { Notice } from '../ui/notice.tsx';
import { deleteSession, leave } from './session-actions.ts';

function selectOnOpen(input: HTMLInputElement | null): void {
  input?.focus();
  input?.select();
}

export function RenameDialog({ session }: { session: SessionSummary }) {
  const [title, setTitle] = useState(session.title);
  return (
    <Dialog title="Rename this session" description="Its id stays the same." onClose={closeOverlay}>
      <DialogForm
        action="Rename"
        onSubmit={() => call('sessions.rename', { sessionId: session.id, title })}
        onClose={closeOverlay}
      >
        <Field
          ref={selectOnOpen}
          label="Title"
          required
          pattern=".*\S.*"
          maxLength={MAX_TITLE_CHARACTERS}
          value={title}
          onChange={setTitle}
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
        </p>
        {staged > 0 && <Notice tone="attention">You have not applied its changes to {plural(staged, 'file')}.</Notice>}
      </DialogForm>
    </Dialog>
  );
}
