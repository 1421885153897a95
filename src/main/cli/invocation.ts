import { codeOf } from '../../shared/errors.ts';
import { openEngine, type Engine, type EngineOptions } from '../engine/engine.ts';
import { exitIfStuck } from '../engine/stuck-exit.ts';
import { workspacePath } from '../engine/workspaces.ts';

export const INTERRUPTED_EXIT_CODE = 130;
const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export interface Invocation {
  engine: Engine;
  workspace: string;
  /** Aborts on Ctrl-C, or when the terminal closes. */
  signal: AbortSignal;
}

/** Runs one command on an engine that drives only what the command adopts, and sets the exit code that it returns. */
export async function withEngine(
  folder: string,
  reviews: EngineOptions['reviews'],
  command: (invocation: Invocation) => Promise<number>,
): Promise<void> {
  const workspace = workspacePath(folder);
  const engine = openEngine({ environment: process.env, drives: 'adopted', reviews });
  const interruption = new AbortController();
  for (const name of STOP_SIGNALS) process.on(name, () => interruption.abort());
  try {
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
