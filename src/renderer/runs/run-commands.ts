import type { RunView } from '../../shared/runs.ts';
import { call } from '../engine/bridge.ts';
import { focusView } from '../navigation/focus.ts';
import { attempt } from '../ui/toasts.tsx';
import { launch } from '../workflows/launch.ts';

export function recheck({ id: runId }: RunView): void {
  attempt(call('runs.recheck', { runId }).then(focusView));
}

/** A new run with the same arguments, which opens its own review. */
export function runAgain({ workspace, workflow: name, args }: RunView): void {
  attempt(launch('runs.request', { workspace, name, args }));
}
