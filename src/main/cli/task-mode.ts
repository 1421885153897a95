import { resolve } from 'node:path';
import { Command } from 'commander';
import { Refusal } from '../../shared/errors.ts';
import { readTextFile } from '../config/text-file.ts';
import type { Step } from '../shell/program.ts';
import { personIn } from '../tasks/drive/task-context.ts';
import { addTaskVerbs } from '../tasks/drive/task-program.ts';
import { readWait } from '../tasks/drive/wait.ts';
import { MAX_TASK_BYTES } from '../tasks/format/task-file.ts';
import { followTasks } from './follow-tasks.ts';
import { INTERRUPTED_EXIT_CODE, type Invocation } from './invocation.ts';
import { pipedInput } from './standard-input.ts';
import { printOutcome, printProgress } from './terminal.ts';

/** The shell's `task` program, which is also all of `kei-spawn`. */
export async function taskMode(invocation: Invocation, argv: string[]): Promise<number> {
  const { engine, workspace, signal } = invocation;
  const isKeiSpawn = process.env.QUARTERDECK_INVOKED_AS === 'kei-spawn';
  const program = new Command(isKeiSpawn ? 'kei-spawn' : 'quarterdeck task').exitOverride();
  let step: Step = { stdout: '', stderr: '', exitCode: 0 };
  addTaskVerbs(program, {
    ...personIn(engine.services.tasks, workspace),
    // At once, or an open window may take the work first, and run it with its own environment.
    engage: ({ rootId }) => engine.driver.adopt(rootId),
    readText: async (path) => (path === '-' ? pipedInput(signal) : readTextFile(path, MAX_TASK_BYTES)),
    realPath: (path) => resolve(path),
    kitRoot: isKeiSpawn ? workspace : undefined,
    bundleRoot: workspace,
    finish: (first) => (step = first),
  });
  try {
    await program.parseAsync(argv, { from: 'user' });
    return await carryOut(invocation, step);
  } catch (error) {
    if (signal.aborted) return INTERRUPTED_EXIT_CODE;
    if (!(error instanceof Refusal)) throw error;
    printProgress(`${program.name()} ${argv[0]}: ${error.message}`);
    return 1;
  }
}

async function carryOut(invocation: Invocation, step: Step): Promise<number> {
  if ('exitCode' in step) return printOutcome(step);
  if ('outside' in step) return carryOut(invocation, await step.outside(invocation.signal));
  if ('wait' in step) return followTasks(invocation, readWait(step.wait));
  throw new Error("A person's own command asks nobody.");
}
