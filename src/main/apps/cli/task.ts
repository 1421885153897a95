import { Command } from 'commander';
import { scriptOf, shownWords } from '../../../shared/conversation.ts';
import { Refusal } from '../../../shared/errors.ts';
import type { SessionEvent } from '../../../shared/sessions.ts';
import type { Printed } from '../../../shared/terminals.ts';
import { printStagedNotice } from './changes.ts';
import { eventReader, INTERRUPTED_EXIT_CODE, type Door, type Invocation } from './invocation.ts';
import { attend, printModelPause } from './needs.ts';
import { pipedInput, printOutcome, printProgress } from './terminal.ts';

/** The shell's `task` program, which is also all of `kei-spawn`. */
export async function taskCommand(invocation: Invocation, argv: string[]): Promise<number> {
  const { engine, workspace, signal } = invocation;
  const isKeiSpawn = process.env.QUARTERDECK_INVOKED_AS === 'kei-spawn';
  const program = new Command(isKeiSpawn ? 'kei-spawn' : 'quarterdeck task').exitOverride();
  const finish = engine.verbs.task(program, workspace, {
    // At once, or an open window may take the work first, and run it with its own environment.
    engage: ({ rootId }) => engine.driver.adopt(rootId),
    stdin: () => pipedInput(signal),
    kitRoot: isKeiSpawn ? workspace : undefined,
  });
  try {
    await program.parseAsync(argv, { from: 'user' });
    const end = await finish(signal);
    return 'ids' in end ? await followTasks(invocation, end) : printOutcome(end);
  } catch (error) {
    if (signal.aborted) return INTERRUPTED_EXIT_CODE;
    if (!(error instanceof Refusal)) throw error;
    printProgress(`${program.name()} ${argv[0]}: ${error.message}`);
    return 1;
  }
}

/** Drives tasks until they end or need a person, with what their agents do as progress. */
export async function followTasks(
  invocation: Invocation,
  { ids, start }: { ids: string[]; start?: Omit<Printed, 'exitCode'> },
): Promise<number> {
  const { engine, signal } = invocation;
  if (start) printOutcome({ ...start, exitCode: 0 });
  const outcome = () => engine.read('tasks.results', { ids, afterStart: start !== undefined });
  const agents = engine.read('tasks.agents', { ids }).filter(({ taskId }) => ids.includes(taskId));
  const roots = new Set(agents.map(({ rootId }) => rootId));

  const readNews = newsReader(engine, ids);
  const printNews = () => readNews().forEach((line) => printProgress(line));
  // What happened before a wait began is not progress.
  if (!start) readNews();
  const stopListening = engine.onChange(printNews);
  for (const rootId of roots) engine.driver.adopt(rootId);
  for (const rootId of roots)
    await attend(invocation, rootId, () => !engine.driver.isLive(rootId) || outcome() !== null);
  stopListening();
  printNews();

  await engine.invoke('checks.look', { workspace: invocation.workspace });
  const ended = outcome();
  if (ended) {
    printOutcome(ended);
    for (const rootId of roots) printStagedNotice(engine, rootId);
    return ended.exitCode;
  }
  for (const rootId of roots) printModelPause(engine, rootId);
  if (signal.aborted) for (const rootId of roots) engine.driver.pause(rootId);
  printProgress(
    `Not finished: ${signal.aborted ? 'paused' : 'it is paused or needs you'}. To go on: quarterdeck resume`,
  );
  return signal.aborted ? INTERRUPTED_EXIT_CODE : 1;
}

/** Each call gives the lines that are new since the last, a reviewer's too. */
function newsReader(engine: Door, ids: string[]): () => string[] {
  const unseen = eventReader(engine);
  return () =>
    engine
      .read('tasks.agents', { ids })
      .flatMap(({ taskId, sessionId }) => unseen(sessionId).map((event) => ({ taskId, event })))
      .toSorted((one, other) => one.event.id - other.event.id)
      .flatMap(({ taskId, event }) => describeEvent(event).map((line) => `${taskId}: ${line}`));
}

function describeEvent(event: SessionEvent): string[] {
  // Retries are printed for the whole tree, by whoever waits on it.
  if (event.kind === 'input' || event.kind === 'note')
    return event.card && event.card.kind !== 'retry' ? [event.card.title] : [];
  if (event.kind !== 'reply') return [];
  const { toolCalls } = event.reply;
  if (toolCalls.length === 0) return ['Checking its work'];
  const lines = [shownWords(event.reply).text, ...toolCalls.map((call) => `$ ${scriptOf(call).trim()}`)];
  return lines.map((line) => line.trim().replace(/\n.*/s, ' …')).filter(Boolean);
}
