import { Refusal } from '../../shared/errors.ts';
import { isRequest } from '../../shared/needs.ts';
import { lastReplyText } from '../sessions/events.ts';
import { unfinishedTrees } from '../sessions/live-trees.ts';
import { getSession } from '../sessions/session.ts';
import { setTreePaused } from '../sessions/pause.ts';
import { openTurn } from '../sessions/turns.ts';
import { runningDrives } from '../tasks/drive/drives.ts';
import { openRuns } from '../workflows/runs/run.ts';
import { followRun } from './follow-run.ts';
import { followTasks } from './follow-tasks.ts';
import { INTERRUPTED_EXIT_CODE, type Invocation } from './invocation.ts';
import { untilSettled } from './requests.ts';
import { printProgress, printResult } from './terminal.ts';

/** Drives what was interrupted or paused in the workspace, until it ends or needs a person. */
export async function resumeMode(invocation: Invocation, switchTo?: string): Promise<number> {
  const { engine, workspace, signal } = invocation;
  const { store } = engine.services;
  const runs = openRuns(store).filter((run) => run.workspace === workspace);
  const managers = new Set(runs.map((run) => run.managerId));
  const sessions = unfinishedTrees(store, workspace).filter((rootId) => !managers.has(rootId));
  const tasks = runningDrives(store, workspace);
  if (runs.length + sessions.length === 0) printProgress('There is no interrupted work in this workspace.');

  if (switchTo !== undefined) await switchModels(invocation, switchTo);
  for (const rootId of [...managers, ...sessions]) {
    engine.driver.adopt(rootId);
    setTreePaused(store, rootId, false);
  }
  for (const { managerId, expects } of runs) {
    if (expects === 'synthesis' && getSession(store, managerId).state === 'failed') openTurn(store, managerId);
  }
  const exitCodes = await Promise.all([
    ...runs.map((run) => followRun(invocation, run.id, { asks: 'nothing', hold: false })),
    ...sessions.map((sessionId) => followSession(invocation, sessionId)),
    ...tasks.map((id) => followTasks(invocation, { ids: [id] })),
  ]);
  if (signal.aborted) return INTERRUPTED_EXIT_CODE;

  const needs = (await engine.invoke('needs.list', {})).filter((need) => need.workspace === workspace);
  for (const need of needs) {
    printProgress(`Needs you: ${need.title}${need.runId ? ` (${need.runId})` : ''}. ${need.detail}`);
  }
  // Never a task's own 2, which here would read as wrong usage.
  return needs.some(isRequest) || exitCodes.some((code) => code !== 0) ? 1 : 0;
}

async function switchModels({ engine, workspace }: Invocation, model: string): Promise<void> {
  const needs = await engine.invoke('needs.list', {});
  const waiting = needs.filter((need) => need.kind === 'model' && need.workspace === workspace);
  if (waiting.length === 0) throw new Refusal('Nothing here has paused on its model. Resume without --switch-to.');
  for (const { id: needId, rootId } of waiting) {
    engine.driver.adopt(rootId);
    await engine.invoke('needs.switchModel', { needId, model });
  }
}

async function followSession(invocation: Invocation, sessionId: string): Promise<number> {
  const { engine, signal } = invocation;
  const { store } = engine.services;
  const wasInTurn = getSession(store, sessionId).state === 'working';
  await untilSettled(invocation, sessionId);
  if (signal.aborted) engine.driver.pause(sessionId);

  const { title, state, failure } = getSession(store, sessionId);
  if (!wasInTurn || state === 'working') return 0;
  if (state === 'completed') printResult(lastReplyText(store, sessionId).trimEnd());
  printProgress(`${title}: ${state}${failure ? `. ${failure.message}` : ''}`);
  return failure ? 1 : 0;
}
