import { Undo2 } from 'lucide-react';
import { lazy, Suspense, useEffect, useState } from 'react';
import type { ChangeSet } from '../../shared/changes.ts';
import type { ConflictHunk, ConflictSide, Discard, FileConflict, Settlement } from '../../shared/conflicts.ts';
import { plural } from '../../shared/format.ts';
import { spellOut } from '../../shared/unseen.ts';
import { call } from '../engine/bridge.ts';
import { useAction } from '../engine/use-action.ts';
import { useQuery } from '../engine/use-query.ts';
import { showChanges } from '../navigation/route.ts';
import type { Action } from '../palette/actions.ts';
import { Button } from '../ui/button.tsx';
import { CopyableText } from '../ui/copy.tsx';
import { deliberate } from '../ui/deliberate.ts';
import { useDraft, useDrafts } from '../ui/drafts.ts';
import { Failure, Notice } from '../ui/notice.tsx';
import { When } from '../ui/time.tsx';
import { announce, attempt } from '../ui/toasts.tsx';
import { conflictDrafts, dropDraft, keyOfFile, setDraft, type Draft } from './conflict-drafts.ts';
import { focusOn, PANE_ID, setConflicts, setFilter, showPath, useReview } from './review-state.ts';
import './conflict.css';

const MergeEditor = lazy(() => import('./merge-editor.tsx'));

const SHOWN_HUNKS = 50;
const SHOWN_LINES = 200;

/** Null while the file is not in conflict. */
export function useConflict(id: string, path: string): FileConflict | null {
  const isListed = useReview(({ conflicts }) => conflicts[id]?.some((conflict) => conflict.path === path));
  return useQuery('changes.conflict', isListed ? { id, path } : null, 'both').data ?? null;
}

async function settle(id: string, path: string, key: string, settlement: Settlement): Promise<void> {
  const left = await call('changes.resolve', { id, path, key, settlement });
  announce(
    left ? `Settled. ${plural(left.hunks.length, 'conflict')} left in this file.` : 'Settled. Nothing was applied.',
  );
  focusOn(PANE_ID);
}

async function askAgent(id: string, path: string, key: string): Promise<void> {
  const { sessionId } = await call('changes.askAgent', { id, path, key });
  showChanges(id, sessionId);
}

/** For the palette. */
export function useSettlingActions(set: ChangeSet | undefined, path = ''): Action[] {
  const conflict = useConflict(set?.id ?? '', path);
  if (!set) return [];
  const { id } = set;
  const restoreLast = async () => {
    if ((await restore(id)).length > 0) throw new Error('Later edits are in the way. Press Restore to decide.');
  };
  const restoring = set.discarded
    ? [{ label: 'Restore the last discard', onSelect: () => attempt(restoreLast()) }]
    : [];
  if (!conflict) return restoring;
  const { key, merged } = conflict;
  const edit = (text: string) =>
    setDraft(conflictDrafts.get(keyOfFile({ id, path })) ?? { id, path, key, isHunk: false, started: text, text });
  return [
    { label: 'Settle: keep mine', onSelect: () => attempt(settle(id, path, key, { take: 'mine' })) },
    { label: 'Settle: take the agent’s', onSelect: () => attempt(settle(id, path, key, { take: 'theirs' })) },
    ...(merged === null ? [] : [{ label: 'Settle: edit the result', onSelect: () => edit(merged) }]),
    { label: 'Settle: ask the agent', onSelect: () => attempt(askAgent(id, path, key)) },
    ...restoring,
  ];
}

