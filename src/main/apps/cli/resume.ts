import { Refusal } from '../../../shared/errors.ts';
import { isRequest } from '../../../shared/needs.ts';
import { INTERRUPTED_EXIT_CODE, type Invocation } from './invocation.ts';
import { howToAnswer, untilSettled } from './needs.ts';
import { followTasks } from './task.ts';
import { printProgress, printResult } from './terminal.ts';
import { followRun } from './workflow.ts';

/** Drives what was interrupted or paused in the workspace, until it ends or needs a person. */
export async function resumeCommand(invocation: Invocation, switchTo?: string): Promise<number> {
  const { engine, workspace, signal } = invocation;
  const { runs, sessions, tasks } = engine.read('workspaces.unfinished', { workspace });
  if (runs.length + sessions.length === 0) printProgress('There is no interrupted work in this workspace.');

  if (switchTo !== undefined) await switchModels(invocation, switchTo);
  for (const sessionId of new Set([...runs.map((run) => run.managerId), ...sessions])) {
    engine.driver.adopt(sessionId);
    await engine.invoke('sessions.unpause', { sessionId });
  }
  const exitCodes = await Promise.all([
    ...runs.map((run) => followRun(invocation, run.id, { asks: 'nothing', hold: false })),
    ...sessions.map((sessionId) => followSession(invocation, sessionId)),
    ...tasks.map((id) => followTasks(invocation, { ids: [id] })),
  ]);
  if (signal.aborted) return INTERRUPTED_EXIT_CODE;

  const needs = (await engine.invoke('needs.list', {})).filter((need) => need.workspace === workspace);
  for (const need of needs) {
    printProgress(
      `Needs you: ${need.title}${need.runId ? ` (${need.runId})` : ''}. ${need.detail}\n${howToAnswer(need)}`,
    );
  }
  // Never a task's own 2, which here would read as wrong usage.
  return needs.some(isRequest) || exitCodes.some((code) => code !== 0) ? 1 : 0;
}

async function switchModels({ engine, workspace }: Invocation, model: string): Promise<void> {
  const needs = await engine.invoke('needs.list', {});
  const waiting = needs.filter((need) => need.kind === 'model' && need.workspace === workspace);
  if (waiting.length === 0)
    throw new Refusal('Nothing here has paused on its model. To go on as it is: quarterdeck resume');
  for (const { id: needId, rootId } of waiting) {
    engine.driver.adopt(rootId);
    await engine.invoke('needs.switchModel', { needId, model });
  }
}

async function followSession(invocation: Invocation, sessionId: string): Promise<number> {
  const { engine, signal } = invocation;
  const wasInTurn = engine.read('sessions.status', { sessionId }).state === 'working';
  await untilSettled(invocation, sessionId);
  if (signal.aborted) engine.driver.pause(sessionId);

  const { title, state, failure, lastReply } = engine.read('sessions.status', { sessionId });
  if (!wasInTurn || state === 'working') return 0;
  if (state === 'completed') printResult(lastReply.trimEnd());
  printProgress(`${title}: ${state}${failure === null ? '' : `. ${failure}`}`);
  return failure === null ? 0 : 1;
}
