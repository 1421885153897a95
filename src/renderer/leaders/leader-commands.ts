import { call } from '../engine/bridge.ts';
import { focusView } from '../navigation/focus.ts';
import { showLeader } from '../navigation/place.ts';
import { attempt } from '../ui/toasts.tsx';

export function retryLeader(leaderId: string): void {
  attempt(
    call('leaders.retry', { leaderId })
      .then(() => showLeader(null))
      .then(focusView),
  );
}

/** Takes the leader's version of each file that conflicts. */
export function keepChanges(leaderId: string, conflicts: string[]): void {
  attempt(call('leaders.keepChanges', { leaderId, overwrite: conflicts.length > 0 }).then(focusView));
}

export function cancelLeader(leaderId: string): void {
  attempt(call('leaders.cancel', { leaderId }).then(focusView));
}
