import { call } from '../engine/bridge.ts';
import { focusView } from '../navigation/focus.ts';
import { openOverlay, showLeader } from '../navigation/place.ts';
import { attempt } from '../ui/toasts.tsx';

export function retryLeader(leaderId: string): void {
  attempt(
    call('leaders.retry', { leaderId })
      .then(() => showLeader(null))
      .then(focusView),
  );
}

/** In turn, so that it stops at the first that the leader cap refuses. */
export function retryLeaders(leaderIds: string[]): void {
  async function retryEach() {
    for (const leaderId of leaderIds) await call('leaders.retry', { leaderId });
  }
  attempt(retryEach().then(focusView));
}

/** Takes the leader's version of each file that conflicts. */
export function keepChanges(leaderId: string, conflicts: string[]): void {
  attempt(call('leaders.keepChanges', { leaderId, overwrite: conflicts.length > 0 }).then(focusView));
}

export function cancelLeader(leaderId: string, title: string): void {
  openOverlay({ kind: 'cancelLeader', leaderId, title });
}
