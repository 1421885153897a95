import { AsyncLocalStorage } from 'node:async_hooks';
import { codeOf } from '../../../shared/errors.ts';
import { formatProblem } from '../../../shared/problems.ts';
import type { SessionEvent } from '../../../shared/sessions.ts';
import { describeStored } from '../../../shared/workspaces.ts';
import type { Engine, EngineOptions } from '../../engine/engine.ts';
import { exitIfStuck } from '../../engine/stuck-exit.ts';
import { workspacePath } from '../../engine/workspaces.ts';
import { printProgress } from './terminal.ts';

export const INTERRUPTED_EXIT_CODE = 130;

/** The engine as a person reaches it. */
export type Door = Omit<Engine, 'services'>;

export interface Invocation {
  engine: Door;
  workspace: string;
  /** Aborts on Ctrl-C, or when the terminal closes. */
  signal: AbortSignal;
  /** The session whose replies are printed as they come, so that nothing else need print them. */
  shownId?: string;
  /** Under a slash command: the conversation goes on in this session, with this text at its prompt. */
  handOver?: (sessionId: string, draft?: string) => void;
}

const enclosing = new AsyncLocalStorage<Invocation>();

/** Each `withEngine` inside `work` uses this invocation, and leaves the engine open. */
export function within<Result>(invocation: Invocation, work: () => Result): Result {
  return enclosing.run(invocation, work);
}

let onInterrupt: (() => void) | undefined;

/** From here on Ctrl-C calls `listener`, and does not end the command. */
export function takeInterrupts(listener: () => void): void {
  onInterrupt = listener;
}

/** Runs one command on an engine that drives only what the command adopts, and sets the exit code that it returns. */
export async function withEngine(
  folder: string,
  reviews: EngineOptions['reviews'],
  command: (invocation: Invocation) => Promise<number>,
  { offersMove = true } = {},
): Promise<void> {
  const outer = enclosing.getStore();
  if (outer) return command(outer).then(() => undefined);
  const workspace = workspacePath(folder);
  // Help, mail and a mistyped command do without it.
  const { openEngine } = await import('../../engine/engine.ts');
  const engine = openEngine({ environment: process.env, drives: 'adopted', reviews });
  const interruption = new AbortController();
  process.on('SIGINT', () => (onInterrupt ? onInterrupt() : interruption.abort()));
  for (const name of ['SIGTERM', 'SIGHUP']) process.on(name, () => interruption.abort());
  try {
    const move = await engine.invoke('workspaces.findMove', { workspace });
    if (move && offersMove) {
      printProgress(
        `This folder was at ${move.from}. Its work is still stored under that path: ${describeStored(move)}. ` +
          '"quarterdeck moved" takes it along, and with --leave ends this notice.',
      );
    }
    process.exitCode = await command({ engine, workspace, signal: interruption.signal });
  } catch (error) {
    if (!interruption.signal.aborted || codeOf(error) !== 'ABORT_ERR') throw error;
    process.exitCode = INTERRUPTED_EXIT_CODE;
  } finally {
    const callOff = exitIfStuck();
    await engine.close();
    callOff();
  }
}

/** Each call gives the events of a session that no earlier call gave. */
export function eventReader(engine: Door): (sessionId: string) => SessionEvent[] {
  const seen = new Map<string, number>();
  return function unseen(sessionId): SessionEvent[] {
    const after = seen.get(sessionId) ?? 0;
    const { events, more } = engine.read('sessions.transcript', { sessionId, after, limit: 500 });
    seen.set(sessionId, events.at(-1)?.id ?? after);
    return more ? [...events, ...unseen(sessionId)] : events;
  };
}

/** What the window shows as banners: files that were passed over, and files that wait for trust. */
export function printConfigurationNotices({ engine, workspace }: Invocation): void {
  const { problems, trust } = engine.read('workspaces.configuration', { workspace });
  for (const problem of problems) printProgress(formatProblem(problem));
  if (trust.state === 'withheld') {
    printProgress(
      'This workspace\'s own profiles and settings are withheld. "quarterdeck trust" shows what they allow.',
    );
  }
}