/** Takes the place of a file's diff while the file conflicts with the person's folder. */
export function ConflictPane({ id, conflict }: { id: string; conflict: FileConflict }) {
  const { path, reason, hunks, isAsked, isBlocked } = conflict;
  const [draft] = useDraft(conflictDrafts, keyOfFile({ id, path }));
  const { run, busy, error } = useAction();
  if (draft) return <Editor draft={draft} conflict={conflict} />;

  const choices = (key: string, started: string | null, isHunk: boolean) => (
    <div className="conflict-choices">
      <Button disabled={busy} {...deliberate(() => run(() => settle(id, path, key, { take: 'mine' })))}>
        Keep mine
      </Button>
      {!isBlocked && (
        <>
          <Button disabled={busy} {...deliberate(() => run(() => settle(id, path, key, { take: 'theirs' })))}>
            Take the agent’s
          </Button>
          {started !== null && (
            <Button
              look={isHunk ? 'plain' : 'primary'}
              onClick={() => setDraft({ id, path, key, isHunk, started, text: started })}
            >
              Edit
            </Button>
          )}
          <Button disabled={busy} {...deliberate(() => run(() => askAgent(id, path, key)))}>
            Ask the agent
          </Button>
        </>
      )}
    </div>
  );

  return (
    <>
      <div className="conflict-bar" role="group" aria-label="The whole file">
        <strong className="grow">{hunks.length > 1 ? `All ${hunks.length} conflicts` : spellOut(reason)}</strong>
        {choices(conflict.key, conflict.merged, false)}
      </div>
      <Failure message={error} />
      {isAsked && (
        <Notice tone="quiet">The agent was asked. This stays a conflict until it rewrites these lines.</Notice>
      )}
      <div className="conflict-list" tabIndex={0} role="group" aria-label="Your version beside the agent’s">
        {hunks.length === 0 && <Sides mine={conflict.mine} theirs={conflict.theirs} />}
        {hunks.slice(0, SHOWN_HUNKS).map((hunk) => (
          <div key={hunk.key} role="group" aria-label={hunk.reason}>
            {hunks.length > 1 && (
              <div className="conflict-bar">
                <span className="grow muted">{hunk.reason}</span>
                {choices(hunk.key, hunk.theirs, true)}
              </div>
            )}
            <Sides mine={{ text: hunk.mine }} theirs={{ text: hunk.theirs }} hunk={hunk} />
          </div>
        ))}
        {hunks.length > SHOWN_HUNKS && (
          <p className="conflict-heading">{plural(hunks.length - SHOWN_HUNKS, 'more conflict')} will follow these.</p>
        )}
      </div>
      <p className="clip muted diff-hint">
        Settling changes only what is staged. Edits that do not conflict are all kept.
      </p>
    </>
  );
}

function Lines({ text, className }: { text: string; className: string }) {
  const lines = text === '' ? [] : text.replace(/\n$/, '').split('\n');
  return (
    <div className={`mono ${className}`}>
      {lines.slice(0, SHOWN_LINES).map((line, index) => (
        <div key={index}>{line.replaceAll('\r', '␍') || ' '}</div>
      ))}
      {lines.length > SHOWN_LINES && <div className="muted">… {plural(lines.length - SHOWN_LINES, 'more line')}</div>}
    </div>
  );
}

function Sides({ mine, theirs, hunk }: { mine: ConflictSide; theirs: ConflictSide; hunk?: ConflictHunk }) {
  const sides = [
    ['Yours', mine],
    ['The agent’s', theirs],
  ] as const;
  return (
    <>
      <div className="conflict-sides">
        {sides.map(([title, { text, note }]) => (
          <div key={title} role="group" aria-label={title}>
            <p className="conflict-heading">{title}</p>
            {hunk && <Lines className="muted" text={hunk.above} />}
            {text ? (
              <Lines className="clashing" text={text} />
            ) : (
              <p className="clashing muted">{note ?? 'No lines.'}</p>
            )}
            {hunk && <Lines className="muted" text={hunk.below} />}
          </div>
        ))}
      </div>
      {hunk?.base && (
        <details className="conflict-base">
          <summary className="conflict-heading">What both started from</summary>
          <Lines className="muted" text={hunk.base} />
        </details>
      )}
    </>
  );
}

function Editor({ draft, conflict }: { draft: Draft; conflict: FileConflict }) {
  const { id, path, key, isHunk, started, text } = draft;
  const { run, busy, error } = useAction();
  const hunk = conflict.hunks.find((other) => other.key === key);
  const isOutdated = isHunk ? !hunk : key !== conflict.key;
  const merged = conflict.merged ?? '';

  function stage() {
    run(async () => {
      await settle(id, path, key, { take: 'text', text, started });
      dropDraft(draft);
    });
  }

  const goOn = isHunk
    ? conflict.hunks.slice(0, SHOWN_HUNKS).map((other) => (
        <Button key={other.key} onClick={() => setDraft({ ...draft, key: other.key, started: other.theirs })}>
          Use it at line {other.line}
        </Button>
      ))
    : conflict.merged !== null && (
        <Button onClick={() => setDraft({ ...draft, ...(isOutdated ? { key: conflict.key } : { started: merged }) })}>
          Go on with my text
        </Button>
      );
  // Staging merges in what has changed elsewhere. Where that fails, the person may let their text stand as it is.
  const isOvertaken = !isHunk && error !== undefined && started !== merged;
  return (
    <>
      <div className="conflict-bar">
        <strong className="grow">{hunk?.reason ?? spellOut(conflict.reason)}</strong>
        <DropButton draft={draft} />
        <Button look="primary" disabled={busy || isOutdated} {...deliberate(stage)}>
          Stage the result
        </Button>
      </div>
      {(isOutdated || isOvertaken) && (
        <div role="alert" className="conflict-outdated">
          <Notice tone="attention" actions={goOn}>
            The file changed while you were editing. Your text is kept, and the left shows your file as it is.
          </Notice>
        </div>
      )}
      <Failure message={error} />
      <div className="conflict-sides">
        <p className="conflict-heading">Yours</p>
        <p className="conflict-heading">Result, from the agent’s</p>
      </div>
      <Suspense>
        <MergeEditor
          key={`${id} ${path}`}
          mine={hunk?.mine ?? conflict.mine.text ?? ''}
          text={text}
          isLocked={busy}
          onSubmit={stage}
          onChange={(typed) => setDraft({ ...draft, text: typed })}
        />
      </Suspense>
    </>
  );
}

