import { posix } from 'node:path';
import { withLinesAdded } from '../../../../core/files/lines.ts';
import { MOUNTS_FOLDER } from '../../../../core/files/mounts.ts';
import { pathWithin } from '../../../../core/files/paths.ts';
import type { FileChange } from '../../../../core/files/stage.ts';
import type { ViewFiles } from '../../../../core/files/view-files.ts';
import { textOfBytes } from '../../lossless-text.ts';
import { FLEET_MAIL, HOST, TIMED_OUT_EXIT_CODE } from '../../program.ts';
import { takeEdits } from '../../program-edits.ts';
import type { ProgramRequest, ProgramResult } from '../../script.ts';
import { answerFileQuestion, type FileAnswer, type FileQuestion } from '../../script-files.ts';
import { Jump } from '../interpreter/endings.ts';
import { command, type Call, type Command } from './command.ts';
import type { Timeouts } from './timeout.ts';

export type CallProgram = (
  call: ProgramRequest,
  answerQuestion: (question: FileQuestion) => FileAnswer,
) => Promise<ProgramResult>;

interface CallingScript {
  files: ViewFiles;
  stagedPaths: () => Iterable<string>;
  callProgram: CallProgram;
  timeouts: Timeouts;
  defaults: Record<string, string>;
  isSpeltOut: (name: string) => boolean;
}

/** These variables describe the portable shell. The sandbox sets its own. */
const SHELLS_OWN = new Set(['HOME', 'PATH', 'PWD', 'OLDPWD']);

/** A command that is answered outside the worker. */
export function programCommand(name: string, script: CallingScript): Command {
  const { files, stagedPaths, callProgram, timeouts, defaults, isSpeltOut } = script;
  const ask = (call: ProgramRequest) =>
    callProgram(call, (question) => answerFileQuestion(files, stagedPaths, question));
  const askHost = (call: ProgramRequest, exported: Record<string, string>) => {
    const variables = only(exported, (one) => !SHELLS_OWN.has(one) && exported[one] !== defaults[one]);
    // A bare `npm test` arrives as `host -- npm test`.
    const isBare = call.argv[0] === '--' && isSpeltOut(call.argv[1] ?? '');
    return timeouts.handOver((timeoutSeconds) =>
      ask({ ...call, variables, timeoutSeconds, isSpeltOut: call.isSpeltOut || isBare }),
    );
  };

  async function run({ args: argv, input, cwd, fs, shell }: Call) {
    const [unread, exportedEnv] = [await input.peek(), shell.environment()];
    const call = { name, argv, stdin: textOfBytes(unread), cwd, isSpeltOut: isSpeltOut(name) };
    const { stdout, stderr, exitCode, changes, edits, saves, tookInput } = await (name === HOST
      ? askHost(call, exportedEnv)
      : ask(name === FLEET_MAIL ? { ...call, variables: only(exportedEnv, (one) => one.startsWith('FLEET_')) } : call));
    if (name === HOST && unread.length > 0) input.lentTo = HOST;
    else if (tookInput) input.take();
    // The call may have taken hours.
    files.refresh();
    for (const change of changes ?? []) apply(files, change);
    if (saves) {
      await fs.mkdir(posix.dirname(saves.path), { recursive: true });
      await fs.writeFile(saves.path, saves.content);
    }
    const dropped = takeEdits(name, files, edits ?? []);
    return { stdout, stderr: withLinesAdded(stderr, dropped), exitCode };
  }

  return command(name, {}, async (call) => {
    // A program does not heed `timeout`, and is left behind.
    const { signal } = call.shell;
    const timedOut = Promise.withResolvers<never>();
    const giveUp = () => timedOut.reject(new Jump('time-out', TIMED_OUT_EXIT_CODE));
    signal?.addEventListener('abort', giveUp);
    call.finish(
      await Promise.race([run(call), timedOut.promise]).finally(() => signal?.removeEventListener('abort', giveUp)),
    );
  });
}

function only(variables: Record<string, string>, isKept: (name: string) => boolean): Record<string, string> {
  return Object.fromEntries(Object.entries(variables).filter(([name]) => isKept(name)));
}

function apply(files: ViewFiles, { path, version }: FileChange): void {
  if (!version && pathWithin(MOUNTS_FOLDER, path)) return files.discard(path);
  if (version) files.makeFolders(posix.dirname(path));
  const { kind } = files.resolve(path, { follow: false });
  if (kind === 'directory' && version?.kind === 'directory') return;
  if (kind) files.remove(path, { recursive: !version });
  if (version) files.create(path, version);
}
