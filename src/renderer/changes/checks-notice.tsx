import { useEffect, useState } from 'react';
import type { ChangeSet } from '../../shared/changes.ts';
import type { Checks } from '../../shared/checks.ts';
import { call } from '../engine/bridge.ts';
import { useQuery } from '../engine/use-query.ts';
import { CheckList } from '../results/check-list.tsx';
import { Button } from '../ui/button.tsx';
import { Notice } from '../ui/notice.tsx';
import { attempt } from '../ui/toasts.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { isOneOfSeveral } from './steps.tsx';

/** Looks rest for this many times as long as they take, and at least `MIN_REST_MS`. */
const REST_RATIO = 20;
const MIN_REST_MS = 2000;

export const CHECK_TONES = {
  passed: 'done',
  failed: 'failed',
  not_run: 'attention',
  outdated: 'attention',
  none: 'attention',
} as const;

/**
 * A view that shows checks has the engine look at the folder: when it opens, when the person comes back to the window, and
 * with `repeats` now and then while it is visible. Returns false until the first look has ended.
 */
export function useFolderLooks(repeats = true): boolean {
  const workspace = useWorkspace().path;
  const [lookedAt, setLookedAt] = useState<string>();
  useEffect(() => {
    const watching = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    let tookBefore = 0;
    async function look() {
      // An engine that is restarting cannot answer, and the next look finds it again.
      const { tookMs } = await call('checks.look', { workspace }).catch(() => ({ tookMs: 0 }));
      if (watching.signal.aborted) return;
      setLookedAt(workspace);
      clearTimeout(timer);
      // One slow look may only have met a cold disk or a busy engine.
      if (repeats) timer = setTimeout(lookIfVisible, Math.max(MIN_REST_MS, Math.min(tookMs, tookBefore) * REST_RATIO));
      tookBefore = tookMs;
    }
    const lookIfVisible = () => void (document.hidden || look());
    window.addEventListener('focus', lookIfVisible, watching);
    document.addEventListener('visibilitychange', lookIfVisible, watching);
    void look();
    return () => {
      watching.abort();
      clearTimeout(timer);
    };
  }, [workspace, repeats]);
  return lookedAt === workspace;
}

/** Runs the checks of a set of changes. `shown` are on the screen beside it, so pressing it allows them. */
export function CheckAgain({ id, shown, isNext }: { id: string; shown?: Checks; isNext?: boolean }) {
  const { data } = useQuery('checks.view', { id });
  const allowed = shown?.results.map(({ command }) => command);
  return data?.isChecking ? (
    <Button onClick={() => attempt(call('checks.stop', { id }))}>Stop checking</Button>
  ) : (
    <Button
      look={isNext ? 'primary' : 'plain'}
      title="Runs the checks on the files as they would be applied now."
      onClick={() => attempt(call('checks.run', { id, allowed }))}
    >
      Check again
    </Button>
  );
}

/** How a set's checks stand, for whoever is about to apply it. */
export function ChecksNotice({ set, checks, isChecking }: { set: ChangeSet; checks: Checks; isChecking: boolean }) {
  const { outcome, summary, results } = checks;
  const unmet = results.filter((check) => !check.stale && check.outcome !== 'passed');
  const canRun = outcome !== 'passed' && outcome !== 'none';
  return (
    <div role="status">
      <Notice
        tone={isChecking ? 'quiet' : CHECK_TONES[outcome]}
        actions={canRun && <CheckAgain id={set.id} shown={checks} isNext={set.files.length > 0} />}
      >
        {isChecking ? 'The checks are running in the sandbox…' : summary}
        {isOneOfSeveral(set) && <span className="muted"> They cover the whole result.</span>}
        {!isChecking && unmet.length > 0 && <CheckList checks={unmet} open={false} />}
      </Notice>
    </div>
  );
}
