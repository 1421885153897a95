import type { InputOf } from '../../../shared/commands.ts';
import { Refusal } from '../../../shared/errors.ts';
import { hasEnded } from '../../../shared/runs.ts';
import type { Invocation } from './invocation.ts';
import { howToGoOn, printModelPause, untilSettled } from './needs.ts';
import { hasTerminal, printProgress } from './terminal.ts';
import { askSessionBudget, followRun } from './workflow.ts';

// What `-p`, the interactive chat and the verbs of `chat` share.

export type Choices = Omit<InputOf<'sessions.create'>, 'workspace'>;

/** The session that the person named or asked to continue. Undefined stands for a new one. */
export function chosenSession(
  { engine, workspace }: Invocation,
  { session, continue: continues }: { session?: string; continue?: boolean },
): string | undefined {
  if (session !== undefined) return engine.read('sessions.find', { workspace, reference: session });
  if (!continues) return undefined;
  const { latest } = engine.read('sessions.recent', { workspace });
  if (latest === null) throw new Refusal('This workspace has no conversation to continue. Leave out --continue.');
  return latest;
}

/** Adopts a session, or a new one, with these choices. */
export async function takeUp(
  { engine, workspace }: Invocation,
  id: string | undefined,
  choices: Choices,
): Promise<string> {
  const sessionId = id ?? (await engine.invoke('sessions.create', { workspace, ...choices })).sessionId;
  if (id && (choices.profile ?? choices.model ?? choices.effort))
    await engine.invoke('sessions.configure', { sessionId, ...choices });
  engine.driver.adopt(engine.read('sessions.status', { sessionId }).rootId);
  return sessionId;
}

function openRunOf({ engine }: Invocation, sessionId: string): string | undefined {
  const { runId } = engine.read('sessions.status', { sessionId });
  return runId !== null && !hasEnded(engine.read('runs.status', { runId }).status) ? runId : undefined;
}

/**
 * Drives a tree until it rests, through each review and run that its agent opens, and asks the person whatever can be asked
 * here. Gives the exit code of the last run, or undefined if there was none.
 */
export async function followTree(invocation: Invocation, rootId: string): Promise<number | undefined> {
  const { engine, signal } = invocation;
  let followed: string | undefined;
  let exitCode: number | undefined;
  const nextRun = () => [openRunOf(invocation, rootId)].find((runId) => runId !== followed);
  const isAtBudget = () => engine.read('sessions.status', { sessionId: rootId }).state === 'paused';
  while (!signal.aborted) {
    const runId = nextRun();
    if (runId) {
      followed = runId;
      exitCode = await followRun(invocation, runId, { asks: hasTerminal() ? 'limits' : 'nothing', hold: false });
      if (nextRun()) continue;
      return exitCode;
    }
    await untilSettled(invocation, rootId);
    if (signal.aborted || nextRun()) continue;
    if (isAtBudget() && hasTerminal() && (await askSessionBudget(invocation, rootId))) continue;
    if (isAtBudget()) printProgress(`Paused at its budget. ${howToGoOn(engine, rootId)}`);
    printModelPause(engine, rootId);
    break;
  }
  return exitCode;
}

/** For Ctrl-C. A run that has started is paused, since its work would otherwise be lost, and any other turn is cancelled. */
export async function stopTurn(invocation: Invocation, sessionId: string, answersQueued = false): Promise<void> {
  const { engine } = invocation;
  const { rootId } = engine.read('sessions.status', { sessionId });
  if (openRunOf(invocation, rootId)) return engine.driver.pause(rootId);
  await engine.invoke('sessions.cancel', { sessionId, answersQueued });
  await engine.invoke('sessions.unpause', { sessionId });
}
