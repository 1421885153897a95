import { useState } from 'react';
import { formatBytes } from '../../shared/bytes.ts';
import { plural } from '../../shared/format.ts';
import {
  DATABASE_PARTS,
  describeBackup,
  STORAGE_AREAS,
  type Prunable,
  type Pruned,
  type SessionUse,
  type StorageView,
} from '../../shared/storage.ts';
import { call } from '../engine/bridge.ts';
import { useAction } from '../engine/use-action.ts';
import { useQuery } from '../engine/use-query.ts';
import { useRoute } from '../navigation/route.ts';
import { deleteSession } from '../sessions/session-actions.ts';
import { Button } from '../ui/button.tsx';
import { Dialog, DialogForm } from '../ui/dialog.tsx';
import { Failure, Notice } from '../ui/notice.tsx';
import './storage.css';

interface SectionProps {
  view: StorageView;
  /** Measures again. */
  onChanged: () => Promise<void>;
}

const SHOWN_SESSIONS = 10;

/** Disk use across every workspace. It needs nothing from the view around it. */
export function StoragePanel() {
  // Measuring walks whole folders, so it is done on opening and after each action, and not at every change.
  const { data: opening, error } = useQuery('storage.view', { sessions: SHOWN_SESSIONS }, 'nothing');
  const [remeasured, setRemeasured] = useState<typeof opening>();
  const measuring = useAction();
  const measure = async () => setRemeasured(await call('storage.view', { sessions: SHOWN_SESSIONS }));
  const view = remeasured ?? opening;

  return (
    <div className="storage stack">
      <div className="row">
        <div className="grow">
          <h2>{view ? `${formatBytes(view.bytes)} on disk` : 'Measuring…'}</h2>
          <p className="muted">{view?.home}</p>
        </div>
        <Button disabled={measuring.busy} onClick={() => measuring.run(measure)}>
          Measure again
        </Button>
      </div>
      <Failure message={measuring.error ?? (view ? undefined : error)} />
      {view && (
        <>
          <AreaList view={view} onChanged={measure} />
          <LargestSessions view={view} onChanged={measure} />
          <BackupList view={view} onChanged={measure} />
        </>
      )}
    </div>
  );
}

function AreaList({ view, onChanged }: SectionProps) {
  const [asking, setAsking] = useState<Prunable>();
  const [pruned, setPruned] = useState<Pruned>();
  const close = () => setAsking(undefined);

  async function prune(area: Prunable) {
    setPruned(await call('storage.prune', { area }));
    await onChanged();
  }

  return (
    <>
      <div role="status" className="storage-outcome">
        {pruned && (
          <Notice tone={pruned.freedBytes > 0 ? 'done' : 'quiet'}>
            {[`Freed ${formatBytes(pruned.freedBytes)}.`, ...pruned.kept].join('\n')}
          </Notice>
        )}
      </div>
      <ul className="list" aria-label="Disk use">
        {view.areas.map(({ area, path, bytes }) => {
          const { label, pruning } = STORAGE_AREAS[area];
          if (area === 'setAside' && bytes === 0) return null;
          return (
            <li key={area} className="row">
              <div className="grow">
                <strong title={path}>{label}</strong>
                {area === 'database' && <DatabaseParts parts={view.database} />}
                {area === 'setAside' && <p className="muted small">{`${pruning} They are in ${path}`}</p>}
              </div>
              <span className="figure storage-size">{formatBytes(bytes)}</span>
              <div className="storage-action">
                {area !== 'setAside' && (
                  <Button aria-label={`Prune: ${label}`} disabled={bytes === 0} onClick={() => setAsking(area)}>
                    Prune
                  </Button>
                )}
              </div>
            </li>
          );
        })}
      </ul>
      {asking && (
        <Dialog
          title={`Prune the ${STORAGE_AREAS[asking].label.toLowerCase()}?`}
          description="In every workspace."
          onClose={close}
        >
          <DialogForm action="Prune" onSubmit={() => prune(asking)} onClose={close}>
            <p>{STORAGE_AREAS[asking].pruning}</p>
          </DialogForm>
        </Dialog>
      )}
    </>
  );
}

function DatabaseParts({ parts }: { parts: SectionProps['view']['database'] }) {
  return (
    <dl className="storage-parts muted small">
      {parts.map(({ part, bytes }) => (
        <div key={part} className="row">
          <dt className="grow">{DATABASE_PARTS[part]}</dt>
          <dd className="figure">{formatBytes(bytes)}</dd>
        </div>
      ))}
    </dl>
  );
}

function BackupList({ view: { backups }, onChanged }: SectionProps) {
  const { run, busy, error } = useAction();
  return (
    <>
      <div className="row">
        <div className="grow">
          <h3>Backups</h3>
          <p className="muted">
            One is made before each upgrade.
            <br />
            To go back, quit and run <code>quarterdeck storage restore</code>.
          </p>
        </div>
        <Button disabled={busy} onClick={() => run(() => call('storage.backUp', {}).then(onChanged))}>
          Back up now
        </Button>
      </div>
      <Failure message={error} />
      {backups.length > 0 && (
        <ul className="list" aria-label="Backups">
          {backups.map((backup) => (
            <li key={backup.name} className="row">
              <span className="grow" title={backup.name}>
                {describeBackup(backup)}
              </span>
              <span className="figure storage-size">{formatBytes(backup.bytes)}</span>
            </li>
          ))}
        </ul>
      )}
    </>
  );
}

const nameOf = ({ title }: SessionUse) => title || 'Untitled session';

function LargestSessions({ view: { sessions, sessionCount }, onChanged }: SectionProps) {
  const [doomed, setDoomed] = useState<SessionUse>();
  const close = () => setDoomed(undefined);

  async function remove({ id: sessionId }: SessionUse) {
    const family = [{ id: sessionId }, ...(await call('sessions.descendants', { sessionId }))];
    // The view stays, but the conversation that waits behind it must not be the deleted one.
    if (family.some(({ id }) => id === useRoute.getState().sessionId)) useRoute.setState({ sessionId: null });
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