/** What was typed goes only at a second press. */
function DropButton({ draft }: { draft: Draft }) {
  const [askedOf, setAskedOf] = useState<string>();
  const isSure = draft.text === draft.started || draft.text === askedOf;
  return (
    <Button
      look={askedOf === draft.text ? 'danger' : 'ghost'}
      {...deliberate(() => (isSure ? dropDraft(draft) : setAskedOf(draft.text)))}
    >
      {askedOf === draft.text ? 'Throw my edit away' : 'Cancel'}
    </Button>
  );
}

/** Keeps the set's conflicts fresh for the whole view, and offers the way back from a discard. */
export function SettlingNotices({ set: { id, files, discarded } }: { set: ChangeSet }) {
  const { data: conflicts } = useQuery('changes.conflicts', { id }, 'both');
  const isRefused = useReview(({ refused }) => (refused[id]?.conflicts.length ?? 0) > 0);
  const shownPath = useReview((review) => review.shownPath[id]);
  const drafts = useDrafts(conflictDrafts);
  useEffect(() => conflicts && setConflicts(id, conflicts), [id, conflicts]);

  const paths = [...new Set(conflicts?.map(({ path }) => path))];
  const next = paths[(paths.indexOf(shownPath ?? '') + 1) % paths.length];
  function showNext() {
    setFilter(id, '');
    showPath(id, next);
  }
  const isListed = files.some(({ path }) => path === next);
  return (
    <>
      {paths.length > 0 && !isRefused && (
        <Notice
          tone="attention"
          actions={
            isListed &&
            next !== shownPath && <Button onClick={showNext}>Show {paths.length > 1 ? 'the next' : 'it'}</Button>
          }
        >
          {paths.length === 1 ? <code>{spellOut(paths[0] ?? '')}</code> : plural(paths.length, 'file')}{' '}
          {paths.length === 1 ? 'conflicts' : 'conflict'} with your folder. Settle that first, to check or apply the
          work.
        </Notice>
      )}
      {[...drafts.values()]
        .filter((draft) => draft.id === id && conflicts && !paths.includes(draft.path))
        .map((draft) => (
          <LeftDraft key={draft.path} draft={draft} />
        ))}
      {discarded && <DiscardNotice id={id} discard={discarded} />}
    </>
  );
}

function LeftDraft({ draft }: { draft: Draft }) {
  const isUntouched = draft.text === draft.started;
  useEffect(() => {
    if (isUntouched) dropDraft(draft);
  }, [isUntouched, draft]);
  return (
    <Notice tone="attention" actions={<DropButton draft={draft} />}>
      The conflict in <code>{spellOut(draft.path)}</code> ended while you were editing it. This is what you had typed.
      <CopyableText className="conflict-draft" what="your edit" text={draft.text} />
    </Notice>
  );
}

/** Returns the files whose later edits are in the way. */
async function restore(id: string, overwrite = false): Promise<string[]> {
  const { files, collisions } = await call('changes.restore', { id, overwrite });
  if (files.length === 0) return collisions;
  announce(`Staged ${plural(files.length, 'file')} again.`);
  return [];
}

function DiscardNotice({ id, discard }: { id: string; discard: Discard }) {
  const [refusal, setRefusal] = useState<{ at: number; paths: string[] }>();
  const { files, isSettling, at } = discard;
  const inTheWay = refusal?.at === at ? refusal.paths : [];
  const act = () => attempt(restore(id, inTheWay.length > 0).then((paths) => setRefusal({ at, paths })));
  return (
    <Notice
      tone={inTheWay.length > 0 ? 'attention' : 'quiet'}
      actions={
        <Button look="ghost" icon={Undo2} {...deliberate(act)}>
          {inTheWay.length > 0 ? 'Restore anyway' : isSettling ? 'Reopen' : 'Restore'}
        </Button>
      }
    >
      {isSettling ? 'A conflict was settled' : `Changes to ${plural(files, 'file')} discarded`}{' '}
      <span className="muted small">
        <When at={at} />
      </span>
      {inTheWay.length > 0 && (
        <p role="alert">
          Later edits to {spellOut(inTheWay.join(', '))} are in the way. Restoring discards those in its turn.
        </p>
      )}
    </Notice>
  );
}
