import { posix } from 'node:path';
import { Refusal } from '../../../shared/errors.ts';
import { MAX_IMAGES_A_MESSAGE } from '../../../shared/images.ts';
import type { ImageKeeper } from '../../core/models/images.ts';
import { runWithArguments } from '../shell/program-arguments.ts';
import type { Outcome, Program, ProgramCall } from '../shell/program.ts';

/** It needs no grant, since it reads only what the script itself can read. */
export const viewImageProgram = (keep: ImageKeeper): Program => ({
  name: 'view-image',
  summary: 'view-image FILE... shows you PNG, JPEG, GIF or WebP files.',
  isGrantedTo: () => true,
  readsInput: () => false,
  begin: (call) =>
    runWithArguments('view-image', call.argv, (command, finish) => {
      command
        .description("Print a reference to each image. You are shown the images that a script's output refers to.")
        .argument('<file...>')
        .action((names: string[]) => {
          if (names.length > MAX_IMAGES_A_MESSAGE) command.error(`error: give at most ${MAX_IMAGES_A_MESSAGE} files`);
          finish({ repeatable: true, outside: () => view(names, call, keep) });
        });
    }),
});

async function view(names: string[], { files, cwd, caller }: ProgramCall, keep: ImageKeeper): Promise<Outcome> {
  const outcome = { stdout: '', stderr: '', exitCode: 0 };
  for (const name of names) {
    try {
      outcome.stdout += `${name}: ${keep(caller.sessionId, await files.read(posix.resolve(cwd, name)))}\n`;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      outcome.stderr += `view-image: ${name}: ${error.message}\n`;
      outcome.exitCode = 1;
    }
  }
  return outcome;
}
