import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { Refusal } from '../../../../shared/errors.ts';
import { isJsonObject, type Json } from '../../../../shared/json.ts';
import { mayRunPrograms } from '../../../../shared/profiles.ts';
import {
  describeTrials,
  notRun,
  outcomeWords,
  reproductionIn,
  type Recipe,
  type Reproduction,
} from '../../../../shared/reproductions.ts';
import { hasConsent } from '../../../core/approvals/consent.ts';
import { mergedWithFolder } from '../../../core/files/fingerprint.ts';
import type { Store } from '../../../platform/database/store.ts';
import { commandListsOf } from '../../../sessions/agent-commands.ts';
import { checkRunnerOf, withCopyOfOutput, type CheckServices } from '../../../sessions/run-check.ts';
import { getSession } from '../../../sessions/session.ts';
import type { Versions } from '../../../tools/real-shell/sandbox-job.ts';
import { roundOf } from '../format/workflow.ts';
import { judgeTrials, NOT_THE_PROJECT } from '../planning/proof.ts';
import { resultContract, resultFromReply } from '../planning/results.ts';
import { faultOfPick } from './attempts.ts';
import { offerResult } from './leader-sessions.ts';
import { countSendBack, getLeader, handIn, resultOf, type Leader } from './leaders.ts';
import { getRun, snapshotOf } from './run.ts';

const MAX_SCRIPTS_SENT_BACK = 2;
const NO_GRANT = "It was not run, as its leader's profile may not run scripts. You can read it and run it yourself.";
const NO_CONSENT =
  'It was not run, as the real shell is not allowed in this workspace. You can read it and run it yourself.';

/** Runs a script and its control offline, on the run's files as they are now. It calls no model, and keeps nothing that they write. */
export async function reproduce(
  services: CheckServices,
  runId: string,
  recipe: Recipe,
  signal: AbortSignal,
): Promise<Reproduction> {
  const { store } = services;
  const { workspace, layerId } = getRun(store, runId);
  const runner = checkRunnerOf(services, workspace);
  const files = { folder: workspace, staged: mergedWithFolder(store, workspace, layerId).staged, layerId };
  const bounds = { cwd: '', network: false, timeoutMs: runner.settings.commands.timeoutSeconds * 1000 };
  const control = `export CONTROL=1; ${recipe.script}`;
  try {
    const reproduction = await withCopyOfOutput(runner, files, signal, async (run) => {
      const attempt = async (script: string) => {
        const { check, printed } = await run(script, bounds);
        return { ...check, printed, timedOut: check.timed_out === true };
      };
      // The script goes first, so that it cannot rely on what its control has built.
      const trial = await attempt(recipe.script);
      return judgeTrials(recipe, await attempt(control), trial);
    });
    if (reproduction.outcome !== 'reproduced') return reproduction;

    // A script may have run an installed copy of the project, or nothing at all. Git could bring the files back, so it is cut off.
    const bare = { folder: workspace, staged: await withoutProject(workspace), layerId: undefined };
    const { check } = await withCopyOfOutput(runner, bare, signal, (run) => run(`${WITHOUT_GIT}; ${control}`, bounds));
    return check.exit_code === 0 ? { ...reproduction, ...NOT_THE_PROJECT } : reproduction;
  } catch (error) {
    if (!(error instanceof Refusal) || signal.aborted) throw error;
    return notRun(recipe, error.message);
  }
}

/** A script for another commit starts by restoring that, and must not stop there before it has reached for the project. */
const WITHOUT_GIT = 'export GIT_DIR=.none; git() { [ "$1" = restore ] || command git "$@"; }';

/** Deletes all of a workspace but its installed dependencies. */
async function withoutProject(workspace: string): Promise<Versions> {
  const isKept = (name: string) =>
    name === '.git' || name === 'node_modules' || existsSync(join(workspace, name, 'pyvenv.cfg'));
  return new Map((await readdir(workspace)).filter((name) => !isKept(name)).map((name) => [name, null]));
}

/** A complaint, or nothing if the result was kept. */
type Answer = string | undefined;

/** Keeps a result that comes through `result`. One with a reproduction gives the work that must be done first. */
export function receiveResult(
  services: CheckServices,
  leaderId: string,
  text: string,
): Answer | ((signal: AbortSignal) => Promise<Answer>) {
  const { store } = services;
  const leader = getLeader(store, leaderId);
  const { workflow } = snapshotOf(store, leader.runId);
  const { id, reproduce: isProved } = roundOf(workflow, leader.roundId);
  const checked = isProved ? resultFromReply(resultContract(workflow, id), text) : undefined;
  const value = checked?.ok ? checked.value : null;
  const recipe = reproductionIn(value);
  if (!recipe || faultOfPick(store, leader, value)) return offerResult(store, leader, text);

  const session = getSession(store, leaderId);
  const { workspace, grants } = session;
  if (!mayRunPrograms(grants) || commandListsOf(store, session).length > 0)
    return keepVerdict(store, leader, value, notRun(recipe, NO_GRANT));
  if (!hasConsent(store, workspace, services.configurationOf(workspace).settings))
    return keepVerdict(store, leader, value, notRun(recipe, NO_CONSENT));
  return async (signal) => {
    const reproduction = await reproduce(services, leader.runId, recipe, signal);
    return store.transaction(() => keepVerdict(store, getLeader(store, leaderId), value, reproduction));
  };
}

/** A script that shows nothing is sent back. One that still shows nothing leaves its finding in doubt. */
function keepVerdict(store: Store, leader: Leader, result: Json, reproduction: Reproduction): Answer {
  const hasFailed = reproduction.outcome === 'broken' || reproduction.outcome === 'not_reproduced';
  if (hasFailed && leader.timesSentBack < MAX_SCRIPTS_SENT_BACK) {
    countSendBack(store, leader.id);
    const advice = 'Correct the script or its symptom. If this shows that the fault is not there, change your verdict.';
    return `Quarterdeck ran your reproduction. ${describeTrials(reproduction)}\n${advice}`;
  }
  const verdict = hasFailed ? 'inconclusive' : 'confirmed';
  const kept = { ...(isJsonObject(result) && result), verdict, reproduction };
  handIn(
    store,
    leader.id,
    kept,
    `${verdict}, ${reproduction.outcome === 'not_run' ? 'script ' : ''}${outcomeWords(reproduction)}`,
  );
  return undefined;
}

export function reproductionOf(store: Store, leader: Leader): Reproduction | null {
  const { reproduce: isTrusted } = roundOf(snapshotOf(store, leader.runId).workflow, leader.roundId);
  return (isTrusted && reproductionIn(resultOf(store, leader))) || null;
}
