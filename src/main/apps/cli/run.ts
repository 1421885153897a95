import { CommanderError } from 'commander';
import { Refusal } from '../../../shared/errors.ts';
import { setSearchPath } from '../../platform/config/search-path.ts';
import { logFault } from '../../platform/log/log.ts';
import { USAGE_EXIT_CODE } from '../../tools/shell/program-arguments.ts';
import { whyUnwritable } from '../../platform/database/errors.ts';
import { commandLine } from './command-line.ts';
import { printProgress } from './terminal.ts';

/** Runs the command that the arguments name, and sets the exit code. */
export async function run(): Promise<void> {
  // A reader that has left, such as `head`, or a closed terminal must not cut the work short of its pause.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE' && error.code !== 'EIO') process.exitCode = 1;
    });
  }

  setSearchPath(process.env.PATH);

  try {
    // In a seat this runs on Electron as Node, whose arguments commander would otherwise read as an app's.
    await commandLine().parseAsync(process.argv, { from: 'node' });
  } catch (error) {
    const refusal = error instanceof Refusal ? error.message : whyUnwritable(error);
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : USAGE_EXIT_CODE;
    } else if (refusal !== undefined) {
      // A refusal that agents get too names a program as they call it.
      printProgress(
        `quarterdeck: ${refusal.replaceAll(/"(?=(?:changes|chat|task|workflow) [a-z])/g, '"quarterdeck ')}`,
      );
      process.exitCode = 1;
    } else {
      logFault('crash', error);
      throw error;
    }
  } finally {
    // A question, or a parent's open pipe, would keep the process alive. If nothing does, the stream is never made.
    setTimeout(() => process.stdin.destroy(), 10).unref();
  }
}
