import type { CommandsOf, Handlers } from '../../shared/commands.ts';
import { Refusal } from '../../shared/errors.ts';
import { takeNewsOf } from '../core/files/fingerprint.ts';
import { checkAgain, checksOfSet, lapseFinder } from '../features/changes/checks.ts';
import { getOwner } from '../features/changes/sets.ts';
import { lookAtTasks } from '../features/tasks/tasks.ts';
import { reproduce } from '../features/workflows/workflows.ts';
import { checkRunnerOf, hasCheckResults, type CheckServices } from '../sessions/run-check.ts';

/** `changed` refreshes every view. Neither the folder nor a check that is under way is in the store. */
export function checkHandlers(
  services: CheckServices,
  closing: AbortSignal,
  changed: () => void,
): Handlers<CommandsOf<'checks'>> {
  const { store } = services;
  /** By session. */
  const underWay = new Map<string, AbortController>();
  const lapsesIn = lapseFinder(store);
  return {
    async 'checks.look'({ workspace }) {
      const began = performance.now();
      const folders = await lookAtTasks(store, workspace, hasCheckResults(store, workspace) ? [workspace] : []);
      if (folders.filter((folder) => takeNewsOf(store, folder)).length > 0) changed();
      return { tookMs: performance.now() - began };
    },

    'checks.view'({ id }) {
      const owner = getOwner(store, id);
      return { checks: checksOfSet(store, owner), isChecking: underWay.has(owner.sessionId) };
    },

    'checks.lapses': ({ workspace }) => lapsesIn(workspace),

    async 'checks.run'({ id, ...request }) {
      const owner = getOwner(store, id);
      if (underWay.has(owner.sessionId)) throw new Refusal('Its checks are running already.');
      const stop = new AbortController();
      underWay.set(owner.sessionId, stop);
      changed();
      try {
        await checkAgain(
          checkRunnerOf(services, owner.workspace),
          owner,
          request,
          AbortSignal.any([closing, stop.signal]),
        );
      } catch (error) {
        if (!stop.signal.aborted) throw error;
      } finally {
        underWay.delete(owner.sessionId);
        changed();
      }
    },

    'checks.reproduce': ({ runId, ...recipe }) => reproduce(services, runId, recipe, closing),

    'checks.stop': ({ id }) => underWay.get(getOwner(store, id).sessionId)?.abort(),
  };
}
